//! Decoding: nothing is lost, and nothing broken passes for whole.

use futures::{StreamExt, TryStreamExt};
use proptest::{collection::vec, prelude::*};
use reode_llm::*;
use serde_json::{Value, json};

use crate::{
    server::{End, Response, Server, decode},
    synthetic::*,
};

async fn chunks(model: &str, response: Response) -> Vec<Chunk> {
    Server::start([response]).await.model(model).stream("Hi").try_collect().await.unwrap()
}

#[tokio::test]
async fn cut_off_arguments_are_an_error_even_when_they_are_empty_or_parse() {
    for fragments in [&[r#"{"city":"#, r#""Pa"#][..], &[], &["{}"]] {
        for (model, response) in call_in_each_dialect(fragments, true) {
            let error = decode(model, response).await.unwrap_err();
            assert!(error.is_truncated() && !error.is_transient(), "{model}: {error}");
            let Error::Arguments(bad) = error else { panic!("{model}: {error}") };
            assert_eq!((bad.tool.as_str(), bad.text), ("weather", fragments.concat()));
            assert_eq!((bad.reply.tool_calls().count(), bad.reply.usage), (0, Usage::new(10, 5)));
        }
    }
}

#[tokio::test]
async fn arguments_that_are_no_json_object_are_an_error() {
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(10_000), "]".repeat(10_000));
    for text in ["{'city': 'Oslo'}", "null", "[]", r#""{}""#, "{} {}", r#"{"a":"\ud83d"}"#, &deep] {
        for (model, response) in call_in_each_dialect(&[text], false) {
            let error = decode(model, response).await.unwrap_err();
            assert!(matches!(error, Error::Arguments(_)) && !error.is_truncated(), "{model}: {error}");
        }
    }
}

#[tokio::test]
async fn a_stream_cut_anywhere_before_its_stop_reason_is_an_error() {
    let bedrock = Response::bytes(frames(&message_events([tool_block("a", &["{}"])], "tool_use")));
    for (model, response) in
        call_in_each_dialect(&[r#"{"city":"오슬로"}"#], false).into_iter().chain([(BEDROCK, bedrock)])
    {
        let body = response.pieces.concat();
        let last_event = body.windows(6).rposition(|bytes| bytes == b"\ndata:" || bytes == b":event").unwrap();
        let ends = (0..if model == GLM || model == GPT { body.len() - 2 } else { last_event - 20 }).step_by(7);
        let server = Server::start(ends.clone().map(|end| Response::bytes(&body[..end]))).await;
        let model = server.model(model).with_retry(Retry::never());
        for end in ends {
            assert_eq!(model.complete("Hi").await, Err(Error::Incomplete), "{} at {end}", model.name());
        }
    }
    let done_early = Response::bytes(format!("data: {}\n\ndata: [DONE]\n\n", delta(json!({"content": "Hel"}))));
    assert_eq!(decode(GLM, done_early).await, Err(Error::Incomplete));
}

#[tokio::test]
async fn a_stream_ends_with_its_error_and_reply_repeats_it() {
    let script = Script::new([Turn::call("weather", "{").stop(Stop::MaxTokens)]);
    let mut stream = script.model().stream("Hi");
    let items: Vec<_> = stream.by_ref().collect().await;
    let error = items.last().unwrap().clone().unwrap_err();
    assert!(error.is_truncated());
    assert_eq!(stream.reply().await, Err(error));
}

#[tokio::test]
async fn a_stop_for_a_tool_without_any_call_is_an_error() {
    assert!(matches!(decode(GLM, chat([], "tool_calls")).await, Err(Error::Malformed(_))));
}

#[tokio::test]
async fn complete_is_the_fold_of_the_chunks_of_stream() {
    let response = sse(message_events(
        [thinking_block("Hmm", "SIG"), text_block("Hello"), tool_block("a", &["{", "}"])],
        "tool_use",
    ));
    let reply = decode(CLAUDE, response.clone()).await.unwrap();
    let replayed = Script::new([Turn::chunks(chunks(CLAUDE, response).await)]).model().complete("Hi").await.unwrap();
    assert_eq!((&reply.parts, reply.stop, reply.usage), (&replayed.parts, replayed.stop, replayed.usage));
    assert_eq!(
        reply.parts[0],
        Part::Reasoning(Reasoning { text: "Hmm".into(), signature: Some(Signature::Thinking("SIG".into())) })
    );
    assert_eq!((reply.id.as_deref(), reply.served_by.as_deref(), reply.parts.len()), (Some("c1"), Some("m"), 3));
}

#[tokio::test]
async fn a_whole_body_becomes_the_same_chunks_as_a_stream() {
    let arguments = r#"{"city":"Oslo"}"#;
    let mut message = chat_call(0, "a", "weather", arguments);
    (message["reasoning_content"], message["content"]) = ("Hmm".into(), "Hello".into());
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5});
    let chat_body = json!({"id": "c1", "model": "m", "choices": [{"message": message, "finish_reason": "tool_calls"}], "usage": usage});
    let items = [reasoning_item("Hmm", Some("SIG")), text_item("Hello"), call_item("a", &[arguments])];
    let content = json!([
        {"type": "thinking", "thinking": "Hmm", "signature": "SIG"},
        {"type": "text", "text": "Hello"},
        {"type": "tool_use", "id": "a", "name": "weather", "input": {"city": "Oslo"}},
    ]);
    let claude_body = json!({"id": "c1", "model": "m", "content": content, "stop_reason": "tool_use", "usage": {"input_tokens": 10, "output_tokens": 5}});
    let blocks = [thinking_block("Hmm", "SIG"), text_block("Hello"), tool_block("a", &[arguments])];
    for (model, stream, body) in [
        (GLM, chat([message.clone()], "tool_calls"), chat_body),
        (
            GPT,
            sse(response_events(items.clone(), "completed")),
            response_body(&items.map(|(item, _)| item), "completed"),
        ),
        (CLAUDE, sse(message_events(blocks, "tool_use")), claude_body),
    ] {
        let mut streamed = chunks(model, stream).await;
        // Only a stream has a first, provisional count.
        streamed.retain(|chunk| *chunk != Chunk::Usage(Usage::new(10, 1)));
        let whole = Response::new(200, body).header("content-type", "text/event-stream");
        assert_eq!(chunks(model, whole.split(&[5])).await, streamed, "{model}");
        assert!(streamed.len() >= 6);
    }
}

