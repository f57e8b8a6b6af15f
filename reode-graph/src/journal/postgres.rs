//! Runs in a Postgres database.
//!
//! Each call is one unnamed statement and keeps nothing in the session, as transaction poolers require. Each is also
//! safe to repeat, so one that loses its connection is sent again on another.

use std::{error::Error, fmt, iter, net::IpAddr, time::Duration};

use async_trait::async_trait;
use deadpool_postgres::{Manager, Pool};
use tokio_postgres::{
    Config, NoTls, Row, Socket,
    config::{Host, SslMode},
    error::SqlState,
    tls::{MakeTlsConnect, TlsConnect},
    types::{FromSqlOwned, ToSql, Type},
};

use super::{FORMAT, JournalError, Lease, Store};

const CONNECTIONS: usize = 8;
const PATIENCE: Duration = Duration::from_secs(30);

/// The lock keeps workers that start together from creating the same table.
const TABLES: &str = "
    SELECT pg_advisory_xact_lock(hashtext('reode_journal'));
    CREATE SEQUENCE IF NOT EXISTS reode_tokens;
    CREATE TABLE IF NOT EXISTS reode_leases (
        run text PRIMARY KEY, token bigint NOT NULL, holder text NOT NULL, expires timestamptz NOT NULL);
    CREATE TABLE IF NOT EXISTS reode_records (
        run text, position bigint, record text NOT NULL, PRIMARY KEY (run, position));
    CREATE TABLE IF NOT EXISTS reode_snapshots (run text PRIMARY KEY, snapshot text NOT NULL);";

/// The lease's row, locked so that no other worker can take the run before this statement commits.
const HELD: &str = "held AS (SELECT run FROM reode_leases WHERE run = $1 AND token = $2 FOR UPDATE)";

type Param<'a> = (&'a (dyn ToSql + Sync), Type);

/// A store in a Postgres database, which workers on many machines can share. Clones share its pool of 8 connections.
#[derive(Clone)]
pub struct PostgresStore(Pool);

impl PostgresStore {
    /// Connects without TLS, and creates the tables if they are missing. Their names begin with `reode_`.
    ///
    /// `url` is a `postgres://` URL or a list of `key=value` pairs. A server on another machine needs
    /// [`connect_tls`](Self::connect_tls), unless the URL says `sslmode=disable`.
    pub async fn connect(url: &str) -> Result<Self, JournalError> {
        let config: Config = url.parse().map_err(failure)?;
        if needs_tls(&config) {
            return Err(JournalError::store(
                "the server is on another machine; use `PostgresStore::connect_tls`, or say `sslmode=disable`",
            ));
        }
        Self::open(Manager::new(with_deadlines(config), NoTls)).await
    }

    /// Connects through a TLS connector for tokio-postgres, such as that of `tokio-postgres-rustls`. It does not
    /// fall back to plain text.
    pub async fn connect_tls<T>(url: &str, tls: T) -> Result<Self, JournalError>
    where
        T: MakeTlsConnect<Socket, Stream: Send + Sync, TlsConnect: Send + Sync> + Clone + Send + Sync + 'static,
        <T::TlsConnect as TlsConnect<Socket>>::Future: Send,
    {
        let mut config: Config = url.parse().map_err(failure)?;
        if config.get_ssl_mode() == SslMode::Prefer {
            config.ssl_mode(SslMode::Require);
        }
        Self::open(Manager::new(with_deadlines(config), tls)).await
    }

    async fn open(manager: Manager) -> Result<Self, JournalError> {
        let store = Self(Pool::builder(manager).max_size(CONNECTIONS).build().map_err(failure)?);
        if store.column::<bool>("SELECT to_regclass('reode_journal') IS NULL", &[]).await? == [true] {
            let create = format!("{TABLES} CREATE TABLE IF NOT EXISTS reode_journal AS SELECT {FORMAT} AS format");
            store.0.get().await.map_err(failure)?.batch_execute(&create).await.map_err(failure)?;
        }
        match store.column::<i32>("SELECT format FROM reode_journal", &[]).await?.pop().unwrap_or(0).cast_unsigned() {
            FORMAT => Ok(store),
            found => Err(JournalError::Format { found }),
        }
    }

