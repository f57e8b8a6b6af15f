//! Nineteen bugs that other clients have shipped.

use reode_llm::*;
use serde_json::{Value, json};

use crate::{
    server::{Response, Server, decode},
    synthetic::*,
};

#[tokio::test]
async fn bedrock_fragments_are_joined_and_equal_the_whole_reply() {
    let events = message_events([tool_block("a", &[r#"{"city":"#, r#" "Paris"}"#])], "tool_use");
    let streamed = decode(BEDROCK, Response::bytes(frames(&events))).await.unwrap();
    assert_eq!(calls(&streamed), json!([["weather", {"city": "Paris"}]]));
    let whole = r#"{"id": "c1", "model": "m", "stop_reason": "tool_use", "usage": {"input_tokens": 10, "output_tokens": 5},
        "content": [{"type": "tool_use", "id": "a", "name": "weather", "input": {"city": "Paris"}}]}"#;
    assert_eq!(decode(BEDROCK, Response::new(200, whole)).await.unwrap(), streamed);
}

#[tokio::test]
async fn a_call_without_fragments_or_id_is_kept_with_empty_arguments() {
    for (model, response) in call_in_each_dialect(&[], false) {
        assert_eq!(calls(&decode(model, response).await.unwrap()), json!([["weather", {}]]), "{model}");
    }
    let reply =
        decode(GLM, chat([json!({"tool_calls": [{"function": {"name": "now"}}]})], "tool_calls")).await.unwrap();
    assert_eq!(calls(&reply), json!([["now", {}]]));
    assert!(!reply.tool_calls().next().unwrap().id.is_empty());
}

#[tokio::test]
async fn a_character_split_between_reads_stays_whole() {
    let text = "완제품 東京 🦀";
    for (model, response) in
        [(CLAUDE, claude_text(text)), (GPT, gpt_text(text)), (GLM, chat_text(text)), (BEDROCK, bedrock_text(text))]
    {
        assert_eq!(decode(model, response.split(&[1])).await.unwrap().text(), text, "{model}");
    }
}

#[tokio::test]
async fn an_overload_inside_a_successful_response_is_retried() {
    let overloaded = r#"event: error
data: {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}

"#;
    let server = Server::start([Response::bytes(overloaded), claude_text("Hello")]).await;
    assert_eq!(server.model(CLAUDE).complete("Hi").await.unwrap().text(), "Hello");
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test]
async fn a_delta_with_an_empty_id_continues_its_call() {
    let deltas =
        [chat_call(0, "a", "weather", r#"{"city""#), chat_call(0, "", "", r#":"Oslo"}"#), chat_call(0, "", "", "")];
    let reply = decode("qwen4-max", chat(deltas, "tool_calls")).await.unwrap();
    assert_eq!(calls(&reply), json!([["weather", {"city": "Oslo"}]]));
    assert_eq!(reply.tool_calls().next().unwrap().id, "a");
}

#[tokio::test]
async fn an_id_and_name_repeated_in_each_delta_are_set_once() {
    let deltas = [r#"{"city""#, r#":"Oslo"}"#].map(|more| chat_call(0, "a", "weather", more));
    let reply = decode(GLM, chat(deltas, "tool_calls")).await.unwrap();
    assert_eq!(reply.parts, [Part::ToolCall(ToolCall::new("a", "weather", r#"{"city":"Oslo"}"#.parse().unwrap()))]);
}

#[tokio::test]
async fn calls_without_an_index_are_split_by_id_and_keep_their_signature() {
    let call = |id: &str| json!({"tool_calls": [{"id": id, "function": {"name": "weather", "arguments": json!({"city": id}).to_string()}}]});
    let signature = json!({"tool_calls": [{"extra_content": {"google": {"thought_signature": "SIG"}}}]});
    let server = Server::start([chat([call("Oslo"), signature, call("Rome")], "stop")]).await;
    let model = server.model("gemini-4-neon");
    let reply = model.complete("Hi").await.unwrap();
    assert_eq!(calls(&reply), json!([["weather", {"city": "Oslo"}], ["weather", {"city": "Rome"}]]));
    assert_eq!(reply.stop, Stop::ToolUse);
    model.complete(answered(reply)).await.unwrap();
    let sent = &server.last()["messages"][1]["tool_calls"];
    assert_eq!(sent[0]["extra_content"]["google"]["thought_signature"], "SIG");
    assert_eq!(sent[1].get("extra_content"), None);
}

/// The `reasoning_content` that `reader` is sent for a tool turn that `writer` made with this reasoning.
async fn replayed(writer: &str, reasoning: &str, reader: &str) -> Value {
    let server = Server::start([chat(
        [json!({"reasoning_content": reasoning}), chat_call(0, "a", "weather", "{}")],
        "tool_calls",
    )])
    .await;
    let history = answered(server.model(writer).complete("Hi").await.unwrap());
    server.model(reader).complete(Request::new(&history).tools(&tools())).await.unwrap();
    server.last()["messages"][1]["reasoning_content"].clone()
}

#[tokio::test]
async fn kimi_gets_reasoning_or_a_placeholder_on_every_tool_turn() {
    assert_eq!(replayed("kimi-k3", "Need the weather.", "kimi-k3").await, "Need the weather.");
    assert_eq!(replayed(GLM, "Need the weather.", "kimi-k3").await, ".");
}

#[tokio::test]
async fn deepseek_gets_its_reasoning_back_even_when_it_was_empty() {
    assert_eq!(replayed("deepseek-flash", "Hmm.", "deepseek-flash").await, "Hmm.");
    assert_eq!(replayed("deepseek-flash", "", "deepseek-flash").await, "");
}

#[tokio::test]
async fn kimi_is_never_sent_a_temperature() {
    let server = Server::start([chat_text("Hello")]).await;
    let model = server.model("kimi-k2.6");
    for request in [Request::user("Hi").temperature(0.2), Request::user("Hi").temperature(1.0).effort(Effort::Off)] {
        assert!(matches!(model.complete(request).await, Err(Error::Unsupported { setting: "temperature", .. })));
    }
    model.complete("Hi").await.unwrap();
    assert_eq!(server.seen().len(), 1);
    assert_eq!(server.last().get("temperature"), None);
}

#[tokio::test]
async fn forcing_a_tool_on_qwen_turns_thinking_off_and_says_so() {
    let server = Server::start([chat([chat_call(0, "a", "weather", "{}")], "tool_calls")]).await;
    let (model, tools) = (server.model("qwen4-max"), tools());
    let request = Request::user("Hi").tools(&tools).tool_choice(ToolChoice::Required);
    assert_eq!(model.complete(request.clone()).await.unwrap().adjustments, [Adjustment::ThinkingOff]);
    assert_eq!((&server.last()["enable_thinking"], &server.last()["tool_choice"]), (&json!(false), &json!("required")));
    let contradiction = model.complete(request.effort(Effort::On)).await;
    assert!(matches!(contradiction, Err(Error::Unsupported { setting: "tool_choice", .. })));
}

#[tokio::test]
async fn kimi_ids_are_rewritten_for_claude_in_both_call_and_result() {
    let server = Server::start([
        chat([chat_call(0, "functions.weather:0", "weather", "{}")], "tool_calls"),
        claude_text("Sunny"),
    ])
    .await;
    let history = answered(server.model("kimi-k2.6").complete("Hi").await.unwrap());
    server.model(CLAUDE).complete(&history).await.unwrap();
    let sent = &server.last()["messages"];
    let id = sent[1]["content"][0]["id"].as_str().unwrap();
    assert!(id.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_'), "{id}");
    assert_eq!(sent[2]["content"][0]["tool_use_id"], id);
    assert_eq!(history[1].tool_calls().next().unwrap().id, "functions.weather:0");
}

#[tokio::test]
async fn minimax_out_of_balance_inside_a_200_is_not_retried() {
    let body = json!({"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}});
    for base in ["/anthropic", "/v1"] {
        for response in [Response::new(200, &body), sse([body.clone()]), Response::new(500, &body)] {
            let server = Server::start([response]).await;
            let model = server
                .providers()
                .var("MINIMAX_BASE_URL", format!("{}{base}", server.url))
                .model("MiniMax-M3")
                .unwrap();
            let error = model.complete("Hi").await.unwrap_err();
            assert_eq!((error.fault_kind(), server.seen().len()), (Some(FaultKind::Quota), 1), "{error}");
            assert!(error.to_string().contains("insufficient balance"));
        }
    }
}

#[tokio::test]
async fn a_long_id_is_shortened_and_no_signature_is_packed_into_one() {
    let mut call = chat_call(0, &"x".repeat(41), "weather", "{}");
    call["tool_calls"][0]["extra_content"] = json!({"google": {"thought_signature": "S".repeat(900)}});
    let server = Server::start([chat([call], "stop"), gpt_text("Sunny")]).await;
    let history = answered(server.model("gemini-4-neon").complete("Hi").await.unwrap());
    server.model(GPT).complete(&history).await.unwrap();
    let sent = &server.last()["input"];
    assert!(sent[1]["call_id"].as_str().unwrap().len() <= 40);
    assert_eq!(sent[1]["call_id"], sent[2]["call_id"]);
    assert!(!sent.to_string().contains("SSS"));
}

/// That the path is encoded once more for signing is tested in `clouds`.
#[tokio::test]
async fn a_bedrock_id_or_arn_is_one_path_segment() {
    let server = Server::start([bedrock_text("Hello")]).await;
    for name in [BEDROCK, "arn:aws:bedrock:eu-west-1:123:application-inference-profile/AbC1"] {
        server.model(name).complete("Hi").await.unwrap();
    }
    let paths: Vec<_> = server.seen().into_iter().map(|seen| seen.path).collect();
    assert_eq!(paths[0], "/model/us.anthropic.claude-haiku-4-5-20251001-v1%3A0/invoke-with-response-stream");
    assert_eq!(
        paths[1],
        "/model/arn%3Aaws%3Abedrock%3Aeu-west-1%3A123%3Aapplication-inference-profile%2FAbC1/invoke-with-response-stream"
    );
}

#[tokio::test]
async fn glm_out_of_balance_is_a_429_that_stops_at_once() {
    let server =
        Server::start([Response::new(429, json!({"error": {"code": "1113", "message": "Insufficient balance"}}))])
            .await;
    assert_eq!(server.model(GLM).complete("Hi").await.unwrap_err().fault_kind(), Some(FaultKind::Quota));
    assert_eq!(server.seen().len(), 1);
}

#[tokio::test]
async fn insufficient_quota_is_a_throttle_at_qwen_and_final_at_openai() {
    let quota = Response::new(
        429,
        json!({"error": {"code": "insufficient_quota", "message": "You exceeded your current quota"}}),
    );
    let server = Server::start([quota.clone(), chat_text("Hello"), quota]).await;
    assert_eq!(server.model("qwen4-max").complete("Hi").await.unwrap().text(), "Hello");
    assert_eq!(server.model(GPT).complete("Hi").await.unwrap_err().fault_kind(), Some(FaultKind::Quota));
    assert_eq!(server.seen().len(), 3);
}

#[tokio::test]
async fn a_responses_delta_needs_few_fields_and_an_unreadable_one_is_reported() {
    let added = json!({"type": "response.output_item.added", "item": {"type": "function_call", "call_id": "a", "name": "weather"}});
    let with_delta = |delta: Value| {
        let delta = json!({"type": "response.function_call_arguments.delta", "delta": delta});
        sse([added.clone(), delta, json!({"type": "response.completed", "response": {}})])
    };
    let reply = decode(GPT, with_delta(json!(r#"{"city":"Oslo"}"#))).await.unwrap();
    assert_eq!(calls(&reply), json!([["weather", {"city": "Oslo"}]]));
    for unreadable in [json!(7), Value::Null] {
        assert!(matches!(decode(GPT, with_delta(unreadable)).await, Err(Error::Malformed(_))));
    }
}

#[tokio::test]
async fn a_reasoning_item_is_replayed_whole_or_left_out() {
    for encrypted in [Some("SECRET"), None] {
        let server = Server::start([sse(response_events(
            [reasoning_item("Hmm.", encrypted), call_item("a", &["{}"])],
            "completed",
        ))])
        .await;
        let model = server.model(GPT);
        model.complete(answered(model.complete("Hi").await.unwrap())).await.unwrap();
        let sent = server.last();
        assert_eq!((&sent["store"], &sent["include"]), (&json!(false), &json!(["reasoning.encrypted_content"])));
        match encrypted {
            Some(_) => assert_eq!(sent["input"][1], reasoning_item("Hmm.", encrypted).0),
            None => assert!(!sent.to_string().contains("rs_1")),
        }
    }
}
