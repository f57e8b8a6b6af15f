//! Reading a run back from its journal.

use super::{
    Saved, Step,
    record::{Base, Kind, Record, parse},
    tape::Tape,
};
use crate::{Journal, JournalError, RunError};

/// A base and the records that follow it.
pub(crate) struct Segment {
    pub base: Base,
    pub tape: Tape,
    /// The size of those records.
    pub bytes: usize,
    /// The position after the last of them.
    pub end: u64,
}

impl Segment {
    pub fn new(base: Base) -> Self {
        Self { end: base.position, base, tape: Tape::default(), bytes: 0 }
    }

    /// The segment that a run continues from.
    pub async fn last(journal: &Journal, run: &str) -> Result<Option<Self>, JournalError> {
        let snapshot = journal.store_of(run)?.snapshot(run).await?;
        Ok(Self::read(journal, run, snapshot.as_deref().map(Base::parse).transpose()?).await?.pop())
    }

    /// Every segment since the run's start: one, and one more for each migration.
    pub async fn all(journal: &Journal, run: &str) -> Result<Vec<Self>, RunError> {
        let segments = Self::read(journal, run, None).await?;
        if segments.is_empty() { Err(RunError::NoSuchRun(run.to_owned())) } else { Ok(segments) }
    }

    async fn read(journal: &Journal, run: &str, snapshot: Option<Base>) -> Result<Vec<Self>, JournalError> {
        let damaged = |problem: &str| Err(JournalError::Damaged(format!("run `{run}` {problem}")));
        let first = snapshot.as_ref().map_or(0, |base| base.position);
        // The record before a snapshot is read too. If the log ended sooner, the snapshot would hide new records.
        let mut records = journal.store_of(run)?.read(run, first.saturating_sub(1)).await?.into_iter();
        if snapshot.is_some() && (first == 0 || records.next().is_none()) {
            return damaged("has a snapshot of records that are gone");
        }
        let mut segments = Vec::from_iter(snapshot.map(Self::new));
        for (json, end) in records.zip(first + 1..) {
            let record: Record = parse(&json)?;
            match (record.kind, segments.last_mut()) {
                (Kind::Base, _) => match Base::parse(record.value.get())? {
                    base if base.position == end => segments.push(Self::new(base)),
                    _ => return damaged("has lost or gained records"),
                },
                (_, Some(segment)) => {
                    segment.bytes += json.len();
                    segment.end = end;
                    segment.tape.insert(record);
                }
                (_, None) => return damaged("has no start"),
            }
        }
        // A migration's hook may have dropped an update, so what follows a migration can have gaps.
        match segments.as_slice() {
            [only] if only.has_gap()? => damaged("has lost records of a finished step"),
            _ => Ok(segments),
        }
    }

    /// Whether a step has records although one before it is unfinished. Its nodes would run again, and their new
    /// updates be mixed with those that followed from the old ones.
    fn has_gap(&self) -> Result<bool, JournalError> {
        let last = self.tape.0.keys().next_back().and_then(|(at, _)| at.first()).map_or(0, |place| place.0);
        let mut next = Some(self.base.agenda.clone());
        for number in self.base.step + 1..last {
            match next {
                Some(agenda) if self.tape.updates(&[], number, &agenda)?.is_some() => {}
                _ => return Ok(true),
            }
            next = self.tape.agenda(&[], number + 1)?;
        }
        Ok(false)
    }

    /// The root graph's finished steps.
    pub fn steps(&self) -> Result<Vec<Step>, RunError> {
        let (mut steps, mut next) = (Vec::new(), Some(self.base.agenda.clone()));
        for number in self.base.step + 1.. {
            let Some(agenda) = next else { break };
            let Some(updates) = self.tape.updates(&[], number, &agenda)? else { break };
            steps.push(Step {
                number,
                nodes: agenda.ready.iter().map(ToString::to_string).collect(),
                updates: updates.iter().map(|(at, json)| Saved::new(at, json)).collect::<Result<_, _>>()?,
            });
            next = self.tape.agenda(&[], number + 1)?;
        }
        Ok(steps)
    }
}
