//! A compiled workflow.

use std::{fmt, path::Path, sync::Arc};

use reode_graph::{Graph, Journal, Step};
use serde::Deserialize;

use super::{
    Canvas, Error, Explanation, Library, Registry, Run, explain,
    flow::{Change, Flow},
    mermaid,
    nodes::nesting,
    plan::Plan,
};

/// A canvas that has passed every check, with its sub-workflows. Clones share it, and any number of runs can use it
/// at once.
#[derive(Clone)]
pub struct Workflow {
    pub(super) plan: Arc<Plan>,
    pub(super) graph: Graph<Flow>,
}

/// What a journal has of a durable run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Log {
    /// The [hash](Workflow::hash) of the plan that ran, unless the run has no finished step.
    pub plan: Option<String>,
    /// Each finished step, with what its nodes gave.
    pub steps: Vec<Step>,
}

impl Workflow {
    /// Reads and compiles a canvas. Its sub-workflows are found by their ids among the `.json` files beside it.
    pub fn open(path: impl AsRef<Path>, registry: &Registry) -> Result<Self, Error> {
        let canvas = Canvas::open(path)?;
        let nests = canvas.drawing.nodes.iter().any(|node| nesting::nests(&node.kind));
        let library = if nests { Library::open(&canvas.folder)? } else { Library::new() };
        let id = canvas.id().to_owned();
        library.with(canvas).compile(&id, registry)
    }

    /// Compiles a canvas that has no sub-workflows. [`Library::compile`] takes one that has.
    pub fn compile(canvas: &Canvas, registry: &Registry) -> Result<Self, Error> {
        super::compile::compile(canvas, &Library::new(), registry)
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.plan.id
    }

    /// The SHA-256 of its nodes, settings, edges, default model and sub-workflows. The editor's keys and secrets are
    /// not in it.
    pub fn hash(&self) -> &str {
        &self.plan.hash
    }

    /// Prepares a run. Give it its [inputs](Run::input), and await it for its output.
    pub fn run(&self) -> Run {
        Run::new(self.clone())
    }

    /// Which slot each port fills, and each setting in force with its origin and its reader.
    pub fn explain(&self) -> Explanation {
        explain::explain(&self.plan)
    }

    /// The workflow as a Mermaid flowchart.
    pub fn mermaid(&self) -> String {
        mermaid::draw(&self.plan)
    }

    /// The log of the [durable](Run::durable) run `id`, whichever plan made it.
    pub async fn log(&self, journal: &Journal, id: &str) -> Result<Log, Error> {
        let steps = self.graph.durable(journal, id).history().await?;
        let plan =
            match steps.first().and_then(|step| step.updates.first()).map(|saved| Change::deserialize(&saved.value)) {
                Some(Ok(Change::Plan(hash))) => Some(hash),
                _ => None,
            };
        Ok(Log { plan, steps })
    }
}

impl fmt::Debug for Workflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workflow").field("id", &self.id()).field("hash", &self.hash()).finish()
    }
}
