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
        let out = options.out.clone().unwrap_or_default().join(&self.name);
        let progress = options.progress.of_project(&self.name);
        let options = Options { out: Some(out.clone()), progress, ..options.clone() };
        let row = match self.upgrade(&out, &options).await {
            Err(_) if options.cancel.is_cancelled() => Err(Error::Cancelled),
            Err(error) => Ok(Row::without_verdict(self, &error)),
            Ok(report) => Ok(Row::judged(self, &report)),
        };
        if let Ok(row) = &row {
            options.progress.stage(&row.state());
            options.progress.say(row.cause.as_deref().unwrap_or("done"));
        }
        options.progress.finish();
        row
    }

    async fn upgrade(&self, out: &Path, options: &Options) -> Result<Report, Error> {
        if options.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let project = match &self.source {
            Source::Folder(folder) => pipeline::project_folder(folder)?,
            Source::Git { url, revision } => {
                options.progress.stage("fetch");
                git::check_out(url, revision.as_deref(), &out.join(CHECKOUT), options).await?
            }
        };
        let earlier = fs::read(out.join("report.json")).ok().filter(|_| options.reuse);
        if let Some(report) = earlier.and_then(|json| serde_json::from_slice::<Report>(&json).ok())
            && report.inputs == Inputs::new(&Tree::open(&project)?, options, &report.out)?.digest()
        {
            options.progress.stage("resume");
            options.progress.say("nothing has changed since its verdict");
            return Ok(report);
        }
        pipeline::upgrade(&project, options, Then::Keep).await
    }
}
