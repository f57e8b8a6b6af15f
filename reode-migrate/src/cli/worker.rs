//! `reode-migrate worker`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
#[cfg(feature = "temporal")]
use reode_migrate::fleet::{self, Fleet, Machine};
use reode_migrate::{CancellationToken, Error, Isolation};

use super::Outcome;

#[derive(Args)]
pub struct Worker {
    /// The Temporal server, as HOST:PORT or a URL
    #[arg(long, value_name = "ADDRESS")]
    temporal: String,
    /// The task queue to serve [default: reode-migrate]
    #[arg(long, value_name = "NAME")]
    task_queue: Option<String>,
    /// How many projects to upgrade at a time [default: one for every two cores]
    #[arg(long, value_name = "J")]
    jobs: Option<NonZeroUsize>,
    /// How many cores to count on [default: all]
    #[arg(long, value_name = "N")]
    cores: Option<NonZeroUsize>,
    /// This machine's Maven settings [default: ~/.m2/settings.xml]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// `native`, or `external` to say that a container or VM is the boundary
    #[arg(long, value_name = "KIND", default_value_t)]
    sandbox: Isolation,
}

impl Worker {
    #[cfg(feature = "temporal")]
    pub async fn run(self, cancel: CancellationToken) -> Result<Outcome, Error> {
        let Self { temporal, task_queue, jobs, cores, settings, sandbox } = self;
        let mut machine = Machine::default();
        (machine.jobs, machine.cores) = (jobs, cores.unwrap_or(machine.cores));
        (machine.settings, machine.isolation) = (settings, sandbox);
        (machine.progress, machine.cancel) = (reode_migrate::Progress::stderr(), cancel);
        fleet::work(&fleet(temporal, task_queue), &machine).await.map_err(flatten)?;
        Ok(Outcome { text: "stopped; any unfinished project goes to another worker".into(), succeeded: true })
    }

    #[cfg(not(feature = "temporal"))]
    pub async fn run(self, _: CancellationToken) -> Result<Outcome, Error> {
        Err(not_built())
    }
}

#[cfg(feature = "temporal")]
pub fn fleet(address: String, task_queue: Option<String>) -> Fleet {
    let mut fleet = Fleet::new(address);
    fleet.task_queue = task_queue.unwrap_or(fleet.task_queue);
    fleet
}

/// The command only prints an error, and tells an interruption from the rest.
#[cfg(feature = "temporal")]
pub fn flatten(error: fleet::Error) -> Error {
    match error {
        fleet::Error::Local(error) => error,
        other => Error::Usage(other.to_string()),
    }
}

#[cfg(not(feature = "temporal"))]
pub fn not_built() -> Error {
    let command = "cargo install --path reode-migrate --features temporal";
    Error::Usage(format!("this build has no Temporal support; to get it, run `{command}`"))
}
