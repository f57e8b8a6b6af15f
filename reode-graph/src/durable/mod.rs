//! Runs that are saved as they go.

mod migration;
pub(crate) mod record;
pub(crate) mod recorder;
pub(crate) mod segment;
mod shape;
pub(crate) mod tape;

use std::{fmt, sync::Arc};

use uuid::Uuid;

pub use self::migration::{Migration, Saved};
pub(crate) use self::{record::Place, recorder::Recorder, shape::Nested};
use self::{
    record::{Agenda, Base, Json, Kind, Record, decode, encode, ours, round_trip, the_state},
    recorder::Log,
    segment::Segment,
    shape::Shape,
};
use crate::{
    BoxError, CancellationToken, Data, Graph, Journal, Pending, Question, Run, RunError, State,
    context::{Scope, Shared},
    driver,
    journal::{FORMAT, Writer},
    run::Options,
    scheduler::Schedule,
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

/// A run between two steps, as the present code sees it.
pub(crate) struct Restored<S> {
    pub state: S,
    pub schedule: Schedule,
    pub segment: Segment,
    pub migrated: bool,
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

    /// Finds where the run stands, and queues a base if it is new or was migrated.
    pub(crate) async fn open(&self, writer: &mut Writer, start: Option<S>) -> Result<Restored<S>, RunError> {
        let Some(segment) = Segment::last(&self.journal, &self.id).await? else {
            let (json, state) = round_trip(&start.ok_or_else(|| self.missing())?, the_state)?;
            let schedule = Schedule::start(&self.graph.0.routes, &state);
            let base = self.base(json, &schedule, Uuid::new_v4(), 0);
            push_base(writer, &base)?;
            return Ok(Restored { state, schedule, segment: Segment::new(base), migrated: false });
        };
        writer.position = segment.end;
        let mut run = self.restore(segment, u64::MAX)?;
        if run.migrated {
            let Segment { base, tape, end, .. } = &mut run.segment;
            *base = self.base(round_trip(&run.state, the_state)?.0, &run.schedule, base.seed, *end);
            let carried = tape.records().map(|record| encode(&record, ours)).collect::<Result<Vec<_>, _>>()?;
            push_base(writer, base)?;
            carried.into_iter().for_each(|json| writer.push(json));
        }
        Ok(run)
    }

    pub(crate) async fn latest(&self) -> Result<Option<Restored<S>>, RunError> {
        let segment = Segment::last(&self.journal, &self.id).await?;
        segment.map(|segment| self.restore(segment, u64::MAX)).transpose()
    }

    async fn restore_at(&self, step: u64) -> Result<Restored<S>, RunError> {
        let segments = Segment::all(&self.journal, &self.id).await?;
        let segment = segments.into_iter().rfind(|segment| segment.base.step <= step);
        let run = segment.map(|segment| self.restore(segment, step)).transpose()?;
        run.filter(|run| run.schedule.step == step).ok_or(RunError::NoSuchStep(step))
    }

    fn restore(&self, mut segment: Segment, until: u64) -> Result<Restored<S>, RunError> {
        let (saved, shape) = (segment.base.version, Shape::of(&self.graph.0));
        let version = (saved != S::VERSION).then(|| format!("the state's version was {saved} and is {}", S::VERSION));
        let changes = Vec::from_iter(version.into_iter().chain(shape.changes_since(&segment.base.shape)));
        let migrated = !changes.is_empty();
        match &self.migrate {
            _ if !migrated => {}
            Some(hook) => Migration::apply(hook, changes, &mut segment)?,
            None => return Err(RunError::Changed { run: self.id.clone(), changes }),
        }
        let Segment { base, tape, .. } = &mut segment;
        let mut state = decode(&base.state, the_state)?;
        let schedule = tape.replay(&self.graph.0.routes, &[], (base.step, base.agenda.clone()), until, &mut state)?;
        tape.forget(schedule.step);
        if migrated {
            // Once a migration is saved its hook is not called again, so what it carries over must fit now.
            tape.records().try_for_each(|record| self.graph.check(tape, 0, &record))?;
        }
        Ok(Restored { state, schedule, segment, migrated })
    }

    /// A base to be written at `position`.
    fn base(&self, state: Json, schedule: &Schedule, seed: Uuid, position: u64) -> Base {
        let (shape, agenda) = (Shape::of(&self.graph.0), Agenda::of(schedule, &self.graph.0.routes.names));
        Base {
            format: FORMAT,
            version: S::VERSION,
            shape,
            seed,
            step: schedule.step,
            agenda,
            position: position + 1,
            state,
        }
    }

    pub(crate) fn missing(&self) -> RunError {
        RunError::NoSuchRun(self.id.clone())
    }
}

fn push_base(writer: &mut Writer, base: &Base) -> Result<(), RunError> {
    writer.push(encode(&Record { kind: Kind::Base, at: Vec::new(), value: encode(base, ours)? }, ours)?);
    Ok(())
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
