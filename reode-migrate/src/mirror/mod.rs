//! A read-only Maven repository on the loopback interface, through which sandboxed builds get their dependencies.
//!
//! It holds the user's credentials and alone writes the shared cache. `docs/repositories.md` states its rules.

mod access;
mod cache;
mod checksum;
mod download;
mod error;
mod guard;
mod metadata;
mod network;
mod password;
mod path;
mod resolver;
mod routes;
mod server;
mod settings;
mod super_pom;
#[cfg(test)]
mod tests;
mod upstream;

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use quick_xml::escape::escape;

pub use self::error::{Failure, MirrorError};
pub use self::guard::AllowedHosts;
use self::path::RepositoryPath;
use self::resolver::Resolver;
use self::server::Server;

/// What a [`Mirror`] is made from.
#[derive(Clone, Debug)]
pub struct MirrorConfig {
    /// The folder of the shared cache.
    pub cache: PathBuf,
    /// Maven's installation, which names the default repository and holds the global settings.
    pub maven_home: PathBuf,
    /// The user's `settings.xml`. `settings-security.xml` is looked for beside it.
    pub user_settings: Option<PathBuf>,
    /// Each `HOST` or `HOST:PORT` that a project's repository may use although its address is not public.
    pub allowed_hosts: Vec<String>,
}

/// A `<repository>` or `<pluginRepository>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    /// The id, which the user's mirrors are matched against.
    pub id: String,
    /// The URL, with its properties filled in.
    pub url: String,
    /// Whether it is asked for releases.
    pub releases: bool,
    /// Whether it is asked for snapshots.
    pub snapshots: bool,
}

/// A running mirror. It stops serving when it is dropped.
pub struct Mirror {
    resolver: Arc<Resolver>,
    server: Server,
}

impl Mirror {
    /// Reads Maven's settings and starts to listen. No repository is asked yet.
    pub async fn start(config: MirrorConfig) -> Result<Self, MirrorError> {
        let resolver = Arc::new(blocking(move || Resolver::new(&config)).await?);
        let server = Server::start(Arc::clone(&resolver)).await.map_err(MirrorError::Listen)?;
        Ok(Self { resolver, server })
    }

    /// Adds the repositories that the untouched POMs name. Adding one again changes nothing.
    pub fn add_project_repositories(&self, repositories: Vec<Repository>) {
        let mut routes = self.resolver.routes();
        repositories.into_iter().for_each(|repository| routes.add_from_project(repository));
    }

    /// Where the mirror listens.
    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    /// The settings for a sandboxed Maven, to be passed as both `-s` and `-gs`.
    ///
    /// A project's `file:` repositories are exempt from the mirror, so that Maven reads them inside the sandbox.
    pub fn settings_xml(&self) -> String {
        let routes = self.resolver.routes();
        let url = self.server.url();
        let exempt: String = routes.project_folders().iter().map(|id| format!(",!{}", escape(id))).collect();
        let groups = routes.settings().plugin_groups.iter();
        let groups: String = groups.map(|group| format!("<pluginGroup>{}</pluginGroup>", escape(group))).collect();
        // Maven asks for snapshots only if it knows of a repository that has them, and it never sees the user's.
        let repository = format!("<id>reode</id><url>{url}</url>");
        format!(
            "<settings>
  <interactiveMode>false</interactiveMode>
  <mirrors><mirror>{repository}<mirrorOf>*{exempt}</mirrorOf></mirror></mirrors>
  <pluginGroups>{groups}</pluginGroups>
  <profiles>
    <profile>
      <id>reode-mirror</id>
      <repositories><repository>{repository}</repository></repositories>
      <pluginRepositories><pluginRepository>{repository}</pluginRepository></pluginRepositories>
    </profile>
  </profiles>
  <activeProfiles><activeProfile>reode-mirror</activeProfile></activeProfiles>
</settings>
"
        )
    }

    /// The local file for a path such as `g/a/1/a-1.pom`, or `None` if no repository has it.
    pub async fn fetch(&self, path: &str) -> Result<Option<PathBuf>, MirrorError> {
        let path = RepositoryPath::parse(path).ok_or_else(|| MirrorError::Path(path.to_owned()))?;
        self.resolver.resolve(&path).await
    }

    /// Folders in Maven's layout that hold the releases fetched so far, one for each upstream, in order of precedence.
    pub fn cache_dirs(&self) -> Vec<PathBuf> {
        self.resolver.routes().all().iter().filter_map(|route| route.upstream.releases_folder()).collect()
    }

    /// The latest failure of each repository that has had one, even if another repository made up for it.
    pub fn failures(&self) -> Vec<Failure> {
        self.resolver.routes().all().iter().filter_map(|route| route.upstream.failure()).collect()
    }
}

impl fmt::Debug for Mirror {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Mirror").field("address", &self.address()).finish_non_exhaustive()
    }
}

/// Runs `work` where it may block.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// Locks state that stays valid when a holder panics.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