    async fn query(&self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>, JournalError> {
        // Every connection in the pool may be dead.
        let mut spare = CONNECTIONS;
        loop {
            let client = self.0.get().await.map_err(failure)?;
            match client.query_typed(sql, params).await {
                Err(error) if spare > 0 && dropped(&error) => drop(deadpool_postgres::Client::take(client)),
                result => return result.map_err(failure),
            }
            spare -= 1;
        }
    }

    async fn column<T: FromSqlOwned>(&self, sql: &str, params: &[Param<'_>]) -> Result<Vec<T>, JournalError> {
        self.query(sql, params).await?.iter().map(|row| row.try_get(0).map_err(failure)).collect()
    }

    /// Runs `changes`, a list of `WITH` clauses that join on `held` and number their parameters from 3.
    async fn change(&self, lease: &Lease, changes: &str, more: &[Param<'_>]) -> Result<(), JournalError> {
        let token = lease.token.cast_signed();
        let params = [&[(&lease.run as _, Type::TEXT), (&token as _, Type::INT8)], more].concat();
        let held = self.query(&format!("WITH {HELD}, {changes} SELECT 1 FROM held"), &params).await?;
        if held.is_empty() { Err(lease.lost()) } else { Ok(()) }
    }
}

fn needs_tls(config: &Config) -> bool {
    let local = |name: &str| name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    let remote = |host: &Host| matches!(host, Host::Tcp(name) if !local(name));
    let remote = config.get_hosts().iter().any(remote) || !config.get_hostaddrs().iter().all(IpAddr::is_loopback);
    remote && config.get_ssl_mode() != SslMode::Disable
}

/// The driver would otherwise wait for a lost server as long as the system does.
fn with_deadlines(mut config: Config) -> Config {
    config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(PATIENCE));
    config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(PATIENCE));
    config
}

fn dropped(error: &tokio_postgres::Error) -> bool {
    error.is_closed()
        || error.source().is_some_and(<dyn Error>::is::<std::io::Error>)
        || error.code().is_some_and(|code| [SqlState::ADMIN_SHUTDOWN, SqlState::IDLE_SESSION_TIMEOUT].contains(code))
}

/// The driver keeps the server's own words in an error's source.
fn failure(error: impl Error + 'static) -> JournalError {
    let causes = iter::successors(Some(&error as &dyn Error), |&error| error.source());
    JournalError::store(Vec::from_iter(causes.map(ToString::to_string)).join(": "))
}

fn clear(table: &str) -> String {
    format!("{table}_gone AS (DELETE FROM {table} WHERE run IN (SELECT run FROM held))")
}

#[async_trait]
impl Store for PostgresStore {
    async fn acquire(
        &self,
        run: &str,
        holder: &str,
        time: Duration,
        evict: Option<&str>,
    ) -> Result<Lease, JournalError> {
        // The token is drawn once the row is ours, so that tokens rise in the order in which they take effect.
        let claim = "
            INSERT INTO reode_leases AS old VALUES ($1, 0, $2, clock_timestamp() + $3 * interval '1 second')
            ON CONFLICT (run) DO UPDATE SET token = 0, holder = $2, expires = excluded.expires
            WHERE old.expires <= clock_timestamp() OR old.holder = $4";
        let draw =
            "UPDATE reode_leases SET token = nextval('reode_tokens') WHERE run = $1 AND holder = $2 RETURNING token";
        let seconds = time.as_secs_f64();
        let params: [Param<'_>; 4] =
            [(&run, Type::TEXT), (&holder, Type::TEXT), (&seconds, Type::FLOAT8), (&evict, Type::TEXT)];
        loop {
            self.query(claim, &params).await?;
            if let Some(token) = self.column::<i64>(draw, &params[..2]).await?.pop() {
                return Ok(Lease { run: run.to_owned(), token: token.cast_unsigned() });
            }
            // No row means that the holder has let go since.
            if let Some(holder) =
                self.column("SELECT holder FROM reode_leases WHERE run = $1", &params[..1]).await?.pop()
            {
                return Err(JournalError::Conflict { run: run.to_owned(), holder });
            }
        }
    }

    async fn renew(&self, lease: &Lease, time: Duration) -> Result<(), JournalError> {
        let renew = "renewed AS (UPDATE reode_leases SET expires = clock_timestamp() + $3 * interval '1 second'
            WHERE run IN (SELECT run FROM held))";
        self.change(lease, renew, &[(&time.as_secs_f64(), Type::FLOAT8)]).await
    }

    async fn release(&self, lease: &Lease) -> Result<(), JournalError> {
        self.change(lease, &clear("reode_leases"), &[]).await
    }

    async fn append(&self, lease: &Lease, position: u64, records: Vec<String>) -> Result<(), JournalError> {
        let append = "added AS (INSERT INTO reode_records
            SELECT run, $3 + place - 1, record FROM held, unnest($4) WITH ORDINALITY AS new (record, place)
            ON CONFLICT DO NOTHING)";
        self.change(lease, append, &[(&position.cast_signed(), Type::INT8), (&records, Type::TEXT_ARRAY)]).await
    }

    async fn read(&self, run: &str, from: u64) -> Result<Vec<String>, JournalError> {
        let select = "SELECT record FROM reode_records WHERE run = $1 AND position >= $2 ORDER BY position";
        self.column(select, &[(&run, Type::TEXT), (&from.cast_signed(), Type::INT8)]).await
    }

    async fn save_snapshot(&self, lease: &Lease, snapshot: String) -> Result<(), JournalError> {
        let save = "saved AS (INSERT INTO reode_snapshots SELECT run, $3 FROM held
            ON CONFLICT (run) DO UPDATE SET snapshot = excluded.snapshot)";
        self.change(lease, save, &[(&snapshot, Type::TEXT)]).await
    }

    async fn snapshot(&self, run: &str) -> Result<Option<String>, JournalError> {
        Ok(self.column("SELECT snapshot FROM reode_snapshots WHERE run = $1", &[(&run, Type::TEXT)]).await?.pop())
    }

    async fn runs(&self) -> Result<Vec<String>, JournalError> {
        self.column("SELECT run FROM reode_records WHERE position = 0", &[]).await
    }

    async fn delete(&self, lease: &Lease) -> Result<(), JournalError> {
        self.change(lease, &["reode_records", "reode_snapshots", "reode_leases"].map(clear).join(", "), &[]).await
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_server_on_another_machine_needs_tls() {
        let needs_tls = |url: &str| super::needs_tls(&url.parse().unwrap());
        assert!(needs_tls("postgres://db.invalid/runs") && needs_tls("host=localhost,db.invalid"));
        for url in ["host=localhost", "host=127.0.0.1", "postgres://[::1]/runs", "host=db.invalid sslmode=disable"] {
            assert!(!needs_tls(url), "{url}");
        }
    }
}
