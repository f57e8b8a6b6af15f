//! How to run Maven.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Goal;
use crate::database::Database;

/// What the untouched project turned out to need. Every build of it and of its upgrades gets the same.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conditions {
    pub databases: Vec<Database>,
    /// Goals that may fail, because they already do, after the tests.
    pub failing_goals: Vec<Goal>,
    /// Whether it does better on Maven 3.9 than on the machine's 3.10.
    #[serde(default)]
    pub older_maven: bool,
}

pub struct Order {
    pub conditions: Conditions,
    /// Maven is ended if it prints nothing for longer than this.
    pub patience: Duration,
    pub arguments: Vec<String>,
    /// More flags for the JVMs that run tests.
    pub test_jvm: Option<String>,
    /// Whether Maven's own JVM is set up for a short life.
    pub tuned: bool,
    /// More paths that the build may read.
    pub readable: Vec<PathBuf>,
}

impl Default for Order {
    fn default() -> Self {
        Self::new(&Conditions::default())
    }
}

impl Order {
    pub fn new(conditions: &Conditions) -> Self {
        let conditions = conditions.clone();
        Self {
            conditions,
            patience: Duration::MAX,
            arguments: Vec::new(),
            test_jvm: None,
            tuned: true,
            readable: Vec::new(),
        }
    }

    /// For a build beside another, which leaves the tests' optimising compiler no core to work on.
    pub fn crowded() -> Self {
        Self { test_jvm: Some("-XX:TieredStopAtLevel=1".into()), ..Self::default() }
    }
}
