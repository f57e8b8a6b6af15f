//! How a run ended.

use std::fmt;

use reode_judge::Verdict;
use reode_llm::{Message, Spent, ToolCall};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The end of a run, with all that led to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use = "the answer may not have been accepted"]
pub struct Outcome<T> {
    /// How it ended.
    pub end: End<T>,
    /// The run's own messages, as they were before any compaction. Every call has its result.
    pub transcript: Vec<Message>,
    /// What the model, the judge, summaries and sub-agents used.
    pub spent: Spent,
    /// How often things happened.
    pub counts: Counts,
}

/// How a run ended. Only [`End::Accepted`] is a success.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End<T> {
    /// The answer fits its schema and passed the judge, and any submission tool has taken it.
    Accepted(T),
    /// The last answer failed, and no quality retry is left. Nothing was committed.
    Rejected {
        /// What was wrong.
        verdict: Verdict,
        /// The answer; null if the model gave none.
        payload: Value,
    },
    /// The judge gave no verdict. Nothing was committed.
    Unjudged {
        /// Why not.
        cause: String,
        /// The answer.
        payload: Value,
    },
    /// The policy, a decider or the model's own refusal stopped the run, for this reason.
    Blocked(String),
    /// The budget cannot pay for the next call, as this says. A durable run resumes under a larger one.
    OutOfBudget(String),
    /// The run reached a limit.
    Limit(Limit),
    /// The run was cancelled. A durable run can be resumed.
    Cancelled,
    /// A durable run waits for [`Run::answer`](crate::Run::answer).
    Waiting(Approval),
}

impl<T> End<T> {
    /// The answer, if it was accepted.
    pub fn accepted(self) -> Option<T> {
        if let Self::Accepted(answer) = self { Some(answer) } else { None }
    }

    pub(crate) fn and_then<U>(self, accept: impl FnOnce(T) -> End<U>) -> End<U> {
        match self {
            Self::Accepted(answer) => accept(answer),
            Self::Rejected { verdict, payload } => End::Rejected { verdict, payload },
            Self::Unjudged { cause, payload } => End::Unjudged { cause, payload },
            Self::Blocked(reason) => End::Blocked(reason),
            Self::OutOfBudget(reason) => End::OutOfBudget(reason),
            Self::Limit(limit) => End::Limit(limit),
            Self::Cancelled => End::Cancelled,
            Self::Waiting(approval) => End::Waiting(approval),
        }
    }
}

impl<T> fmt::Display for End<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Accepted(_) => f.write_str("accepted"),
            Self::Rejected { verdict, .. } => write!(f, "rejected, as the answer {verdict}"),
            Self::Unjudged { cause, .. } => write!(f, "could not be judged: {cause}"),
            Self::Blocked(reason) => write!(f, "blocked: {reason}"),
            Self::OutOfBudget(reason) => write!(f, "out of budget: {reason}"),
            Self::Limit(limit) => write!(f, "at a limit: {limit}"),
            Self::Cancelled => f.write_str("cancelled"),
            Self::Waiting(approval) => write!(f, "waiting for the approval of a call to `{}`", approval.call.name),
        }
    }
}

/// A limit that ended a run. It displays with the setting that raises it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limit {
    /// The model still called tools after its last round.
    Rounds,
    /// Its replies kept being cut off by the token limit.
    OutputTokens,
    /// It kept making the same calls and getting the same results.
    Repeats,
    /// Its calls kept failing.
    ToolFailures,
    /// The conversation does not fit the window, even when compacted.
    Context,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rounds => "the rounds of tool calls are used up (`max_rounds`)",
            Self::OutputTokens => "the replies keep being cut off (`max_tokens`, `max_cutoffs`)",
            Self::Repeats => "the model keeps repeating its calls (`max_repeats`)",
            Self::ToolFailures => "the model's calls keep failing (`max_tool_failures`)",
            Self::Context => "the task does not fit the model's context window",
        })
    }
}

/// How often things happened in a run. No kind of repetition uses up the limit of another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// Replies of the agent's model.
    pub replies: u32,
    /// Times that one of those was asked for again after a transient fault.
    #[serde(default)]
    pub transport_retries: u32,
    /// Rounds of tool calls. A submission that is judged is none.
    pub tool_rounds: u32,
    /// Answers that were rejected and asked for again.
    pub quality_retries: u32,
    /// Replies that the token limit cut off.
    pub cutoffs: u32,
    /// Calls that were denied.
    pub denials: u32,
    /// Times that old messages were summarised.
    pub compactions: u32,
}

/// A call that may run only once someone allows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Approval {
    /// What [`Run::answer`](crate::Run::answer) knows it by. Set only in [`End::Waiting`].
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// The call.
    pub call: ToolCall,
    /// The rule that holds it.
    pub rule: String,
}

impl reode_graph::Question for Approval {
    type Answer = Answer;
}

/// The answer to an [`Approval`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// The call runs.
    Allow,
    /// It does not, and the model is told this reason.
    Deny(String),
}
