//! Measuring, shortening and matching text.

use std::borrow::Cow;

use regex::Regex;
use reode_llm::{Content, Message, Part};
use serde_json::Value;

/// Errs high for English, and is about right for code, Korean and Chinese.
const BYTES_PER_TOKEN: u64 = 3;
const TOKENS_PER_IMAGE: u64 = 1_600;
const TOKENS_PER_MESSAGE: u64 = 4;

/// A string as it is, and anything else as JSON.
pub(crate) fn of(value: Value) -> String {
    if let Value::String(text) = value { text } else { value.to_string() }
}

pub(crate) fn parts(message: &Message) -> &[Part] {
    if let Message::Assistant { parts, .. } = message { parts } else { &[] }
}

pub(crate) fn content(message: &Message) -> &[Content] {
    match message {
        Message::User(content) => content,
        Message::Tool(result) => &result.content,
        Message::Assistant { .. } => &[],
    }
}

pub(crate) fn tokens_in(bytes: usize) -> u64 {
    bytes as u64 / BYTES_PER_TOKEN
}

pub(crate) fn bytes_in(tokens: u64) -> usize {
    usize::try_from(tokens.saturating_mul(BYTES_PER_TOKEN)).unwrap_or(usize::MAX)
}

/// An estimate, for what no provider has counted yet.
pub(crate) fn tokens(message: &Message) -> u64 {
    let told = content(message).iter().map(|it| it.as_text().map_or(TOKENS_PER_IMAGE, |text| tokens_in(text.len())));
    let said = parts(message).iter().map(|part| match part {
        Part::Text(text) => tokens_in(text.len()),
        Part::Reasoning(reasoning) => tokens_in(reasoning.text.len()),
        Part::ToolCall(call) => TOKENS_PER_MESSAGE + tokens_in(call.name.len() + call.arguments.as_str().len()),
        _ => 0,
    });
    TOKENS_PER_MESSAGE + told.chain(said).sum::<u64>()
}

/// The start and the end of `text`, `bytes` in all, and between them how much is left out.
pub(crate) fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return Cow::Borrowed(text);
    }
    let (start, end) = (text.floor_char_boundary(bytes / 2), text.ceil_char_boundary(text.len() - bytes / 2));
    Cow::Owned(format!("{}\n[{} bytes left out]\n{}", &text[..start], end - start, &text[end..]))
}

#[expect(clippy::expect_used, reason = "the patterns are fixed, and the tests use each")]
pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
