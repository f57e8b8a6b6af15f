//! What each provider is sent.

use reode_llm::*;
use serde_json::json;

use crate::{
    server::{KEY, Response, Seen, Server},
    synthetic::*,
};

/// A turn by another model, and one by this model with every kind of part.
fn conversation(model: &Model) -> Vec<Message> {
    let call = |id, city| ToolCall::new(id, "weather", Arguments::of(&json!({"city": city})).unwrap());
    let (foreign, oslo, rome) = (call("functions.weather:0", "Bern"), call("call_a", "Oslo"), call("call_b", "Rome"));
    let signature = match model.provider() {
        "anthropic" | "bedrock" | "vertex" | "minimax" => Some(Signature::Thinking("SIGNATURE".into())),
        "openai" => Some(Signature::Encrypted {
            id: "rs_1".into(),
            summary: vec!["Two cities.".into()],
            content: "SIGNATURE".into(),
        }),
        _ => None,
    };
    let signed = ToolCall { signature: (model.provider() == "gemini").then(|| "SIGNATURE".into()), ..oslo.clone() };
    let reasoning = Part::Reasoning(Reasoning { text: "Two cities.".into(), signature });
    let own = vec![reasoning, Part::Text("Looking.".into()), Part::ToolCall(signed), Part::ToolCall(rome.clone())];
    vec![
        Message::User(vec!["Where is this?".into(), image().into()]),
        Message::Assistant { parts: vec![Part::ToolCall(foreign.clone())], origin: Some("other/model".into()) },
        foreign.result("rain").into(),
        Message::user("And \"Oslo\" and Rome?"),
        Message::Assistant { parts: own, origin: Some(model.origin().into()) },
        ToolResult { content: vec!["snow".into(), image().into()], ..oslo.result("") }.into(),
        ToolResult { content: vec!["no data".into(), image().into()], ..rome.error("") }.into(),
    ]
}

/// The request line, the headers and the body, with one line for each field and each item of a list.
fn show(seen: &Seen) -> String {
    let headers = seen
        .headers
        .iter()
        .filter(|(name, _)| !["host", "content-length", "accept", "user-agent"].contains(&name.as_str()));
    let mut lines: Vec<_> = headers.map(|(name, value)| format!("{name}: {}", value.replace(KEY, "KEY"))).collect();
    lines.sort();
    for (key, value) in seen.json.as_object().unwrap() {
        match value.as_array() {
            Some(items) => lines.extend(items.iter().map(|item| format!("  {key}[] = {item}"))),
            None => lines.push(format!("  {key} = {value}")),
        }
    }
    format!("POST {}\n{}\n", seen.path, lines.join("\n"))
}

#[tokio::test]
async fn request_bodies() {
    for (snapshot, name) in [
        ("anthropic", CLAUDE),
        ("anthropic_newest", "claude-opus-5-6"),
        ("bedrock", BEDROCK),
        ("bedrock_newest", "global.anthropic.claude-opus-5-5"),
        ("vertex", "claude-opus-5-5@default"),
        ("openai", GPT),
        ("zai", "glm-5.4"),
        ("dashscope", "qwen3.8-max"),
        ("moonshot", "kimi-k3"),
        ("minimax", "MiniMax-M4"),
        ("minimax_chat", "MiniMax-M4"),
        ("gemini", "gemini-4-neon"),
        ("deepseek", "deepseek-flash"),
        ("openrouter", "openrouter/anthropic/claude-opus-5"),
        ("ollama", "qwen3:4b"),
        ("vllm", "vllm/Qwen/Qwen3-8B"),
        ("llamacpp", "llamacpp/any"),
    ] {
        let server = Server::start([Response::new(400, "{}")]).await;
        let base = if snapshot == "minimax_chat" { "v1" } else { "anthropic" };
        let model = server.providers().var("MINIMAX_BASE_URL", format!("{}/{base}", server.url)).model(name).unwrap();
        let (history, tools) = (conversation(&model), tools());
        let full = Request::new(&history).system("Be brief.").tools(&tools).max_tokens(4_000).effort(Effort::Low);
        model.complete(full).await.unwrap_err();
        model.extract::<Weather>("Oslo, for three days").await.unwrap_err();
        insta::assert_snapshot!(snapshot, server.seen().iter().map(show).collect::<Vec<_>>().join("\n"));
    }
}

