//! What came of a batch, as data and as a few lines of text.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;
use std::{fmt, fs};

use futures::{Stream, StreamExt};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep_until};

use super::{Job, Source, cause, html};
use crate::error::{At, Error};
use crate::options::Options;
use crate::progress::{count, printable};
use crate::report::{Report, Verdict};
use crate::{PatchSize, Progress, Target, disk, out};

/// The version of `batch.json`'s format.
const VERSION: u32 = 1;
/// The least time between two writings of a table. Once for each row would take time by the square of a batch's size.
const PAUSE: Duration = Duration::from_secs(1);

/// The contents of `batch.json`. It displays as the command's closing summary.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Table {
    /// The version of this format.
    pub version: u32,
    /// The target.
    pub to: Target,
    /// The batch's out folder.
    pub out: PathBuf,
    /// A row for each project, in the order given.
    pub projects: Vec<Row>,
    /// The projects that did not succeed, by cause, the commonest first.
    pub causes: Vec<Cause>,
}

/// One project of a [`Table`]. With neither a verdict nor a cause, it has not finished yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Row {
    /// Its name in the batch, and that of its out folder.
    pub name: String,
    /// Its path or URL.
    pub source: String,
    /// How its upgrade ended.
    pub verdict: Option<Verdict>,
    /// Why it did not succeed, in words that projects with the same trouble share.
    pub cause: Option<String>,
    /// Its own first violation or problem, or the error that left it without a verdict.
    pub detail: Option<String>,
    /// How many tests passed in the untouched project.
    pub passed_before: usize,
    /// How many pass now.
    pub passed_after: usize,
    /// The size of its patch.
    pub patch: PatchSize,
    /// How long its upgrade took.
    pub seconds: f64,
    /// What models cost, in US dollars; `None` if that is unknown.
    pub cost_usd: Option<f64>,
}

/// The projects that fail for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cause {
    /// The reason.
    pub cause: String,
    /// Their names.
    pub projects: Vec<String>,
}

impl Row {
    pub(crate) fn pending(job: &Job) -> Self {
        Self { name: job.name.clone(), source: job.source.to_string(), ..Self::default() }
    }

    pub(crate) fn judged(job: &Job, report: &Report) -> Self {
        let violation = report.violations.first().map(ToString::to_string);
        Self {
            verdict: Some(report.verdict),
            cause: cause::of_report(report),
            detail: violation.or_else(|| report.problems.first().map(ToString::to_string)),
            passed_before: report.tests.passed_before,
            passed_after: report.tests.passed_after,
            patch: report.patch,
            seconds: report.seconds,
            cost_usd: report.cost_usd,
            ..Self::pending(job)
        }
    }

    /// The row of a project that `error` left without a verdict.
    pub fn without_verdict(job: &Job, error: &Error) -> Self {
        Self { cause: Some(cause::of_error(error)), detail: Some(error.to_string()), ..Self::pending(job) }
    }

    /// Says how the project ended.
    pub(crate) fn tell(&self, progress: &Progress) {
        progress.stage(&self.state());
        progress.say(self.cause.as_deref().unwrap_or("done"));
    }

    /// The verdict, or why there is none, in a word.
    pub(super) fn state(&self) -> String {
        let otherwise = if self.cause.is_some() { "error" } else { "pending" };
        self.verdict.map_or_else(|| otherwise.to_owned(), |verdict| verdict.to_string())
    }
}

impl Table {
    /// Writes a table in which all of `jobs` are pending to [`Options::out`], by default `reode-out/batch-N`.
    ///
    /// # Errors
    /// When the options do not go together, or that folder lies in one of the projects, or cannot be written.
    pub fn create(jobs: &[Job], options: &Options) -> Result<Self, Error> {
        options.check()?;
        let folders = jobs.iter().filter_map(|job| match &job.source {
            Source::Folder(folder) => folder.canonicalize().ok(),
            Source::Git { .. } => None,
        });
        let folders: Vec<_> = folders.collect();
        let out = out::folder("batch".as_ref(), &folders, options)?;
        let folders: HashSet<_> = folders.iter().map(PathBuf::as_path).collect();
        let is_inside = |path: &PathBuf| path.ancestors().any(|above| folders.contains(above));
        if let Some(folder) = jobs.iter().map(|job| out.join(&job.name)).find(is_inside) {
            return Err(Error::OutFolder(folder));
        }
        let projects = jobs.iter().map(Row::pending).collect();
        let mut table = Self { version: VERSION, to: options.target, out, projects, causes: Vec::new() };
        table.write().map(|()| table)
    }

