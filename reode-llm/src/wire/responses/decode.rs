//! Replies.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use crate::{
    CallDelta, Chunk, Error, Quirks, Result, Signature, Stop, Usage,
    wire::{
        Decoder, Out,
        counts::Counts,
        fault,
        text::{Text, arguments, filled, parse, parse_known},
    },
};

const EVENTS: [&str; 13] = [
    "response.created",
    "response.output_item.added",
    "response.output_item.done",
    "response.output_text.delta",
    "response.refusal.delta",
    "response.reasoning_text.delta",
    "response.reasoning_summary_text.delta",
    "response.function_call_arguments.delta",
    "response.function_call_arguments.done",
    "response.completed",
    "response.incomplete",
    "response.failed",
    "error",
];

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    r#type: Option<Text<'a>>,
    delta: Option<Text<'a>>,
    item_id: Option<Text<'a>>,
    output_index: Option<u64>,
    summary_index: Option<u64>,
    arguments: Option<&'a RawValue>,
    item: Option<Box<Item<'a>>>,
    response: Option<Box<Response<'a>>>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Response<'a> {
    id: Option<Text<'a>>,
    model: Option<Text<'a>>,
    status: Option<Text<'a>>,
    output: Option<Vec<Item<'a>>>,
    usage: Option<Counts>,
    incomplete_details: Option<Incomplete>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Incomplete {
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Item<'a> {
    r#type: Option<Text<'a>>,
    id: Option<Text<'a>>,
    status: Option<Text<'a>>,
    phase: Option<Text<'a>>,
    call_id: Option<Text<'a>>,
    name: Option<Text<'a>>,
    arguments: Option<&'a RawValue>,
    content: Option<Vec<Piece>>,
    summary: Option<Vec<Piece>>,
    encrypted_content: Option<Text<'a>>,
}

#[derive(Deserialize)]
struct Piece {
    text: Option<String>,
    refusal: Option<String>,
}

/// What has been passed on of an item, so that its later copies add only what is missing.
#[derive(Default)]
struct Seen {
    begun: bool,
    streamed: bool,
    done: bool,
    summary_index: u64,
    call: Option<usize>,
    arguments: String,
}

pub(in crate::wire) struct Decode {
    quirks: Quirks,
    items: Vec<Seen>,
    by_index: BTreeMap<u64, usize>,
    by_id: HashMap<String, usize>,
    calls: usize,
    refused: bool,
    cut: bool,
}

impl Decode {
    pub(in crate::wire) fn new(quirks: Quirks) -> Self {
        Self {
            quirks,
            items: Vec::new(),
            by_index: BTreeMap::new(),
            by_id: HashMap::new(),
            calls: 0,
            refused: false,
            cut: false,
        }
    }

    /// The place of the item that an event is about. Servers differ in which of its keys they give.
    fn place(&mut self, index: Option<u64>, ids: [Option<&str>; 2], is_new: bool) -> usize {
        let known = match index {
            Some(index) => self.by_index.get(&index),
            None => ids.iter().flatten().find_map(|id| self.by_id.get(*id)),
        };
        let latest =
            || self.items.len().checked_sub(1).filter(|last| !is_new && index.is_none() && !self.items[*last].done);
        known.copied().or_else(latest).unwrap_or_else(|| {
            let place = self.items.len();
            self.items.push(Seen::default());
            self.by_index.extend(index.map(|index| (index, place)));
            self.by_id.extend(ids.into_iter().flatten().map(|id| (id.to_owned(), place)));
            place
        })
    }

    fn call(&mut self, place: usize, delta: CallDelta, out: &mut Out) {
        let seen = &mut self.items[place];
        let index = *seen.call.get_or_insert(self.calls);
        self.calls = self.calls.max(index + 1);
        seen.arguments.push_str(&delta.arguments);
        out.push(Chunk::Call(CallDelta { index, ..delta }));
    }

    /// Passes on the part of the whole arguments that no delta brought.
    fn complete_arguments(&mut self, place: usize, whole: Option<&RawValue>, out: &mut Out) -> Result<()> {
        let (whole, streamed) = (arguments(whole)?, &self.items[place].arguments);
        match whole.strip_prefix(streamed) {
            Some("") => {}
            Some(rest) => self.call(place, CallDelta { arguments: rest.into(), ..CallDelta::default() }, out),
            None if whole.is_empty() || parse::<Value>(&whole).ok() == parse(streamed).ok() => {}
            None => {
                return Err(Error::Malformed("a call's arguments differ from the fragments that were streamed".into()));
            }
        }
        Ok(())
    }

    fn item(&mut self, place: usize, item: Item<'_>, done: bool, out: &mut Out) -> Result<()> {
        let seen = &mut self.items[place];
        if seen.done {
            return Ok(());
        }
        let (first, unstreamed) = (!seen.begun, done && !seen.streamed);
        (seen.begun, seen.done) = (true, done);
        self.cut |= done && item.status.as_deref() == Some("incomplete");
        let content = item.content.unwrap_or_default().into_iter();
        match item.r#type.as_deref().unwrap_or_default() {
            "function_call" => {
                if first {
                    let id = filled(item.call_id).or(filled(item.id));
                    self.call(place, CallDelta { id, name: filled(item.name), ..CallDelta::default() }, out);
                }
                if done {
                    self.complete_arguments(place, item.arguments, out)?;
                }
            }
            "message" => {
                out.extend(filled(item.phase).filter(|_| first).map(Chunk::Phase));
                for piece in content.filter(|_| unstreamed) {
                    self.refused |= piece.refusal.is_some();
                    out.extend(piece.text.or(piece.refusal).filter(|text| !text.is_empty()).map(Chunk::Text));
                }
            }
            "reasoning" if done => {
                let summary: Vec<_> = item.summary.into_iter().flatten().filter_map(|piece| piece.text).collect();
                let text = if summary.is_empty() {
                    content.filter_map(|piece| piece.text).collect()
                } else {
                    summary.join("\n\n")
                };
                out.extend((unstreamed && !text.is_empty()).then_some(Chunk::Reasoning(text)));
                // Nothing is stored, so an item without its encrypted content could not be replayed.
                if let (Some(id), Some(content)) = (filled(item.id), filled(item.encrypted_content)) {
                    out.push(Chunk::Signature(Signature::Encrypted { id, summary, content }));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn delta(&mut self, kind: &str, place: usize, summary_index: Option<u64>, text: String, out: &mut Out) {
        let seen = &mut self.items[place];
        seen.streamed = true;
        match kind {
            "response.output_text.delta" => out.push(Chunk::Text(text)),
            "response.refusal.delta" => {
                self.refused = true;
                out.push(Chunk::Text(text));
            }
            "response.function_call_arguments.delta" => {
                self.call(place, CallDelta { arguments: text, ..CallDelta::default() }, out)
            }
            _ => {
                let index = summary_index.unwrap_or_default();
                let next_paragraph = std::mem::replace(&mut seen.summary_index, index) != index;
                out.push(Chunk::Reasoning(if next_paragraph { format!("\n\n{text}") } else { text }));
            }
        }
    }

    fn finish(&mut self, response: Response<'_>, status: &str, json: &str, out: &mut Out) -> Result<()> {
        let streamed = self.items.len();
        for (position, item) in response.output.into_iter().flatten().enumerate() {
            let by_id = [&item.id, &item.call_id].into_iter().find_map(|id| self.by_id.get(id.as_deref()?).copied());
            let place = by_id
                .or((position < streamed).then_some(position))
                .unwrap_or_else(|| self.place(None, [None; 2], true));
            self.item(place, item, true, out)?;
        }
        out.extend(response.usage.and_then(|counts| counts.over(Usage::default())).map(Chunk::Usage));
        let reason = response.incomplete_details.and_then(|details| details.reason);
        out.push(Chunk::Stop(match (status, reason.as_deref()) {
            _ if status == "failed" || response.error.is_some() => {
                return Err(fault::from_event(&self.quirks, None, json));
            }
            ("completed", _) if self.refused => Stop::Refusal,
            ("completed", _) if !self.cut => Stop::EndTurn,
            ("completed", _) | ("incomplete", None | Some("max_output_tokens")) => Stop::MaxTokens,
            ("incomplete", Some("content_filter")) => Stop::Refusal,
            ("incomplete", Some(reason)) => Stop::Other(reason.into()),
            _ => return Err(Error::Incomplete),
        }));
        Ok(())
    }
}

impl Decoder for Decode {
    fn event(&mut self, json: &str, out: &mut Out) -> Result<bool> {
        let Some(event) = parse_known::<Event<'_>>(json, &EVENTS)? else { return Ok(false) };
        let kind = event.r#type.as_deref().unwrap_or_default();
        if kind == "error" || event.error.is_some() {
            return Err(fault::from_event(&self.quirks, None, json));
        }
        let (index, ids) = (event.output_index, [event.item_id.as_deref(), None]);
        match (kind, event.delta, event.item, event.response) {
            _ if !EVENTS.contains(&kind) => {}
            (_, delta @ Some(_), ..) => {
                let place = self.place(index, ids, false);
                if let Some(text) = filled(delta) {
                    self.delta(kind, place, event.summary_index, text, out);
                }
            }
            (_, _, Some(item), _) => {
                let done = kind == "response.output_item.done";
                let place = self.place(index, [item.id.as_deref(), item.call_id.as_deref()], !done);
                self.item(place, *item, done, out)?;
            }
            ("response.created", .., Some(response)) => {
                out.push(Chunk::Start { id: filled(response.id), model: filled(response.model) })
            }
            (.., Some(response)) => {
                return self.finish(*response, kind.trim_start_matches("response."), json, out).map(|()| true);
            }
            ("response.function_call_arguments.done", ..) => {
                let place = self.place(index, ids, false);
                self.complete_arguments(place, event.arguments, out)?;
            }
            _ => return Err(Error::Malformed(format!("a `{kind}` event lacks its content"))),
        }
        Ok(false)
    }

    fn whole(&mut self, json: &str, out: &mut Out) -> Result<()> {
        let mut response: Response<'_> = parse(json)?;
        let Some(status) = filled(response.status.take()) else { return Err(fault::from_body(&self.quirks, json)) };
        out.push(Chunk::Start { id: filled(response.id.take()), model: filled(response.model.take()) });
        self.finish(response, &status, json, out)
    }
}
