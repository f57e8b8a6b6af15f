//! Why an agent cannot be built, and why a run broke off.

use std::path::PathBuf;

use reode_graph::RunError;
use reode_llm::{Message, Spent};
use reode_tools::{BoxError, BrokenTool, PolicyError, RetrievalError, StoreError, ToolboxError};
use serde::Serialize;
use serde_json::{Value, json};

use super::Stage;

/// Why [`Builder::build`](crate::Builder::build) refused an agent. No model was called.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The file of the settings cannot be read.
    #[error("cannot read the settings {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: BoxError,
    },
    /// The settings name no model.
    #[error("the setting `model` is missing; name the agent's model")]
    NoModel,
    /// A value is outside its range.
    #[error("the setting `{setting}` must be {range}")]
    Range {
        /// Its key.
        setting: &'static str,
        /// The values that it takes.
        range: &'static str,
    },
    /// A setting or a slot was given two different values.
    #[error("`{setting}` is set to both {first} and {second}; keep one")]
    Conflict {
        /// Its key.
        setting: &'static str,
        /// One value.
        first: Box<Value>,
        /// The other.
        second: Box<Value>,
    },
    /// A slot that holds one object was filled twice.
    #[error("`{0}` was given twice; keep one")]
    Twice(&'static str),
    /// Nothing in this agent would read a setting.
    #[error("nothing reads the setting `{setting}` without {needs}; add that, or remove the setting")]
    Unread {
        /// Its key.
        setting: &'static str,
        /// What would read it.
        needs: &'static str,
    },
    /// `only_tools` names a tool that is not connected.
    #[error("`only_tools` names `{name}`, but the connected tools are {connected:?}")]
    NoSuchTool {
        /// The name.
        name: String,
        /// The names that there are.
        connected: Vec<String>,
    },
    /// The answer is no object, so it cannot be the arguments of this connected submission tool.
    #[error("the tool `{0}` takes the answer as its arguments, so the output must be an object; put it in a field")]
    NoObject(String),
    /// The tools do not fit together.
    #[error(transparent)]
    Tools(#[from] ToolboxError),
    /// The output's schema or the judge cannot be used.
    #[error(transparent)]
    Judge(#[from] reode_judge::Error),
    /// A model is unknown, or cannot honour a setting.
    #[error(transparent)]
    Model(#[from] reode_llm::Error),
}

impl BuildError {
    pub(crate) fn conflict(setting: &'static str, first: &impl Serialize, second: &impl Serialize) -> Self {
        Self::Conflict { setting, first: Box::new(json!(first)), second: Box::new(json!(second)) }
    }
}

/// What broke a run off. No model could have repaired it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model failed for good, or its transient faults outlasted the retries.
    #[error(transparent)]
    Model(#[from] reode_llm::Error),
    /// The judge cannot be put under the run's budget.
    #[error(transparent)]
    Judge(#[from] reode_judge::Error),
    /// A tool's infrastructure failed.
    #[error(transparent)]
    Tool(#[from] BrokenTool),
    /// A permission could not be looked up.
    #[error(transparent)]
    Policy(#[from] PolicyError),
    /// The retriever failed.
    #[error(transparent)]
    Retrieval(#[from] RetrievalError),
    /// The conversation could not be loaded or saved.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The agent has a memory, and the input names no session.
    #[error("the agent has a memory, so its input needs a session id; set one with `Input::session`")]
    NoSession,
    /// The input is empty.
    #[error("the input has neither text nor an image")]
    NoInput,
    /// What fills a stage's slot failed.
    #[error("the {stage} stage failed: {cause}")]
    Slot {
        /// The stage.
        stage: Stage,
        /// What it returned.
        cause: BoxError,
    },
    /// The journal failed, or a stage panicked.
    #[error(transparent)]
    Graph(#[from] RunError),
}

impl Stage {
    pub(crate) fn failed(self) -> impl FnOnce(BoxError) -> Error {
        move |cause| Error::Slot { stage: self, cause }
    }
}

/// A run that broke off, with what it had done by then. A durable run can be resumed.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
#[non_exhaustive]
pub struct Failure {
    /// What went wrong.
    pub cause: Box<Error>,
    /// The run's messages, with a result for every call. Empty if the journal failed or a stage panicked.
    pub transcript: Vec<Message>,
    /// What the run used.
    pub spent: Spent,
}
