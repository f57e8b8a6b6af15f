//! A worker's copy of one run, which follows the journal, so that a step costs the same whatever the state's size.

use std::{sync::Arc, time::Duration};

use serde_json::value::RawValue;

use super::{
    level::{Around, Attempt, Level, Live},
    wire::{Advance, Answer, RunId, Step, Text, Then},
};
use crate::{
    CancellationToken, Data, Durable, Journal, JournalError, RunError, State,
    cancel::Cancel,
    context::{Scope, Shared},
    durable::{
        Recorder, Restored,
        record::{Kind, Place, Record, parse},
        recorder::Log,
        segment::Segment,
        tape::question_id,
    },
    event::Observer,
    journal::{Lease, Outbox},
};

/// Temporal watches over the workers, so a workflow's lease need not expire. It is released when the workflow stops.
const LEASE_TIME: Duration = Duration::from_secs(u32::MAX as u64);

/// Takes the run for its workflow, from any other worker that had it for that workflow, and so fences that one off.
pub(super) async fn acquire(journal: &Journal, run: &RunId) -> Result<Lease, JournalError> {
    let holder = run.holder();
    journal.store_of(&run.id)?.acquire(&run.id, &holder, LEASE_TIME, Some(&holder)).await
}

/// Frees the run, if its workflow has it.
pub(super) async fn release(journal: &Journal, run: &RunId) -> Result<(), JournalError> {
    let released = async { journal.store_of(&run.id)?.release(&acquire(journal, run).await?).await };
    match released.await {
        Err(JournalError::Conflict { .. } | JournalError::LeaseLost { .. }) => Ok(()),
        other => other,
    }
}

pub(crate) struct Replica {
    run: RunId,
    journal: Journal,
    lease: Option<Lease>,
    log: Arc<Log>,
    outbox: Outbox,
    root: Box<dyn Level>,
}

/// Why a replica is of no further use.
pub(super) enum Spoilt {
    /// A fresh one would do: the run was migrated, or a node that Temporal has given up on still reads the state.
    Stale,
    Failed(RunError),
}

impl<E: Into<RunError>> From<E> for Spoilt {
    fn from(error: E) -> Self {
        match error.into() {
            RunError::ContextKept { .. } => Self::Stale,
            error => Self::Failed(error),
        }
    }
}

impl Replica {
    pub async fn load<S: State<Update: Data> + Data>(
        durable: Durable<S>,
        run: RunId,
        observers: Vec<Observer>,
    ) -> Result<Self, RunError> {
        let latest = durable.latest().await?.filter(|latest| latest.segment.base.seed == run.seed);
        let Restored { state, schedule, segment: Segment { base, tape, bytes, end }, .. } =
            latest.ok_or_else(|| {
                RunError::Temporal(format!("a worker's journal has no run `{}`; give all the same journal", run.id))
            })?;
        let Durable { graph, journal, .. } = durable;
        let scope = Scope::root(&graph.0, Cancel::default(), observers);
        scope.seed.get_or_init(|| run.seed);
        let (outbox, writer) = Outbox::new(end);
        let log = Arc::new(Log::new(writer, base, bytes, tape, None));
        log.lock().tapes_all = true;
        let shared = Shared::new(state, scope, Some(Recorder::root(Arc::clone(&log), &graph.0)));
        Ok(Self { run, journal, lease: None, log, outbox, root: Box::new(Live::new(graph, shared, schedule)) })
    }

    /// An attempt at the node at `at`, unless its update is in the journal.
    pub async fn attempt(
        &mut self,
        (position, at): (u64, &[Place]),
        number: u32,
        cancel: CancellationToken,
    ) -> Result<Option<(Attempt, Around)>, Spoilt> {
        if self.position() < position {
            self.follow().await?;
        }
        let (Some((place, scope)), mut around) = (at.split_last(), Around::new()) else { return Ok(None) };
        let Some(level) = self.descend(scope, &mut around)? else { return Ok(None) };
        Ok(level.attempt(place, number, cancel)?.map(|attempt| (attempt, around)))
    }

