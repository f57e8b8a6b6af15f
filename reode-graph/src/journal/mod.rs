//! Where durable runs are kept.
//!
//! Most programs need only [`Journal`]. To keep runs somewhere else, implement [`Store`] and pass [`conformance`].

mod conformance;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod presence;
mod session;
#[cfg(feature = "sqlite")]
mod sqlite;
mod store;
mod writer;

use std::{fmt, sync::Arc, time::Duration};

#[cfg(feature = "postgres")]
pub use self::postgres::PostgresStore;
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteStore;
#[cfg(feature = "temporal")]
pub(crate) use self::writer::Outbox;
pub(crate) use self::writer::Writer;
pub use self::{
    conformance::conformance,
    memory::MemoryStore,
    store::{JournalError, Lease, Store},
};

/// The version of the records and tables that this release reads and writes.
pub const FORMAT: u32 = 1;

const LONGEST_ID: usize = 1024;

/// A store of durable runs. Clones share it.
#[derive(Clone)]
pub struct Journal {
    store: Arc<dyn Store>,
    lease_time: Duration,
}

impl Journal {
    /// A journal on any store.
    pub fn new(store: impl Store) -> Self {
        Self { store: Arc::new(store), lease_time: Duration::from_secs(30) }
    }

    /// A journal that lasts as long as its clones do.
    pub fn memory() -> Self {
        Self::new(MemoryStore::default())
    }

    /// A journal in an SQLite file. See [`SqliteStore::open`].
    #[cfg(feature = "sqlite")]
    pub async fn sqlite(path: impl AsRef<std::path::Path>) -> Result<Self, JournalError> {
        Ok(Self::new(SqliteStore::open(path).await?))
    }

    /// A journal in a Postgres database. See [`PostgresStore::connect`].
    #[cfg(feature = "postgres")]
    pub async fn postgres(url: &str) -> Result<Self, JournalError> {
        Ok(Self::new(PostgresStore::connect(url).await?))
    }

    /// Sets how long a silent worker keeps its run. The default is 30 s, and a live worker renews its lease three
    /// times in that span. The run of a dead process on this machine is free at once, whatever this says.
    #[must_use]
    pub fn lease_time(mut self, time: Duration) -> Self {
        self.lease_time = time.clamp(Duration::from_millis(3), Duration::from_secs(u32::MAX.into()));
        self
    }

    /// The ids of all runs, in order.
    pub async fn runs(&self) -> Result<Vec<String>, JournalError> {
        let mut runs = self.store.runs().await?;
        runs.sort_unstable();
        Ok(runs)
    }

    /// Deletes a run, if there is one. A run that a worker has gives [`JournalError::Conflict`].
    pub async fn delete(&self, run: &str) -> Result<(), JournalError> {
        let (lease, presence) = self.acquire(run).await?;
        self.store.delete(&lease).await?;
        presence.remove();
        Ok(())
    }

    /// The store, once `run` is known to be an id that every store can hold.
    pub(crate) fn store_of(&self, run: &str) -> Result<&dyn Store, JournalError> {
        let valid = (1..=LONGEST_ID).contains(&run.len()) && !run.contains('\0');
        if valid { Ok(&*self.store) } else { Err(JournalError::InvalidId) }
    }
}

impl fmt::Debug for Journal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Journal").field("lease_time", &self.lease_time).finish_non_exhaustive()
    }
}
