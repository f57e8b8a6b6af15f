//! What an agent is set to, and why.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Stage;

/// Where a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// Nobody set it.
    Default,
    /// A [`Settings`](crate::Settings) value.
    Settings,
    /// A call of the [`Builder`](crate::Builder).
    Builder,
    /// What the model is known to take.
    Model,
    /// The connected judge.
    Judge,
    /// The connected retriever.
    Retriever,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A setting or a slot, as it is in force.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Effective {
    /// The setting's key, or the builder's method that fills the slot.
    pub name: String,
    /// Its value; null if it is unset.
    pub value: Value,
    /// Where the value came from.
    pub origin: Origin,
    /// The stage that reads it.
    pub stage: Stage,
}

impl Effective {
    pub(crate) fn new(name: &str, value: &impl Serialize, origin: Origin, stage: Stage) -> Self {
        Self { name: name.to_owned(), value: json!(value), origin, stage }
    }
}

/// Each value in force, by stage, from [`Harness::explain`](crate::Harness::explain). It displays as a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation(pub Vec<Effective>);

impl Explanation {
    /// The value of this name.
    pub fn get(&self, name: &str) -> Option<&Effective> {
        self.0.iter().find(|value| value.name == name)
    }

    /// Adds a value, in place of any other of its name.
    pub(crate) fn set(&mut self, name: &str, value: &impl Serialize, origin: Origin, stage: Stage) {
        self.0.retain(|value| value.name != name);
        self.add(name, value, origin, stage);
    }

    pub(crate) fn add(&mut self, name: &str, value: &impl Serialize, origin: Origin, stage: Stage) {
        self.0.push(Effective::new(name, value, origin, stage));
    }

    pub(crate) fn is_given(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| matches!(value.origin, Origin::Settings | Origin::Builder))
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:9} {:21} {:10} value", "stage", "setting", "origin")?;
        self.0.iter().try_for_each(|Effective { name, value, origin, stage }| {
            writeln!(f, "{stage:9} {name:21} {origin:10} {value}")
        })
    }
}
