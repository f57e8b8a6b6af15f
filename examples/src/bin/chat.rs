//! Streams one reply from any model.
//!
//! `ZAI_API_KEY=... cargo run -p reode-examples --bin chat -- --model glm-5 "Why is the sky blue?"`

use std::{
    error::Error,
    io::{self, Write},
    process::ExitCode,
};

use clap::Parser;
use futures::TryStreamExt;
use reode_llm::{Chunk, Model, Request, Stop};
use serde_json::json;

/// Streams one reply from any model.
#[derive(Parser)]
struct Options {
    /// The model's name, such as glm-5, claude-sonnet-4-6 or vllm/NAME
    #[arg(long, env = "REODE_MODEL")]
    model: String,
    /// The most tokens to write; more than the model's limit is lowered to it
    #[arg(long)]
    max_tokens: Option<u64>,
    /// Print only the whole reply, as JSON
    #[arg(long)]
    json: bool,
    /// What to ask
    prompt: String,
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Options::try_parse() {
        Ok(options) => chat(options).await,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(usage) => Err(usage.to_string().trim_start_matches("error: ").trim_end().into()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn chat(options: Options) -> Result<(), Box<dyn Error>> {
    let model = Model::from_env(&options.model)?;
    let max_tokens = options.max_tokens.map(|asked| asked.try_into().unwrap_or(u32::MAX));
    let request = Request::user(options.prompt).max_tokens(max_tokens);
    let mut out = io::stdout();
    let reply = if options.json {
        let reply = model.complete(request).await?;
        let calls = reply.tool_calls().map(|call| json!({"name": call.name, "arguments": call.arguments.to_value()}));
        let (calls, stop) = (calls.collect::<Vec<_>>(), reply.stop.to_string());
        writeln!(out, "{}", json!({"text": reply.text(), "tool_calls": calls, "stop": stop, "usage": reply.usage}))?;
        reply
    } else {
        let mut stream = model.stream(request);
        while let Some(chunk) = stream.try_next().await? {
            if let Chunk::Text(text) = chunk {
                write!(out, "{text}").and_then(|()| out.flush())?;
            }
        }
        writeln!(out)?;
        let reply = stream.reply().await?;
        reply.tool_calls().try_for_each(|call| writeln!(out, "{}({})", call.name, call.arguments))?;
        reply
    };
    reply.adjustments.iter().for_each(|adjustment| eprintln!("note: {adjustment}"));
    if !matches!(reply.stop, Stop::EndTurn | Stop::ToolUse) {
        eprintln!("note: the reply stopped early, with `{}`", reply.stop);
    }
    Ok(())
}
