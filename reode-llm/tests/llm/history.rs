//! Replaying a conversation, to the model that wrote it and to others.

use std::collections::HashSet;

use proptest::{collection::vec, prelude::*};
use reode_llm::*;
use serde_json::{Value, json};

use crate::{
    server::{Response, Server},
    synthetic::*,
};

async fn sent(model: &str, history: &[Message]) -> Value {
    let server = Server::start([Response::new(400, "{}")]).await;
    server.model(model).complete(history).await.unwrap_err();
    server.last()
}

#[tokio::test]
async fn reasoning_returns_to_its_author_and_to_no_other_model() {
    let redacted = (json!({"type": "redacted_thinking", "data": "MARK-1"}), vec![]);
    let claude = sse(message_events([redacted, thinking_block("", "MARK-2"), tool_block("a", &[])], "tool_use"));
    let mut commentary = text_item("Looking.");
    commentary.0["phase"] = "MARK-2".into();
    let gpt =
        sse(response_events([reasoning_item("Hmm", Some("MARK-1")), commentary, call_item("a", &["{}"])], "completed"));
    let detail = |text, signature: Option<&str>| json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}]});
    let call = chat_call(0, "a", "weather", "{}");
    let router =
        chat([detail("MARK", None), detail("-1", None), detail("", Some("MARK-2")), call.clone()], "tool_calls");
    let glm = chat([json!({"reasoning_content": "MARK-1 MARK-2"}), call], "tool_calls");
    let authors = [(CLAUDE, claude), (GPT, gpt), ("openrouter/a/b", router), (GLM, glm)];
    for (author, response) in authors.clone() {
        let history = answered(Server::start([response]).await.model(author).complete("Hi").await.unwrap());
        let stored: Vec<Message> = serde_json::from_value(json!(history)).unwrap();
        assert_eq!(stored, history);
        for reader in authors.iter().map(|(name, _)| *name).chain([
            "claude-opus-4-6",
            "gpt-6-luna",
            "kimi-k3",
            "gemini-4-neon",
            BEDROCK,
        ]) {
            let body = sent(reader, &stored).await.to_string();
            assert_eq!(
                [body.contains("MARK-1"), body.contains("MARK-2")],
                [reader == author; 2],
                "{author} to {reader}: {body}"
            );
            assert!(body.contains("sunny"));
        }
    }
}

#[tokio::test]
async fn bound_thinking_is_sent_with_leave_to_drop_it_or_not_at_all() {
    let server =
        Server::start([sse(message_events([thinking_block("", "SIG"), tool_block("a", &[])], "tool_use"))]).await;
    let model = server.model("claude-sonnet-5-5");
    let history = answered(model.complete("Hi").await.unwrap());
    model.complete(&history).await.unwrap();
    model.complete(Request::new(&history).effort(Effort::Off)).await.unwrap();
    let seen = server.seen();
    assert_eq!(seen[1].json["thinking"]["block_binding"]["prefix_mismatch_behavior"], "drop_block");
    assert!(seen[1].text.contains("SIG") && seen[1].headers["anthropic-beta"].starts_with("thinking-binding-controls"));
    assert!(!seen[2].text.contains("SIG") && seen[2].json["thinking"] == json!({"type": "between_tools"}));
}

fn call(id: &str) -> ToolCall {
    ToolCall::new(id, "weather", Arguments::default())
}

fn calling(ids: &[&str], origin: Option<&str>) -> Message {
    Message::Assistant {
        parts: ids.iter().map(|id| Part::ToolCall(call(id))).collect(),
        origin: origin.map(Into::into),
    }
}

#[tokio::test]
async fn results_come_first_and_in_order_and_no_call_goes_without_one() {
    let results = [call("c").result("third").into(), Message::user("Hurry."), call("a").result("").into()];
    let history = [&[Message::user("Hi"), calling(&["a", "b", "c"], None)], &results[..]].concat();
    assert_eq!(
        sent(CLAUDE, &history).await["messages"][2]["content"],
        json!([
            {"type": "tool_result", "tool_use_id": "a", "content": "(no text)"},
            {"type": "tool_result", "tool_use_id": "b", "is_error": true, "content": "This call was not run."},
            {"type": "tool_result", "tool_use_id": "c", "content": "third"},
            {"type": "text", "text": "Hurry.", "cache_control": {"type": "ephemeral"}},
        ])
    );
}

