//! Runs `chat` and `extract` against a loopback server.
#![allow(clippy::unwrap_used)]

mod support;

use std::{io::Write, process::Command};

use serde_json::{Value, json};

const CHAT: &str = env!("CARGO_BIN_EXE_chat");

struct Run {
    code: Option<i32>,
    stdout: String,
    stderr: String,
    sent: Option<Value>,
}

/// Runs a program in an empty environment but for `variables` and GLM's address, where a server answers.
fn run(program: &str, arguments: &[&str], variables: &[(&str, &str)], delta: Value, reason: &str) -> Run {
    let usage = json!({"prompt_tokens": 1_000, "completion_tokens": 100});
    let event = json!({"choices": [{"delta": delta, "finish_reason": reason}], "usage": usage});
    let (url, sent) = support::serve(move |_| event.clone());
    let output = Command::new(program)
        .args(arguments)
        .env_clear()
        .env("ZAI_BASE_URL", url)
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { code: output.status.code(), stdout, stderr, sent: sent.try_recv().ok() }
}

const KEY: (&str, &str) = ("ZAI_API_KEY", "key");

fn calling(arguments: &str) -> Value {
    json!({"content": "Hello", "tool_calls": [{"id": "a", "function": {"name": "add", "arguments": arguments}}]})
}

#[test]
fn chat_prints_the_text_and_notes_a_clamp_and_an_early_stop() {
    let run =
        run(CHAT, &["--model", "GLM-5", "--max-tokens", "1000000", "Hi"], &[KEY], json!({"content": "안녕"}), "length");
    assert_eq!((run.code, run.stdout.as_str()), (Some(0), "안녕\n"));
    assert!(run.stderr.contains("from 1000000 to the model's limit, 131072") && run.stderr.contains("stopped early"));
    assert_eq!(run.sent.unwrap()["max_tokens"], 131_072);
}

#[test]
fn chat_prints_only_json_when_asked() {
    let run = run(CHAT, &["--model", "glm-5", "--json", "Hi"], &[KEY], calling(r#"{"a": 1}"#), "tool_calls");
    let usage = json!({"input_tokens": 1_000, "cache_read_tokens": 0, "cache_write_tokens": 0, "output_tokens": 100, "reasoning_tokens": 0});
    let expected = json!({"text": "Hello", "tool_calls": [{"name": "add", "arguments": {"a": 1}}], "stop": "tool_use", "usage": usage});
    assert_eq!((run.code, serde_json::from_str::<Value>(&run.stdout).unwrap()), (Some(0), expected));
}

#[test]
fn chat_exits_with_1_and_names_the_cause() {
    for (model, variables, cause, is_sent) in [
        ("gml-5", &[KEY][..], "Did you mean `glm-5`?", false),
        ("--wrong", &[KEY], "Usage", false),
        ("glm-5", &[], "ZAI_API_KEY", false),
        ("claude-opus-4-6", &[KEY], "ANTHROPIC_API_KEY", false),
        ("glm-5", &[KEY, ("REODE_MODELS", "no such file.toml")], "no such file.toml, named by REODE_MODELS", false),
        ("glm-5", &[KEY], "were cut off", true),
    ] {
        let run = run(CHAT, &["--model", model, "--json", "Hi"], variables, calling(r#"{"a":"#), "length");
        assert_eq!((run.code, run.stdout.as_str(), run.sent.is_some()), (Some(1), "", is_sent));
        assert!(run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn extract_prints_the_typed_order_at_the_price_from_the_users_catalogue() {
    let mut catalog = tempfile::NamedTempFile::new().unwrap();
    write!(
        catalog,
        "version = 1\n[[model]]\nprovider = 'zai'\nnames = ['glm-5']\nprice = {{ input = 10, output = 100 }}"
    )
    .unwrap();
    let variables = [KEY, ("REODE_MODEL", "glm-5"), ("REODE_MODELS", catalog.path().to_str().unwrap())];
    let order = json!({"customer": "Mina", "items": [{"product": "scarf", "quantity": 2}]}).to_string();
    let run =
        run(env!("CARGO_BIN_EXE_extract"), &["Two scarves for Mina"], &variables, json!({"content": order}), "stop");
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("For Mina:\n   2 × scarf\n", "1100 tokens, at $0.02\n"));
    assert!(run.sent.unwrap()["messages"][0]["content"].to_string().contains("The product, in the singular."));
}
