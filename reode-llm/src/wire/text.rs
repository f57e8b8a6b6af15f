//! Small helpers for reading events without copying them.

use std::{borrow::Cow, ops::Deref};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Error, Result};

/// A JSON string, borrowed unless it has escapes. A bare `Cow` is always copied inside an `Option`.
#[derive(Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// The text, unless it is absent or empty, which providers use for the same thing.
pub(super) fn filled(text: Option<Text<'_>>) -> Option<String> {
    text.filter(|text| !text.is_empty()).map(|text| text.0.into_owned())
}

/// The text of arguments, which most servers send as a string and some as the object itself.
pub(super) fn arguments(raw: Option<&RawValue>) -> Result<String> {
    match raw.map(RawValue::get) {
        Some(json) if json.starts_with('"') => parse(json),
        other => Ok(other.unwrap_or_default().to_owned()),
    }
}

pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|error| Error::Malformed(format!("{} in {}", excerpt(&error.to_string()), excerpt(json))))
}

/// Parses an event. One that does not parse is skipped only if its `type` is none that the decoder reads.
pub(super) fn parse_known<'a, T: Deserialize<'a>>(json: &'a str, known: &[&str]) -> Result<Option<T>> {
    #[derive(Deserialize)]
    struct Typed {
        r#type: String,
    }
    match parse(json) {
        Err(_) if parse::<Typed>(json).is_ok_and(|event| !known.contains(&&*event.r#type)) => Ok(None),
        parsed => parsed.map(Some),
    }
}

/// The start of a text that may be long, on one line.
pub(super) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 1_000;
    let start = &text[..text.floor_char_boundary(LONGEST)];
    let words: Vec<_> =
        start.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()).collect();
    words.join(" ") + if start.len() < text.len() { "…" } else { "" }
}
