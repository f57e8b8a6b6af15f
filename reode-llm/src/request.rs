//! What is asked of a model.

use std::{borrow::Cow, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Content, Message, OutputSpec, Part, Signature, ToolSpec};

/// One call to a model. It borrows the history, so a long conversation is never copied.
///
/// A text or a list of messages, owned or borrowed, converts into a request with the default settings.
///
/// ```
/// # use reode_llm::{Effort, Message, Request};
/// let history = [Message::user("Is 91 a prime?")];
/// let request = Request::new(&history).system("Be brief.").max_tokens(2_000).effort(Effort::Low);
/// assert_eq!(request.max_tokens, Some(2_000));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The system prompt; empty for none.
    pub system: Cow<'a, str>,
    /// The conversation so far.
    pub messages: Cow<'a, [Message]>,
    /// The tools on offer.
    pub tools: Cow<'a, [ToolSpec]>,
    /// Whether the model must call one.
    pub tool_choice: ToolChoice,
    /// The shape of the answer.
    pub output: Option<OutputSpec>,
    /// The most tokens to write, thinking included.
    pub max_tokens: Option<u32>,
    /// The sampling temperature.
    pub temperature: Option<f64>,
    /// How hard to think.
    pub effort: Option<Effort>,
    /// Whether to mark the prompt for caching, where a provider caches only on request.
    pub cache: bool,
}

impl<'a> Request<'a> {
    /// Asks for the next message of a conversation.
    pub fn new(messages: &'a [Message]) -> Self {
        Self {
            system: Cow::Borrowed(""),
            messages: Cow::Borrowed(messages),
            tools: Cow::Borrowed(&[]),
            tool_choice: ToolChoice::Auto,
            output: None,
            max_tokens: None,
            temperature: None,
            effort: None,
            cache: true,
        }
    }

    /// Starts a conversation with one text or image.
    pub fn user(content: impl Into<Content>) -> Self {
        vec![Message::user(content)].into()
    }

    /// Sets the system prompt. There is none by default.
    pub fn system(self, system: impl Into<Cow<'a, str>>) -> Self {
        Self { system: system.into(), ..self }
    }

    /// Offers tools, several of which the model may call at once.
    pub fn tools(self, tools: &'a [ToolSpec]) -> Self {
        Self { tools: Cow::Borrowed(tools), ..self }
    }

    /// Sets whether a tool must be called. By default the model decides.
    pub fn tool_choice(self, tool_choice: ToolChoice) -> Self {
        Self { tool_choice, ..self }
    }

    /// Asks for a structured answer. [`Model::extract`](crate::Model::extract) does so from a type.
    pub fn output(self, output: OutputSpec) -> Self {
        Self { output: Some(output), ..self }
    }

    /// Caps the reply. A cap above the model's limit is lowered, and the reply says so. By default the provider
    /// decides; where it demands a cap, or a budget does, that is 32,000.
    pub fn max_tokens(self, max_tokens: impl Into<Option<u32>>) -> Self {
        Self { max_tokens: max_tokens.into(), ..self }
    }

    /// Sets the temperature, which many models refuse. By default none is sent.
    pub fn temperature(self, temperature: impl Into<Option<f64>>) -> Self {
        Self { temperature: temperature.into(), ..self }
    }

    /// Sets how hard to think. By default the provider decides.
    pub fn effort(self, effort: impl Into<Option<Effort>>) -> Self {
        Self { effort: effort.into(), ..self }
    }

    /// Sets whether to ask for prompt caching. It is on by default.
    pub fn cache(self, cache: bool) -> Self {
        Self { cache, ..self }
    }

    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Request<'static> {
        Request {
            system: Cow::Owned(self.system.into_owned()),
            messages: Cow::Owned(self.messages.into_owned()),
            tools: Cow::Owned(self.tools.into_owned()),
            ..self
        }
    }

    /// No fewer than the input tokens that a provider will count, since a token takes at least one byte.
    pub(crate) fn input_bound(&self) -> u64 {
        const FRAMING: usize = 16;
        const IMAGE: usize = 16_384;
        const TOOL_PREAMBLE: usize = 1_024;
        let content = |content: &Content| content.as_text().map_or(IMAGE, str::len);
        let part = |part: &Part| match part {
            Part::Text(text) | Part::Phase(text) => text.len(),
            Part::Reasoning(reasoning) => reasoning.text.len() + reasoning.signature.as_ref().map_or(0, hidden_bytes),
            Part::ToolCall(call) => {
                let signature = call.signature.as_ref().map_or(0, String::len);
                4 * FRAMING + 2 * call.id.len() + call.name.len() + call.arguments.as_str().len() + signature
            }
        };
        let messages = self.messages.iter().map(|message| {
            FRAMING + message.content().iter().map(content).chain(message.parts().iter().map(part)).sum::<usize>()
        });
        let tools =
            self.tools.iter().map(|tool| FRAMING + tool.name().len() + tool.description().len() + tool.json().len());
        let preamble = if self.tools.is_empty() { FRAMING } else { TOOL_PREAMBLE };
        let output = self.output.as_ref().map_or(0, |output| 2 * output.instruction().len());
        (self.system.len() + preamble + output + messages.chain(tools).sum::<usize>()) as u64
    }
}

/// The size of a signature, which can hold reasoning that is billed as input.
fn hidden_bytes(signature: &Signature) -> usize {
    match signature {
        Signature::Thinking(data) | Signature::Redacted(data) | Signature::Encrypted { content: data, .. } => {
            data.len()
        }
        Signature::Details(details) => {
            details.iter().flatten().filter_map(|(_, value)| value.as_str()).map(str::len).sum()
        }
    }
}

impl From<&str> for Request<'_> {
    fn from(prompt: &str) -> Self {
        Self::user(prompt)
    }
}

impl From<String> for Request<'_> {
    fn from(prompt: String) -> Self {
        Self::user(prompt)
    }
}

impl From<&String> for Request<'_> {
    fn from(prompt: &String) -> Self {
        Self::user(prompt)
    }
}

impl From<Vec<Message>> for Request<'_> {
    fn from(messages: Vec<Message>) -> Self {
        Self { messages: Cow::Owned(messages), ..Self::new(&[]) }
    }
}

impl<'a> From<&'a [Message]> for Request<'a> {
    fn from(messages: &'a [Message]) -> Self {
        Self::new(messages)
    }
}

impl<'a, const N: usize> From<&'a [Message; N]> for Request<'a> {
    fn from(messages: &'a [Message; N]) -> Self {
        Self::new(messages)
    }
}

impl<'a> From<&'a Vec<Message>> for Request<'a> {
    fn from(messages: &'a Vec<Message>) -> Self {
        Self::new(messages)
    }
}

/// Whether the model must call a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It must not call one.
    None,
    /// It must call at least one.
    Required,
    /// It must call this one.
    Named(String),
}

impl ToolChoice {
    pub(crate) fn is_forced(&self) -> bool {
        matches!(self, Self::Required | Self::Named(_))
    }
}

/// How hard a model thinks. [`Profile::efforts`](crate::Profile::efforts) lists those that a model takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    /// No thinking.
    Off,
    /// Thinking, at the provider's usual depth.
    On,
    /// The least.
    Minimal,
    /// A little.
    Low,
    /// A fair amount.
    Medium,
    /// Much.
    High,
    /// Very much.
    XHigh,
    /// The most.
    Max,
}

impl fmt::Display for Effort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
