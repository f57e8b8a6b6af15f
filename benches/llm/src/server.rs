//! The loopback server, which runs in a process of its own so that its time is not counted.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process, thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::work::{Dialect, EVENT, MARK, PACED, REQUEST, Work};

/// Prints its port, and serves until its standard input closes.
pub fn serve() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("{}", listener.local_addr()?.port());
    thread::spawn(|| process::exit(io::stdin().read(&mut [0]).map_or(1, |_| 0)));
    for socket in listener.incoming() {
        let socket = socket?;
        thread::spawn(|| answer(socket));
    }
    Ok(())
}

fn answer(mut socket: TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let mut reader = BufReader::new(socket.try_clone()?);
    loop {
        let head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = String::new();
        (&mut reader).take(length.ok_or(io::ErrorKind::UnexpectedEof)?).read_to_string(&mut body)?;
        let work =
            [EVENT, REQUEST, PACED].into_iter().find(|work| head[0].starts_with(&format!("POST /{}/", work.name)));
        let Some(work) = work.filter(|work| body.matches(MARK).count() == 3 * work.turns) else {
            return socket.write_all(b"HTTP/1.1 400 Part of the history is missing\r\ncontent-length: 0\r\n\r\n");
        };
        let dialect = match &head[0] {
            line if line.contains("/messages") => Dialect::Messages,
            line if line.contains("/responses") => Dialect::Responses,
            _ => Dialect::Chat,
        };
        let mut unsent =
            String::from("HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n");
        for event in events(dialect, work) {
            unsent += &format!("{:x}\r\n{event}\r\n", event.len());
            if work.paced {
                socket.write_all(std::mem::take(&mut unsent).as_bytes())?;
                thread::sleep(Duration::from_millis(1));
            }
        }
        socket.write_all((unsent + "0\r\n\r\n").as_bytes())?;
    }
}

/// A reply's events, with the fields that the vendors' own have.
fn events(dialect: Dialect, work: Work) -> Vec<String> {
    let events = match dialect {
        Dialect::Messages => messages(work),
        Dialect::Responses => responses(work),
        Dialect::Chat => {
            return chat(work)
                .iter()
                .map(|event| format!("data: {event}\n\n"))
                .chain(["data: [DONE]\n\n".into()])
                .collect();
        }
    };
    events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default()))
        .collect()
}

fn messages(work: Work) -> Vec<Value> {
    let usage = json!({"input_tokens": 100, "output_tokens": work.events});
    let message = json!({"id": "msg_1", "type": "message", "role": "assistant", "model": Dialect::Messages.model(), "content": [], "usage": usage});
    let start = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
    ];
    let delta =
        |text| json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}});
    let end = [
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn", "stop_sequence": null}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    start.into_iter().chain(work.words().map(delta)).chain(end).collect()
}

fn responses(work: Work) -> Vec<Value> {
    let id = format!("msg_{:050}", 1);
    let part = |text: &str| json!({"type": "output_text", "text": text, "annotations": []});
    let item = |status, content| json!({"type": "message", "id": id, "role": "assistant", "status": status, "content": content});
    let usage = json!({"input_tokens": 100, "output_tokens": work.events, "total_tokens": 100 + work.events});
    let response = |status, output| json!({"id": "resp_1", "object": "response", "created_at": 1, "model": Dialect::Responses.model(), "status": status, "output": output, "usage": usage});
    let done = item("completed", json!([part(&work.words().collect::<String>())]));
    let start = [
        json!({"type": "response.created", "response": response("in_progress", json!([]))}),
        json!({"type": "response.output_item.added", "output_index": 0, "item": item("in_progress", json!([]))}),
        json!({"type": "response.content_part.added", "item_id": id, "output_index": 0, "content_index": 0, "part": part("")}),
    ];
    let delta = |text| json!({"type": "response.output_text.delta", "item_id": id, "output_index": 0, "content_index": 0, "delta": text, "logprobs": [], "obfuscation": "hT4x9Qb"});
    let end = [
        json!({"type": "response.output_item.done", "output_index": 0, "item": done}),
        json!({"type": "response.completed", "response": response("completed", json!([done]))}),
    ];
    let mut events: Vec<_> = start.into_iter().chain(work.words().map(delta)).chain(end).collect();
    events.iter_mut().enumerate().for_each(|(number, event)| event["sequence_number"] = number.into());
    events
}

fn chat(work: Work) -> Vec<Value> {
    let chunk = |choices, usage| {
        json!({
            "id": format!("chatcmpl-{:029}", 1), "object": "chat.completion.chunk", "created": 1_770_000_000, "model": Dialect::Chat.model(),
            "service_tier": "default", "system_fingerprint": "fp_0123456789", "choices": choices, "usage": usage, "obfuscation": "hT4x9Qb",
        })
    };
    let choice = |delta, reason| {
        chunk(json!([{"index": 0, "delta": delta, "logprobs": null, "finish_reason": reason}]), Value::Null)
    };
    let usage = json!({"prompt_tokens": 100, "completion_tokens": work.events, "total_tokens": 100 + work.events});
    let deltas = work.words().map(|text| choice(json!({"content": text}), None));
    deltas.chain([choice(json!({}), Some("stop")), chunk(json!([]), usage)]).collect()
}
