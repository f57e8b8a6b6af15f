//! The agent loop.

mod builder;
mod error;
mod explain;
mod graph;
mod input;
mod live;
mod outcome;
mod output;
mod run;
mod settings;
mod slots;
mod stage;
mod stages;
mod state;
pub(crate) mod text;

use std::{fmt, sync::Arc};

use reode_graph::{Journal, Node, RunError, State, Step};
use reode_llm::Model;
use reode_tools::{FnTool, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub use self::{
    builder::Builder,
    error::{BuildError, Error, Failure},
    explain::{Effective, Explanation, Origin},
    input::Input,
    outcome::{Answer, Approval, Counts, End, Limit, Outcome},
    run::{Event, Run},
    settings::Settings,
    slots::{Actor, Advice, Approver, Compactor, Decider, Finalizer, Guard, Intake, Prompter},
    stage::Stage,
};
use self::{
    graph::GRAPH,
    live::{CALLER, Home, Live},
    stages::Engine,
    state::Agent,
};

/// An agent whose answer is a `T`. Clones share it, and any number of runs can use it at once.
pub struct Harness<T = String> {
    engine: Arc<Engine>,
    read: fn(Outcome<Value>) -> Outcome<T>,
}

impl Harness {
    /// Starts an agent on `model`, whose answer is text.
    pub fn builder(model: Model) -> Builder {
        Builder::new(model)
    }

    /// Starts an agent from settings that name its models. `find` gives the model of a name, as `Model::from_env` does.
    pub fn configure(
        settings: Settings,
        find: impl Fn(&str) -> reode_llm::Result<Model>,
    ) -> Result<Builder, BuildError> {
        let named = |name: &String| find(name).map(|model| model.with_name(name));
        let builder = Self::builder(named(settings.model.as_ref().ok_or(BuildError::NoModel)?)?);
        let summary_model = settings.summary_model.as_ref().map(named).transpose()?;
        Ok(summary_model.into_iter().fold(builder, Builder::summary_model).settings(settings))
    }

    /// The engine's graph as a Mermaid flowchart.
    pub fn mermaid() -> String {
        GRAPH.mermaid()
    }

    /// The log of a durable run: each finished stage, with what it changed. The first has the settings in force.
    pub async fn log(journal: &Journal, id: &str) -> Result<Vec<Step>, RunError> {
        GRAPH.durable(journal, id).history().await
    }
}

impl<T: 'static> Harness<T> {
    /// Prepares a run. Await it for its [`Outcome`].
    pub fn run(&self, input: impl Into<Input>) -> Run<T> {
        Run::new(Live::new(&self.engine, input.into(), Home::Memory), self.read)
    }

    /// Prepares to go on with a [durable](Run::durable) run that `journal` has.
    pub fn resume(&self, journal: &Journal, id: impl Into<String>) -> Run<T> {
        let mut run = self.run(Input::default()).durable(journal, id);
        run.resumes = true;
        run
    }

    /// Each value in force, where it came from, and the stage that reads it.
    pub fn explain(&self) -> &Explanation {
        &self.engine.explanation
    }

    /// This agent as a tool of another, which gives it a `task`. It runs in its caller's session and under its
    /// caller's budgets, and is read-only if all its own tools are. Any end but an accepted answer is a failed call.
    pub fn tool(&self, name: impl Into<String>, description: impl Into<String>) -> FnTool {
        #[derive(Deserialize, JsonSchema)]
        struct Delegation {
            /// What to do, with all that is needed to do it.
            task: String,
        }
        let engine = Arc::clone(&self.engine);
        let tool = FnTool::new(name, description, move |Delegation { task }| {
            let mut live = Live::new(&engine, task.into(), Home::Memory);
            async move {
                let caller = CALLER.try_with(|(caller, session)| (caller.budgets().to_vec(), session.clone()));
                (live.inherited, live.input.session) = caller.unwrap_or_default();
                match Run::new(live, |outcome| outcome).await.map_err(ToolError::broken)?.end {
                    End::Accepted(answer) => Ok(text::of(answer)),
                    end => Err(ToolError::failed(format!("The agent gave no answer; its run ended {end}"))),
                }
            }
        });
        if self.engine.tool.is_read_only() { tool.read_only() } else { tool }
    }

    /// Adds this agent to your graph as a node. `enter` makes its input from the state, and `leave` turns its outcome
    /// into the node's update.
    ///
    /// It shares the graph's events, cancellation and journal: it resumes at its own stages, and a held call pauses the
    /// graph with an [`Approval`] as the question. A [`Failure`] is the node's error.
    pub fn node<S: State>(
        &self,
        graph: &mut reode_graph::Builder<S>,
        name: impl Into<String>,
        enter: impl Fn(&S) -> Input + Send + Sync + 'static,
        leave: impl Fn(Outcome<T>) -> S::Update + Send + Sync + 'static,
    ) -> Node<S> {
        let Self { engine, read } = self.clone();
        let start = move |state: &S| Agent::carrying(Arc::new(Live::new(&engine, enter(state), Home::Node)));
        graph.subgraph(name, &GRAPH, start, move |agent| leave(read(run::finished(agent))))
    }
}

impl<T> Clone for Harness<T> {
    fn clone(&self) -> Self {
        Self { engine: Arc::clone(&self.engine), read: self.read }
    }
}

impl<T> fmt::Debug for Harness<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Harness").field("model", &self.engine.model.model.name()).finish_non_exhaustive()
    }
}
