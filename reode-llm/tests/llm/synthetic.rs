//! Replies in each dialect, written for these tests.

use base64::{Engine, prelude::BASE64_STANDARD};
use proptest::test_runner::{Config, RngSeed};
use reode_llm::{Image, Message, Reply, ToolSpec};
use serde_json::{Value, json};

use crate::server::Response;

pub const CLAUDE: &str = "claude-sonnet-4-6";
pub const BEDROCK: &str = "us.anthropic.claude-haiku-4-5-20251001-v1:0";
pub const GPT: &str = "gpt-6.1-terra";
pub const GLM: &str = "glm-5";

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
pub struct Weather {
    /// The city's name.
    pub city: String,
    pub days: Option<u32>,
}

pub fn tools() -> [ToolSpec; 1] {
    [ToolSpec::of::<Weather>("weather", "The weather in a city")]
}

pub fn image() -> Image {
    Image::new(b"\x89PNG\r\n\x1a\n").unwrap()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

/// Each call as its name and arguments.
pub fn calls(reply: &Reply) -> Value {
    reply.tool_calls().map(|call| json!([call.name, call.arguments.to_value()])).collect()
}

/// The conversation after a question, `reply` and a result for each of its calls.
pub fn answered(reply: Reply) -> Vec<Message> {
    let results: Vec<_> = reply.tool_calls().map(|call| call.result("sunny").into()).collect();
    [Message::user("Hi"), reply.into()].into_iter().chain(results).collect()
}

pub fn sse(events: impl IntoIterator<Item = Value>) -> Response {
    Response::bytes(events.into_iter().map(|event| format!("data: {event}\n\n")).collect::<String>())
}

pub fn delta(delta: Value) -> Value {
    json!({"id": "c1", "model": "m", "choices": [{"index": 0, "delta": delta}]})
}

pub fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}], "usage": {"prompt_tokens": 10, "completion_tokens": 5}})
}

pub fn chat(deltas: impl IntoIterator<Item = Value>, reason: &str) -> Response {
    sse(deltas.into_iter().map(delta).chain([finish(reason)]))
}

pub fn chat_text(text: &str) -> Response {
    chat([json!({"content": text})], "stop")
}

pub fn chat_call(index: usize, id: &str, name: &str, arguments: &str) -> Value {
    json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]})
}

/// The events of a Messages reply, from each block's start and deltas.
pub fn message_events(blocks: impl IntoIterator<Item = (Value, Vec<Value>)>, reason: &str) -> Vec<Value> {
    let message = json!({"id": "c1", "model": "m", "content": [], "usage": {"input_tokens": 10, "output_tokens": 1}});
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 5}}));
    events.push(json!({"type": "message_stop"}));
    events
}

pub fn text_block(text: &str) -> (Value, Vec<Value>) {
    (json!({"type": "text", "text": ""}), vec![json!({"type": "text_delta", "text": text})])
}

pub fn thinking_block(text: &str, signature: &str) -> (Value, Vec<Value>) {
    let deltas = vec![
        json!({"type": "thinking_delta", "thinking": text}),
        json!({"type": "signature_delta", "signature": signature}),
    ];
    (json!({"type": "thinking", "thinking": "", "signature": ""}), deltas)
}

pub fn tool_block(id: &str, fragments: &[&str]) -> (Value, Vec<Value>) {
    let deltas = fragments.iter().map(|fragment| json!({"type": "input_json_delta", "partial_json": fragment}));
    (json!({"type": "tool_use", "id": id, "name": "weather", "input": {}}), deltas.collect())
}

pub fn claude_text(text: &str) -> Response {
    sse(message_events([text_block(text)], "end_turn"))
}

pub fn response_body(items: &[Value], status: &str) -> Value {
    json!({"id": "c1", "model": "m", "status": status, "output": items, "usage": {"input_tokens": 10, "output_tokens": 5}})
}

/// The events of a Responses reply, from each finished item and its deltas.
pub fn response_events(items: impl IntoIterator<Item = (Value, Vec<Value>)>, status: &str) -> Vec<Value> {
    let (mut events, mut output) =
        (vec![json!({"type": "response.created", "response": {"id": "c1", "model": "m"}})], Vec::new());
    for (index, (item, deltas)) in items.into_iter().enumerate() {
        let begun: Value =
            ["type", "id", "call_id", "name", "phase"].into_iter().map(|key| (key, item[key].clone())).collect();
        events.push(json!({"type": "response.output_item.added", "output_index": index, "item": begun}));
        for mut delta in deltas {
            delta["output_index"] = index.into();
            events.push(delta);
        }
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
        output.push(item);
    }
    events.push(json!({"type": format!("response.{status}"), "response": response_body(&output, status)}));
    events
}

pub fn text_item(text: &str) -> (Value, Vec<Value>) {
    let item = json!({"type": "message", "id": "msg_1", "content": [{"type": "output_text", "text": text}]});
    (item, vec![json!({"type": "response.output_text.delta", "delta": text})])
}

pub fn call_item(id: &str, fragments: &[&str]) -> (Value, Vec<Value>) {
    let item = json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": "weather", "arguments": fragments.concat()});
    (
        item,
        fragments
            .iter()
            .map(|delta| json!({"type": "response.function_call_arguments.delta", "delta": delta}))
            .collect(),
    )
}

pub fn reasoning_item(summary: &str, encrypted: Option<&str>) -> (Value, Vec<Value>) {
    let item = json!({"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": summary}], "encrypted_content": encrypted});
    (item, vec![json!({"type": "response.reasoning_summary_text.delta", "delta": summary})])
}

pub fn gpt_text(text: &str) -> Response {
    sse(response_events([text_item(text)], "completed"))
}

/// One call to `weather` in each dialect, cleanly ended or cut off.
pub fn call_in_each_dialect(fragments: &[&str], cut_off: bool) -> [(&'static str, Response); 3] {
    let reasons =
        if cut_off { ["max_tokens", "incomplete", "length"] } else { ["tool_use", "completed", "tool_calls"] };
    let deltas =
        [chat_call(0, "a", "weather", "")].into_iter().chain(fragments.iter().map(|more| chat_call(0, "", "", more)));
    [
        (CLAUDE, sse(message_events([tool_block("a", fragments)], reasons[0]))),
        (GPT, sse(response_events([call_item("a", fragments)], reasons[1]))),
        (GLM, chat(deltas, reasons[2])),
    ]
}

/// One frame of Bedrock's event stream.
pub fn frame(headers: &[(&str, &str)], payload: &Value) -> Vec<u8> {
    let header = |(name, value): &(&str, &str)| {
        [&[name.len() as u8], name.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()].concat()
    };
    let (headers, payload) = (headers.iter().flat_map(header).collect::<Vec<_>>(), payload.to_string());
    let checked = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let lengths = [16 + headers.len() + payload.len(), headers.len()].map(|length| (length as u32).to_be_bytes());
    checked([checked(lengths.concat()), headers, payload.into_bytes()].concat())
}

pub fn frames(events: &[Value]) -> Vec<u8> {
    let headers = [(":event-type", "chunk"), (":message-type", "event")];
    events
        .iter()
        .flat_map(|event| frame(&headers, &json!({"bytes": BASE64_STANDARD.encode(event.to_string()), "p": "abc"})))
        .collect()
}

pub fn bedrock_text(text: &str) -> Response {
    Response::bytes(frames(&message_events([text_block(text)], "end_turn")))
}
