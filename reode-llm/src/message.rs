//! A conversation, in a form that belongs to no provider.

use std::{fmt, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use crate::{Arguments, Error, Result};

/// One step of a conversation. Any model accepts any history, whichever models wrote it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// What the user said or showed.
    User(Vec<Content>),
    /// What a model answered.
    Assistant {
        /// The answer, in the order that it was written.
        parts: Vec<Part>,
        /// The author, as `provider/model`. Reasoning and signatures are replayed to that model only.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        origin: Option<String>,
    },
    /// The outcome of a call in the last assistant message.
    Tool(ToolResult),
}

impl Message {
    /// A user's message of one text or one image.
    pub fn user(content: impl Into<Content>) -> Self {
        Self::User(vec![content.into()])
    }

    /// An answer that no model wrote, such as a worked example.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::Assistant { parts: vec![Part::Text(text.into())], origin: None }
    }

    /// The message's text, without reasoning, calls and images.
    pub fn text(&self) -> String {
        match self {
            Self::Assistant { parts, .. } => parts.iter().filter_map(Part::as_text).collect(),
            _ => text_of(self.content()),
        }
    }

    /// The calls that the message makes.
    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts().iter().filter_map(Part::as_call)
    }

    pub(crate) fn content(&self) -> &[Content] {
        match self {
            Self::User(content) | Self::Tool(ToolResult { content, .. }) => content,
            Self::Assistant { .. } => &[],
        }
    }

    pub(crate) fn parts(&self) -> &[Part] {
        match self {
            Self::Assistant { parts, .. } => parts,
            _ => &[],
        }
    }
}

impl From<ToolResult> for Message {
    fn from(result: ToolResult) -> Self {
        Self::Tool(result)
    }
}

/// Something for a model to read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// Text.
    Text(String),
    /// An image.
    Image(Image),
}

impl Content {
    /// The text, if this is text.
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The image, if this is one.
    pub fn as_image(&self) -> Option<&Image> {
        if let Self::Image(image) = self { Some(image) } else { None }
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&String> for Content {
    fn from(text: &String) -> Self {
        Self::Text(text.clone())
    }
}

impl From<Image> for Content {
    fn from(image: Image) -> Self {
        Self::Image(image)
    }
}

/// An image that is sent inline, the one way that every provider accepts. Clones share the data.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    media_type: String,
    base64: Arc<str>,
}

impl Image {
    /// Takes the bytes of a PNG, JPEG, GIF or WebP file, and refuses anything else.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let media_type = match bytes {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xFF, 0xD8, 0xFF, ..] => "image/jpeg",
            [b'G', b'I', b'F', b'8', ..] => "image/gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
            _ => return Err(Error::Request("the image is not a PNG, JPEG, GIF or WebP file; convert it".into())),
        };
        Ok(Self { media_type: media_type.into(), base64: BASE64_STANDARD.encode(bytes).into() })
    }

    /// The media type, such as `image/png`.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// The file, in base64.
    pub fn base64(&self) -> &str {
        &self.base64
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Image({}, {} bytes of base64)", self.media_type, self.base64.len())
    }
}

/// Something that a model wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Text for the user.
    Text(String),
    /// The model's thinking.
    Reasoning(Reasoning),
    /// A request to run a tool.
    ToolCall(ToolCall),
    /// OpenAI's label for the text that follows, such as `commentary` or `final_answer`.
    Phase(String),
}

impl Part {
    /// The text, if this is text for the user.
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The reasoning, if this is reasoning.
    pub fn as_reasoning(&self) -> Option<&Reasoning> {
        if let Self::Reasoning(reasoning) = self { Some(reasoning) } else { None }
    }

    /// The call, if this is one.
    pub fn as_call(&self) -> Option<&ToolCall> {
        if let Self::ToolCall(call) = self { Some(call) } else { None }
    }
}

/// A model's thinking, kept so that the same model can go on from it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reasoning {
    /// The thinking or its summary. Empty when the provider withholds it.
    pub text: String,
    /// What the provider wants back with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
}

/// A provider's own record of some reasoning, which means nothing to any other model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Signature {
    /// Messages: the signature of a thinking block.
    Thinking(String),
    /// Messages: the data of a redacted thinking block.
    Redacted(String),
    /// Responses: a reasoning item.
    Encrypted {
        /// The item's id.
        id: String,
        /// The paragraphs of its summary.
        summary: Vec<String>,
        /// Its encrypted content.
        content: String,
    },
    /// Chat: the objects of `reasoning_details`.
    Details(Vec<serde_json::Map<String, serde_json::Value>>),
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The id as the provider gave it. Some providers repeat ids from one turn to the next.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments, always a whole JSON object.
    pub arguments: Arguments,
    /// Gemini's thought signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

impl ToolCall {
    /// A call without a signature.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Arguments) -> Self {
        Self { id: id.into(), name: name.into(), arguments, signature: None }
    }

    /// The result of this call when the tool succeeded.
    pub fn result(&self, content: impl Into<Content>) -> ToolResult {
        ToolResult { call_id: self.id.clone(), content: vec![content.into()], is_error: false }
    }

    /// The result of this call when the tool failed.
    pub fn error(&self, content: impl Into<Content>) -> ToolResult {
        ToolResult { is_error: true, ..self.result(content) }
    }
}

/// What a tool returned.
///
/// ```
/// let call = reode_llm::ToolCall::new("call_1", "weather", Default::default());
/// assert_eq!(call.result("-3 °C").text(), "-3 °C");
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    /// The [`ToolCall::id`] that this answers.
    pub call_id: String,
    /// Text and images.
    pub content: Vec<Content>,
    /// Whether the tool failed.
    #[serde(default)]
    pub is_error: bool,
}

impl ToolResult {
    /// The result's text, without images.
    pub fn text(&self) -> String {
        text_of(&self.content)
    }
}

fn text_of(content: &[Content]) -> String {
    content.iter().filter_map(Content::as_text).collect::<Vec<_>>().join("\n")
}
