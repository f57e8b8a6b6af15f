//! One repository: when it is asked, asked again, or left alone.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use url::Url;

use super::cache::Shelf;
use super::download::{Download, Remote};
use super::error::Fault;
use super::network::Network;
use super::path::RepositoryPath;
use super::{Failure, MirrorError, lock};

const RETRY_PAUSES: [Duration; 3] = [Duration::from_millis(100), Duration::from_millis(500), Duration::from_secs(2)];
const MAX_RETRY_AFTER: Duration = Duration::from_secs(10);
/// How many files in a row may fail on a server's faults before it counts as down.
const MAX_STRIKES: usize = 3;
/// How long a repository that is down is left alone. A project's that never answered is left for good.
const REST: Duration = Duration::from_secs(30);

pub enum Source {
    Remote(Box<Remote>),
    Folder(PathBuf),
    /// By the mirror with this id.
    Blocked(String),
    Unsupported,
}

pub struct Upstream {
    name: String,
    /// Equal for two repositories that are the same.
    pub identity: String,
    pub trusted: bool,
    source: Source,
    shelf: Shelf,
    health: Mutex<Health>,
}

#[derive(Default)]
struct Health {
    has_answered: bool,
    strikes: usize,
    down_since: Option<Instant>,
    failure: Option<Failure>,
}

impl Upstream {
    pub fn new(name: String, identity: String, trusted: bool, source: Source, shelf: Shelf) -> Self {
        Self { name, identity, trusted, source, shelf, health: Mutex::default() }
    }

    pub fn url(&self) -> Option<&Url> {
        if let Source::Remote(remote) = &self.source { Some(&remote.url) } else { None }
    }

    pub fn failure(&self) -> Option<Failure> {
        lock(&self.health).failure.clone()
    }

    pub fn releases_folder(&self) -> Option<PathBuf> {
        let in_force = matches!(self.source, Source::Remote(_) | Source::Folder(_));
        Some(self.shelf.releases()).filter(|folder| in_force && std::fs::create_dir_all(folder).is_ok())
    }

    pub fn cached(&self, path: &RepositoryPath) -> Option<PathBuf> {
        self.shelf.entry(path).filter(|entry| entry.fresh)?.file
    }

    pub async fn get(&self, network: &Network, path: &RepositoryPath) -> Result<Option<PathBuf>, MirrorError> {
        let remote = match &self.source {
            Source::Remote(remote) => remote,
            Source::Folder(folder) => return Ok(Some(folder.join(path.as_str())).filter(|file| file.is_file())),
            Source::Unsupported => return Err(self.fail("has no usable http, https or file URL".into())),
            Source::Blocked(mirror) => {
                self.fail(format!("is blocked by the mirror `{mirror}` in Maven's settings"));
                return Ok(None);
            }
        };
        let stale = match self.shelf.entry(path) {
            Some(entry) if entry.fresh || network.offline => return Ok(entry.file),
            entry => entry.and_then(|entry| entry.file),
        };
        let download = Download { network, remote, trusted: self.trusted, shelf: &self.shelf, path };
        self.download(download).await.or_else(|error| stale.map(Some).ok_or(error))
    }

    async fn download(&self, download: Download<'_>) -> Result<Option<PathBuf>, MirrorError> {
        if download.network.offline {
            return Err(self.fail("was not asked, because Maven's settings say <offline>".into()));
        }
        if let Some(failure) = self.outage() {
            return Err(MirrorError::Upstream(failure));
        }
        let mut retries = 0;
        loop {
            match download.run().await {
                Ok(file) => {
                    let mut health = lock(&self.health);
                    (health.has_answered, health.strikes, health.down_since) = (true, 0, None);
                    return Ok(file);
                }
                Err(fault) => match self.pause_before_retry(&fault, retries) {
                    Some(pause) => tokio::time::sleep(pause).await,
                    None => return Err(self.give_up(fault, download.remote)),
                },
            }
            retries += 1;
        }
    }

    fn pause_before_retry(&self, fault: &Fault, retries: usize) -> Option<Duration> {
        let pause = *RETRY_PAUSES.get(retries)?;
        match fault {
            Fault::Busy { retry_after, .. } => Some(retry_after.unwrap_or_default().clamp(pause, MAX_RETRY_AFTER)),
            Fault::Interrupted(_) => Some(pause),
            Fault::Unreachable { transient: true, .. } if self.trusted || lock(&self.health).has_answered => {
                Some(pause)
            }
            // The file may have been replaced between its request and that of its checksum.
            Fault::Corrupt(_) if retries == 0 => Some(pause),
            _ => None,
        }
    }

    fn give_up(&self, fault: Fault, remote: &Remote) -> MirrorError {
        let (strikes, advice) = match fault {
            Fault::Local(error) => return error,
            Fault::Unreachable { .. } | Fault::Stalled => (MAX_STRIKES, ""),
            Fault::Busy { .. } | Fault::Interrupted(_) | Fault::Private(_) => (1, ""),
            Fault::Denied(_) if !self.trusted => {
                (0, "; to send credentials, name it in an active profile or a mirror in Maven's settings")
            }
            Fault::Denied(_) if remote.credentials.undecrypted => {
                (0, "; its password looks encrypted, but settings-security.xml does not decrypt it")
            }
            Fault::Denied(_) => (0, "; check its <server>, and any <proxy>, in Maven's settings"),
            Fault::Corrupt(_) | Fault::Unusable(_) => (0, ""),
        };
        let error = self.fail(format!("{fault}{advice}"));
        let mut health = lock(&self.health);
        health.strikes += strikes;
        health.down_since = (health.strikes >= MAX_STRIKES).then(Instant::now);
        error
    }

    fn outage(&self) -> Option<Failure> {
        let health = lock(&self.health);
        let may_recover = self.trusted || health.has_answered;
        health.down_since.filter(|since| !may_recover || since.elapsed() < REST).and(health.failure.clone())
    }

    fn fail(&self, cause: String) -> MirrorError {
        let failure = Failure { trusted: self.trusted, name: self.name.clone(), cause };
        lock(&self.health).failure = Some(failure.clone());
        MirrorError::Upstream(failure)
    }
}