#[tokio::test]
async fn a_borrowed_string_or_array_is_a_request() {
    let (prompt, script) = (String::from("Hi"), Script::new(["one", "two"].map(String::from)));
    let history = [Message::user(&prompt)];
    assert_eq!(script.model().complete(&prompt).await.unwrap().text(), "one");
    assert_eq!(script.model().complete(&history).await.unwrap().text(), "two");
    assert!(script.requests().iter().all(|request| *request.messages == history));
}

#[tokio::test]
async fn each_setting_reaches_the_wire() {
    let (hi, tools) = (|| Request::user("Hi"), tools());
    let choose = |choice| hi().tools(&tools).tool_choice(choice);
    let named = || choose(ToolChoice::Named("weather".into()));
    for (model, request, field, expected) in [
        (CLAUDE, hi().temperature(0.5), "temperature", json!(0.5)),
        (GPT, hi().temperature(0.5).effort(Effort::Off), "temperature", json!(0.5)),
        (GLM, hi().temperature(0.5), "temperature", json!(0.5)),
        (CLAUDE, named(), "tool_choice", json!({"type": "tool", "name": "weather"})),
        (CLAUDE, choose(ToolChoice::Required), "tool_choice", json!({"type": "any"})),
        (CLAUDE, choose(ToolChoice::None), "tool_choice", json!({"type": "none"})),
        (GPT, named(), "tool_choice", json!({"type": "function", "name": "weather"})),
        (GPT, choose(ToolChoice::Required), "tool_choice", json!("required")),
        ("kimi-k3", named(), "tool_choice", json!({"type": "function", "function": {"name": "weather"}})),
        (GLM, choose(ToolChoice::None), "tool_choice", json!("none")),
        ("claude-opus-5", hi().effort(Effort::Off), "thinking", json!({"type": "disabled"})),
        (
            "claude-haiku-4-5",
            hi().effort(Effort::Max).max_tokens(8_000),
            "thinking",
            json!({"type": "enabled", "budget_tokens": 6_000}),
        ),
        (GPT, hi().effort(Effort::Off), "reasoning", json!({"effort": "none"})),
        (GPT, hi().effort(Effort::XHigh), "reasoning", json!({"effort": "xhigh"})),
        ("gpt-4o", hi().effort(Effort::Off), "reasoning", json!(null)),
        ("gpt-4o", hi(), "include", json!(null)),
        (GLM, hi().effort(Effort::Off), "thinking", json!({"type": "disabled"})),
        ("kimi-k2.6", hi().effort(Effort::Off), "thinking", json!({"type": "disabled"})),
        ("deepseek-flash", named(), "thinking", json!({"type": "disabled"})),
        ("qwen4-max", hi().effort(Effort::On), "enable_thinking", json!(true)),
        ("openrouter/a/b", hi().effort(Effort::Off), "reasoning", json!({"enabled": false})),
        ("vllm/any", hi().effort(Effort::Off), "reasoning_effort", json!("none")),
    ] {
        let server = Server::start([Response::new(400, "{}")]).await;
        server.model(model).complete(request).await.unwrap_err();
        assert_eq!(server.last()[field], expected, "{model}");
    }
}

#[tokio::test]
async fn caching_is_on_by_default_within_the_limit_of_four_marks() {
    let server = Server::start([claude_text("Hello")]).await;
    let (model, tools) = (server.model(CLAUDE), tools());
    let history = vec![conversation(&model); 20].concat();
    let request = Request::new(&history).system("Be brief.").tools(&tools);
    model.complete(request.clone()).await.unwrap();
    model.complete(request.cache(false)).await.unwrap();
    let marks: Vec<_> = server.seen().iter().map(|seen| seen.text.matches("cache_control").count()).collect();
    assert_eq!(marks, [4, 0]);
}
