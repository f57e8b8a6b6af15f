//! Upgrades many projects, and writes one table.
//!
//! [`run`] does it all on this machine. To spread the work in another way, make the [`Job`]s and a [`Table`], call
//! [`Job::run`] wherever you like, and [`record`](Table::record) each [`Row`].
//!
//! ```
//! use reode_migrate::Options;
//! use reode_migrate::batch::{self, Source};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), reode_migrate::Error> {
//! # let folder = tempfile::tempdir().unwrap();
//! let mut options = Options::new("21".parse()?);
//! options.out = Some(folder.path().join("out"));
//! let table = batch::run(vec![Source::folder("shops/north")?, "shops/south".parse()?], &options, None).await?;
//! for row in &table.projects {
//!     println!("{}: {:?}", row.name, row.verdict);
//! }
//! # assert_eq!(table.causes[0].projects, ["north", "south"]);
//! # Ok(())
//! # }
//! ```

mod cause;
mod git;
mod html;
mod job;
mod source;
mod table;

use std::num::NonZeroUsize;

use futures::{StreamExt, stream};
use tokio_util::task::AbortOnDropHandle;

pub use self::job::Job;
#[cfg(feature = "temporal")]
pub(crate) use self::job::saved_report;
pub use self::source::Source;
pub use self::table::{Cause, Row, Table};
use crate::error::Error;
use crate::options::Options;

/// Upgrades a copy of each project, `jobs` at a time; by default one for every two cores. The out folder gets a folder
/// for each project, `batch.json` and `batch.html`. The same call takes up a batch where it stopped.
///
/// # Errors
/// When the batch is cancelled or its out folder cannot be used. A project that gets no verdict is a [`Row`].
pub async fn run(sources: Vec<Source>, options: &Options, jobs: Option<NonZeroUsize>) -> Result<Table, Error> {
    let all = Job::all(sources)?;
    let mut table = Table::create(&all, options)?;
    let (jobs, cores) = share(options.cores, jobs, all.len());
    let each = Options { cores, out: Some(table.out.clone()), ..options.clone() };

    let start = |job: Job| {
        let options = each.clone();
        AbortOnDropHandle::new(tokio::spawn(async move { job.run(&options).await }))
    };
    let rows = stream::iter(all).map(start).buffer_unordered(jobs.get());
    let filled = table.fill(rows.map(|row| row.map(Result::ok).map_err(|error| Error::Bug(error.to_string())))).await;
    options.progress.finish();
    filled.map(|()| table)
}

/// How many of `projects` to upgrade at a time, and the cores of each.
pub(crate) fn share(cores: NonZeroUsize, jobs: Option<NonZeroUsize>, projects: usize) -> (NonZeroUsize, NonZeroUsize) {
    let at_least_one = |number| NonZeroUsize::new(number).unwrap_or(NonZeroUsize::MIN);
    let jobs = at_least_one(jobs.map_or(cores.get() / 2, NonZeroUsize::get).min(projects));
    (jobs, at_least_one(cores.get() / jobs))
}
