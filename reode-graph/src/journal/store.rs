//! The trait that stores implement.

use std::{error::Error, sync::Arc, time::Duration};

use async_trait::async_trait;

use super::{FORMAT, LONGEST_ID};
use crate::BoxError;

/// The right to write one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    /// The run's id.
    pub run: String,
    /// The fencing token: higher than any that the run had before, even before a deletion.
    pub token: u64,
}

impl Lease {
    /// The error for a write under this lease once it is no longer the run's own.
    pub fn lost(&self) -> JournalError {
        JournalError::LeaseLost { run: self.run.clone() }
    }
}

/// Keeps, for each run, a lease, a list of records and the latest snapshot. Both are opaque text.
///
/// A method that takes a [`Lease`] checks it and makes its change in one atomic step, and returns once the change is
/// durable. It fails with [`Lease::lost`] if the lease was released or the run has a newer one. Expiry alone only lets
/// another worker in.
///
/// An implementation is marked `#[async_trait]`, from the crate of that name.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Leases a run, new or old, to `holder` for `time`. This succeeds if nobody has it, if the lease has expired, or
    /// if `evict` is the present holder. Otherwise it fails with [`JournalError::Conflict`].
    async fn acquire(
        &self,
        run: &str,
        holder: &str,
        time: Duration,
        evict: Option<&str>,
    ) -> Result<Lease, JournalError>;

    /// Makes a lease last for `time` from now.
    async fn renew(&self, lease: &Lease, time: Duration) -> Result<(), JournalError>;

    /// Gives a run up.
    async fn release(&self, lease: &Lease) -> Result<(), JournalError>;

    /// Adds all the records or none. `position` is the number of records that the run has, so a store that repeats a
    /// write after a dropped connection can tell whether it went through.
    async fn append(&self, lease: &Lease, position: u64, records: Vec<String>) -> Result<(), JournalError>;

    /// The records from a position on, counted from 0. An unknown run has none.
    async fn read(&self, run: &str, from: u64) -> Result<Vec<String>, JournalError>;

    /// Replaces the run's snapshot.
    async fn save_snapshot(&self, lease: &Lease, snapshot: String) -> Result<(), JournalError>;

    /// The run's snapshot, if it has one.
    async fn snapshot(&self, run: &str) -> Result<Option<String>, JournalError>;

    /// The ids of the runs that have a record, in any order.
    async fn runs(&self) -> Result<Vec<String>, JournalError>;

    /// Removes a run's records, snapshot and lease.
    async fn delete(&self, lease: &Lease) -> Result<(), JournalError>;
}

/// Why a journal could not be used.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JournalError {
    /// Another worker has the run.
    #[error("another worker has run `{run}` ({holder}); wait for it, or stop it")]
    Conflict {
        /// The run's id.
        run: String,
        /// The worker.
        holder: String,
    },
    /// This worker was silent for longer than its lease, and another took the run.
    #[error("another worker took over run `{run}`; if this one was only slow, raise `Journal::lease_time`")]
    LeaseLost {
        /// The run's id.
        run: String,
    },
    /// A run's id cannot be stored.
    #[error("a run's id must have 1 to {LONGEST_ID} bytes and no NUL")]
    InvalidId,
    /// Another release wrote the journal.
    #[error("the journal has format {found} and this release reads {FORMAT}; use the release that wrote it")]
    Format {
        /// The journal's format.
        found: u32,
    },
    /// A record cannot be read.
    #[error("the journal is damaged: {0}; restore it, or delete the run")]
    Damaged(String),
    /// The database or the disk failed.
    #[error("the journal's store failed: {0}")]
    Store(Arc<dyn Error + Send + Sync>),
}

impl JournalError {
    /// Wraps a store's own error.
    pub fn store(error: impl Into<BoxError>) -> Self {
        Self::Store(error.into().into())
    }
}
