//! The repair loop as a graph.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use reode_graph::{Context, END, Graph, NodeResult, START, State};

use super::{
    Attempt, Fixer, LEARNINGS, Means, Move, Project, Repair, RepairError, Repairer, Stop, Trial, Verification,
    learnings, next_move,
};

pub(super) struct Loop<P: Project> {
    repairer: Repairer,
    project: Arc<P>,
    out: PathBuf,
    /// What the verifier saw first, as an attempt that no model made, and then after each trial.
    past: Vec<Attempt<String>>,
    trials: Vec<(Trial, Verification)>,
    /// The trial that is still to be verified, with what the verifier saw in it of the files as they are.
    fresh: Option<(Trial, Option<Verification>)>,
    current: Verification,
    best: Option<(Verification, P::Snapshot)>,
    /// It is kept here and not returned, so that the best state is still restored.
    error: Option<RepairError>,
}

pub(super) enum Change<S> {
    Tried(Trial, Option<Verification>),
    /// With the files, if they are the best so far.
    Verified(Verification, Option<S>),
    Restored,
}

impl<P: Project> State for Loop<P> {
    type Update = Result<Change<P::Snapshot>, RepairError>;

    fn apply(&mut self, update: Self::Update) {
        match update {
            Ok(Change::Tried(trial, verified)) => self.fresh = Some((trial, verified)),
            Ok(Change::Verified(seen, files)) => {
                let trial = self.fresh.take().map(|(trial, _)| trial);
                let fixer = trial.as_ref().map_or(Fixer::Rules, |trial| trial.fixer);
                self.past.push(Attempt { fixer, errors: (!seen.passed()).then(|| seen.fingerprint.clone()) });
                self.trials.extend(trial.map(|trial| (trial, seen.clone())));
                self.best = files.map(|files| (seen.clone(), files)).or(self.best.take());
                self.current = seen;
            }
            Ok(Change::Restored) => {}
            Err(error) => self.error = Some(error),
        }
    }
}

pub(super) async fn run<P: Project>(repairer: &Repairer, project: &Arc<P>, out: &Path) -> Result<Repair, RepairError> {
    let start = Loop {
        repairer: repairer.clone(),
        project: Arc::clone(project),
        out: out.to_owned(),
        past: Vec::new(),
        trials: Vec::new(),
        fresh: None,
        current: Verification::default(),
        best: None,
        error: None,
    };
    let mut end = graph().run(start).await?;
    end.error.take().map_or(Ok(()), Err)?;
    Ok(Repair { stop: end.stop(), verification: end.best.map_or(end.current, |(best, _)| best), trials: end.trials })
}

pub(super) fn graph<P: Project>() -> Graph<Loop<P>> {
    let mut g = Graph::<Loop<P>>::builder();
    let verify = g.node("verify", verify);
    let [engineer, architect, recovery] =
        [("engineer", Fixer::Model), ("architect", Fixer::StrongerModel), ("recovery", Fixer::Recovery)]
            .map(|(name, fixer)| g.node(name, move |cx| attempt(cx, fixer)));
    let restore = g.node("restore the best state", restore);

    let is = |wanted| move |state: &Loop<P>| state.next() == wanted;
    let failed = |state: &Loop<P>| state.error.is_some();
    g.from(START).to(verify);
    g.from(verify)
        .when("error", failed, restore)
        .when("passes", is(Move::Done), restore)
        .when("gives up", |state| state.stop().is_some(), restore)
        .when("errors repeat", is(Move::Fix(Fixer::Recovery)), recovery)
        .when("failed twice", is(Move::Fix(Fixer::StrongerModel)), architect)
        .otherwise(engineer);
    for fixer in [engineer, architect, recovery] {
        g.from(fixer).when("error", failed, restore).otherwise(verify);
    }
    g.from(restore).to(END);
    // The loop is bounded by `max_attempts`.
    g.step_limit(u64::MAX);
    #[expect(clippy::expect_used, reason = "the shape is fixed, and every test builds it")]
    g.build().expect("the repair loop's graph is valid")
}

async fn verify<P: Project>(cx: Context<Loop<P>>) -> NodeResult<Loop<P>> {
    Ok(cx.verify().await)
}

async fn attempt<P: Project>(cx: Context<Loop<P>>, fixer: Fixer) -> NodeResult<Loop<P>> {
    Ok(cx.attempt(fixer).await)
}

async fn restore<P: Project>(cx: Context<Loop<P>>) -> NodeResult<Loop<P>> {
    Ok(cx.restore().await)
}

impl<P: Project> Loop<P> {
    fn next(&self) -> Move {
        let Repairer { architect, max_attempts, .. } = &self.repairer;
        let (stronger_model, max_attempts) = (architect.is_some(), max_attempts.saturating_add(1));
        match next_move(&self.past, Means { rule_applies: false, model: true, stronger_model, max_attempts }) {
            Move::Done => Move::Done,
            _ if self.trials.last().is_some_and(|(trial, _)| trial.out_of_budget) => Move::GiveUp(Stop::OutOfBudget),
            next => next,
        }
    }

    fn stop(&self) -> Option<Stop> {
        if let Move::GiveUp(stop) = self.next() { Some(stop) } else { None }
    }

    /// Runs the verifier, unless it has seen the files as they are.
    async fn verify(&self) -> Result<Change<P::Snapshot>, RepairError> {
        let seen = match &self.fresh {
            Some((trial, _)) if !trial.changed() => self.current.clone(),
            Some((_, Some(verified))) => verified.clone(),
            _ => self
                .repairer
                .cancel
                .run_until_cancelled(self.project.verify())
                .await
                .ok_or(RepairError::Cancelled)??,
        };
        let is_best = self.best.as_ref().is_none_or(|(best, _)| seen.beats(best));
        let files = if is_best { Some(self.project.snapshot().await?) } else { None };
        Ok(Change::Verified(seen, files))
    }

    async fn attempt(&self, fixer: Fixer) -> Result<Change<P::Snapshot>, RepairError> {
        let learned = self.keep_learnings()?;
        let (trial, verified) = self.repairer.attempt(&self.project, fixer, &self.current, &learned).await?;
        Ok(Change::Tried(trial, verified))
    }

    async fn restore(&self) -> Result<Change<P::Snapshot>, RepairError> {
        if let Some((_, files)) = &self.best {
            self.project.restore(files).await?;
        }
        // Afterwards, since an out folder inside the project is restored with it.
        self.keep_learnings().map(|_| Change::Restored)
    }

    fn keep_learnings(&self) -> Result<String, RepairError> {
        let text = learnings(self.trials.iter().map(|(trial, result)| (trial, result)));
        let path = self.out.join(LEARNINGS);
        // A new file, so that no link which a model's command put there is written through.
        let write = || -> io::Result<()> {
            std::fs::create_dir_all(&self.out)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.out)?;
            file.write_all(text.as_bytes())?;
            Ok(file.persist(&path).map(drop)?)
        };
        if !text.is_empty() {
            write().map_err(|cause| RepairError::Io { path: path.clone(), cause })?;
        }
        Ok(text)
    }
}
