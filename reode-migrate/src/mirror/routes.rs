//! Which upstreams are in force, and in which order.

use std::collections::BTreeSet;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use url::Url;

use super::Repository;
use super::access::Credentials;
use super::cache::Cache;
use super::download::Remote;
use super::path::Kind;
use super::settings::Settings;
use super::upstream::{Source, Upstream};

/// An upstream, and what it is asked for.
#[derive(Clone)]
pub struct Route {
    pub upstream: Arc<Upstream>,
    pub releases: bool,
    pub snapshots: bool,
}

impl Route {
    pub fn carries(&self, kind: Kind) -> bool {
        match kind {
            Kind::Release => self.releases,
            Kind::Snapshot | Kind::SnapshotMetadata => self.snapshots,
            Kind::Listing => self.releases || self.snapshots,
        }
    }
}

pub struct Routes {
    settings: Settings,
    cache: Cache,
    /// Part of the identity of a project's repository, so that a run never sees what only another was allowed to get.
    allowed_hosts: BTreeSet<String>,
    /// The trusted ones come first.
    routes: Vec<Route>,
    project_folders: BTreeSet<String>,
}

impl Routes {
    pub fn new(settings: Settings, cache: Cache, allowed_hosts: &[String]) -> Self {
        let repositories = settings.repositories.clone();
        let allowed_hosts = allowed_hosts.iter().cloned().collect();
        let mut routes = Self { settings, cache, allowed_hosts, routes: Vec::new(), project_folders: BTreeSet::new() };
        repositories.iter().for_each(|repository| routes.add(repository, true));
        routes
    }

    pub fn all(&self) -> &[Route] {
        &self.routes
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The ids of the project's `file:` repositories, which the host must not read on its behalf.
    pub fn project_folders(&self) -> &BTreeSet<String> {
        &self.project_folders
    }

    pub fn add_from_project(&mut self, repository: Repository) {
        let url = Url::parse(&repository.url).ok();
        let place =
            |url: &Url| (url.host_str().map(String::from), url.port(), url.path().trim_end_matches('/').to_owned());
        let mut defaults = self.settings.defaults.iter().filter_map(|default| Url::parse(&default.url).ok());
        if url.as_ref().is_some_and(|url| defaults.any(|default| place(&default) == place(url))) {
            return;
        }
        if repository.url.starts_with("file:") && !repository.id.contains(',') {
            self.project_folders.insert(repository.id);
        } else {
            self.add(&repository, false);
        }
    }

    fn add(&mut self, repository: &Repository, trusted: bool) {
        let (id, url) = (&repository.id, Url::parse(&repository.url).ok());
        let upstream = match (self.settings.mirror_of(id, url.as_ref()), url) {
            (None, url) => self.upstream(id, url, trusted, None),
            (Some(mirror), _) if !mirror.blocked => self.upstream(&mirror.id, Url::parse(&mirror.url).ok(), true, None),
            (Some(_), Some(url)) if !trusted && url.scheme() == "http" => {
                let url = url.as_str().replacen("http", "https", 1);
                return self.add_from_project(Repository { url, ..repository.clone() });
            }
            (Some(mirror), url) => self.upstream(id, url, trusted, Some(&mirror.id)),
        };
        let (releases, snapshots) = (repository.releases, repository.snapshots);
        let makes_redundant = |route: &Route| {
            route.upstream.trusted
                && route.upstream.url().is_some_and(|url| Some(url) == upstream.url())
                && (route.releases || !releases)
                && (route.snapshots || !snapshots)
        };
        if !upstream.trusted && self.routes.iter().any(makes_redundant) {
            return;
        }
        if let Some(route) = self.routes.iter_mut().find(|route| route.upstream.identity == upstream.identity) {
            route.releases |= releases;
            route.snapshots |= snapshots;
        } else if releases || snapshots {
            self.routes.push(Route { upstream: Arc::new(upstream), releases, snapshots });
            self.routes.sort_by_key(|route| !route.upstream.trusted);
        }
    }

    fn upstream(&self, id: &str, url: Option<Url>, trusted: bool, blocked_by: Option<&str>) -> Upstream {
        let mut credentials = if trusted { self.settings.credentials(id) } else { Credentials::default() };
        if let Some(url) = url.as_ref().filter(|url| trusted && !url.username().is_empty()) {
            let decode = |text| percent_decode_str(text).decode_utf8_lossy();
            credentials.log_in(&decode(url.username()), &decode(url.password().unwrap_or_default()));
        }
        let url = url.and_then(bare);
        let id = id.escape_debug();
        let name = match &url {
            // Some hosts of private repositories put a token in the path.
            Some(url) if trusted => format!("`{id}` ({})", &url[..url::Position::BeforePath]),
            Some(url) => format!("`{id}` ({url})"),
            None => format!("`{id}`"),
        };
        let identity = match &url {
            Some(url) if blocked_by.is_some() => format!("blocked {url}"),
            Some(url) if trusted => url.to_string(),
            Some(url) => self.allowed_hosts.iter().fold(format!("project {url}"), |all, host| all + " " + host),
            None => format!("{trusted} {name}"),
        };
        let shelf = self.cache.shelf(trusted, url.as_ref().and_then(Url::host_str).unwrap_or("local"), &identity);
        let folder =
            url.as_ref().filter(|url| trusted && url.scheme() == "file").and_then(|url| url.to_file_path().ok());
        let source = match (blocked_by, folder, url) {
            (Some(mirror), ..) => Source::Blocked(mirror.to_owned()),
            (_, Some(folder), _) => Source::Folder(folder),
            (_, _, Some(url)) if matches!(url.scheme(), "http" | "https") => {
                Source::Remote(Box::new(Remote::new(url, credentials)))
            }
            _ => Source::Unsupported,
        };
        Upstream::new(name, identity, trusted, source, shelf)
    }
}

/// The URL without anything that may be secret, and without a final slash.
fn bare(mut url: Url) -> Option<Url> {
    // These fail only for URLs that have no such part.
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.set_fragment(None);
    url.path_segments_mut().ok()?.pop_if_empty();
    Some(url)
}
