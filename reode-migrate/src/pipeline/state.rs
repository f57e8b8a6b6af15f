//! What the graph's nodes hand on.

use reode_graph::State;
use reode_harness::Stop;
use serde::{Deserialize, Serialize};

use super::assess::Assessment;
use super::validate::Validation;
use crate::error::Error;
use crate::report::Report;
use crate::rules::Step;

#[derive(Default, Serialize, Deserialize)]
pub struct Migration {
    pub assessment: Option<Assessment>,
    /// The steps in force, in order.
    pub steps: Vec<Step>,
    /// The rules that were tried and taken back.
    pub withdrawn: Vec<String>,
    pub attempts: Vec<Validation>,
    /// Why the loop gave up, and the attempt that it went back to.
    pub stop: Option<(Stop, usize)>,
    pub report: Option<Report>,
}

#[derive(Serialize, Deserialize)]
pub enum Update {
    Assessed(Box<Assessment>),
    Planned(Vec<Step>),
    Transformed(Vec<Step>),
    Validated(Box<Validation>),
    Fixed { steps: Vec<Step>, withdrawn: Vec<String> },
    GaveUp { why: Stop, attempt: usize },
    Measured(Box<Report>),
}

impl State for Migration {
    type Update = Update;

    fn apply(&mut self, update: Update) {
        match update {
            Update::Assessed(assessment) => self.assessment = Some(*assessment),
            Update::Planned(steps) | Update::Transformed(steps) => self.steps = steps,
            Update::Validated(attempt) => self.attempts.push(*attempt),
            Update::Fixed { steps, withdrawn } => (self.steps, self.withdrawn) = (steps, withdrawn),
            Update::GaveUp { why, attempt } => {
                self.steps = self.attempts.get(attempt).map(|attempt| attempt.steps.clone()).unwrap_or_default();
                self.stop = Some((why, attempt));
            }
            Update::Measured(report) => self.report = Some(*report),
        }
    }
}

impl Migration {
    pub fn assessment(&self) -> Result<&Assessment, Error> {
        self.assessment.as_ref().ok_or_else(|| Error::Bug("a node ran before assess".into()))
    }

    /// The attempt that built the steps in force.
    pub fn current(&self) -> Result<&Validation, Error> {
        let attempt = self.stop.map_or(self.attempts.last(), |(_, attempt)| self.attempts.get(attempt));
        attempt.ok_or_else(|| Error::Bug("a node ran before validate".into()))
    }

    pub fn passes(&self) -> bool {
        self.attempts.last().is_some_and(|attempt| attempt.diagnostics.is_empty())
    }
}
