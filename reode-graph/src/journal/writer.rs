//! The queue of a run's writes.

use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};

use super::JournalError;

pub(super) enum Command {
    Push(String),
    Commit(oneshot::Sender<()>),
    Snapshot(String),
    Close,
}

/// Queues writes. A task of its own makes them, so that a node that is dropped cannot leave one half done, and
/// branches that finish together share a sync.
pub(crate) struct Writer {
    pub token: u64,
    /// The position of the next record.
    pub position: u64,
    pub(super) commands: mpsc::UnboundedSender<(u64, Command)>,
}

impl Writer {
    pub fn push(&mut self, record: Box<RawValue>) {
        self.send(Command::Push(Box::<str>::from(record).into()));
        self.position += 1;
    }

    pub fn snapshot(&self, snapshot: Box<RawValue>) {
        self.send(Command::Snapshot(Box::<str>::from(snapshot).into()));
    }

    /// Resolves once all that was pushed is durable.
    pub fn commit(&self) -> impl Future<Output = Result<(), JournalError>> + use<> {
        let (done, committed) = oneshot::channel();
        self.send(Command::Commit(done));
        async { committed.await.map_err(|_| JournalError::store("the run's writer has stopped")) }
    }

    /// If the task has stopped, closing the session says why.
    fn send(&self, command: Command) {
        let _ = self.commands.send((self.position, command));
    }
}

/// Takes the writes of a [`Writer`] that has no task, for a caller that holds the lease itself.
#[cfg(feature = "temporal")]
pub(crate) struct Outbox(mpsc::UnboundedReceiver<(u64, Command)>);

#[cfg(feature = "temporal")]
impl Outbox {
    pub fn new(position: u64) -> (Self, Writer) {
        let (commands, queue) = mpsc::unbounded_channel();
        (Self(queue), Writer { token: 0, position, commands })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The records and the last snapshot since the call before.
    pub fn drain(&mut self) -> (Vec<String>, Option<String>) {
        let (mut records, mut snapshot) = (Vec::new(), None);
        while let Ok((_, command)) = self.0.try_recv() {
            match command {
                Command::Push(record) => records.push(record),
                Command::Snapshot(state) => snapshot = Some(state),
                Command::Commit(_) | Command::Close => {}
            }
        }
        (records, snapshot)
    }
}
