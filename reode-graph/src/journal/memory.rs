//! Runs in this process's memory.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use tokio::time::Instant;

use super::{JournalError, Lease, Store};

/// A store in memory, for tests and for pauses within one process. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Mutex<Runs>>);

#[derive(Debug, Default)]
struct Runs {
    last_token: u64,
    by_id: HashMap<String, Run>,
}

#[derive(Debug, Default)]
struct Run {
    hold: Option<Hold>,
    records: Vec<String>,
    snapshot: Option<String>,
}

#[derive(Debug)]
struct Hold {
    holder: String,
    token: u64,
    since: Instant,
    time: Duration,
}

impl MemoryStore {
    fn lock(&self) -> MutexGuard<'_, Runs> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, lease: &Lease, change: impl FnOnce(&mut Run)) -> Result<(), JournalError> {
        let runs = &mut self.lock().by_id;
        let run =
            runs.get_mut(&lease.run).filter(|run| run.hold.as_ref().is_some_and(|hold| hold.token == lease.token));
        let run = run.ok_or_else(|| lease.lost())?;
        change(run);
        if run.hold.is_none() && run.records.is_empty() {
            runs.remove(&lease.run);
        }
        Ok(())
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn acquire(
        &self,
        run: &str,
        holder: &str,
        time: Duration,
        evict: Option<&str>,
    ) -> Result<Lease, JournalError> {
        let Runs { last_token, by_id } = &mut *self.lock();
        match &mut by_id.entry(run.to_owned()).or_default().hold {
            Some(hold) if hold.since.elapsed() < hold.time && evict != Some(&hold.holder) => {
                Err(JournalError::Conflict { run: run.to_owned(), holder: hold.holder.clone() })
            }
            hold => {
                *last_token += 1;
                *hold = Some(Hold { holder: holder.to_owned(), token: *last_token, since: Instant::now(), time });
                Ok(Lease { run: run.to_owned(), token: *last_token })
            }
        }
    }

    async fn renew(&self, lease: &Lease, time: Duration) -> Result<(), JournalError> {
        self.change(lease, |run| run.hold = run.hold.take().map(|hold| Hold { since: Instant::now(), time, ..hold }))
    }

    async fn release(&self, lease: &Lease) -> Result<(), JournalError> {
        self.change(lease, |run| run.hold = None)
    }

    async fn append(&self, lease: &Lease, _position: u64, records: Vec<String>) -> Result<(), JournalError> {
        self.change(lease, |run| run.records.extend(records))
    }

    async fn read(&self, run: &str, from: u64) -> Result<Vec<String>, JournalError> {
        let from = usize::try_from(from).unwrap_or(usize::MAX);
        Ok(self.lock().by_id.get(run).and_then(|run| run.records.get(from..)).unwrap_or_default().to_vec())
    }

    async fn save_snapshot(&self, lease: &Lease, snapshot: String) -> Result<(), JournalError> {
        self.change(lease, |run| run.snapshot = Some(snapshot))
    }

    async fn snapshot(&self, run: &str) -> Result<Option<String>, JournalError> {
        Ok(self.lock().by_id.get(run).and_then(|run| run.snapshot.clone()))
    }

    async fn runs(&self) -> Result<Vec<String>, JournalError> {
        Ok(self.lock().by_id.iter().filter(|(_, run)| !run.records.is_empty()).map(|(id, _)| id.clone()).collect())
    }

    async fn delete(&self, lease: &Lease) -> Result<(), JournalError> {
        self.change(lease, |run| *run = Run::default())
    }
}