    /// Puts `row` in the place of the one with its name, and writes `batch.json` and `batch.html` again.
    ///
    /// # Errors
    /// When they cannot be written.
    pub fn record(&mut self, row: Row) -> Result<(), Error> {
        match self.projects.iter_mut().find(|old| old.name == row.name) {
            Some(old) => *old = row,
            None => self.projects.push(row),
        }
        self.write()
    }

    /// Records `rows`, where `None` is a project that was cancelled. The others are awaited even then, so that each leaves
    /// what the next call continues from.
    pub(crate) async fn fill<E: From<Error>>(
        &mut self,
        rows: impl Stream<Item = Result<Option<Row>, E>>,
    ) -> Result<(), E> {
        let places: HashMap<_, usize> = self.projects.iter().map(|row| row.name.clone()).zip(0..).collect();
        let (mut rows, mut outcome) = (pin!(rows), Ok(()));
        let (mut is_written, mut due) = (true, Instant::now());
        loop {
            tokio::select! {
                row = rows.next() => match row {
                    Some(Ok(Some(row))) => {
                        if let Some(&at) = places.get(&row.name) {
                            (self.projects[at], is_written) = (row, false);
                        }
                    }
                    Some(Ok(None)) => outcome = Err(Error::Cancelled.into()),
                    Some(Err(error)) => return self.write().map_err(E::from).and(Err(error)),
                    None => return self.write().map_err(E::from).and(outcome),
                },
                () = sleep_until(due), if !is_written => {
                    self.write()?;
                    (is_written, due) = (true, Instant::now() + PAUSE);
                }
            }
        }
    }

    /// Whether every project is `verified` or `untested`.
    pub fn is_success(&self) -> bool {
        self.projects.iter().all(|row| row.verdict.is_some_and(Verdict::is_success))
    }

    /// How many projects are in each state.
    pub(super) fn totals(&self) -> Vec<(&'static str, usize)> {
        let states = ["verified", "untested", "failed", "rejected", "error", "pending"].into_iter();
        let totals = states.map(|state| (state, self.projects.iter().filter(|row| row.state() == state).count()));
        totals.filter(|(_, total)| *total > 0).collect()
    }

    fn write(&mut self) -> Result<(), Error> {
        let mut causes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for row in &self.projects {
            row.cause.iter().for_each(|cause| causes.entry(cause.clone()).or_default().push(row.name.clone()));
        }
        self.causes = causes.into_iter().map(|(cause, projects)| Cause { cause, projects }).collect();
        self.causes.sort_by_key(|cause| std::cmp::Reverse(cause.projects.len()));
        fs::create_dir_all(&self.out).at(&self.out)?;
        disk::replace(&self.out.join("batch.html"), html::page(self))?;
        disk::replace_with_json(&self.out.join("batch.json"), self)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let totals: Vec<_> = self.totals().iter().map(|(state, total)| format!("{total} {state}")).collect();
        writeln!(f, "{} to Java {}: {}", count(self.projects.len(), "project"), self.to, totals.join(", "))?;
        for Cause { cause, projects } in &self.causes {
            writeln!(f, "  {:>4}  {}", projects.len(), printable(&format!("{cause} ({})", projects.join(", "))))?;
        }
        write!(f, "  table {}", self.out.join("batch.html").display())
    }
}

#[cfg(test)]
mod tests {
    use futures::stream;

    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_row_is_written_while_the_others_are_awaited_and_a_cancelled_one_stays_pending() {
        let out = tempfile::tempdir().unwrap();
        let options = Options { out: Some(out.path().to_owned()), ..Options::new(Target::ALL[0]) };
        let jobs = Job::all(["/a", "/b", "/c"].map(|folder| folder.parse().unwrap()).into()).unwrap();
        let mut table = Table::create(&jobs, &options).unwrap();
        let failed = || {
            let written: Table = serde_json::from_slice(&fs::read(out.path().join("batch.json")).unwrap()).unwrap();
            written.causes.into_iter().flat_map(|cause| cause.projects).collect::<Vec<_>>()
        };
        let ended = stream::iter(&jobs[..2]).map(|job| Ok(Some(Row::without_verdict(job, &Error::Runtime))));
        let cancelled = async {
            while failed() != ["a", "b"] {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            Ok(None)
        };
        let filled = tokio::time::timeout(60 * PAUSE, table.fill(ended.chain(stream::once(cancelled)))).await;
        assert!(matches!(filled, Ok(Err(Error::Cancelled))));
        assert_eq!(table.totals(), [("error", 2), ("pending", 1)]);
    }
}
