//! A coding agent whose tools are confined to one folder.
//!
//! `ZAI_API_KEY=... cargo run -p reode-examples --bin coder -- --model glm-5 my-project "Add a --verbose flag"`

use std::{error::Error, io::Write, path::PathBuf, process::ExitCode};

use clap::Parser;
use reode_harness::{End, Event, Harness};
use reode_llm::{Budget, Chunk, Limit, Model, Usd};
use reode_tools::{Sandbox, SandboxBuilder};

/// A coding agent whose tools are confined to one folder.
#[derive(Parser)]
struct Options {
    /// The model's name, such as glm-5 or claude-sonnet-4-6
    #[arg(long, env = "REODE_MODEL")]
    model: String,
    /// The most dollars to spend
    #[arg(long, value_name = "USD")]
    budget: Option<Usd>,
    /// Another folder that commands may read, such as a toolchain
    #[arg(long, value_name = "DIR")]
    read: Vec<PathBuf>,
    /// The folder to work in
    project: PathBuf,
    /// What to do
    task: String,
}

#[tokio::main]
async fn main() -> ExitCode {
    code(Options::parse()).await.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

async fn code(options: Options) -> Result<ExitCode, Box<dyn Error>> {
    let model = Model::from_env(&options.model)?;
    let sandbox = Sandbox::builder(options.project).rust_toolchain();
    let sandbox = options.read.into_iter().fold(sandbox, SandboxBuilder::read_only).build().await?;
    let agent = Harness::builder(model)
        .instructions("You work on the project in the current folder. Read before you edit, and test what you change.")
        .tools(sandbox.tools())
        .budget(Budget::new(options.budget.map(Limit::Money)))
        .build()?;

    let run = agent.run(options.task).on_event(|event| match event {
        Event::Chunk(Chunk::Text(text)) => {
            drop(write!(std::io::stdout(), "{text}").and_then(|()| std::io::stdout().flush()))
        }
        Event::Call(call) => eprintln!("\n> {} {:.200}", call.name, call.arguments.as_str()),
        _ => {}
    });
    let outcome = run.await?;
    let cost = outcome.spent.cost.map_or("an unknown cost".into(), |cost| cost.to_string());
    eprintln!("\n{}, after {} replies and {cost}", outcome.end, outcome.counts.replies);
    Ok(if matches!(outcome.end, End::Accepted(_)) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
