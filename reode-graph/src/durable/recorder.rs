//! What a running graph writes to its journal, and takes back from it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::value::RawValue;

use super::{
    record::{Agenda, Base, Json, Kind, Path, Place, Record, decode, encode, extend, ours, round_trip, the, the_state},
    tape::{Tape, question_id},
};
use crate::{
    Data, Pending, RunError, State,
    context::Task,
    graph::Plan,
    journal::Writer,
    scheduler::{Routes, Schedule},
};

/// A log smaller than this is quick to replay, however small the state is.
const LEAST_BYTES_BETWEEN_SNAPSHOTS: usize = 64 * 1024;

/// One worker's hold on a run, shared by the graph and its subgraphs.
pub(crate) struct Log {
    pub token: u64,
    inner: Mutex<Inner>,
}

pub(crate) struct Inner {
    pub writer: Writer,
    /// A question's id and its answer.
    pub answer: Option<(String, Json)>,
    /// The last snapshot, without its state.
    base: Base,
    base_bytes: usize,
    pub bytes_since: usize,
    /// The records of the root graph's current step that may be asked for again.
    pub tape: Tape,
    /// Whether the tape gets every record, as it must if the state is made from it.
    pub tapes_all: bool,
}

impl Log {
    pub fn new(writer: Writer, mut base: Base, bytes_since: usize, tape: Tape, answer: Option<(String, Json)>) -> Self {
        let base_bytes = std::mem::take(&mut base.state).get().len();
        let inner = Inner { writer, answer, base, base_bytes, bytes_since, tape, tapes_all: false };
        Self { token: inner.writer.token, inner: Mutex::new(inner) }
    }

    pub fn questions(&self) -> Result<Vec<Pending>, RunError> {
        let inner = self.lock();
        inner.tape.questions(inner.base.seed)
    }

    pub fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Inner {
    /// Queues a record. It is committed with the next update, so that a step costs one sync.
    pub fn push(&mut self, kind: Kind, at: Path, value: Json) -> Result<(), RunError> {
        let record = Record { kind, at, value };
        let json = encode(&record, ours)?;
        self.bytes_since += json.get().len();
        self.writer.push(json);
        // A subgraph may be retried, and a question settled. The root's other updates are never asked for again.
        let asks = kind == Kind::Question || self.tape.get(Kind::Question, &record.at).is_some();
        if record.at.len() > 1 || asks || self.tapes_all {
            self.tape.insert(record);
        }
        Ok(())
    }
}

type RoundTrip<T> = fn(&T, &[Place]) -> Result<(Json, T), RunError>;
type Decode<T> = fn(&RawValue, &[Place]) -> Result<T, RunError>;
type Encode<T> = fn(&T) -> Result<Json, RunError>;

/// One scope's view of the log. It carries serde's functions so that the driver needs none of serde's bounds.
pub(crate) struct Recorder<S: State> {
    pub log: Arc<Log>,
    pub scope: Path,
    names: Arc<[Arc<str>]>,
    round_trip: RoundTrip<S::Update>,
    decode: Decode<S::Update>,
    /// Only the root graph has snapshots.
    snapshot: Option<Encode<S>>,
}

impl<S: State<Update: Data>> Recorder<S> {
    pub fn root(log: Arc<Log>, plan: &Plan<S>) -> Self
    where
        S: Data,
    {
        Self { snapshot: Some(|state| Ok(round_trip(state, the_state)?.0)), ..Self::new(log, Path::new(), plan) }
    }

    fn new(log: Arc<Log>, scope: Path, plan: &Plan<S>) -> Self {
        Self {
            log,
            scope,
            names: Arc::clone(&plan.routes.names),
            round_trip: |update, at| round_trip(update, the("update", at)),
            decode: |json, at| decode(json, the("update", at)),
            snapshot: None,
        }
    }

