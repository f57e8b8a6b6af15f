//! The state and the finished graph.

use std::{fmt, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Builder, Durable, Journal, Run, RunError,
    context::{Scope, Shared},
    driver, mermaid,
    node::Definition,
    scheduler::{Routes, Schedule},
};

/// A value that a journal can hold. Every type with serde's two traits is one.
pub trait Data: Serialize + DeserializeOwned + Send + 'static {}

impl<T: Serialize + DeserializeOwned + Send + 'static> Data for T {}

/// What the nodes of a graph read, and the one reducer that changes it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the state of a graph",
    note = "implement `State` for it, with the type that nodes return as `Update`, and `apply` to fold one in"
)]
pub trait State: Send + Sync + Sized + 'static {
    /// What a node returns.
    type Update: Send + 'static;

    /// Raise it when the saved form of the state or of its updates changes. A durable run that was saved under another
    /// version then needs [`Durable::migrate`].
    const VERSION: u32 = 1;

    /// Folds in one update.
    ///
    /// The updates of a step arrive in the order in which their nodes were added, and those of a map in the order of
    /// its list, whichever finished first. A durable run replays them, so this must depend on its arguments alone.
    fn apply(&mut self, update: Self::Update);
}

/// A checked graph. Clones share it, and any number of runs can use it at once.
pub struct Graph<S: State>(pub(crate) Arc<Plan<S>>);

pub(crate) struct Plan<S: State> {
    pub nodes: Vec<Definition<S>>,
    pub routes: Routes<S>,
    pub step_limit: u64,
}

impl<S: State> Plan<S> {
    /// Fails if no step may follow the `finished` ones.
    #[inline]
    pub fn allow_step(&self, finished: u64, next: impl FnOnce() -> String) -> Result<(), RunError> {
        if finished < self.step_limit {
            Ok(())
        } else {
            Err(RunError::StepLimit { limit: self.step_limit, next: next() })
        }
    }
}

impl<S: State> Graph<S> {
    /// Starts an empty graph.
    pub fn builder() -> Builder<S> {
        Builder::new()
    }

    /// Prepares a run in memory. Await it for the final state.
    pub fn run(&self, start: S) -> Run<S> {
        let graph = self.clone();
        Run::new(move |options| {
            let schedule = Schedule::start(&graph.0.routes, &start);
            let shared = Shared::new(start, Scope::root(&graph.0, options.cancel, options.observers), None);
            Box::pin(driver::run(graph, shared, schedule, Some(options.grace)))
        })
    }

    /// Opens the run `id` in a journal, to start, resume or inspect it.
    pub fn durable(&self, journal: &Journal, id: impl Into<String>) -> Durable<S>
    where
        S: Data,
        S::Update: Data,
    {
        Durable::new(self.clone(), journal.clone(), id.into())
    }

    /// Draws the graph as a Mermaid flowchart.
    pub fn mermaid(&self) -> String {
        mermaid::draw(&self.0)
    }
}

impl<S: State> Clone for Graph<S> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<S: State> fmt::Debug for Graph<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Graph ")?;
        f.debug_list().entries(self.0.nodes.iter().map(|node| &node.name)).finish()
    }
}
