//! Writes JSON straight to bytes, so that a request builds no tree and copies no history.

use std::fmt;

use serde::Serialize;

use crate::{Image, OutputSpec, ToolSpec};

/// Keys are literals of this crate and are not escaped. Every value is.
pub(super) struct Writer(Vec<u8>);

impl Writer {
    pub(super) fn new() -> Self {
        Self(Vec::with_capacity(4_096))
    }

    pub(super) fn finish(self) -> Vec<u8> {
        self.0
    }

    /// The bytes, after a comma if one is due.
    fn next(&mut self) -> &mut Vec<u8> {
        if !matches!(self.0.last(), None | Some(b'{' | b'[' | b':')) {
            self.0.push(b',');
        }
        &mut self.0
    }

    pub(super) fn key(&mut self, key: &'static str) -> &mut Self {
        let bytes = self.next();
        bytes.push(b'"');
        bytes.extend_from_slice(key.as_bytes());
        bytes.extend_from_slice(b"\":");
        self
    }

    pub(super) fn field(&mut self, key: &'static str, value: impl Serialize) -> &mut Self {
        // Strings, numbers and JSON values cannot fail to serialise into memory.
        let written = serde_json::to_writer(self.key(key).next(), &value);
        debug_assert!(written.is_ok());
        self
    }

    pub(super) fn optional(&mut self, key: &'static str, value: Option<impl Serialize>) -> &mut Self {
        match value {
            Some(value) => self.field(key, value),
            None => self,
        }
    }

    /// One string made of several.
    pub(super) fn joined<'a>(
        &mut self,
        key: &'static str,
        pieces: impl IntoIterator<Item = &'a str> + Clone,
    ) -> &mut Self {
        let text = fmt::from_fn(|f| pieces.clone().into_iter().try_for_each(|piece| f.write_str(piece)));
        self.field(key, format_args!("{text}"))
    }

    pub(super) fn data_url(&mut self, key: &'static str, image: &Image) -> &mut Self {
        self.joined(key, ["data:", image.media_type(), ";base64,", image.base64()])
    }

    /// A value that is known to be JSON already.
    pub(super) fn raw(&mut self, key: &'static str, json: &str) -> &mut Self {
        self.key(key).0.extend_from_slice(json.as_bytes());
        self
    }

    pub(super) fn object(&mut self, fields: impl FnOnce(&mut Self)) -> &mut Self {
        self.next().push(b'{');
        fields(self);
        self.0.push(b'}');
        self
    }

    /// An object whose first field is its `type`.
    pub(super) fn typed(&mut self, kind: &'static str, fields: impl FnOnce(&mut Self)) -> &mut Self {
        self.object(|w| fields(w.field("type", kind)))
    }

    pub(super) fn array(&mut self, key: &'static str, items: impl FnOnce(&mut Self)) -> &mut Self {
        self.key(key).0.push(b'[');
        items(self);
        self.0.push(b']');
        self
    }

    /// The fields of a tool in Chat and Responses.
    pub(super) fn function(&mut self, tool: &ToolSpec) {
        self.field("name", tool.name()).field("description", tool.description()).raw("parameters", tool.json());
    }

    /// The fields of an answer's schema in Chat and Responses.
    pub(super) fn answer_schema(&mut self, output: &OutputSpec) {
        let strict = output.strict_schema();
        self.field("name", "answer")
            .field("strict", strict.is_some())
            .field("schema", strict.unwrap_or(output.schema()));
    }

    /// Marks the object that was just closed as the end of a prefix to cache.
    pub(super) fn cache_up_to_here(&mut self) {
        if self.0.pop_if(|last| *last == b'}').is_some() {
            self.raw("cache_control", r#"{"type":"ephemeral"}"#).0.push(b'}');
        }
    }
}
