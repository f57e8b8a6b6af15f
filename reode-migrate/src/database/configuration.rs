//! What a project's configuration and code say about its local servers.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use super::{Database, Engine};
use crate::error::Error;
use crate::project::Project;
use crate::properties;
use crate::text::pattern;

const LOCAL: &str = r"(?:localhost|127\.0\.0\.1)";

/// What one server must have.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub databases: BTreeSet<String>,
    pub users: BTreeSet<String>,
    /// Only Redis checks one.
    pub password: Option<String>,
}

static SQL_URL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"jdbc(?:\\?:[a-z0-9]+)?\\?:(mysql|mariadb|postgresql)\\?:(?://{LOCAL}?(?:\\?:([0-9]+))?/)?([A-Za-z0-9_$-]+)"
    ))
});
static USER: LazyLock<Regex> = LazyLock::new(|| {
    const NAME: &str = r"([\p{L}_][\w.-]*)";
    pattern(&format!(
        r#"(?i-u:user(?:name)?)["']?[ \t]*(?:[=:>(,]|value=)[ \t]*["']?{NAME}|getConnection\([^,;]+,\s*"{NAME}""#
    ))
});
static REDIS_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"(?:redis://(?:[^:@/\s]*:(?<password>[^@\s]*)@)?|Jedis(?:Pool)?\([^;"]*"){LOCAL}(?:(?::|",\s*)(?<port>[0-9]+))?"#
    ))
});

pub fn read(project: &Project) -> Result<BTreeMap<Database, Contents>, Error> {
    // What the tests say comes last, and so counts.
    let mut files: Vec<_> = project.config_files().collect();
    files.sort_by_key(|file| (project.is_test(file), std::cmp::Reverse(file.len())));
    let mut values = HashMap::new();
    for file in &files {
        values.extend(properties::read(project, file)?.into_iter().map(|entry| (entry.key, entry.value)));
    }
    let poms = project.built().map(|module| module.path.as_str());
    let mut servers: BTreeMap<_, Contents> = BTreeMap::new();
    for file in files.into_iter().chain(poms).chain(project.java_files()) {
        let text = project.text(file)?;
        if !["jdbc", "edis"].iter().any(|word| text.as_str().contains(word)) {
            continue;
        }
        let in_pom = |name: &str| project.module_of(file)?.model.property(name);
        let lookup = |name: &str| in_pom(name).or_else(|| values.get(name).cloned());
        let fill = |text: &str| properties::fill(&properties::fill(text, lookup), lookup);
        let lines = text.as_str().lines().filter(|line| !line.trim_start().starts_with(['#', '/', '*']));
        let text = fill(&lines.collect::<Vec<_>>().join("\n"));

        for url in SQL_URL.captures_iter(&text) {
            let engine = if &url[1] == "postgresql" { Engine::Postgres } else { Engine::MySql };
            let server = servers.entry(Database::at(engine, url.get(2).map(|port| port.as_str()))).or_default();
            server.databases.insert(url[3].to_owned());
            let users = USER.captures_iter(&text).filter_map(|found| found.get(1).or(found.get(2)));
            server.users.extend(users.map(|user| user.as_str().to_owned()));
        }
        let entries = properties::read(project, file)?;
        let setting = |names: &[&str]| {
            let is_named = |key: String| key.contains("redis") && names.iter().any(|name| key.ends_with(name));
            entries.iter().find(|entry| is_named(entry.key.to_lowercase())).map(|entry| fill(&entry.value))
        };
        let mut redis = Vec::new();
        for address in REDIS_ADDRESS.captures_iter(&text) {
            redis.push(["port", "password"].map(|name| address.name(name).map(|part| part.as_str().to_owned())));
        }
        let (host, port) = (setting(&["host", "hostname", ".ip"]), setting(&["port"]));
        if host.map_or(port.is_some(), |host| ["localhost", "127.0.0.1"].contains(&&*host)) {
            redis.push([port, setting(&["password", "pass", "auth"])]);
        }
        for [port, password] in redis {
            let server = servers.entry(Database::at(Engine::Redis, port.as_deref())).or_default();
            server.password = password.filter(|password| !password.is_empty());
        }
    }
    Ok(servers)
}
