//! Runs in an SQLite file.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use async_trait::async_trait;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior::Immediate, params};

use super::{FORMAT, JournalError, Lease, Store};

/// How long to wait for another process's write.
const PATIENCE: Duration = Duration::from_secs(60);

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS reode_leases (
        token INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL UNIQUE, holder TEXT NOT NULL, expires REAL NOT NULL);
    CREATE TABLE IF NOT EXISTS reode_records (
        run TEXT NOT NULL, position INTEGER NOT NULL, record TEXT NOT NULL, PRIMARY KEY (run, position));
    CREATE TABLE IF NOT EXISTS reode_snapshots (run TEXT PRIMARY KEY, snapshot TEXT NOT NULL);";

/// A store in an SQLite file, which processes on one machine can share. Clones share the connection.
#[derive(Clone, Debug)]
pub struct SqliteStore {
    path: Arc<PathBuf>,
    connection: Arc<Mutex<Connection>>,
}

impl SqliteStore {
    /// Opens the file, or creates it in a folder that exists. It is put in WAL mode and every commit is synced, so a
    /// finished node survives a power cut. The tables' names begin with `reode_`.
    pub async fn open(path: impl AsRef<Path>) -> Result<Self, JournalError> {
        // SQLite gives some relative names a meaning of their own, such as `:memory:`.
        let path = Arc::new(std::path::absolute(path).map_err(JournalError::store)?);
        let file = Arc::clone(&path);
        match blocking(&path, move || prepare(&file)).await? {
            (connection, FORMAT) => Ok(Self { path, connection: Arc::new(Mutex::new(connection)) }),
            (_, found) => Err(JournalError::Format { found }),
        }
    }

    async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, JournalError> {
        let connection = Arc::clone(&self.connection);
        blocking(&self.path, move || work(&mut connection.lock().unwrap_or_else(PoisonError::into_inner))).await
    }

    /// Runs `work` with the run's id, in one transaction with the check of the lease.
    async fn change(
        &self,
        lease: &Lease,
        work: impl FnOnce(&Transaction<'_>, &str) -> rusqlite::Result<usize> + Send + 'static,
    ) -> Result<(), JournalError> {
        let Lease { run, token } = lease.clone();
        let held = self.call(move |connection| {
            let tx = connection.transaction_with_behavior(Immediate)?;
            let check = "SELECT 1 FROM reode_leases WHERE run = ? AND token = ?";
            let held = tx.prepare_cached(check)?.exists(params![run, token.cast_signed()])?;
            if held {
                work(&tx, &run)?;
                tx.commit()?;
            }
            Ok(held)
        });
        if held.await? { Ok(()) } else { Err(lease.lost()) }
    }
}

async fn blocking<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce() -> rusqlite::Result<T> + Send + 'static,
) -> Result<T, JournalError> {
    let result = tokio::task::spawn_blocking(work).await.map_err(JournalError::store)?;
    result.map_err(|error| JournalError::store(format!("{}: {error}", path.display())))
}

/// Opens the file and reads its format.
fn prepare(path: &Path) -> rusqlite::Result<(Connection, u32)> {
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    // Entering WAL mode does not wait for another process that does the same.
    let began = Instant::now();
    while let Err(error) = connection.pragma_update(None, "journal_mode", "wal") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || began.elapsed() > PATIENCE {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
    let tx = connection.transaction_with_behavior(Immediate)?;
    tx.execute("CREATE TABLE IF NOT EXISTS reode_journal (format INTEGER NOT NULL)", [])?;
    tx.execute("INSERT INTO reode_journal SELECT ? WHERE NOT EXISTS (SELECT 1 FROM reode_journal)", [FORMAT])?;
    let format = tx.query_row("SELECT format FROM reode_journal", [], |row| row.get(0))?;
    if format == FORMAT {
        tx.execute_batch(TABLES)?;
    }
    tx.commit()?;
    Ok((connection, format))
}

#[async_trait]
impl Store for SqliteStore {
    async fn acquire(
        &self,
        run: &str,
        holder: &str,
        time: Duration,
        evict: Option<&str>,
    ) -> Result<Lease, JournalError> {
        let (run, us, evict) = (run.to_owned(), holder.to_owned(), evict.map(str::to_owned));
        self.call(move |connection| {
            let tx = connection.transaction_with_behavior(Immediate)?;
            let rival =
                "SELECT holder FROM reode_leases WHERE run = ? AND holder IS NOT ? AND expires > unixepoch('subsec')";
            if let Some(holder) = tx.query_row(rival, params![run, evict], |row| row.get(0)).optional()? {
                return Ok(Err(JournalError::Conflict { run, holder }));
            }
            let take = "REPLACE INTO reode_leases (run, holder, expires) VALUES (?, ?, unixepoch('subsec') + ?)";
            tx.execute(take, params![run, us, time.as_secs_f64()])?;
            let token = tx.last_insert_rowid().cast_unsigned();
            tx.commit()?;
            Ok(Ok(Lease { run, token }))
        })
        .await?
    }

    async fn renew(&self, lease: &Lease, time: Duration) -> Result<(), JournalError> {
        let renew = "UPDATE reode_leases SET expires = unixepoch('subsec') + ? WHERE run = ?";
        self.change(lease, move |tx, run| tx.execute(renew, params![time.as_secs_f64(), run])).await
    }

    async fn release(&self, lease: &Lease) -> Result<(), JournalError> {
        self.change(lease, |tx, run| tx.execute("DELETE FROM reode_leases WHERE run = ?", [run])).await
    }

    async fn append(&self, lease: &Lease, position: u64, records: Vec<String>) -> Result<(), JournalError> {
        self.change(lease, move |tx, run| {
            let mut insert = tx.prepare_cached("INSERT INTO reode_records VALUES (?, ?, ?)")?;
            records
                .iter()
                .zip(position.cast_signed()..)
                .map(|(record, at)| insert.execute(params![run, at, record]))
                .sum()
        })
        .await
    }

    async fn read(&self, run: &str, from: u64) -> Result<Vec<String>, JournalError> {
        let run = run.to_owned();
        self.call(move |connection| {
            let select = "SELECT record FROM reode_records WHERE run = ? AND position >= ? ORDER BY position";
            connection.prepare_cached(select)?.query_map(params![run, from.cast_signed()], |row| row.get(0))?.collect()
        })
        .await
    }

    async fn save_snapshot(&self, lease: &Lease, snapshot: String) -> Result<(), JournalError> {
        self.change(lease, move |tx, run| tx.execute("REPLACE INTO reode_snapshots VALUES (?, ?)", [run, &snapshot]))
            .await
    }

    async fn snapshot(&self, run: &str) -> Result<Option<String>, JournalError> {
        let (run, select) = (run.to_owned(), "SELECT snapshot FROM reode_snapshots WHERE run = ?");
        self.call(move |connection| connection.query_row(select, [run], |row| row.get(0)).optional()).await
    }

    async fn runs(&self) -> Result<Vec<String>, JournalError> {
        let select = "SELECT DISTINCT run FROM reode_records";
        self.call(move |connection| connection.prepare(select)?.query_map([], |row| row.get(0))?.collect()).await
    }

    async fn delete(&self, lease: &Lease) -> Result<(), JournalError> {
        self.change(lease, |tx, run| {
            let clear = |table| tx.execute(&format!("DELETE FROM {table} WHERE run = ?"), [run]);
            ["reode_records", "reode_snapshots", "reode_leases"].into_iter().map(clear).sum()
        })
        .await
    }
}
