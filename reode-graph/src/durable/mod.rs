//! Runs that are saved as they go.

mod migration;
pub(crate) mod record;
pub(crate) mod recorder;
mod restore;
pub(crate) mod segment;
mod shape;
pub(crate) mod tape;

use std::{fmt, sync::Arc};

use uuid::Uuid;

pub use self::migration::{Migration, Saved};
pub(crate) use self::{record::Place, recorder::Recorder, restore::Restored, shape::Nested};
use self::{
    record::{Json, encode, round_trip, the_state},
    recorder::Log,
    restore::push_base,
    segment::Segment,
};
use crate::{
    BoxError, CancellationToken, Data, Graph, Journal, Pending, Question, Run, RunError, State,
    context::{Scope, Shared},
    driver,
    journal::Writer,
    run::Options,
};

/// How a durable run stopped, short of an error.
#[derive(Debug, PartialEq, Eq)]
#[must_use = "the run may have paused"]
pub enum Outcome<S> {
    /// It reached its end, with this state.
    Finished(S),
    /// It can go no further until one of these is answered with [`Durable::answer`].
    Paused(Vec<Pending>),
}

impl<S> Outcome<S> {
    /// The final state, unless the run paused.
    pub fn finished(self) -> Option<S> {
        match self {
            Self::Finished(state) => Some(state),
            Self::Paused(_) => None,
        }
    }
}

/// A finished step in a run's history.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// Its number, counted from 1.
    pub number: u64,
    /// The nodes that ran.
    pub nodes: Vec<String>,
    /// Their updates, in the order in which they were applied.
    pub updates: Vec<Saved>,
}

/// One run in a journal, from [`Graph::durable`].
///
/// The state and the updates are saved as JSON, and the run goes on with what it reads back from that. So a field that
/// serde skips is lost at once, not only after a crash: nodes capture live objects instead.
pub struct Durable<S: State> {
    pub(crate) graph: Graph<S>,
    pub(crate) journal: Journal,
    pub(crate) id: String,
    migrate: Option<migration::Hook>,
}

impl<S: State<Update: Data> + Data> Durable<S> {
    pub(crate) fn new(graph: Graph<S>, journal: Journal, id: String) -> Self {
        Self { graph, journal, id, migrate: None }
    }

    /// Converts the run if it was saved under another graph shape or [`State::VERSION`]. Without a hook, such a run
    /// gives [`RunError::Changed`]. A hook that changes nothing accepts the run as it is.
    #[must_use]
    pub fn migrate(mut self, hook: impl Fn(&mut Migration) -> Result<(), BoxError> + Send + Sync + 'static) -> Self {
        self.migrate = Some(Arc::new(hook));
        self
    }

    /// Starts the run from `start`, or resumes it if the journal has it, in which case `start` is not used. A run that
    /// has finished gives its final state again.
    ///
    /// If another worker has the run, this fails with [`JournalError::Conflict`](crate::JournalError::Conflict) before
    /// any node runs.
    pub fn run(&self, start: S) -> Run<Outcome<S>> {
        self.launch(Some(start), Ok(None))
    }

    /// Resumes a run that the journal has.
    pub fn resume(&self) -> Run<Outcome<S>> {
        self.launch(None, Ok(None))
    }

    /// Answers the open question with this [`Pending::id`], and resumes the run.
    pub fn answer<Q: Question>(&self, id: &str, answer: Q::Answer) -> Run<Outcome<S>> {
        self.launch(None, encode(&answer, || "the answer".to_owned()).map(|json| Some((id.to_owned(), json))))
    }

    /// The state after the last finished step, or `None` if the journal does not have the run.
    pub async fn state(&self) -> Result<Option<S>, RunError> {
        Ok(self.latest().await?.map(|run| run.state))
    }

    /// The state after a finished step. Step 0 is the start.
    pub async fn state_at(&self, step: u64) -> Result<S, RunError> {
        Ok(self.restore_at(step).await?.state)
    }

    /// The questions that wait for an answer.
    pub async fn questions(&self) -> Result<Vec<Pending>, RunError> {
        let Segment { base, tape, .. } = self.latest().await?.ok_or_else(|| self.missing())?.segment;
        tape.questions(base.seed)
    }

    /// The finished steps, as they were saved.
    pub async fn history(&self) -> Result<Vec<Step>, RunError> {
        let mut steps = Vec::new();
        for segment in Segment::all(&self.journal, &self.id).await? {
            steps.extend(segment.steps()?);
        }
        Ok(steps)
    }

    /// Makes a new run that stands where this one stood after `step`, with idempotency keys of its own. Its history
    /// begins there, and [`resume`](Self::resume) runs it.
    pub async fn fork(&self, step: u64, id: impl Into<String>) -> Result<Self, RunError> {
        let Restored { state, schedule, .. } = self.restore_at(step).await?;
        let fork = Self { id: id.into(), ..self.clone() };
        let base = fork.base(round_trip(&state, the_state)?.0, &schedule, Uuid::new_v4(), 0);
        let (session, mut writer) = self.journal.take(&fork.id, CancellationToken::new()).await?;
        let written = async {
            if Segment::last(&self.journal, &fork.id).await?.is_some() {
                return Err(RunError::RunExists(fork.id.clone()));
            }
            push_base(&mut writer, &base)
        }
        .await;
        session.close().await?;
        written.map(|()| fork)
    }

    fn launch(&self, start: Option<S>, answer: Result<Option<(String, Json)>, RunError>) -> Run<Outcome<S>> {
        let this = self.clone();
        Run::new(move |options| {
            Box::pin(async move {
                let answer = answer?;
                let (session, writer) = this.journal.take(&this.id, options.cancel.token().clone()).await?;
                let outcome = this.drive(writer, start, answer, options).await;
                // A failed write or a lost lease cancels the run, so it is the cause to report.
                session.close().await?;
                outcome
            })
        })
    }

    async fn drive(
        &self,
        mut writer: Writer,
        start: Option<S>,
        answer: Option<(String, Json)>,
        options: Options,
    ) -> Result<Outcome<S>, RunError> {
        let Restored { state, schedule, segment: Segment { base, tape, bytes, .. }, .. } =
            self.open(&mut writer, start).await?;
        if let Some((id, _)) = &answer
            && !tape.questions(base.seed)?.iter().any(|open| open.id == *id)
        {
            return Err(RunError::NoSuchQuestion(id.clone()));
        }
        let scope = Scope::root(&self.graph.0, options.cancel, options.observers);
        scope.seed.get_or_init(|| base.seed);
        let log = Arc::new(Log::new(writer, base, bytes, tape, answer));
        let recorder = Recorder::root(Arc::clone(&log), &self.graph.0);
        recorder.announce(&schedule)?;
        // The seed of the idempotency keys must be safe before any node sees one.
        recorder.commit().await?;
        let shared = Shared::new(state, scope, Some(recorder));
        match driver::run(self.graph.clone(), shared, schedule, Some(options.grace)).await {
            Ok(state) => Ok(Outcome::Finished(state)),
            Err(RunError::Pause { .. }) => Ok(Outcome::Paused(log.questions()?)),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn missing(&self) -> RunError {
        RunError::NoSuchRun(self.id.clone())
    }
}

impl<S: State> Clone for Durable<S> {
    fn clone(&self) -> Self {
        let Self { graph, journal, id, migrate } = self;
        Self { graph: graph.clone(), journal: journal.clone(), id: id.clone(), migrate: migrate.clone() }
    }
}

impl<S: State> fmt::Debug for Durable<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Durable").field("id", &self.id).finish_non_exhaustive()
    }
}
