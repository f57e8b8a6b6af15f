//! Runs plain Maven in the sandbox, in the project itself, and prints its log and then how many seconds it took.
//!
//! `cargo run -p reode-migrate --example sandboxed_maven -- --jdk 8 PROJECT clean verify`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use reode_migrate::{Error, Options, Target};

#[derive(Parser)]
struct Arguments {
    #[arg(long)]
    jdk: u32,
    #[arg(long)]
    settings: Option<PathBuf>,
    project: PathBuf,
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    maven: Vec<String>,
}

#[tokio::main]
async fn main() -> Result<ExitCode, Error> {
    let Arguments { jdk, settings, project, maven } = Arguments::parse();
    let mut options = Options::new(Target::ALL[0]);
    options.settings = settings;
    let run = reode_migrate::plain_maven(&project, jdk, &maven, &options).await?;
    println!("{}\n{}", run.log, run.time.as_secs_f64());
    Ok(ExitCode::from(u8::from(!run.succeeded)))
}
