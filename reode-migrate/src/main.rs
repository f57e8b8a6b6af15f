//! The `reode-migrate` command.

mod cli;

use std::io::{Write, stderr, stdout};
use std::process::ExitCode;

use clap::Parser;
use reode_migrate::{CancellationToken, Error};
use tokio::signal::unix::{SignalKind, signal};

use self::cli::{Cli, Outcome};

#[tokio::main]
async fn main() -> ExitCode {
    let (cli, cancel) = (Cli::parse(), CancellationToken::new());
    for mut signal in
        [SignalKind::interrupt(), SignalKind::terminate()].into_iter().filter_map(|kind| signal(kind).ok())
    {
        let cancel = cancel.clone();
        tokio::spawn(async move { signal.recv().await.map(|()| cancel.cancel()) });
    }
    // A closed pipe does not change the exit status.
    match cli.run(cancel).await {
        Ok(Outcome { text, succeeded }) => {
            writeln!(stdout(), "{text}").ok();
            ExitCode::from(u8::from(!succeeded))
        }
        Err(error) => {
            writeln!(stderr(), "error: {error}").ok();
            ExitCode::from(if matches!(error, Error::Cancelled) { 130 } else { 2 })
        }
    }
}
