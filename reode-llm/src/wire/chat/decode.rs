//! Replies.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value};

use super::{
    calls::{self, Calls},
    think::Think,
};
use crate::{
    Chunk, Error, Fault, FaultKind, Quirks, Result, Signature, Stop, Usage,
    wire::{
        Decoder, Out,
        counts::Counts,
        fault::{self, BaseResp},
        text::{Text, filled, parse},
    },
};

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    id: Option<Text<'a>>,
    model: Option<Text<'a>>,
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Box<Counts>>,
    error: Option<IgnoredAny>,
    base_resp: Option<BaseResp>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Choice<'a> {
    delta: Option<Delta<'a>>,
    message: Option<Box<Delta<'a>>>,
    finish_reason: Option<Text<'a>>,
    usage: Option<Box<Counts>>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Delta<'a> {
    content: Option<Text<'a>>,
    refusal: Option<Text<'a>>,
    reasoning_content: Option<Text<'a>>,
    reasoning: Option<Text<'a>>,
    reasoning_details: Option<Vec<Map<String, Value>>>,
    tool_calls: Option<Vec<calls::Delta<'a>>>,
}

pub(in crate::wire) struct Decode {
    quirks: Quirks,
    started: bool,
    streamed: bool,
    refused: bool,
    think: Think,
    calls: Calls,
    details: Vec<Map<String, Value>>,
    usage: Usage,
}

impl Decode {
    pub(in crate::wire) fn new(quirks: Quirks) -> Self {
        Self {
            quirks,
            started: false,
            streamed: false,
            refused: false,
            think: if quirks.think_tags { Think::Start(String::new()) } else { Think::Text },
            calls: Calls::default(),
            details: Vec::new(),
            usage: Usage::default(),
        }
    }

    fn read(&mut self, event: Event<'_>, json: &str, out: &mut Out) -> Result<()> {
        if !self.started && event.id.as_deref().is_some_and(|id| !id.is_empty()) {
            self.started = true;
            out.push(Chunk::Start { id: filled(event.id), model: filled(event.model) });
        }
        let (mut counts, mut reason) = (event.usage, None);
        let mut failed = event.error.is_some() || BaseResp::failed(event.base_resp);
        if let Some(choice) = event.choices.and_then(|choices| choices.into_iter().next()) {
            match (choice.delta, choice.message) {
                // After deltas, a whole message only repeats them.
                (_, Some(mut message)) if !self.streamed => {
                    message.tool_calls.iter_mut().flatten().zip(0..).for_each(|(call, index)| call.index = Some(index));
                    self.delta(*message, out)?;
                }
                (Some(delta), _) => {
                    self.streamed = true;
                    self.delta(delta, out)?;
                }
                _ => {}
            }
            (counts, reason) = (counts.or(choice.usage), filled(choice.finish_reason));
            failed |= choice.error.is_some();
        }
        if let Some(usage) = counts.and_then(|counts| counts.over(self.usage)) {
            self.usage = usage;
            out.push(Chunk::Usage(usage));
        }
        if failed {
            return Err(fault::from_event(&self.quirks, None, json));
        }
        if let Some(reason) = reason {
            self.think.flush(out);
            out.push(Chunk::Stop(self.stop(reason)?));
        }
        Ok(())
    }

    fn delta(&mut self, delta: Delta<'_>, out: &mut Out) -> Result<()> {
        // Some servers send the same reasoning in two or three fields.
        let details = delta.reasoning_details.unwrap_or_default();
        let in_details = || {
            let texts = details.iter().filter_map(|detail| detail.get("text").or(detail.get("summary"))?.as_str());
            Some(texts.collect::<String>()).filter(|text| !text.is_empty())
        };
        if let Some(reasoning) = filled(delta.reasoning_content).or_else(|| filled(delta.reasoning)).or_else(in_details)
        {
            out.push(Chunk::Reasoning(reasoning));
        }
        details.into_iter().for_each(|detail| self.detail(detail));
        if let Some(text) = filled(delta.content) {
            self.think.push(text, out);
        }
        if let Some(refusal) = filled(delta.refusal) {
            self.refused = true;
            out.push(Chunk::Text(refusal));
        }
        for call in delta.tool_calls.into_iter().flatten() {
            if let Some(call) = self.calls.read(call)? {
                self.think.flush(out);
                out.push(Chunk::Call(call));
            }
        }
        Ok(())
    }

    /// Joins the fragments of one detail, which has to be sent back whole. Encrypted ones come whole.
    fn detail(&mut self, detail: Map<String, Value>) {
        let open = self.details.last_mut().filter(|last| {
            !detail.contains_key("data") && ["type", "index"].iter().all(|key| last.get(*key) == detail.get(*key))
        });
        let Some(open) = open else { return self.details.push(detail) };
        for (key, value) in detail.into_iter().filter(|(_, value)| !value.is_null() && value != "") {
            match (open.get_mut(&key), value) {
                (Some(Value::String(text)), Value::String(more)) if key == "text" || key == "summary" => {
                    text.push_str(&more)
                }
                (_, value) => _ = open.insert(key, value),
            }
        }
    }

    fn stop(&self, reason: String) -> Result<Stop> {
        Ok(match reason.as_str() {
            "stop" if self.refused => Stop::Refusal,
            "stop" | "eos" | "end_turn" => Stop::EndTurn,
            "tool_calls" | "function_call" => Stop::ToolUse,
            "length" => Stop::MaxTokens,
            "model_context_window_exceeded" => Stop::ContextWindow,
            "content_filter" | "sensitive" => Stop::Refusal,
            "error" | "network_error" | "insufficient_system_resource" => {
                return Err(Error::from(Fault::new(FaultKind::Server, format!("the reply ended with `{reason}`"))));
            }
            _ => Stop::Other(reason),
        })
    }
}

impl Decoder for Decode {
    fn event(&mut self, json: &str, out: &mut Out) -> Result<bool> {
        self.read(parse(json)?, json, out).map(|()| false)
    }

    fn whole(&mut self, json: &str, out: &mut Out) -> Result<()> {
        match parse::<Event<'_>>(json)? {
            Event { choices: None, .. } => Err(fault::from_body(&self.quirks, json)),
            event => self.read(event, json, out),
        }
    }

    fn end(&mut self, out: &mut Out) {
        self.think.flush(out);
        if !self.details.is_empty() {
            out.push(Chunk::Signature(Signature::Details(std::mem::take(&mut self.details))));
        }
    }
}
