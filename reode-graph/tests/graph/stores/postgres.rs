//! Each test starts a server of its own, on a socket in a temporary folder.

use std::{
    os::unix::{
        fs::{MetadataExt, chown},
        process::CommandExt,
    },
    path::PathBuf,
    process::Command,
};

use reode_graph::{
    Journal, JournalError,
    journal::{PostgresStore, conformance},
};
use tempfile::TempDir;
use tokio_postgres::NoTls;

use super::worker::{Plan, Site};
use crate::fixture::{Trail, finished};

/// Postgres refuses to run as root.
const NOBODY: u32 = 65534;

struct Server {
    url: String,
    folder: TempDir,
    root: bool,
}

impl Server {
    fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let (root, path) = (folder.path().metadata().unwrap().uid() == 0, folder.path().display().to_string());
        if root {
            chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let server = Self { url: format!("host={path} port=5432 user=test dbname=postgres"), folder, root };
        server.call("initdb", &["--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-locale"]);
        server.call("pg_ctl", &["start", "-w", "-t", "300", "-l", "log", "-o", &format!("-h '' -p 5432 -k {path}")]);
        server
    }

    fn call(&self, program: &str, args: &[&str]) {
        let mut command = Command::new(find(program));
        if self.root {
            command.uid(NOBODY).gid(NOBODY);
        }
        let output = command.current_dir(&self.folder).args(["-D", "data"]).args(args).output().unwrap();
        assert!(output.status.success() || std::thread::panicking(), "{program}: {output:?}");
    }

    async fn execute(&self, sql: &str) -> u64 {
        let (client, connection) = tokio_postgres::connect(&self.url, NoTls).await.unwrap();
        tokio::spawn(connection);
        client.execute(sql, &[]).await.unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.call("pg_ctl", &["stop", "-m", "immediate"]);
    }
}

/// Debian keeps the server's programs off the path.
fn find(program: &str) -> PathBuf {
    let debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().map(|v| v.unwrap().path().join("bin"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut places = std::env::split_paths(&path).chain(debian).map(|folder| folder.join(program));
    places.find(|file| file.is_file()).unwrap_or_else(|| panic!("`{program}` is missing; install PostgreSQL's server"))
}

super::each_scenario!(Server::start(), ignore = "needs PostgreSQL's initdb and pg_ctl");

#[tokio::test]
#[ignore = "needs PostgreSQL's initdb and pg_ctl"]
async fn conforms_after_many_open_a_new_database_at_once() {
    let server = Server::start();
    let stores = futures::future::try_join_all((0..8).map(|_| PostgresStore::connect(&server.url))).await.unwrap();
    conformance(&stores[0]).await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL's initdb and pg_ctl"]
async fn a_run_outlives_its_connections() {
    let server = Server::start();
    let site = Site::new(&server.url);
    site.set("hold b2");
    let run = site.orders(Plan::FanOut).open().await.run(Trail::default());
    let (outcome, ()) = tokio::join!(run, async {
        site.wait_for("ran b2", 1).await;
        let others = "FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()";
        assert!(server.execute(&format!("SELECT pg_terminate_backend(pid) {others}")).await > 0);
        site.clear("hold b2");
    });
    assert_eq!(finished(outcome.unwrap()), "pre b0 b1 b2 b3 join");
    assert!(site.repeats().is_empty());
}

#[tokio::test]
#[ignore = "needs PostgreSQL's initdb and pg_ctl"]
async fn refuses_another_format_and_plain_text_where_tls_was_asked_for() {
    let server = Server::start();
    assert!(PostgresStore::connect_tls(&server.url, NoTls).await.unwrap_err().to_string().contains("TLS"));
    Journal::postgres(&server.url).await.unwrap();
    server.execute("UPDATE reode_journal SET format = 2").await;
    assert!(matches!(Journal::postgres(&server.url).await, Err(JournalError::Format { found: 2 })));
}
