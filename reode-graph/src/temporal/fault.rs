//! Errors on their way through Temporal.

use std::{error::Error, fmt::Display, iter, time::Duration};

use serde::{Deserialize, Serialize, de::Error as _};
use temporalio_client::errors::WorkflowGetResultError;
use temporalio_common::error::IncomingError;
use temporalio_sdk::{ActivityExecutionError, ApplicationFailure};

use super::wire::start_of;
use crate::{JournalError, Retry, RunError};

/// An error's text is cut here, so that it always fits into the history.
const LONGEST_MESSAGE: usize = 16 * 1024;

/// A [`RunError`] as data.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Fault {
    kind: Kind,
    /// For each subgraph around its node, outermost first, whether that one's retry accepts it. This has to be decided
    /// where the error still has its type.
    pub transient: Vec<bool>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Kind {
    Node { node: String, message: String },
    Panic { node: String, message: String },
    Timeout { node: String, limit: Duration },
    StepLimit { limit: u64, next: String },
    Changed { run: String, changes: Vec<String> },
    Conflict { run: String, holder: String },
    Encoding { what: String, message: String },
    TooLarge { what: String, bytes: usize, limit: usize },
    Other(String),
}

impl Fault {
    pub fn new(error: RunError, around: &[Option<Retry>]) -> Self {
        let cut = |text: &dyn Display| start_of(&text.to_string(), LONGEST_MESSAGE).to_owned();
        let transient = around.iter().map(|retry| retry.as_ref().is_some_and(|retry| retry.accepts(&error))).collect();
        let kind = match error {
            RunError::Node { node, error } => Kind::Node { node, message: cut(&error) },
            RunError::Panic { node, message } => Kind::Panic { node, message: cut(&message) },
            RunError::Timeout { node, limit } => Kind::Timeout { node, limit },
            RunError::StepLimit { limit, next } => Kind::StepLimit { limit, next },
            RunError::Changed { run, changes } => Kind::Changed { run, changes },
            RunError::Journal(JournalError::Conflict { run, holder }) => Kind::Conflict { run, holder },
            RunError::Encoding { what, error } => Kind::Encoding { what, message: cut(&error) },
            RunError::TooLarge { what, bytes, limit } => Kind::TooLarge { what, bytes, limit },
            RunError::Temporal(message) => Kind::Other(cut(&message)),
            other => Kind::Other(cut(&other)),
        };
        Self { kind, transient }
    }

    /// As Temporal's own failure, which it tries again after `delay`, if there is one.
    pub fn failure(self, delay: Option<Duration>) -> ApplicationFailure {
        let failure = ApplicationFailure::builder(self.text()).details(self);
        failure.non_retryable(delay.is_none()).maybe_next_retry_delay(delay).build()
    }

    /// Why the activity for `what` failed; `None` if it was cancelled.
    pub fn of_activity(what: &str, error: &ActivityExecutionError) -> Option<Self> {
        if error.as_cancelled().is_some() {
            return None;
        }
        Some(error.cause().and_then(Self::within).unwrap_or_else(|| {
            let message = match error.as_timeout() {
                Some(_) => format!("every worker that took {what} fell silent; see whether it crashes or blocks them"),
                None => format!(
                    "{what} failed: {}",
                    error.failure().map_or_else(|| describe(error), |it| it.message.clone())
                ),
            };
            Self::new(RunError::Temporal(message), &[])
        }))
    }

    fn text(&self) -> String {
        match &self.kind {
            Kind::Other(message) => message.clone(),
            _ => RunError::from(self.clone()).to_string(),
        }
    }

    fn within(error: &IncomingError) -> Option<Self> {
        let IncomingError::Application(failure) = error else { return None };
        failure.details().ok().flatten()
    }
}

impl From<Fault> for RunError {
    fn from(fault: Fault) -> Self {
        match fault.kind {
            Kind::Node { node, message } => Self::Node { node, error: message.into() },
            Kind::Panic { node, message } => Self::Panic { node, message },
            Kind::Timeout { node, limit } => Self::Timeout { node, limit },
            Kind::StepLimit { limit, next } => Self::StepLimit { limit, next },
            Kind::Changed { run, changes } => Self::Changed { run, changes },
            Kind::Conflict { run, holder } => JournalError::Conflict { run, holder }.into(),
            Kind::Encoding { what, message } => Self::Encoding { what, error: serde_json::Error::custom(message) },
            Kind::TooLarge { what, bytes, limit } => Self::TooLarge { what, bytes, limit },
            Kind::Other(message) => Self::Temporal(message),
        }
    }
}

/// Why a workflow gave no result.
pub(super) fn of_workflow(error: WorkflowGetResultError) -> RunError {
    match &error {
        WorkflowGetResultError::Cancelled { .. } => RunError::Cancelled,
        WorkflowGetResultError::Failed(cause) => Fault::within(cause).map_or_else(|| trouble(error), Into::into),
        WorkflowGetResultError::Terminated { .. } => RunError::Temporal(
            "the workflow was terminated, by a person or for the size of its history; the same call starts it again"
                .into(),
        ),
        _ => trouble(error),
    }
}

/// An error of the SDK.
pub(super) fn trouble(error: impl Error) -> RunError {
    RunError::Temporal(describe(&error))
}

/// The error with those of its causes that it does not quote itself.
pub(super) fn describe(error: &dyn Error) -> String {
    let causes = iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string);
    causes.fold(error.to_string(), |text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") })
}
