//! Why a canvas is refused, and why its run stopped.

use std::{fmt, path::PathBuf};

use reode_graph::{BoxError, RunError};
use serde::Serialize;
use serde_json::Value;

use crate::Outcome;

/// Why a workflow cannot be read, compiled or run to its end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file or text is no canvas.
    #[error("cannot read the canvas {}: {cause}", path.display())]
    Read {
        /// The file; for a text, the folder that it was given.
        path: PathBuf,
        /// What is wrong with it.
        cause: BoxError,
    },
    /// The library has no single workflow of an id, or has one already.
    #[error("{0}")]
    Library(String),
    /// All that is wrong with the canvas, or with a run's inputs.
    #[error("{}", list(.0))]
    Invalid(Vec<Problem>),
    /// A node could not be built or run.
    #[error("node `{node}` failed: {cause}")]
    Node {
        /// Its id. One in a sub-workflow is named `outer[item]/inner`.
        node: String,
        /// What it returned. For a harness that broke off, a [`Failure`](crate::Failure).
        cause: BoxError,
    },
    /// A harness ended without an accepted answer, or waits for [`Run::answer`](super::Run::answer).
    #[error("node `{node}` gave no answer; its run ended {}", outcome.end)]
    Ended {
        /// Its id, as in [`Error::Node`].
        node: String,
        /// How it ended, with its transcript and cost.
        outcome: Box<Outcome<Value>>,
    },
    /// The journal has a run of this id that another plan or other inputs began.
    #[error("run `{run}` began with {what}; restore that to resume it, or pick another run id")]
    Changed {
        /// The run's id.
        run: String,
        /// What differs.
        what: String,
    },
    /// The run was cancelled, its journal failed, or a node panicked.
    #[error(transparent)]
    Graph(RunError),
}

impl Error {
    /// The problems of [`Error::Invalid`]; none for any other error.
    pub fn problems(&self) -> &[Problem] {
        if let Self::Invalid(problems) = self { problems } else { &[] }
    }
}

/// Carries a harness's outcome through the graph.
#[derive(Debug, thiserror::Error)]
#[error("its run ended {}", .0.end)]
pub(super) struct Unanswered(pub Outcome<Value>);

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        let RunError::Node { node, error } = error else { return Self::Graph(error) };
        match error.downcast::<Unanswered>() {
            Ok(ended) => Self::Ended { node, outcome: Box::new(ended.0) },
            Err(cause) => Self::Node { node, cause },
        }
    }
}

fn list(problems: &[Problem]) -> String {
    let head = if let [_] = problems { "1 problem:".to_owned() } else { format!("{} problems:", problems.len()) };
    head + &String::from_iter(problems.iter().map(|problem| format!("\n- {problem}")))
}

/// One thing that is wrong, and where an editor should show it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// The workflow's id.
    pub workflow: String,
    /// The node's id; empty if it is about the whole workflow.
    pub node: String,
    /// The port or setting; empty if it is about the whole node.
    pub port: String,
    /// What kind of problem it is.
    pub kind: ProblemKind,
    /// The cause and the remedy.
    pub message: String,
}

/// What kind of thing is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProblemKind {
    /// No node type of this name is registered.
    UnknownType,
    /// The node has no such port.
    UnknownPort,
    /// The node has no such setting.
    UnknownSetting,
    /// No single workflow has this id.
    UnknownWorkflow,
    /// The port does not take what it is given.
    TypeMismatch,
    /// Nothing gives a value that is needed.
    MissingInput,
    /// An edge names a node that is not there.
    DanglingEdge,
    /// Nothing reads an edge, a node, a setting or an input.
    Unread,
    /// Nodes wait for each other, or workflows run each other.
    Cycle,
    /// One setting has two values, or two nodes have one id.
    Conflict,
    /// The node type is registered but disabled.
    Disabled,
    /// A value cannot be used.
    Invalid,
    /// The canvas is sound, but this machine lacks something that it names, such as a key or a folder.
    Unavailable,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "workflow `{}`", self.workflow)?;
        for (what, name) in [("node", &self.node), ("port", &self.port)] {
            if !name.is_empty() {
                write!(f, ", {what} `{name}`")?;
            }
        }
        write!(f, ": {}", self.message)
    }
}

/// Collects the problems of one workflow.
pub(super) struct Report {
    workflow: String,
    pub problems: Vec<Problem>,
}

impl Report {
    pub fn new(workflow: &str) -> Self {
        Self { workflow: workflow.to_owned(), problems: Vec::new() }
    }

    pub fn add(&mut self, kind: ProblemKind, node: &str, port: &str, message: impl fmt::Display) {
        let (workflow, message) = (self.workflow.clone(), message.to_string());
        self.problems.push(Problem { workflow, node: node.to_owned(), port: port.to_owned(), kind, message });
    }

    pub fn finish(self) -> Result<(), Error> {
        if self.problems.is_empty() { Ok(()) } else { Err(Error::Invalid(self.problems)) }
    }
}
