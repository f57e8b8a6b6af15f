//! Replies.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use crate::{
    CallDelta, Chunk, Error, Fault, FaultKind, Quirks, Result, Signature, Stop, Usage,
    wire::{
        Decoder, Out,
        fault::{self, BaseResp},
        text::{Text, filled, parse, parse_known},
    },
};

const EVENTS: [&str; 6] =
    ["message_start", "content_block_start", "content_block_delta", "content_block_stop", "message_delta", "error"];

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    r#type: Option<Text<'a>>,
    index: Option<u64>,
    delta: Option<Delta<'a>>,
    content_block: Option<Box<Block<'a>>>,
    message: Option<Box<Message<'a>>>,
    usage: Option<Box<Counts>>,
    error: Option<IgnoredAny>,
    base_resp: Option<BaseResp>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    id: Option<Text<'a>>,
    model: Option<Text<'a>>,
    content: Option<Vec<Block<'a>>>,
    stop_reason: Option<Text<'a>>,
    usage: Option<Counts>,
    error: Option<IgnoredAny>,
    base_resp: Option<BaseResp>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    r#type: Option<Text<'a>>,
    text: Option<Text<'a>>,
    thinking: Option<Text<'a>>,
    signature: Option<Text<'a>>,
    data: Option<Text<'a>>,
    id: Option<Text<'a>>,
    name: Option<Text<'a>>,
    input: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Delta<'a> {
    text: Option<Text<'a>>,
    thinking: Option<Text<'a>>,
    signature: Option<Text<'a>>,
    partial_json: Option<Text<'a>>,
    stop_reason: Option<Text<'a>>,
}

#[derive(Deserialize)]
struct Counts {
    input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    output_tokens_details: Option<OutputDetails>,
}

#[derive(Deserialize)]
struct OutputDetails {
    thinking_tokens: Option<u64>,
}

/// A block that has begun, other than text and thinking.
enum Open {
    /// With the input that its start gave, which is a placeholder if any fragment follows.
    Call {
        index: usize,
        input: Option<String>,
    },
    Unknown,
}

pub(in crate::wire) struct Decode {
    quirks: Quirks,
    blocks: BTreeMap<u64, Open>,
    calls: usize,
    signature: String,
    usage: Usage,
}

impl Decode {
    pub(in crate::wire) fn new(quirks: Quirks) -> Self {
        Self { quirks, blocks: BTreeMap::new(), calls: 0, signature: String::new(), usage: Usage::default() }
    }

    fn message(&mut self, message: Message<'_>, out: &mut Out) -> Result<()> {
        out.push(Chunk::Start { id: filled(message.id), model: filled(message.model) });
        for block in message.content.into_iter().flatten() {
            self.start(0, block, out);
            self.close(0, out);
        }
        self.close_message(message.usage.as_ref(), message.stop_reason, out)
    }

