//! Fixes a project, in place and in the sandbox, until a command passes.
//!
//! `ZAI_API_KEY=... cargo run -p reode-examples --bin repair -- --model glm-5 my-project "cargo test"`

use std::{error::Error, path::PathBuf, process::ExitCode, sync::Arc};

use clap::Parser;
use reode_graph::CancellationToken;
use reode_harness::{CommandProject, Event, Repairer};
use reode_llm::{Budget, Limit, Model, Usd};
use reode_tools::{Sandbox, SandboxBuilder};

/// Fixes a project until a command passes. If it cannot, it leaves the best state that it saw.
#[derive(Parser)]
struct Options {
    /// The model that makes the first attempts
    #[arg(long, env = "REODE_MODEL")]
    model: String,
    /// The model that takes over after two failures
    #[arg(long, env = "REODE_ESCALATION_MODEL", value_name = "MODEL")]
    escalate_to: Option<String>,
    /// The most dollars to spend
    #[arg(long, value_name = "USD")]
    budget: Option<Usd>,
    /// A file or folder of the project that must not change, such as tests
    #[arg(long, value_name = "PATH")]
    protect: Vec<PathBuf>,
    /// Another folder that commands may read, such as a toolchain
    #[arg(long, value_name = "DIR")]
    read: Vec<PathBuf>,
    /// The folder for LEARNINGS.md
    #[arg(long, value_name = "DIR", default_value = "reode-out")]
    out: PathBuf,
    /// The folder to repair
    project: PathBuf,
    /// The command that has to pass, such as "cargo test"
    command: String,
}

#[tokio::main]
async fn main() -> ExitCode {
    repair(Options::parse()).await.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

async fn repair(options: Options) -> Result<ExitCode, Box<dyn Error>> {
    let stop = CancellationToken::new();
    let repairer = Repairer::new(Model::from_env(&options.model)?)
        .architect(options.escalate_to.as_deref().map(Model::from_env).transpose()?)
        .budget(Budget::new(options.budget.map(Limit::Money)))
        .cancel_on(&stop)
        .on_event(|event| {
            if let Event::Call(call) = event {
                eprintln!("> {} {:.200}", call.name, call.arguments.as_str());
            }
        });
    tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| stop.cancel()) });
    let sandbox = Sandbox::builder(options.project).rust_toolchain();
    let sandbox = options.read.into_iter().fold(sandbox, SandboxBuilder::read_only).build().await?;
    let project = CommandProject::new(sandbox, options.command);
    let project = options.protect.iter().try_fold(project, CommandProject::protect)?;

    let repair = repairer.run(&Arc::new(project), &options.out).await?;
    for (trial, result) in &repair.trials {
        let result = if result.passed() { "passes" } else { "fails" };
        println!("{}: {} -> {result}", trial.model, trial.hypothesis);
    }
    match repair.stop {
        None => println!("the command passes"),
        Some(why) => println!("gave up, because {why}:\n{}", repair.verification.text),
    }
    Ok(if repair.stop.is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
