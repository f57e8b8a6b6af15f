//! Runs a canvas and prints its output as JSON.
//!
//! `cargo run -p reode-examples --bin workflow -- examples/inspection/merge.json --input session_id=monday`

use std::{
    error::Error,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use clap::Parser;
use reode_graph::Journal;
use reode_harness::canvas::{Registry, Workflow};
use reode_llm::Model;
use reode_tools::RedisStore;

/// Runs a canvas and prints its output as JSON.
#[derive(Parser)]
struct Options {
    /// The canvas. Its sub-workflows are found by their ids among the files beside it
    file: PathBuf,
    /// Gives a port of the input node its value
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    input: Vec<(String, String)>,
    /// Print which slot each port fills and each setting in force, and run nothing
    #[arg(long)]
    explain: bool,
    /// Print the canvas as a Mermaid flowchart, and run nothing
    #[arg(long, conflicts_with = "explain")]
    mermaid: bool,
    /// The model of the nodes that name none
    #[arg(long, env = "REODE_MODEL")]
    model: Option<String>,
    /// The Redis server of the stores that name none; without one they are in memory
    #[arg(long, env = "REODE_REDIS_URL", value_name = "URL", hide_env_values = true)]
    redis: Option<String>,
    /// Save the run in this SQLite file, so that the same command resumes it
    #[arg(long, value_name = "FILE", requires = "run")]
    journal: Option<PathBuf>,
    /// The run's id in the journal
    #[arg(long, value_name = "ID", requires = "journal")]
    run: Option<String>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write it as KEY=VALUE")
}

#[tokio::main]
async fn main() -> ExitCode {
    let printed = workflow(Options::parse()).await.and_then(|text| Ok(writeln!(io::stdout(), "{}", text.trim_end())?));
    printed.map_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn workflow(options: Options) -> Result<String, Box<dyn Error>> {
    let mut registry = options.model.into_iter().fold(Registry::new(Model::from_env), Registry::default_model);
    let only_shows = options.explain || options.mermaid;
    if let Some(url) = options.redis.filter(|_| !only_shows) {
        let store = RedisStore::connect(&url).await?;
        registry = registry.sessions(store.clone()).conversations(store);
    }
    let workflow = Workflow::open(&options.file, &registry)?;
    if only_shows {
        return Ok(if options.explain { workflow.explain().to_string() } else { workflow.mermaid() });
    }
    let mut run = options.input.into_iter().fold(workflow.run(), |run, (key, value)| run.input(key, value));
    if let (Some(path), Some(id)) = (options.journal, options.run) {
        run = run.durable(&Journal::sqlite(path).await?, id);
    }
    Ok(serde_json::to_string_pretty(&run.await?)?)
}
