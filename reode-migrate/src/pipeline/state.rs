//! What the graph's nodes hand on.

use reode_graph::State;
use reode_harness::{Stop, Trial};
use serde::{Deserialize, Serialize};

use super::assess::Assessment;
use super::validate::Validation;
use crate::error::Error;
use crate::model_fix::Tried;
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
    /// A model's attempt whose steps are in force, until it is validated.
    pub tried: Option<Box<Tried>>,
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
    Tried { steps: Vec<Step>, tried: Box<Tried> },
    GaveUp { why: Stop, attempt: usize },
    Measured(Box<Report>),
}

impl State for Migration {
    type Update = Update;

    fn apply(&mut self, update: Update) {
        match update {
            Update::Assessed(assessment) => self.assessment = Some(*assessment),
            Update::Planned(steps) | Update::Transformed(steps) => self.steps = steps,
            Update::Validated(attempt) => {
                // They differ if a model's attempt was rolled back.
                (self.steps, self.tried) = (attempt.steps.clone(), None);
                self.attempts.push(*attempt);
            }
            Update::Tried { steps, tried } => (self.steps, self.tried) = (steps, Some(tried)),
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

    /// The first attempt that a model made.
    pub fn first_by_model(&self) -> Option<usize> {
        self.attempts.iter().position(|attempt| attempt.trial.is_some())
    }

    /// The attempts that had a build of their own.
    pub fn built(&self) -> impl Iterator<Item = &Validation> {
        self.attempts.iter().filter(|attempt| attempt.trial.as_ref().is_none_or(Trial::changed))
    }

    pub fn passes(&self) -> bool {
        self.attempts.last().is_some_and(|attempt| attempt.diagnostics.is_empty())
    }
}
