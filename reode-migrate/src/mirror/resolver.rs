//! Finds a path among the upstreams.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use futures::future::join_all;

use super::cache::Cache;
use super::metadata::{self, Metadata};
use super::network::Network;
use super::path::{METADATA, RepositoryPath};
use super::routes::{Route, Routes};
use super::settings::{Settings, system_property};
use super::{MirrorConfig, MirrorError, lock};

type Found = Result<Option<PathBuf>, MirrorError>;

pub struct Resolver {
    network: Network,
    cache: Cache,
    routes: Mutex<Routes>,
    in_flight: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

impl Resolver {
    pub fn new(config: &MirrorConfig) -> Result<Self, MirrorError> {
        let settings = Settings::load(&config.maven_home, config.user_settings.as_deref(), &system_property)?;
        let network = Network::new(&settings, &config.allowed_hosts)?;
        let cache = Cache::open(&config.cache)?;
        let routes = Mutex::new(Routes::new(settings, cache.clone(), &config.allowed_hosts));
        Ok(Self { network, cache, routes, in_flight: Mutex::default() })
    }

    pub fn routes(&self) -> MutexGuard<'_, Routes> {
        lock(&self.routes)
    }

    pub async fn resolve(&self, path: &RepositoryPath) -> Found {
        if path.is_metadata() {
            return self.metadata(path).await;
        }
        if let Some(listing) = path.unresolved_snapshot().and_then(|_| path.sibling(METADATA))
            && let Some(file) = self.metadata(&listing).await?
            && let Some(build) = metadata::read(&file).and_then(|root| metadata::latest_build(&root, path))
        {
            return self.artifact(&build).await;
        }
        self.artifact(path).await
    }

    /// The first repository's copy. The project's are asked only once every trusted one has said that it has none.
    async fn artifact(&self, path: &RepositoryPath) -> Found {
        let _turn = self.turn(path).await;
        for routes in self.tiers(path) {
            if let Some(file) = routes.iter().find_map(|route| route.upstream.cached(path)) {
                return Ok(Some(file));
            }
            let mut error = None;
            for route in &routes {
                match self.ask(route, path).await {
                    Ok(Some(file)) => return Ok(Some(file)),
                    answer => error = error.or(answer.err()),
                }
            }
            error.map_or(Ok(()), Err)?;
        }
        Ok(None)
    }

    async fn metadata(&self, path: &RepositoryPath) -> Found {
        let _turn = self.turn(path).await;
        let mut files = Vec::new();
        for routes in self.tiers(path) {
            let answers = join_all(routes.iter().map(|route| self.ask(route, path))).await;
            let mut error = None;
            for (route, answer) in routes.into_iter().zip(answers) {
                match answer {
                    Ok(Some(file)) => files.push((route, file)),
                    answer => error = error.or(answer.err()),
                }
            }
            error.filter(|_| files.is_empty()).map_or(Ok(()), Err)?;
        }
        let read = |(route, file): (Route, PathBuf)| Some(Metadata { root: metadata::read(&file)?, route, file });
        metadata::combine(&files.into_iter().filter_map(read).collect::<Vec<_>>(), path.kind, &self.cache)
    }

    /// Old POMs name many dead repositories, so the failure of a project's only means that it lacks the file.
    async fn ask(&self, route: &Route, path: &RepositoryPath) -> Found {
        match route.upstream.get(&self.network, path).await {
            Err(MirrorError::Upstream(failure)) if !failure.trusted => Ok(None),
            answer => answer,
        }
    }

    /// The trusted routes for `path`, and the project's.
    fn tiers(&self, path: &RepositoryPath) -> [Vec<Route>; 2] {
        let routes = self.routes();
        let carriers = routes.all().iter().filter(|route| route.carries(path.kind)).cloned();
        carriers.partition(|route| route.upstream.trusted).into()
    }

    /// Waits for other requests for `path`, whose answer is then in the cache.
    async fn turn(&self, path: &RepositoryPath) -> tokio::sync::OwnedMutexGuard<()> {
        let queue = {
            let mut in_flight = lock(&self.in_flight);
            in_flight.retain(|_, queue| queue.strong_count() > 0);
            let queue = in_flight.get(path.as_str()).and_then(Weak::upgrade).unwrap_or_default();
            in_flight.insert(path.as_str().to_owned(), Arc::downgrade(&queue));
            queue
        };
        queue.lock_owned().await
    }
}