    fn start(&mut self, at: u64, block: Block<'_>, out: &mut Out) {
        self.close(at, out);
        match block.r#type.as_deref().unwrap_or_default() {
            "text" | "thinking" => {
                let Block { text, thinking, signature, .. } = block;
                self.words(Delta { text, thinking, signature, ..Delta::default() }, out);
            }
            "redacted_thinking" => {
                out.extend(filled(block.data).map(|data| Chunk::Signature(Signature::Redacted(data))))
            }
            "tool_use" => {
                let index = self.calls;
                self.calls += 1;
                self.blocks.insert(at, Open::Call { index, input: block.input.map(|input| input.get().to_owned()) });
                out.push(Chunk::Call(CallDelta {
                    index,
                    id: filled(block.id),
                    name: filled(block.name),
                    ..CallDelta::default()
                }));
            }
            _ => _ = self.blocks.insert(at, Open::Unknown),
        }
    }

    fn words(&mut self, delta: Delta<'_>, out: &mut Out) {
        out.extend(filled(delta.text).map(Chunk::Text));
        out.extend(filled(delta.thinking).map(Chunk::Reasoning));
        self.signature.push_str(delta.signature.as_deref().unwrap_or_default());
    }

    fn delta(&mut self, at: u64, mut delta: Delta<'_>, out: &mut Out) -> Result<()> {
        match (filled(delta.partial_json.take()), self.blocks.get_mut(&at)) {
            (_, Some(Open::Unknown)) => {}
            (None, _) => self.words(delta, out),
            (Some(arguments), Some(Open::Call { index, input })) => {
                *input = None;
                out.push(Chunk::Call(CallDelta { index: *index, arguments, ..CallDelta::default() }));
            }
            (Some(_), None) => {
                return Err(Error::Malformed(format!("arguments came for block {at}, which is no open call")));
            }
        }
        Ok(())
    }

    fn close(&mut self, at: u64, out: &mut Out) {
        if !self.signature.is_empty() {
            out.push(Chunk::Signature(Signature::Thinking(std::mem::take(&mut self.signature))));
        }
        if let Some(Open::Call { index, input: Some(arguments) }) = self.blocks.remove(&at)
            && arguments != "{}"
        {
            out.push(Chunk::Call(CallDelta { index, arguments, ..CallDelta::default() }));
        }
    }

    fn close_message(&mut self, counts: Option<&Counts>, reason: Option<Text<'_>>, out: &mut Out) -> Result<()> {
        if let Some(counts) = counts {
            let usage = &mut self.usage;
            usage.input_tokens = counts.input_tokens.unwrap_or(usage.input_tokens);
            usage.cache_read_tokens = counts.cache_read_input_tokens.unwrap_or(usage.cache_read_tokens);
            usage.cache_write_tokens = counts.cache_creation_input_tokens.unwrap_or(usage.cache_write_tokens);
            usage.output_tokens = counts.output_tokens.unwrap_or(usage.output_tokens);
            let thinking = counts.output_tokens_details.as_ref().and_then(|details| details.thinking_tokens);
            usage.reasoning_tokens = thinking.unwrap_or(usage.reasoning_tokens);
            out.push(Chunk::Usage(*usage));
        }
        let Some(reason) = filled(reason) else { return Ok(()) };
        while let Some((&at, _)) = self.blocks.first_key_value() {
            self.close(at, out);
        }
        out.push(Chunk::Stop(match reason.as_str() {
            "end_turn" | "stop_sequence" => Stop::EndTurn,
            "tool_use" => Stop::ToolUse,
            "max_tokens" => Stop::MaxTokens,
            "model_context_window_exceeded" => Stop::ContextWindow,
            "refusal" => Stop::Refusal,
            "schema_enforcement_failed" => return Err(Fault::new(FaultKind::Server, reason).into()),
            _ => Stop::Other(reason),
        }));
        Ok(())
    }
}

impl Decoder for Decode {
    fn event(&mut self, json: &str, out: &mut Out) -> Result<bool> {
        let Some(event) = parse_known::<Event<'_>>(json, &EVENTS)? else { return Ok(false) };
        if event.error.is_some() || BaseResp::failed(event.base_resp) {
            return Err(fault::from_event(&self.quirks, None, json));
        }
        let at = event.index.unwrap_or_default();
        match (event.r#type.as_deref().unwrap_or_default(), event.delta, event.content_block, event.message) {
            ("content_block_delta", Some(delta), ..) => self.delta(at, delta, out)?,
            ("content_block_start", _, Some(block), _) => self.start(at, *block, out),
            ("content_block_stop", ..) => self.close(at, out),
            ("message_start", .., Some(message)) => self.message(*message, out)?,
            ("message_delta", delta, ..) => {
                self.close_message(event.usage.as_deref(), delta.and_then(|delta| delta.stop_reason), out)?
            }
            ("message_stop", ..) => return Ok(true),
            (kind, ..) if EVENTS.contains(&kind) => {
                return Err(Error::Malformed(format!("a `{kind}` event lacks its content")));
            }
            _ => {}
        }
        Ok(false)
    }

    fn whole(&mut self, json: &str, out: &mut Out) -> Result<()> {
        let message: Message<'_> = parse(json)?;
        if message.error.is_some() || BaseResp::failed(message.base_resp) || message.content.is_none() {
            return Err(fault::from_body(&self.quirks, json));
        }
        self.message(message, out)
    }
}