    /// Whether it has made records that are not in the journal.
    pub fn is_ahead(&self) -> bool {
        !self.outbox.is_empty()
    }

    /// Temporal may repeat this, so what the journal has already is left alone.
    pub async fn advance(&mut self, Advance { updates, then, .. }: &Advance) -> Result<Option<Step>, Spoilt> {
        self.follow().await?;
        let lease = match self.lease.take() {
            Some(lease) => lease,
            None => {
                let lease = acquire(&self.journal, &self.run).await?;
                self.follow().await.map(|()| lease)?
            }
        };
        let first = self.position();
        for (at, update) in updates {
            let mut log = self.log.lock();
            let is_current = at.first().is_some_and(|place| place.0 > self.root.finished());
            if is_current && log.tape.get(Kind::Update, at).is_none() {
                log.push(Kind::Update, at.clone(), raw(update)?)?;
            }
        }
        let step = match then {
            Then::Nothing | Then::Release => Ok(None),
            Then::Plan(scope) => self.plan(scope),
            Then::Answer(answer) => self.answer(answer).map(|()| None),
        };
        // The updates are saved even if what follows from them has failed.
        let ((records, snapshot), store) = (self.outbox.drain(), self.journal.store_of(&self.run.id)?);
        if !records.is_empty() {
            store.append(&lease, first, records).await?;
        }
        if let Some(snapshot) = snapshot {
            store.save_snapshot(&lease, snapshot).await?;
        }
        let step = step?.map(|step| Step { position: self.position(), ..step });
        if matches!(then, Then::Release) || then.ends_run(&step) {
            store.release(&lease).await?;
        } else {
            self.lease = Some(lease);
        }
        Ok(step)
    }

    fn plan(&mut self, scope: &[Place]) -> Result<Option<Step>, RunError> {
        let mut around = Around::new();
        let Some(level) = self.descend(scope, &mut around)? else { return Ok(None) };
        let step = level.plan(&around)?;
        if let (None, Some((place, outer))) = (&step, scope.split_last())
            && let Some(parent) = self.descend(outer, &mut around)?
        {
            parent.leave(place)?;
        }
        Ok(step)
    }

    fn answer(&mut self, Answer { question, value }: &Answer) -> Result<(), RunError> {
        let at = {
            let mut log = self.log.lock();
            log.answer = Some((question.clone(), raw(value)?));
            let mut asked = log.tape.0.keys().filter(|(_, kind)| *kind == Kind::Question).map(|(at, _)| at);
            asked.find(|at| question_id(self.run.seed, at) == *question).cloned().unwrap_or_default()
        };
        let Some((place, scope)) = at.split_last() else { return Ok(()) };
        self.descend(scope, &mut Around::new())?.map_or(Ok(()), |level| level.ask(place).map(drop))
    }

    /// The subgraph at `scope`, unless it or one around it has finished.
    fn descend(&mut self, scope: &[Place], around: &mut Around) -> Result<Option<&mut dyn Level>, RunError> {
        let mut level: &mut dyn Level = &mut *self.root;
        for place in scope {
            let Some(inner) = level.enter(place, around)? else { return Ok(None) };
            level = inner;
        }
        Ok(Some(level))
    }

    /// Reads what others have written.
    async fn follow(&mut self) -> Result<(), Spoilt> {
        for json in self.journal.store_of(&self.run.id)?.read(&self.run.id, self.position()).await? {
            let record: Record = parse(&json)?;
            if record.kind == Kind::Base {
                return Err(Spoilt::Stale);
            }
            self.lease = None;
            let mut log = self.log.lock();
            log.writer.position += 1;
            log.bytes_since += json.len();
            log.tape.insert(record);
        }
        Ok(())
    }

    fn position(&self) -> u64 {
        self.log.lock().writer.position
    }
}

fn raw(text: &Text) -> Result<Box<RawValue>, RunError> {
    text.read("a value from the workflow")
}
