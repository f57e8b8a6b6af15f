//! The step that upgrades one project of a batch.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Row, Source, git, source};
use crate::checkpoint::Inputs;
use crate::error::Error;
use crate::options::Options;
use crate::pipeline::{self, Then};
use crate::report::Report;
use crate::tree::Tree;

/// The folder, in a project's out folder, that holds the checkout of its repository.
const CHECKOUT: &str = ".checkout";

/// One project of a batch, with its name there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Job {
    /// The shortest tail of its path or URL that is unique in the batch. Its out folder has this name.
    pub name: String,
    /// Where it comes from.
    pub source: Source,
}

impl Job {
    /// A job for each of `sources`, in order. One that is listed twice gets one job.
    ///
    /// # Errors
    /// When two differ only in what a name leaves out, such as a URL's scheme.
    pub fn all(mut sources: Vec<Source>) -> Result<Vec<Self>, Error> {
        let mut seen = HashSet::new();
        sources.retain(|source| seen.insert(source.clone()));
        Ok(source::names(&sources)?.into_iter().zip(sources).map(|(name, source)| Self { name, source }).collect())
    }

    /// Upgrades the project into a folder of its name in the batch's out folder, which is [`Options::out`]. It may be
    /// called again: a verdict whose inputs have not changed is kept, and an interrupted upgrade is continued.
    ///
    /// # Errors
    /// Only [`Error::Cancelled`]. Any other error is in the row.
    pub async fn run(&self, options: &Options) -> Result<Row, Error> {
        let options = self.options(options);
        let earlier = saved_report(&options.out.clone().unwrap_or_default()).filter(|_| options.reuse);
        let upgraded = self.upgrade(&options, earlier.as_ref().map(|report| (&*report.inputs, &*report.out))).await;
        let row = match upgraded.map(|report| report.or(earlier)) {
            Err(_) if options.cancel.is_cancelled() => Err(Error::Cancelled),
            Err(error) => Ok(Row::without_verdict(self, &error)),
            Ok(report) => Ok(report.map_or_else(|| Row::pending(self), |report| Row::judged(self, &report))),
        };
        row.iter().for_each(|row| row.tell(&options.progress));
        options.progress.finish();
        row
    }

    /// The batch's options, with this project's out folder and line of progress.
    pub(crate) fn options(&self, batch: &Options) -> Options {
        let out = batch.out.clone().unwrap_or_default().join(&self.name);
        Options { out: Some(out), progress: batch.progress.of_project(&self.name), ..batch.clone() }
    }

    /// `earlier` is the digest of a verdict's inputs and the folder that it was made in. `None` if that verdict stands.
    pub(crate) async fn upgrade(
        &self,
        options: &Options,
        earlier: Option<(&str, &Path)>,
    ) -> Result<Option<Report>, Error> {
        if options.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let project = match &self.source {
            Source::Folder(folder) => pipeline::project_folder(folder)?,
            Source::Git { url, revision } => {
                options.progress.stage("fetch");
                let parent = options.out.clone().unwrap_or_default().join(CHECKOUT);
                git::check_out(url, revision.as_deref(), &parent, options).await?
            }
        };
        if let Some((inputs, out)) = earlier
            && inputs == Inputs::new(&Tree::open(&project)?, options, out)?.digest()
        {
            options.progress.stage("resume");
            options.progress.say("nothing has changed since its verdict");
            return Ok(None);
        }
        pipeline::upgrade(&project, options, Then::Keep).await.map(Some)
    }
}

/// The report in a project's out folder, if there is one.
pub(crate) fn saved_report(out: &Path) -> Option<Report> {
    serde_json::from_slice(&fs::read(out.join("report.json")).ok()?).ok()
}
