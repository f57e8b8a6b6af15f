//! The slots that have no trait in another crate. An error from any of them stops the run.

use async_trait::async_trait;
use reode_llm::{Content, Message, Model, ToolCall, ToolResult};
use reode_tools::{BoxError, Decision, Toolbox};
use serde_json::Value;

use super::{Answer, Approval, Counts, Input, Outcome};

/// Fills the input stage.
#[async_trait]
pub trait Intake: Send + Sync {
    /// The first message, as `model` can take it.
    async fn read(&self, input: &Input, model: &Model) -> Result<Vec<Content>, BoxError>;
}

/// Fills the prompt stage.
#[async_trait]
pub trait Prompter: Send + Sync {
    /// The system prompt. The `draft` is the instructions, and how to submit the answer.
    async fn prompt(&self, draft: String, task: &Message) -> Result<String, BoxError>;
}

/// Fills the policy stage, for rules that depend on the conversation. It sees each call that the chain has not denied.
#[async_trait]
pub trait Guard: Send + Sync {
    /// Decides on a call of the last of the `messages`.
    async fn check(&self, call: &ToolCall, messages: &[Message]) -> Result<Decision, BoxError>;
}

/// Answers for a held call on the spot, so that the run need not pause.
///
/// ```
/// use reode_harness::{Answer, Approval, Approver, BoxError, async_trait};
///
/// struct SmallRefunds;
///
/// #[async_trait]
/// impl Approver for SmallRefunds {
///     async fn approve(&self, approval: &Approval) -> Result<Answer, BoxError> {
///         Ok(match approval.call.arguments.to_value()["cents"].as_u64() {
///             Some(..=5_000) => Answer::Allow,
///             _ => Answer::Deny("refunds end at $50".into()),
///         })
///     }
/// }
/// ```
#[async_trait]
pub trait Approver: Send + Sync {
    /// Whether the call may run.
    async fn approve(&self, approval: &Approval) -> Result<Answer, BoxError>;
}

/// Fills the context stage. The engine chooses what is old, so no compactor can part a call from its result.
#[async_trait]
pub trait Compactor: Send + Sync {
    /// The text that stands in for the `old` messages.
    async fn compact(&self, old: &[Message]) -> Result<String, BoxError>;
}

/// Fills the act stage.
#[async_trait]
pub trait Actor: Send + Sync {
    /// Answers a call that the policy has allowed, as a rule by way of [`Toolbox::call`].
    async fn act(&self, call: &ToolCall, tools: &Toolbox) -> Result<ToolResult, BoxError>;
}

/// Fills the decide stage, beside the judge. It can steer or stop a run, and cannot accept an answer.
#[async_trait]
pub trait Decider: Send + Sync {
    /// What to do after a round of tool calls, whose results are the last of the `messages`.
    async fn decide(&self, messages: &[Message], counts: Counts) -> Result<Advice, BoxError>;
}

/// What a [`Decider`] wants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Advice {
    /// The model goes on.
    Proceed,
    /// The model goes on, and is told this.
    Tell(String),
    /// The run ends as [blocked](crate::End::Blocked), for this reason.
    Stop(String),
}

/// Fills the finalize stage.
#[async_trait]
pub trait Finalizer: Send + Sync {
    /// Takes note of a run that has ended. A durable run that can be resumed has not.
    async fn finalize(&self, outcome: &Outcome<Value>) -> Result<(), BoxError>;
}
