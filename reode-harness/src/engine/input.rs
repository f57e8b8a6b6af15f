//! What a run is asked.

use std::{fmt, sync::Arc};

/// A task: text, any images, and the session that it belongs to. A string converts into one.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Input {
    /// The text.
    pub text: String,
    /// The bytes of image or PDF files.
    pub images: Vec<Arc<[u8]>>,
    /// The id under which the agent's memory keeps the conversation.
    pub session: Option<String>,
}

impl Input {
    /// A task of text alone.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Adds the bytes of an image or PDF file. It is turned upright, and enlarged, shrunk or split to suit the model.
    pub fn image(mut self, bytes: impl Into<Arc<[u8]>>) -> Self {
        self.images.push(bytes.into());
        self
    }

    /// Names the session. An agent with a memory needs one.
    pub fn session(self, id: impl Into<String>) -> Self {
        Self { session: Some(id.into()), ..self }
    }
}

impl From<&str> for Input {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<&String> for Input {
    fn from(text: &String) -> Self {
        Self::new(text)
    }
}

impl From<String> for Input {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { text, images, session } = self;
        f.debug_struct("Input").field("text", text).field("images", &images.len()).field("session", session).finish()
    }
}