#[tokio::test]
async fn line_ends_comments_a_bom_and_unknown_events_change_nothing() {
    let mut events = message_events([text_block("Hello")], "end_turn");
    events.insert(2, json!({"type": "from_the_future", "delta": 7, "index": "x"}));
    events.pop();
    let pretty =
        |event: &Value| format!(": ping\nevent: e\ndata:{}\n\n", format!("{event:#}").replace('\n', "\ndata: "));
    let body = format!("\u{feff}{}", events.iter().map(pretty).collect::<String>());
    let plain = decode(CLAUDE, claude_text("Hello")).await;
    for end in ["\n", "\r\n", "\r"] {
        for size in [1, 2, 4_096] {
            assert_eq!(
                decode(CLAUDE, Response::bytes(body.trim_end().replace('\n', end)).split(&[size])).await,
                plain,
                "{end:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_bom_after_keep_alive_lines_is_skipped_however_the_reads_fall() {
    let body = ["\n\n\u{feff}".as_bytes(), &chat_text("Hi").pieces.concat()].concat();
    for size in [1, 3, body.len()] {
        assert_eq!(decode(GLM, Response::bytes(body.clone()).split(&[size])).await.unwrap().text(), "Hi");
    }
}

#[tokio::test]
async fn parallel_calls_stay_apart_however_a_server_numbers_them() {
    let (oslo, rome) = (r#"{"city":"Oslo"}"#, r#"{"city":"Rome"}"#);
    let call = |index, id, arguments| chat_call(index, id, "weather", arguments);
    let more = |index, arguments| chat_call(index, "", "", arguments);
    let as_object = |city| json!({"tool_calls": [{"function": {"name": "weather", "arguments": {"city": city}}}]});
    for deltas in [
        vec![call(0, "a", &oslo[..5]), call(1, "b", &rome[..5]), more(0, &oslo[5..]), more(1, &rome[5..])],
        vec![call(0, "a", oslo), call(0, "b", &rome[..5]), more(0, &rome[5..])],
        vec![call(3, "same", oslo), call(7, "same", rome)],
        vec![call(0, "", oslo), call(0, "", rome)],
        vec![as_object("Oslo"), as_object("Rome")],
    ] {
        let reply = decode(GLM, chat(deltas.clone(), "stop")).await.unwrap();
        assert_eq!(calls(&reply), json!([["weather", {"city": "Oslo"}], ["weather", {"city": "Rome"}]]), "{deltas:?}");
    }
}

#[tokio::test]
async fn arguments_that_come_only_at_the_start_or_the_end_are_kept() {
    let mut block = tool_block("a", &[""]);
    block.0["input"] = json!({"city": "Oslo"});
    let (item, deltas) = call_item("a", &[r#"{"city":"#, r#""Oslo"}"#]);
    let only_completed =
        json!({"type": "response.completed", "response": response_body(std::slice::from_ref(&item), "completed")});
    for (model, events) in [
        (CLAUDE, message_events([block], "tool_use")),
        (GPT, response_events([(item.clone(), vec![])], "completed")),
        (GPT, response_events([(item.clone(), deltas[..1].to_vec())], "completed")),
        (GPT, vec![only_completed]),
    ] {
        assert_eq!(calls(&decode(model, sse(events)).await.unwrap()), json!([["weather", {"city": "Oslo"}]]));
    }
    let first_lost = sse(response_events([(item, deltas[1..].to_vec())], "completed"));
    assert!(matches!(decode(GPT, first_lost).await, Err(Error::Malformed(_))));
}

#[tokio::test]
async fn think_tags_become_reasoning_wherever_they_are_split() {
    for (text, reasoning, answer) in [
        ("\n<think>1 < 2</think>\n\nYes, <think> is a tag.", "1 < 2", "Yes, <think> is a tag."),
        ("<thin> ice", "", "<thin> ice"),
        ("<th", "", "<th"),
    ] {
        for size in [1, 3, 100] {
            let deltas = text.as_bytes().chunks(size).map(|piece| json!({"content": str::from_utf8(piece).unwrap()}));
            let reply = decode("vllm/any", chat(deltas, "stop")).await.unwrap();
            assert_eq!((reply.reasoning().as_str(), reply.text().as_str()), (reasoning, answer));
        }
    }
}

#[tokio::test]
async fn stop_reasons_have_one_name_in_every_dialect() {
    let claude = |reason| sse(message_events([text_block("Hel")], reason));
    let refusal = (json!({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}), vec![]);
    for (model, response, stop) in [
        (CLAUDE, claude("max_tokens"), Stop::MaxTokens),
        (CLAUDE, claude("model_context_window_exceeded"), Stop::ContextWindow),
        (CLAUDE, claude("refusal"), Stop::Refusal),
        (CLAUDE, claude("pause_turn"), Stop::Other("pause_turn".into())),
        (GPT, sse(response_events([text_item("Hel")], "incomplete")), Stop::MaxTokens),
        (GPT, sse(response_events([refusal], "completed")), Stop::Refusal),
        (GLM, chat([], "length"), Stop::MaxTokens),
        (GLM, chat([], "sensitive"), Stop::Refusal),
        (GLM, chat([json!({"refusal": "No."})], "stop"), Stop::Refusal),
    ] {
        assert_eq!(decode(model, response).await.unwrap().stop, stop);
    }
    assert!(decode(CLAUDE, claude("schema_enforcement_failed")).await.unwrap_err().is_transient());
    assert!(decode(GLM, chat([], "network_error")).await.unwrap_err().is_transient());
}

#[tokio::test]
async fn a_finished_reply_does_not_wait_for_the_connection_to_end() {
    for end in [End::Hang, End::Break] {
        assert_eq!(decode(CLAUDE, claude_text("Hello").end(end)).await.unwrap().text(), "Hello");
    }
}

#[tokio::test]
async fn a_body_that_is_no_reply_says_to_check_the_address() {
    for model in [CLAUDE, GPT, GLM] {
        for body in ["<html>Welcome</html>", r#"{"hello": "world"}"#] {
            let error = decode(model, Response::new(200, body)).await.unwrap_err();
            assert!(error.to_string().contains("check the base URL") && !error.is_transient(), "{error}");
        }
    }
}

#[tokio::test]
async fn an_endless_event_is_refused() {
    let error = decode(GLM, Response::bytes(vec![b'{'; 65 << 20]).end(End::Hang)).await.unwrap_err();
    assert!(error.to_string().contains("64 MiB"), "{error}");
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_arguments_survive_any_fragments_and_reads(city in any::<String>(), step in 1..9_usize, sizes in vec(1..40_usize, 1..6)) {
        let text: Vec<char> = json!({"city": city}).to_string().chars().collect();
        let fragments: Vec<String> = text.chunks(step).map(String::from_iter).collect();
        for (model, response) in call_in_each_dialect(&fragments.iter().map(String::as_str).collect::<Vec<_>>(), false) {
            let reply = block_on(decode(model, response.split(&sizes))).unwrap();
            prop_assert_eq!(calls(&reply), json!([["weather", {"city": city}]]));
        }
    }

    #[test]
    fn a_damaged_bedrock_stream_never_gives_another_reply(at in any::<prop::sample::Index>(), flip in 1..=255_u8) {
        let mut body = bedrock_text("Hello").pieces.concat();
        *at.get_mut(&mut body) ^= flip;
        let outcome = block_on(decode(BEDROCK, Response::bytes(body)));
        prop_assert!(matches!(outcome, Err(Error::Malformed(_) | Error::Incomplete)), "{outcome:?}");
    }

    #[test]
    fn events_in_any_order_give_whole_calls_or_an_error(order in vec(any::<prop::sample::Index>(), 0..12)) {
        for (model, response) in call_in_each_dialect(&[r#"{"city":"#, r#""Oslo"}"#], false) {
            let body = String::from_utf8(response.pieces.concat()).unwrap();
            let events: Vec<_> = body.split_inclusive("\n\n").collect();
            let shuffled: String = order.iter().map(|index| *index.get(&events)).collect();
            if let Ok(reply) = block_on(decode(model, Response::bytes(shuffled))) {
                prop_assert!(reply.tool_calls().all(|call| call.name == "weather" && call.arguments.to_value().is_object()));
            }
        }
    }
}
