//! What one seat of a panel said, or why it said nothing.

use reode_llm::{Adjustment, Reply, Stop};
use serde::{Deserialize, Serialize};

/// The answer of one seat of a [`Panel`](crate::Panel).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Vote<T> {
    /// The model's name.
    pub model: String,
    /// Whether the provider was told to enforce the answer's schema. Otherwise only the prompt asked for it.
    pub enforced: bool,
    /// The answer, or why there is none.
    pub answer: Result<T, Abstention>,
}

/// Why there is no judgement. It says nothing about the submission.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Abstention {
    /// The kind of cause.
    pub cause: Cause,
    /// What happened, and what to do about it.
    pub message: String,
}

/// The kinds of [`Abstention`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The budget could not pay for a whole answer.
    Budget,
    /// The answer was cut off by `max_tokens` or the context window.
    Truncated,
    /// The model refused.
    Refused,
    /// The answer was not what was asked for, also when asked again.
    Malformed,
    /// The call failed.
    Call,
    /// A check could not run, or there is nothing to judge by.
    Check,
}

impl Abstention {
    pub(crate) fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into() }
    }

    /// Why `reply` is unfinished, if it is.
    pub(crate) fn of_unfinished(reply: &Reply) -> Option<Self> {
        let budgeted = reply.adjustments.iter().any(|adjustment| matches!(adjustment, Adjustment::Budgeted { .. }));
        let (cause, message) = match reply.stop {
            Stop::MaxTokens if budgeted => (Cause::Budget, "the budget ran out during the answer; raise it to go on"),
            Stop::MaxTokens => (Cause::Truncated, "the answer was cut off; raise the panel's `max_tokens`"),
            Stop::ContextWindow => (Cause::Truncated, "the answer was cut off; use a model with a larger window"),
            Stop::Refusal => (Cause::Refused, "the model refused to answer"),
            _ => return None,
        };
        Some(Self::new(cause, message))
    }
}

impl From<reode_llm::Error> for Abstention {
    fn from(error: reode_llm::Error) -> Self {
        let cause = match error {
            reode_llm::Error::Budget { .. } => Cause::Budget,
            reode_llm::Error::Output(_) | reode_llm::Error::Arguments(_) => Cause::Malformed,
            _ => Cause::Call,
        };
        error.reply().and_then(Self::of_unfinished).unwrap_or_else(|| Self::new(cause, error.to_string()))
    }
}
