//! What passes through Temporal. The version of this format is in the names of the workflows and activities.

use std::{ops::Range, time::Duration};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::fault::Fault;
use crate::{
    RunError,
    durable::record::{Path, Place, encode},
    policy::Backoff,
};

/// Temporal refuses payloads from 2 MiB. The rest is for what goes with the value.
const LARGEST_VALUE: usize = 2_000_000;

/// A user's value as JSON. It travels as a string, so that no converter touches its numbers.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Text(pub String);

impl Text {
    pub fn of<T: Serialize>(value: &T, what: impl Fn() -> String) -> Result<Self, RunError> {
        let json = String::from(Box::<str>::from(encode(value, &what)?));
        match encode(&json, &what)?.get().len() {
            bytes if bytes > LARGEST_VALUE => Err(RunError::TooLarge { what: what(), bytes, limit: LARGEST_VALUE }),
            _ => Ok(Self(json)),
        }
    }

    pub fn read<T: serde::de::DeserializeOwned>(&self, what: &str) -> Result<T, RunError> {
        serde_json::from_str(&self.0).map_err(|error| RunError::Encoding { what: what.to_owned(), error })
    }
}

/// A run. The seed tells it from one of the same id that was deleted, or lies in another journal.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RunId {
    pub id: String,
    pub seed: Uuid,
}

impl RunId {
    pub fn workflow(&self) -> String {
        format!("{}-{}", start_of(&self.id, 200), self.seed)
    }

    /// The name under which the workflow holds the run's lease.
    pub fn holder(&self) -> String {
        format!("the Temporal workflow {}", self.workflow())
    }
}

pub(crate) fn start_of(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The input of a run's workflow.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Start {
    pub run: RunId,
    pub patience: Duration,
    /// Those that came before the workflow continued as new.
    pub answers: Vec<Answer>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub question: String,
    pub value: Text,
}

/// Saves updates in the journal, and then does one thing more.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Advance {
    pub run: RunId,
    pub updates: Vec<(Path, Text)>,
    pub then: Then,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Then {
    Nothing,
    /// Gives the next step of the graph or subgraph at this path, unless it has ended.
    Plan(Path),
    Answer(Answer),
    /// Gives the lease up.
    Release,
}

impl Then {
    /// Whether its result says that the whole run has finished.
    pub fn ends_run(&self, step: &Option<Step>) -> bool {
        matches!((self, step), (Self::Plan(scope), None) if scope.is_empty())
    }
}

/// What is left to do in one step.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Step {
    /// How much of the journal a worker must have read to do it.
    pub position: u64,
    pub due: Vec<Due>,
    /// Whether one of its pauses has no answer.
    pub asking: bool,
}

/// A node that has work left.
#[derive(Serialize, Deserialize)]
pub(crate) struct Due {
    pub place: Place,
    /// The unfinished branches of a map.
    pub branches: Option<Vec<Range<usize>>>,
    pub concurrency: usize,
    pub retry: Option<Backoff>,
    /// Its time-out, and the fault of passing it.
    pub timeout: Option<(Duration, Fault)>,
    pub is_subgraph: bool,
}

/// The input of a node's activity.
#[derive(Serialize, Deserialize)]
pub(crate) struct Perform {
    pub run: RunId,
    pub position: u64,
    pub at: Path,
}
