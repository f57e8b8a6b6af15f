//! What a journal holds, and its JSON form.

use std::sync::Arc;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use uuid::Uuid;

use super::shape::Shape;
use crate::{
    JournalError, RunError,
    context::Task,
    journal::FORMAT,
    scheduler::{Routes, Schedule},
};

/// The highest step or position, which leaves room to count on.
const LARGEST_COUNT: u64 = 1 << 62;

pub(crate) type Json = Box<RawValue>;

/// A task by name, which outlasts a change in the order of the nodes: step, node and branch.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Place(pub u64, pub Arc<str>, pub Option<usize>);

impl Place {
    pub fn of(task: Task, names: &[Arc<str>]) -> Self {
        Self(task.step, Arc::clone(&names[task.node]), task.branch)
    }

    /// Stands for a step as a whole.
    pub fn step(step: u64) -> Self {
        Self(step, Arc::default(), None)
    }

    /// The task's idempotency key, which is also the seed of its subgraph.
    pub fn key(&self, seed: Uuid) -> Uuid {
        let branch = self.2.map(|branch| branch.to_string()).unwrap_or_default();
        Uuid::new_v5(&seed, format!("{}:{branch}:{}", self.0, self.1).as_bytes())
    }
}

/// The subgraph nodes around a task, then the task.
pub(crate) type Path = Vec<Place>;

pub(crate) fn extend(scope: &[Place], place: Place) -> Path {
    scope.iter().cloned().chain([place]).collect()
}

/// A path as `outer/inner`.
pub(crate) fn label(path: &[Place]) -> String {
    Vec::from_iter(path.iter().map(|place| &*place.1)).join("/")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    /// A [`Base`]. It makes all records before it history.
    Base,
    /// The [`Agenda`] of a step.
    Step,
    /// The items of a map.
    List,
    Update,
    Question,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub kind: Kind,
    pub at: Path,
    pub value: Json,
}

/// The nodes of a step, and the joins that wait.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Agenda {
    pub ready: Vec<Arc<str>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waiting: Vec<Arc<str>>,
}

impl Agenda {
    pub fn of(schedule: &Schedule, names: &[Arc<str>]) -> Self {
        let name = |ids: &[usize]| ids.iter().map(|&id| Arc::clone(&names[id])).collect();
        Self { ready: name(&schedule.ready), waiting: name(&schedule.waiting) }
    }

    /// The schedule after `step` finished steps.
    pub fn schedule<S>(&self, step: u64, routes: &Routes<S>) -> Result<Schedule, RunError> {
        let find = |name: &Arc<str>| {
            routes.find(name).ok_or_else(|| {
                RunError::Migration(format!("`{name}` is due but not in the graph; call `Migration::rename`").into())
            })
        };
        let ids = |names: &[Arc<str>]| names.iter().map(find).collect::<Result<_, _>>();
        Ok(Schedule { step, ready: ids(&self.ready)?, waiting: ids(&self.waiting)? })
    }
}

/// A whole state between two steps: the start of a run or of a fork, the result of a migration, or a snapshot.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Base {
    pub format: u32,
    pub version: u32,
    pub shape: Shape,
    pub seed: Uuid,
    pub step: u64,
    pub agenda: Agenda,
    /// The position of the first record that it does not cover.
    pub position: u64,
    pub state: Json,
}

impl Base {
    pub fn parse(json: &str) -> Result<Self, JournalError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        match parse::<Versioned>(json)?.format {
            FORMAT => {}
            found => return Err(JournalError::Format { found }),
        }
        match parse::<Self>(json)? {
            base if base.step.max(base.position) <= LARGEST_COUNT => Ok(base),
            _ => Err(JournalError::Damaged("a step or a position is higher than any run reaches".into())),
        }
    }
}

/// Reads JSON whose form is ours.
pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, JournalError> {
    serde_json::from_str(json).map_err(|error| JournalError::Damaged(error.to_string()))
}

pub(crate) fn encode<T: Serialize>(value: &T, what: impl FnOnce() -> String) -> Result<Json, RunError> {
    serde_json::value::to_raw_value(value).map_err(|error| RunError::Encoding { what: what(), error })
}

pub(crate) fn decode<T: DeserializeOwned>(json: &RawValue, what: impl FnOnce() -> String) -> Result<T, RunError> {
    serde_json::from_str(json.get()).map_err(|error| RunError::Encoding { what: what(), error })
}

/// A value as JSON, and as a resumed run would read it. Going on with the latter keeps both runs the same, and finds
/// a value that cannot be read back before it is saved.
pub(crate) fn round_trip<T: Serialize + DeserializeOwned>(
    value: &T,
    what: impl Fn() -> String,
) -> Result<(Json, T), RunError> {
    let json = encode(value, &what)?;
    let value = decode(&json, what)?;
    Ok((json, value))
}

pub(crate) fn the_state() -> String {
    "the state".to_owned()
}

pub(crate) fn ours() -> String {
    "a record".to_owned()
}

/// Names a user's value in an error.
pub(crate) fn the(noun: &str, at: &[Place]) -> impl Fn() -> String {
    move || format!("the {noun} of `{}`", label(at))
}
