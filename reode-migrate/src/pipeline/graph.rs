//! The upgrade as a graph: assess, plan, transform, validate, then fix and validate while it fails, then measure.

use std::sync::Arc;

use reode_graph::{Context, END, EventKind, Graph, Journal, RunError, START};

use super::early::Early;
use super::{Migration, Session, Update, fix};
use crate::checkpoint::Earlier;
use crate::error::Error;
use crate::model_fix::{self, Models};
use crate::out;
use crate::progress::count;
use crate::tree::Tree;

/// Runs the graph, from where an interrupted run of the same command left off.
pub async fn run(session: &Arc<Session>) -> Result<Migration, Error> {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Options;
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
