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
        let from = snapshot.as_ref().map_or(0, |base| base.position);
        let mut segments = Vec::from_iter(snapshot.map(Self::new));
        for json in journal.store_of(run)?.read(run, from).await? {
            let record: Record = parse(&json)?;
            match (record.kind, segments.last_mut()) {
                (Kind::Base, _) => segments.push(Self::new(Base::parse(record.value.get())?)),
                (_, Some(segment)) => {
                    segment.bytes += json.len();
                    segment.end += 1;
                    segment.tape.insert(record);
                }
                (_, None) => return Err(JournalError::Damaged(format!("run `{run}` has no start"))),
            }
        }
        Ok(segments)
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
