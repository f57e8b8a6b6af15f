//! Throw-away database servers, for tests and applications that expect one on this machine.

mod configuration;
mod recipes;
mod scripts;
mod server;

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

pub use self::server::Server;
use crate::error::Error;
use crate::project::Project;
use crate::text::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Engine {
    MySql,
    Postgres,
    Redis,
}

/// A server that a project expects. Its databases, users and password are read from the project whenever it starts, so
/// that no password is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Database {
    pub engine: Engine,
    pub port: u16,
}

impl Database {
    /// `port` is as the project writes it, if it does.
    fn at(engine: Engine, port: Option<&str>) -> Self {
        let usual = match engine {
            Engine::MySql => 3306,
            Engine::Postgres => 5432,
            Engine::Redis => 6379,
        };
        Self { engine, port: port.and_then(|port| port.parse().ok()).filter(|port| *port > 0).unwrap_or(usual) }
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = match self.engine {
            Engine::MySql => "MySQL",
            Engine::Postgres => "PostgreSQL",
            Engine::Redis => "Redis",
        };
        write!(f, "{name} on port {}", self.port)
    }
}

/// The servers of `project` whose absence can explain `failures`, which are traces or logs.
pub fn needed<'a>(project: &Project, failures: impl IntoIterator<Item = &'a str>) -> Result<Vec<Database>, Error> {
    // Pools often keep the driver's own exception to themselves.
    static REFUSED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            "Connection refused|ConnectException|Communications link failure|Connection to [^ ]+ refused|\
             (?:obtain|get|open|acquire) JDBC Connection|Connections could not be acquired|\
             checkout a Connection has timed out|Cannot create PoolableConnectionFactory|\
             GetConnectionTimeoutException|Could not create connection to database server|\
             Access to DialectResolutionInfo cannot be null",
        )
    });
    static NO_REDIS: LazyLock<Regex> = LazyLock::new(|| pattern("[JR]edisConnection(?:Failure)?Exception"));
    let (mut refused, mut no_redis) = (false, false);
    for failure in failures {
        (refused, no_redis) = (refused || REFUSED.is_match(failure), no_redis || NO_REDIS.is_match(failure));
    }
    if !refused && !no_redis {
        return Ok(Vec::new());
    }
    let mut needed = named(project, &[])?;
    let usual = Database::at(Engine::Redis, None);
    if no_redis && needed.iter().all(|database| database.engine != usual.engine && database.port != usual.port) {
        needed.push(usual);
    }
    Ok(needed)
}

/// The local servers that `project` names, and the `known` ones. One for each port.
pub fn named(project: &Project, known: &[Database]) -> Result<Vec<Database>, Error> {
    let mut named: Vec<_> = known.iter().copied().chain(configuration::read(project)?.into_keys()).collect();
    named.sort_by_key(|database| database.port);
    named.dedup_by_key(|database| database.port);
    Ok(named)
}

#[cfg(test)]
mod tests;
