//! Why a graph cannot be built, and why a run stopped.

use std::{error::Error, time::Duration};

use crate::JournalError;

/// Any error that a node returns.
pub type BoxError = Box<dyn Error + Send + Sync>;

/// Why [`Builder::build`](crate::Builder::build) refused a graph.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// Two nodes have this name.
    #[error("two nodes are named `{0}`; rename one")]
    DuplicateName(String),
    /// No edge leaves START.
    #[error("no edge leaves START; add one with `from(START)`")]
    NoStart,
    /// No path leads to this node.
    #[error("no path leads from START to `{0}`; add an edge to it, or remove it")]
    Unreachable(String),
    /// No path leads from this node to END.
    #[error("no path leads from `{0}` to END; add an edge from it")]
    DeadEnd(String),
    /// A choice after this node has no last resort.
    #[error("a choice after `{0}` has no last resort; finish it with `otherwise`")]
    NoOtherwise(String),
    /// A handle came from another builder.
    #[error("a node handle belongs to another graph; use the handles that this builder returned")]
    ForeignNode,
    /// This node could never start a branch.
    #[error("`{0}` has a concurrency of 0; make it at least 1")]
    ZeroConcurrency(String),
}

/// Why a run stopped before its end. A node in a subgraph is named `outer/inner`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// A node returned an error.
    #[error("node `{node}` failed: {error}")]
    Node {
        /// Its name.
        node: String,
        /// What it returned.
        error: BoxError,
    },
    /// A node panicked.
    #[error("node `{node}` panicked: {message}")]
    Panic {
        /// Its name.
        node: String,
        /// The panic's message.
        message: String,
    },
    /// A node ran past its time-out.
    #[error("node `{node}` did not finish in {limit:?}; raise its time-out if it needs longer")]
    Timeout {
        /// Its name.
        node: String,
        /// Its time-out.
        limit: Duration,
    },
    /// The run used up its steps.
    #[error("`{next}` was still to run after {limit} steps; check the loop's exit, or raise `step_limit`")]
    StepLimit {
        /// The graph's limit.
        limit: u64,
        /// A node that was ready.
        next: String,
    },
    /// The run was cancelled.
    #[error("the run was cancelled")]
    Cancelled,
    /// A [`Context`](crate::Context) outlived its node, so the state could not be changed.
    #[error("a context outlived its node in step {step}; give a background task copies of the values that it needs")]
    ContextKept {
        /// The step, counted from 1.
        step: u64,
    },
    /// A run in memory reached a pause.
    #[error("node `{node}` pauses, which only a durable run can; start it with `Graph::durable`")]
    Pause {
        /// Its name.
        node: String,
    },
    /// The journal failed, or another worker has the run.
    #[error(transparent)]
    Journal(#[from] JournalError),
    /// The run was saved by other code.
    #[error(
        "run `{run}` was saved by other code ({}); convert it with `Durable::migrate`, or delete it",
        brief(changes)
    )]
    Changed {
        /// Its id.
        run: String,
        /// Each difference in the graph's shape or the state's version.
        changes: Vec<String>,
    },
    /// The hook of [`Durable::migrate`](crate::Durable::migrate) failed, or left a run that does not fit the graph.
    #[error("the run cannot be migrated: {0}")]
    Migration(BoxError),
    /// A value does not survive the trip to JSON and back.
    #[error(
        "{what} does not fit its JSON form: {error}; check its serde form, and raise `State::VERSION` if it changed"
    )]
    Encoding {
        /// The value.
        what: String,
        /// What serde found.
        error: serde_json::Error,
    },
    /// The journal has no run with this id.
    #[error("the journal has no run `{0}`; start it with `Durable::run`")]
    NoSuchRun(String),
    /// The run has not finished this step, or was forked after it.
    #[error("the run has no finished step {0}; `Durable::history` lists those it has")]
    NoSuchStep(u64),
    /// A fork was given the id of another run.
    #[error("the journal already has a run `{0}`; pick another id, or delete it")]
    RunExists(String),
    /// An answer was given to a question that is not open.
    #[error("question `{0}` is not open; it may have been answered, and `Durable::questions` lists the open ones")]
    NoSuchQuestion(String),
    /// A value is too large to pass through Temporal.
    #[error("{what} has {bytes} bytes, and Temporal carries {limit}; store it elsewhere and pass a reference")]
    TooLarge {
        /// The value.
        what: String,
        /// Its size as Temporal would carry it.
        bytes: usize,
        /// The most that it may have.
        limit: usize,
    },
    /// A job on Temporal failed on every attempt.
    #[error("the job failed: {0}")]
    Job(String),
    /// Temporal could not be used, or one of its workers failed.
    #[error("on Temporal: {0}")]
    Temporal(String),
}

fn brief(changes: &[String]) -> String {
    match changes.split_at_checked(5) {
        Some((first, rest)) if !rest.is_empty() => format!("{}; and {} more", first.join("; "), rest.len()),
        _ => changes.join("; "),
    }
}

impl RunError {
    pub(crate) fn is_pause(&self) -> bool {
        matches!(self, Self::Pause { .. })
    }

    /// The node that failed, panicked or timed out.
    pub fn node(&self) -> Option<&str> {
        match self {
            Self::Node { node, .. } | Self::Panic { node, .. } | Self::Timeout { node, .. } => Some(node),
            _ => None,
        }
    }

    /// The error that a node returned, if it is an `E`.
    pub fn downcast_ref<E: Error + 'static>(&self) -> Option<&E> {
        match self {
            Self::Node { error, .. } => error.downcast_ref(),
            _ => None,
        }
    }

    /// Takes the error that a node returned, if it is an `E`.
    pub fn downcast<E: Error + 'static>(self) -> Result<E, Self> {
        match self {
            Self::Node { node, error } => error.downcast().map(|own| *own).map_err(|error| Self::Node { node, error }),
            other => Err(other),
        }
    }
}
