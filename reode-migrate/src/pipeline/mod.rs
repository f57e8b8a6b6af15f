//! The upgrade as a graph: assess, plan, transform, validate, then fix and validate while it fails, then measure.

mod assess;
mod baseline;
mod early;
mod fix;
mod measure;
mod rehearsal;
mod reuse;
mod session;
mod startup;
mod state;
mod validate;

use std::path::Path;
use std::sync::Arc;

use reode_graph::{Context, END, EventKind, Graph, Journal, RunError, START};

use self::assess::Analysis;
pub use self::assess::Assessment;
use self::early::Early;
pub use self::session::{Session, project_folder};
pub use self::state::{Migration, Update};
pub use self::validate::Validation;
use crate::checkpoint::Earlier;
use crate::error::Error;
use crate::model_fix::{self, Models};
use crate::options::Options;
use crate::progress::count;
use crate::report::{Change, Plan, Report};
use crate::rules::Step;
use crate::tree::Tree;
use crate::{openrewrite, out, patch};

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
    let migration = run(&session).await.inspect_err(|error| {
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
    let upgraded: Tree = session.workspace.snapshot(&after, "after")?;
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

/// Runs the graph, from where an interrupted run of the same command left off.
async fn run(session: &Arc<Session>) -> Result<Migration, Error> {
    let Session { workspace, options, inputs, .. } = &**session;
    let earlier = workspace.folder.adopt(inputs)?;
    session.models.iter().try_for_each(Models::restore)?;
    let journal = Journal::sqlite(workspace.folder.journal()).await.map_err(RunError::from)?;
    let early = Arc::new(Early::default());
    let durable = graph(session, &early)?.durable(&journal, "upgrade");
    options.progress.stage("resume");
    match (durable.state().await?, earlier) {
        (Some(saved), _) if saved.assessment.is_some() => {
            options.progress.say(format!(
                "continuing an interrupted run, after its baseline and {}",
                count(saved.attempts.len(), "attempt")
            ));
            session.restore(&saved)?;
        }
        (_, earlier) => {
            if let Earlier::Outdated(what) = earlier {
                options.progress.say(format!("{what} changed since a run was interrupted; starting afresh"));
            }
            out::clear(session.workspace.out())?;
        }
    }
    let progress = options.progress.clone();
    let run = durable.run(Migration::default()).cancel_on(&options.cancel).on_event(move |event| {
        if matches!(event.kind, EventKind::Started) {
            progress.stage(&event.node);
        }
    });
    let outcome = run.await;
    early.discard().await;
    outcome?.finished().ok_or_else(|| Error::Bug("the run paused".into()))
}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Cancelled => Self::Cancelled,
            RunError::Journal(cause) => Self::Journal(cause.to_string()),
            error => error.downcast().unwrap_or_else(|error| Self::Bug(error.to_string())),
        }
    }
}

fn graph(session: &Arc<Session>, early: &Arc<Early>) -> Result<Graph<Migration>, Error> {
    type Outcome = Result<Update, Error>;
    let mut g = Graph::<Migration>::builder();
    let (s, e) = (session.clone(), early.clone());
    let assess =
        g.node("assess", async move |_| -> Outcome { Ok(Update::Assessed(Box::new(s.assess(&e, None).await?))) });
    let s = session.clone();
    let plan = g.node("plan", async move |m: Context<Migration>| -> Outcome {
        Ok(Update::Planned(s.plan(&m.assessment()?.analysis, &m.assessment()?.baseline.pins)?))
    });
    let s = session.clone();
    let transform = g.node("transform", async move |m: Context<Migration>| -> Outcome {
        let steps = s.run_recipes(m.assessment()?).await?.unwrap_or_else(|| m.steps.clone());
        s.transform(&steps, &[]).map(|()| Update::Transformed(steps))
    });
    let (s, e) = (session.clone(), early.clone());
    let validate = g.node("validate", async move |m: Context<Migration>| -> Outcome {
        let attempt = match &m.tried {
            Some(tried) => s.validate_tried(&m, tried).await?,
            None => s.validate(m.assessment()?, s.tree_after(&m.steps)?, m.steps.clone(), &m.attempts, &e).await?,
        };
        Ok(Update::Validated(Box::new(attempt)))
    });
    let s = session.clone();
    let fix = g.node("fix", async move |m: Context<Migration>| -> Outcome { s.fix(&m).await });
    let s = session.clone();
    let measure = g.node("measure", async move |m: Context<Migration>| -> Outcome {
        let (upgraded, recorded) = (Tree::open(&s.workspace.working_copy())?, s.tree_after(&m.steps)?);
        Ok(Update::Measured(Box::new(s.measure(&m, &upgraded, Some(&recorded)).await?)))
    });
    g.from(START).to(assess);
    g.from(assess).to(plan);
    g.from(plan).to(transform);
    g.from(transform).to(validate);
    g.from(validate).when("passes", Migration::passes, measure).otherwise(fix);
    g.from(fix).when("gives up", |m| m.stop.is_some(), measure).otherwise(validate);
    g.from(measure).to(END);
    g.step_limit(2 * (fix::MAX_ATTEMPTS + 2 * model_fix::MAX_ATTEMPTS) as u64 + 4);
    g.build().map_err(|error| Error::Bug(error.to_string()))
}

impl Session {
    /// With recipes, the rules' turn comes only when those have run.
    fn plan(&self, analysis: &Analysis, pins: &[Step]) -> Result<Vec<Step>, Error> {
        match &openrewrite::chain(&self.options)[..] {
            [] => self.predict(&*self.original(analysis)?, pins),
            recipes => Ok([pins, &[openrewrite::planned(recipes)]].concat()),
        }
    }

    /// If there are recipes, all the steps before the first build.
    async fn run_recipes(&self, Assessment { analysis, baseline }: &Assessment) -> Result<Option<Vec<Step>>, Error> {
        let (recipes, original) = (openrewrite::chain(&self.options), self.original(analysis)?);
        if recipes.is_empty() {
            return Ok(None);
        }
        let pinned = original.reopen(self.tree_after(&baseline.pins)?, analysis.jdk)?;
        let step = self.maven.rewrite(&pinned, &recipes, &baseline.conditions, &self.workspace).await?;
        self.predict(&original, &[&baseline.pins[..], &[step]].concat()).map(Some)
    }

    /// Makes the working copy what `steps` say, and tells of those that are not among the `known`.
    pub fn transform(&self, steps: &[Step], known: &[Step]) -> Result<(), Error> {
        for step in steps.iter().filter(|step| !known.iter().any(|old| old.reason == step.reason)) {
            self.options.progress.say(format!("{}: {}", step.rule, step.reason));
        }
        self.workspace.set_working_copy(&self.tree_after(steps)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Fixture, assert_documented};

    #[tokio::test(flavor = "multi_thread")]
    async fn the_diagram_in_the_docs_is_the_graphs_own() {
        let fixture = Fixture::new().pom("");
        let session = Session::open(fixture.tree().root(), &Options::new(crate::Target::ALL[0])).await.unwrap();
        let diagram = graph(&Arc::new(session), &Arc::default()).unwrap().mermaid();
        assert_documented("migration.md", |page| {
            let (before, rest) = page.split_once("```mermaid\n").unwrap();
            format!("{before}```mermaid\n{}\n```{}", diagram.trim_end(), rest.split_once("```").unwrap().1)
        });
    }
}