    /// Brings a subgraph from its start state to where it stopped.
    pub fn catch_up(&self, routes: &Routes<S>, state: &mut S) -> Result<Schedule, RunError> {
        let first = self.log.lock().tape.agenda(&self.scope, 1)?;
        let schedule = match first {
            Some(agenda) => self.log.lock().tape.replay(routes, &self.scope, (0, agenda), u64::MAX, state)?,
            None => Schedule::start(routes, state),
        };
        self.announce(&schedule)?;
        Ok(schedule)
    }
}

impl<S: State> Recorder<S> {
    /// The recorder of the subgraph that `task` runs.
    pub fn enter<C: State<Update: Data>>(&self, task: Task, plan: &Plan<C>) -> Recorder<C> {
        Recorder::new(Arc::clone(&self.log), self.path(task), plan)
    }

    pub fn recall(&self, task: Task) -> Option<Result<S::Update, RunError>> {
        let at = self.path(task);
        self.log.lock().tape.get(Kind::Update, &at).map(|json| (self.decode)(json, &at))
    }

    /// Returns once the update is committed.
    pub async fn save(&self, task: Task, update: S::Update) -> Result<S::Update, RunError> {
        let at = self.path(task);
        let (json, update) = (self.round_trip)(&update, &at)?;
        self.log.lock().push(Kind::Update, at, json)?;
        self.commit().await?;
        Ok(update)
    }

    /// Returns once all that is queued is committed.
    pub async fn commit(&self) -> Result<(), RunError> {
        let committed = self.log.lock().writer.commit();
        Ok(committed.await?)
    }

    /// A map's items: the saved ones if there are any, since a list made from a hash map comes in a new order.
    pub fn list<T: Data>(&self, task: Task, make: impl FnOnce() -> Vec<T>) -> Result<Vec<T>, RunError> {
        let at = self.path(task);
        if let Some(saved) = self.log.lock().tape.get(Kind::List, &at) {
            return decode(saved, the("list", &at));
        }
        let (json, items) = round_trip(&make(), the("list", &at))?;
        self.log.lock().push(Kind::List, at, json)?;
        Ok(items)
    }

    pub fn answer<A: Data>(&self, task: Task) -> Result<Option<A>, RunError> {
        let at = self.path(task);
        let inner = self.log.lock();
        let own = inner.answer.as_ref().filter(|(id, _)| *id == question_id(inner.base.seed, &at));
        own.map(|(_, json)| decode(json, the("answer", &at))).transpose()
    }

    pub fn ask<Q: Data>(&self, task: Task, question: &Q) -> Result<(), RunError> {
        let at = self.path(task);
        let (json, _) = round_trip(question, the("question", &at))?;
        let mut inner = self.log.lock();
        if inner.tape.get(Kind::Question, &at).is_some() {
            return Ok(());
        }
        inner.push(Kind::Question, at, json)
    }

    /// Notes that a step is over, and takes a snapshot if the log has outgrown the last one.
    pub fn advance(&self, schedule: &Schedule, state: &S) -> Result<(), RunError> {
        self.announce(schedule)?;
        let Some(snapshot) = self.snapshot else { return Ok(()) };
        let inner = &mut *self.log.lock();
        inner.tape.forget(schedule.step);
        if inner.bytes_since > inner.base_bytes.max(LEAST_BYTES_BETWEEN_SNAPSHOTS) {
            let (agenda, position) = (Agenda::of(schedule, &self.names), inner.writer.position);
            let base = Base { step: schedule.step, agenda, position, state: snapshot(state)?, ..inner.base.clone() };
            let json = encode(&base, ours)?;
            (inner.base_bytes, inner.bytes_since) = (json.get().len(), 0);
            inner.writer.snapshot(json);
        }
        Ok(())
    }

    /// Records the next step's nodes, unless they are on record.
    pub fn announce(&self, schedule: &Schedule) -> Result<(), RunError> {
        let at = extend(&self.scope, Place::step(schedule.step + 1));
        let mut inner = self.log.lock();
        let in_base = self.scope.is_empty() && inner.base.step == schedule.step;
        if in_base || inner.tape.get(Kind::Step, &at).is_some() {
            return Ok(());
        }
        inner.push(Kind::Step, at, encode(&Agenda::of(schedule, &self.names), ours)?)
    }

    pub fn path(&self, task: Task) -> Path {
        extend(&self.scope, Place::of(task, &self.names))
    }
}
