//! What a model answers, piece by piece and as a whole.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Message, Part, Signature, ToolCall, Usage, Usd};

/// A piece of a reply.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Chunk {
    /// The provider has begun a reply.
    Start {
        /// The provider's id for the reply.
        id: Option<String>,
        /// The exact model that serves it.
        model: Option<String>,
    },
    /// More text.
    Text(String),
    /// More reasoning.
    Reasoning(String),
    /// Ends the current reasoning with its signature.
    Signature(Signature),
    /// Labels the text that follows.
    Phase(String),
    /// More of a tool call. Show it, but run only the calls of the finished [`Reply`].
    Call(CallDelta),
    /// The usage so far, which replaces any earlier report.
    Usage(Usage),
    /// Why the model stopped.
    Stop(Stop),
    /// The attempt failed and another begins: discard every chunk so far. Only
    /// [`Model::stream_with_restarts`](crate::Model::stream_with_restarts) yields this.
    Restart,
}

/// A piece of a tool call.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallDelta {
    /// Which call of the reply this belongs to, counted from 0 in the order that they begin.
    pub index: usize,
    /// The call's id, given once.
    pub id: Option<String>,
    /// The tool's name, given once.
    pub name: Option<String>,
    /// The next fragment of the arguments' JSON.
    pub arguments: String,
    /// The call's signature.
    pub signature: Option<String>,
}

/// A whole answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// Text, reasoning and calls, in the order that they were written.
    pub parts: Vec<Part>,
    /// The model that was asked, as `provider/model`.
    pub origin: String,
    /// The provider's id for the reply.
    pub id: Option<String>,
    /// The exact model that the provider says it used.
    pub served_by: Option<String>,
    /// Why the model stopped.
    pub stop: Stop,
    /// The tokens that the provider reported. A [`Budget`](crate::Budget) also counts attempts that failed.
    pub usage: Usage,
    /// What they cost; `None` if the price is unknown or the provider reported no usage.
    pub cost: Option<Usd>,
    /// Where the call differed from the request.
    pub adjustments: Vec<Adjustment>,
    /// How often the call was sent again after a transient fault.
    #[serde(default)]
    pub retries: u32,
}

impl Reply {
    /// The text, without reasoning.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect()
    }

    /// The reasoning, as far as the provider shows it.
    pub fn reasoning(&self) -> String {
        self.parts.iter().filter_map(Part::as_reasoning).map(|reasoning| reasoning.text.as_str()).collect()
    }

    /// The tools to run.
    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(Part::as_call)
    }
}

impl From<Reply> for Message {
    fn from(reply: Reply) -> Self {
        Self::Assistant { parts: reply.parts, origin: Some(reply.origin) }
    }
}

/// Why a model stopped writing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// It had finished.
    EndTurn,
    /// It waits for the results of its calls.
    ToolUse,
    /// It was cut off by `max_tokens`.
    MaxTokens,
    /// It was cut off by the end of the context window.
    ContextWindow,
    /// It refused, or the provider's filter cut it off.
    Refusal,
    /// A reason of the provider's own.
    Other(String),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Other(reason) => f.write_str(reason),
            known => known.serialize(f),
        }
    }
}

/// A change that was made to a request so that it could succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Adjustment {
    /// `max_tokens` was lowered to the model's limit.
    Clamped {
        /// What the request asked for.
        asked: u32,
        /// The model's limit.
        limit: u32,
    },
    /// `max_tokens` was lowered to what the budget still pays for.
    Budgeted {
        /// What would have been sent.
        asked: u32,
        /// What the budget pays for.
        limit: u32,
    },
    /// Thinking, which is the model's default, was turned off because a tool was forced.
    ThinkingOff,
}

impl fmt::Display for Adjustment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Clamped { asked, limit } => {
                write!(f, "max_tokens was lowered from {asked} to the model's limit, {limit}")
            }
            Self::Budgeted { asked, limit } => {
                write!(f, "max_tokens was lowered from {asked} to {limit} to fit the budget")
            }
            Self::ThinkingOff => {
                f.write_str("thinking was turned off, as the model cannot think when a tool is forced")
            }
        }
    }
}

/// A structured answer, with the reply that it came in.
#[derive(Clone, Debug, PartialEq)]
pub struct Extracted<T> {
    /// The answer.
    pub value: T,
    /// The reply, for its usage and cost.
    pub reply: Reply,
}
