//! Upgrading, planning and verifying, and the stages that they share.

mod assess;
mod baseline;
mod early;
mod fix;
mod graph;
mod measure;
mod rehearsal;
mod reuse;
mod session;
mod startup;
mod state;
mod transform;
mod validate;

use std::path::Path;
use std::sync::Arc;

pub use self::assess::Assessment;
use self::early::Early;
pub use self::session::{Session, project_folder};
pub use self::state::{Migration, Update};
pub use self::validate::Validation;
use crate::error::Error;
use crate::options::Options;
use crate::report::{Change, Plan, Report};
use crate::{out, patch};

/// What becomes of the user's tree after an upgrade that succeeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Then {
    /// It stays as it is; the patch is in the out folder.
    Keep,
    /// The patch is applied to it, unless one of the patch's files was edited during the run.
    Apply,
}

/// Upgrades a copy of `project`, and writes the report, the patch and the logs to the out folder. If the same call was
/// interrupted, this one continues it.
///
/// # Errors
/// When the project or the machine cannot be used. An upgrade that fails is a [`Report`], not an error.
pub async fn upgrade(project: &Path, options: &Options, then: Then) -> Result<Report, Error> {
    let session = Arc::new(Session::open(project, options).await?);
    let migration = graph::run(&session).await.inspect_err(|error| {
        if matches!(error, Error::Cancelled | Error::Repository(_) | Error::Model(_)) {
            session.workspace.folder.keep();
        }
    })?;
    let mut report = migration.report.ok_or_else(|| Error::Bug("the run ended without a report".into()))?;
    if then == Then::Apply && report.verdict.is_success() {
        if options.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        patch::apply(
            &session.snapshot,
            &session.tree_after(&migration.steps)?,
            &session.project,
            &report.out.join("patch.diff"),
        )?;
        report.applied = true;
        report.write()?;
    }
    Ok(report)
}

/// The risks of upgrading `project`, and the steps that the upgrade would take before its first build.
///
/// # Errors
/// When the project or the machine cannot be used.
pub async fn plan(project: &Path, options: &Options) -> Result<Plan, Error> {
    let session = Session::open(project, options).await?;
    options.progress.stage("assess");
    let analysis = session.analyse().await?;
    let steps = session.plan(&analysis, &[])?.iter().map(Change::from).collect();
    Ok(Plan { from: analysis.level, to: options.target, clarity: analysis.clarity, risks: analysis.risks, steps })
}

/// Judges `after` as an upgrade of `before`, whoever made it, and writes the report, the diff and the logs.
///
/// # Errors
/// When one of the projects or the machine cannot be used.
pub async fn verify(before: &Path, after: &Path, options: &Options) -> Result<Report, Error> {
    let after = project_folder(after)?;
    let (session, early) = (Arc::new(Session::open_beside(before, &after, options).await?), Early::default());
    out::clear(session.workspace.out())?;
    let upgraded = session.workspace.snapshot(&after, "after")?;
    session::check_poms(&upgraded)?;
    options.progress.stage("assess");
    let assessment = session.assess(&early, Some(upgraded.clone())).await;
    if assessment.is_err() {
        early.discard().await;
    }
    let (assessment, mut attempts) = (assessment?, Vec::new());
    options.progress.stage("validate");
    while attempts.is_empty() || validate::deserves_another_build(&[], &attempts) {
        attempts.push(session.validate(&assessment, upgraded.clone(), Vec::new(), &attempts, &early).await?);
    }
    options.progress.stage("measure");
    let migration = Migration { assessment: Some(assessment), attempts, ..Migration::default() };
    session.measure(&migration, &upgraded, None).await
}