#[tokio::test]
async fn a_model_gets_its_own_ids_back_unless_it_repeated_one() {
    let turn = [
        calling(&["functions.weather:0"], Some("moonshot/kimi-k3")),
        call("functions.weather:0").result("sunny").into(),
    ];
    let messages = &sent("kimi-k3", &[&[Message::user("Hi")], &turn[..], &turn[..]].concat()).await["messages"];
    assert_eq!(messages[2]["tool_call_id"], "functions.weather:0");
    assert_ne!(messages[4]["tool_call_id"], "functions.weather:0");
    assert_eq!(messages[4]["tool_call_id"], messages[3]["tool_calls"][0]["id"]);
}

#[tokio::test]
async fn a_turn_that_was_cut_off_while_thinking_is_left_out() {
    let signature = Some(Signature::Encrypted { id: "rs_1".into(), summary: vec![], content: "SIG".into() });
    let parts = vec![Part::Reasoning(Reasoning { text: "Hmm".into(), signature }), Part::Text("\n".into())];
    for (model, origin) in [(CLAUDE, "anthropic"), (GPT, "openai"), (GLM, "zai")] {
        let cut = Message::Assistant { parts: parts.clone(), origin: Some(format!("{origin}/{model}")) };
        let body = sent(model, &[Message::user("Hi"), cut, Message::user("Go on.")]).await.to_string();
        assert!(
            body.contains("Go on.") && !["assistant", "Hmm", "SIG"].iter().any(|left| body.contains(left)),
            "{body}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_ids_become_safe_unique_paired_and_stable(turns in vec(vec("|a|call_moved_[12]|[a-c.:/ ]{1,3}|x{39,42}", 1..4), 1..5)) {
        let mut history = vec![Message::user("Hi")];
        for (turn, ids) in turns.iter().enumerate() {
            let marked = |(index, id): (usize, &String)| ToolCall::new(id, format!("t{turn}_{index}"), Arguments::default());
            let calls: Vec<_> = ids.iter().enumerate().map(marked).collect();
            history.push(Message::Assistant { parts: calls.iter().cloned().map(Part::ToolCall).collect(), origin: None });
            history.extend(calls.iter().map(|call| Message::from(call.result(call.name.as_str()))));
        }
        let all = block_on(sent(GLM, &history))["messages"].as_array().unwrap().clone();
        let mut ids = HashSet::new();
        for call in all.iter().filter_map(|message| message["tool_calls"].as_array()).flatten() {
            let id = call["id"].as_str().unwrap();
            prop_assert!((1..=40).contains(&id.len()) && !id.contains(['.', ':', '/', ' ']) && ids.insert(id), "{id}");
            let result = all.iter().find(|message| message["tool_call_id"] == id).unwrap();
            prop_assert_eq!(&result["content"], &call["function"]["name"]);
        }
        prop_assert_eq!(ids.len(), turns.concat().len());
        let shorter = block_on(sent(GLM, &history[..history.len() - 1 - turns.last().unwrap().len()]));
        prop_assert!(all.starts_with(shorter["messages"].as_array().unwrap()));
    }

    #[test]
    fn any_text_stays_text(text in any::<String>()) {
        let text = format!("\"}}]\\\u{0}{text}");
        let history = [Message::user(text.as_str())];
        prop_assert_eq!(&block_on(sent(GLM, &history))["messages"][0]["content"], &text);
        prop_assert_eq!(&block_on(sent(CLAUDE, &history))["messages"][0]["content"][0]["text"], &text);
        prop_assert_eq!(&block_on(sent(GPT, &history))["input"][0]["content"][0]["text"], &text);
    }
}
