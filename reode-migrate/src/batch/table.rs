//! What came of a batch, as data and as a few lines of text.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use serde::{Deserialize, Serialize};

use super::{Job, Source, cause, html};
use crate::error::{At, Error};
use crate::options::Options;
use crate::progress::{count, printable};
use crate::report::{Report, Verdict};
use crate::{PatchSize, Progress, Target, out};

/// The version of `batch.json`'s format.
const VERSION: u32 = 1;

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
        let is_inside = |path: &Path| folders.iter().any(|project| path.starts_with(project));
        if let Some(job) = jobs.iter().find(|job| is_inside(&out.join(&job.name))) {
            return Err(Error::OutFolder(out.join(&job.name)));
        }
        let projects = jobs.iter().map(Row::pending).collect();
        let table = Self { version: VERSION, to: options.target, out, projects, causes: Vec::new() };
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
        let mut causes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for row in &self.projects {
            row.cause.iter().for_each(|cause| causes.entry(cause.clone()).or_default().push(row.name.clone()));
        }
        self.causes = causes.into_iter().map(|(cause, projects)| Cause { cause, projects }).collect();
        self.causes.sort_by_key(|cause| std::cmp::Reverse(cause.projects.len()));
        self.write()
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

    fn write(&self) -> Result<(), Error> {
        fs::create_dir_all(&self.out).at(&self.out)?;
        let json = serde_json::to_string_pretty(self).map_err(io::Error::from).at(&self.out)?;
        out::replace(&self.out.join("batch.html"), html::page(self))?;
        out::replace(&self.out.join("batch.json"), json + "\n")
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
