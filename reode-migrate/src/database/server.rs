//! One server from conda-forge, in a sandbox of its own, with a socket file as its only way in.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use reode_tools::{Command, CommandError, Output, Program, Sandbox};
use tempfile::TempDir;
use tokio::net::{TcpStream, UnixStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::configuration::{self, Contents};
use super::recipes::{MYSQL, MYSQL_8, POSTGRES, REDIS};
use super::{Database, Engine, scripts};
use crate::error::{At, Error};
use crate::loopback::Listener;
use crate::options::Options;
use crate::project::Project;
use crate::text::head;

/// The longest that a server may take to start.
const PATIENCE: Duration = Duration::from_secs(180);
/// More than the servers take, so that it is they who refuse.
const MAX_CONNECTIONS: usize = 16_384;

/// It ends when it is dropped, but only [`stop`](Self::stop) waits for that.
pub struct Server {
    /// Where it can be reached on the host's loopback.
    pub address: SocketAddr,
    stop: CancellationToken,
    process: AbortOnDropHandle<Result<Output, CommandError>>,
    _relay: Listener,
    _folder: TempDir,
}

impl Server {
    /// Starts `database` empty, and gives it the databases, the users and the scripts of `project`.
    pub async fn start(database: Database, project: &Project, options: &Options) -> Result<Self, Error> {
        let started = options.cancel.run_until_cancelled(Self::try_start(database, project, options)).await;
        started.ok_or(Error::Cancelled)?.map_err(|error| match error {
            Error::Cancelled | Error::Database { .. } => error,
            other => Error::Database { server: database.to_string(), cause: other.to_string() },
        })
    }

    async fn try_start(database: Database, project: &Project, options: &Options) -> Result<Self, Error> {
        let Contents { databases, users, password } =
            configuration::read(project)?.remove(&database).unwrap_or_default();
        let scripts = scripts::of(project, database.engine)?;
        let needs_8 = !cfg!(target_arch = "x86_64") || scripts.iter().any(|(_, text)| text.contains("utf8mb4_0900"));
        let recipe = match database.engine {
            Engine::MySql if needs_8 => MYSQL_8,
            Engine::MySql => MYSQL,
            Engine::Postgres => POSTGRES,
            Engine::Redis => REDIS,
        };
        // The machine's own could be any fork at any version.
        let program = Program::new(recipe.program).package(recipe.package).accept(|_| false);
        let prefix = program.progress(options.progress.bars().clone()).locate().await?.prefix.unwrap_or_default();

        // A socket's path must be short, so this is not in the run's folder.
        let folder = TempDir::with_prefix("reode-db-").at(std::env::temp_dir())?;
        let inside = folder.path().join("server");
        fs::create_dir(&inside)
            .and_then(|()| fs::write(inside.join("password"), password.unwrap_or_default()))
            .at(&inside)?;
        for (number, (_, text)) in scripts.iter().enumerate() {
            fs::write(inside.join(format!("{number}.sql")), text).at(&inside)?;
        }
        let sandbox = Sandbox::builder(&inside).isolation(options.isolation).read_only(&prefix).not_as_root();
        let sandbox = sandbox.build().await?;
        let shell = |script: &str| {
            let path = format!("{}:/usr/bin:/bin", prefix.join("bin").display());
            Command::new("/bin/sh").args(["-c", script, "database"]).env("PATH", path)
        };

        let stop = CancellationToken::new();
        let (server, start) = (sandbox.clone(), shell(recipe.start).cancel_on(stop.clone()));
        let process = AbortOnDropHandle::new(tokio::spawn(async move { server.run(start).await }));
        let (socket, deadline) = (inside.join(recipe.socket), Instant::now() + PATIENCE);
        while !socket.exists() || !sandbox.run(shell(recipe.is_ready).timeout(PATIENCE)).await?.success() {
            if process.is_finished() || Instant::now() > deadline {
                stop.cancel();
                let output = process.await.map_err(|error| Error::Bug(error.to_string()))??;
                let cause = format!("it {}: {}", output.exit, head(output.text().trim(), 1000));
                return Err(Error::Database { server: database.to_string(), cause });
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        // From here on the project's SQL runs, and could put a link to any socket of the host's in this one's place.
        let own_name = folder.path().join("socket");
        fs::hard_link(&socket, &own_name).at(&own_name)?;

        let mut steps: Vec<_> = users.iter().map(|user| shell(recipe.add_user).arg(user)).collect();
        steps.extend(databases.iter().map(|name| shell(recipe.add_database).arg(name)));
        for (number, (path, _)) in scripts.iter().enumerate() {
            // A script that is named for one of several databases is for that one alone.
            let named =
                databases.iter().filter(|name| Path::new(path).file_stem().is_some_and(|stem| stem == name.as_str()));
            let named: Vec<_> = named.collect();
            let chooses = scripts[number].1.lines().any(|line| line.to_lowercase().starts_with("use "));
            let all = databases.iter().take(if chooses { 1 } else { usize::MAX });
            let into = if named.is_empty() { all.collect() } else { named };
            steps.extend(into.into_iter().map(|name| shell(recipe.load).arg(name).arg(format!("{number}.sql"))));
        }
        for step in steps {
            sandbox.run(step.timeout(options.timeout)).await?;
        }

        let relay =
            Listener::start(MAX_CONNECTIONS, move |client| relay(client, own_name.clone())).await.at(&socket)?;
        Ok(Self { address: relay.address, stop, process, _relay: relay, _folder: folder })
    }

    pub async fn stop(self) {
        self.stop.cancel();
        self.process.await.ok();
    }
}

async fn relay(mut client: TcpStream, socket: PathBuf) -> io::Result<()> {
    tokio::io::copy_bidirectional(&mut client, &mut UnixStream::connect(socket).await?).await.map(drop)
}
