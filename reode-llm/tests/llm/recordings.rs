//! Replies recorded from the live services, in the folder `wire` of `REODE_TEST_DATA`.

use std::{fs, path::PathBuf};

use futures::StreamExt;
use reode_llm::*;
use serde_json::json;

use crate::{
    server::{Response, Server},
    synthetic::*,
};

/// The model whose provider made the recording, if this crate speaks its dialect.
fn model_for(file: &str, dialect: &str) -> Option<&'static str> {
    Some(match (file.split('/').next().unwrap(), dialect) {
        // The envelope of Gemini's errors is the same in Chat.
        ("gemini", _) if file.contains("error") => "gemini-4-neon",
        (_, "gemini-generate-content" | "bedrock-converse-eventstream") => return None,
        ("anthropic", _) => CLAUDE,
        ("bedrock", _) => BEDROCK,
        ("vertex", _) => "vertex/claude-3-7-sonnet",
        ("openai", "openai-responses") => GPT,
        ("openai", _) => "vllm/gpt-4o",
        ("glm", _) => GLM,
        ("qwen", _) => "qwen3-max",
        ("kimi", _) => "kimi-k3",
        ("minimax", _) => "MiniMax-M3",
        ("deepseek", _) => "deepseek-flash",
        ("openrouter", _) => "openrouter/minimax/minimax-m2",
        ("ollama", _) => "gpt-oss:20b",
        ("llamacpp", _) => "llamacpp/any",
        _ => panic!("no model for {file}"),
    })
}

/// The outcome in brief. Prose is given by its length in characters, so that no recording is copied.
fn summary(outcome: &Result<Reply>) -> String {
    let reply = match outcome {
        Ok(reply) => reply,
        Err(Error::Provider(fault)) => {
            return format!("{:?}, code {:?}, transient {}", fault.kind, fault.code, fault.transient);
        }
        Err(Error::Arguments(bad)) => return format!("{bad}, after {} characters", bad.text.chars().count()),
        Err(other) => panic!("{other}"),
    };
    let part = |part: &Part| match part {
        Part::Text(text) => format!("text {}", text.chars().count()),
        Part::Reasoning(it) => {
            format!("reasoning {}{}", it.text.chars().count(), if it.signature.is_some() { " signed" } else { "" })
        }
        Part::ToolCall(call) => format!("{} {}", call.name, call.arguments.to_value()),
        other => format!("{other:?}"),
    };
    let Usage { input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, reasoning_tokens } = reply.usage;
    let usage = json!([input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, reasoning_tokens]);
    format!("{}; {}; usage {usage}", reply.parts.iter().map(part).collect::<Vec<_>>().join(", "), reply.stop)
}

#[tokio::test]
#[ignore = "needs the recordings in REODE_TEST_DATA"]
async fn each_recording_decodes_to_the_right_reply_however_it_is_split() {
    let folder = PathBuf::from(std::env::var_os("REODE_TEST_DATA").expect("REODE_TEST_DATA is not set")).join("wire");
    let (mut random, mut summaries) = (fastrand::Rng::with_seed(4), String::new());
    for line in fs::read_to_string(folder.join("INDEX.tsv")).unwrap().lines().skip(1) {
        let [file, dialect, _, _, _, status, ..] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let Some(name) = model_for(file, dialect) else { continue };
        let whole =
            Response { status: status.parse().unwrap(), ..Response::bytes(fs::read(folder.join(file)).unwrap()) };
        let mut splits = vec![vec![usize::MAX], vec![1], vec![2], vec![3]];
        splits.extend((0..20).map(|_| (0..50).map(|_| random.usize(1..300)).collect()));
        let server = Server::start(splits.iter().map(|sizes| whole.clone().split(sizes))).await;
        let base = if dialect == "openai-chat" { "v1" } else { "anthropic" };
        let model = server.providers().var("MINIMAX_BASE_URL", format!("{}/{base}", server.url)).model(name).unwrap();
        let mut first = None;
        for sizes in &splits {
            let mut stream = model.clone().with_retry(Retry::never()).stream("Hi");
            let decoded = (stream.by_ref().collect::<Vec<_>>().await, stream.reply().await);
            assert_eq!(first.get_or_insert(decoded.clone()), &decoded, "{file} split into {sizes:?}");
        }
        summaries += &format!("{file}: {}\n", summary(&first.unwrap().1));
    }
    insta::assert_snapshot!("recordings", summaries);
}
