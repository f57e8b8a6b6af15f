//! Upgrades the projects that a task queue hands out.

use std::fs::{self, File, TryLockError};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reode_tools::{Isolation, Sandbox};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::order::{Order, Receipt};
use super::store::Store;
use super::{Error, Fleet, parcel};
use crate::batch::{self, Row};
use crate::error::{At, Error as Local};
use crate::progress::count;
use crate::{Progress, disk};

/// The options that belong to a worker. Start from the default and set the fields that you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Machine {
    /// How many projects to upgrade at a time. One for every two cores by default.
    pub jobs: Option<NonZeroUsize>,
    /// How many cores to count on. All by default.
    pub cores: NonZeroUsize,
    /// The Maven settings. By default `~/.m2/settings.xml`, if it is there.
    pub settings: Option<PathBuf>,
    /// What isolates the builds. By default, the sandbox.
    pub isolation: Isolation,
    /// Where progress goes. Nowhere by default.
    pub progress: Progress,
    /// Stops the worker. Its projects go to other workers.
    pub cancel: CancellationToken,
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            jobs: None,
            cores: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            settings: None,
            isolation: Isolation::default(),
            progress: Progress::default(),
            cancel: CancellationToken::new(),
        }
    }
}

/// Serves the fleet's task queue until [`Machine::cancel`] fires.
///
/// # Errors
/// When the server cannot be reached or this machine cannot build.
pub async fn work(fleet: &Fleet, machine: &Machine) -> Result<(), Error> {
    // A worker that cannot build would be the quickest to take every project.
    let benches = reode_tools::cache_dir().map_err(Local::from)?.join("fleet");
    fs::create_dir_all(&benches).at(&benches)?;
    let empty = tempfile::tempdir().at(std::env::temp_dir())?;
    let sandbox = Sandbox::builder(empty.path()).isolation(machine.isolation).progress(machine.progress.bars().clone());
    sandbox.build().await.map_err(Local::from)?;
    drop(empty);
    machine.settings.iter().try_for_each(|file| File::open(file).map(drop).at(file))?;
    disk::sweep(&benches);

    let queue = fleet.connect().await?;
    let (jobs, cores) = batch::share(machine.cores, machine.jobs, usize::MAX);
    machine.progress.stage("worker");
    machine.progress.say(format!("serving `{}`, {} at a time", fleet.task_queue, count(jobs.get(), "project")));
    let each = Machine { cores, ..machine.clone() };
    let work = async move |order: Order, cancel| fulfil(&order, &Machine { cancel, ..each }, &benches).await;
    let served = queue.serve_jobs(jobs, &machine.cancel, work).await;
    machine.progress.finish();
    served.map_err(Error::Temporal)
}

/// An error sends the order to another worker, so it is for the machine's troubles alone.
async fn fulfil(order: &Order, machine: &Machine, benches: &Path) -> Result<Receipt, Error> {
    let (job, key) = (&order.job, order.key());
    let bench = benches.canonicalize().at(benches)?.join(&key);
    let options = job.options(&order.options(machine, bench.clone())?);
    let out = bench.join(&job.name);
    let work = async {
        options.check()?;
        let store = Store::join(&order.place).await?;
        let _lock = machine.cancel.run_until_cancelled(lock(&bench)).await.ok_or(Local::Cancelled)??;
        fs::create_dir_all(&out).at(&out)?;
        let row = match job.upgrade(&options, order.earlier.as_deref().map(|inputs| (inputs, &*out))).await {
            Err(_) if machine.cancel.is_cancelled() => return Err(Local::Cancelled.into()),
            Err(error @ (Local::Sandbox(_) | Local::Program(_) | Local::Cache(_) | Local::Journal(_))) => {
                return Err(error.into());
            }
            Err(error) => Some(Row::without_verdict(job, &error)),
            Ok(report) => report.map(|report| Row::judged(job, &report)),
        };
        if let Some(row) = &row {
            store.put(&key, block_in_place(|| parcel::pack(row.clone(), &out))?).await?;
            row.tell(&options.progress);
        }
        block_in_place(|| disk::remove_folder(&bench));
        Ok(row.map_or(Receipt::Unchanged, |_| Receipt::Sent))
    };
    let receipt = work.await.inspect_err(|error: &Error| options.progress.say(error.to_string()));
    options.progress.finish();
    receipt
}

/// Waits for another worker of this machine that Temporal has given up on.
async fn lock(bench: &Path) -> Result<File, Local> {
    loop {
        let folder = fs::create_dir_all(bench).and_then(|()| File::open(bench)).at(bench)?;
        match folder.try_lock() {
            Ok(()) => return Ok(folder),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_secs(1)).await,
            Err(TryLockError::Error(error)) => return Err(error).at(bench),
        }
    }
}
