//! A worker's hold on one run: taking the lease, keeping it, and writing under it.

use std::{mem, sync::Arc};

use tokio::{
    sync::mpsc,
    task::JoinHandle,
    time::{Instant, timeout_at},
};

use super::{
    Journal, JournalError, Lease,
    presence::Presence,
    writer::{Command, Writer},
};
use crate::CancellationToken;

/// The lease. Dropping it gives the run up in the background.
pub(crate) struct Session {
    commands: mpsc::UnboundedSender<(u64, Command)>,
    presence: Arc<Presence>,
    task: JoinHandle<Result<(), JournalError>>,
}

impl Session {
    /// Commits what is queued and gives the run up.
    pub async fn close(mut self) -> Result<(), JournalError> {
        let _ = self.commands.send((0, Command::Close));
        (&mut self.task).await.map_err(JournalError::store)?
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.presence.unlock();
        let _ = self.commands.send((0, Command::Close));
    }
}

impl Journal {
    /// Leases a run. `failed` is cancelled if a write fails or the lease is lost.
    pub(crate) async fn take(&self, run: &str, failed: CancellationToken) -> Result<(Session, Writer), JournalError> {
        let (lease, presence) = self.acquire(run).await?;
        let (commands, queue) = mpsc::unbounded_channel();
        let writer = Writer { token: lease.token, position: 0, commands: commands.clone() };
        let (journal, presence) = (self.clone(), Arc::new(presence));
        let file = Arc::clone(&presence);
        let task = tokio::spawn(async move {
            let served = journal.serve(&lease, queue).await.inspect_err(|_| failed.cancel());
            // If the store is down, the unlocked file stays and lets the next worker in.
            if matches!(journal.store.release(&lease).await, Ok(()) | Err(JournalError::LeaseLost { .. })) {
                file.remove();
            }
            served
        });
        Ok((Session { commands, presence, task }, writer))
    }

    pub(super) async fn acquire(&self, run: &str) -> Result<(Lease, Presence), JournalError> {
        let store = self.store_of(run)?;
        let presence = Presence::new();
        let us = presence.holder();
        let mut lease = store.acquire(run, &us, self.lease_time, None).await;
        if let Err(JournalError::Conflict { holder, .. }) = lease.clone() {
            // Ask again even if no death is proven, since a holder removes its file just after it lets go.
            let remains = Presence::remains(&holder);
            lease = store.acquire(run, &us, self.lease_time, remains.as_ref().map(|_| &*holder)).await;
            remains.filter(|_| lease.is_ok()).inspect(Presence::remove);
        }
        lease.inspect_err(|_| presence.remove()).map(|lease| (lease, presence))
    }

    async fn serve(
        &self,
        lease: &Lease,
        mut queue: mpsc::UnboundedReceiver<(u64, Command)>,
    ) -> Result<(), JournalError> {
        let (mut first, mut records, mut commands) = (0, Vec::new(), Vec::new());
        let mut renewal = Instant::now() + self.lease_time / 3;
        loop {
            if Instant::now() >= renewal {
                // Any other failure may pass in time, and the token guards the journal if it does not.
                if let Err(lost @ JournalError::LeaseLost { .. }) = self.store.renew(lease, self.lease_time).await {
                    return Err(lost);
                }
                renewal = Instant::now() + self.lease_time / 3;
            }
            let mut close = timeout_at(renewal, queue.recv_many(&mut commands, usize::MAX)).await == Ok(0);
            let (mut waiting, mut snapshot) = (Vec::new(), None);
            for (position, command) in commands.drain(..) {
                match command {
                    Command::Push(record) => {
                        first = position - records.len() as u64;
                        records.push(record);
                    }
                    Command::Commit(done) => waiting.push(done),
                    Command::Snapshot(state) => snapshot = Some(state),
                    Command::Close => close = true,
                }
            }
            if !records.is_empty() && (close || snapshot.is_some() || !waiting.is_empty()) {
                self.store.append(lease, first, mem::take(&mut records)).await?;
            }
            for done in waiting {
                let _ = done.send(());
            }
            if let Some(snapshot) = snapshot {
                self.store.save_snapshot(lease, snapshot).await?;
            }
            if close {
                return Ok(());
            }
        }
    }
}
