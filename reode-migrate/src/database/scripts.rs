//! The SQL scripts that a project ships for someone to load by hand.

use std::sync::LazyLock;

use regex::Regex;

use super::Engine;
use crate::error::Error;
use crate::project::Project;
use crate::text::pattern;
use crate::{tree, version};

const DIALECTS: [&str; 12] = [
    "mysql",
    "mariadb",
    "postgres",
    "postgresql",
    "pg",
    "h2",
    "hsqldb",
    "derby",
    "oracle",
    "sqlserver",
    "mssql",
    "sqlite",
];

/// Each script's path and text, those that create something first. What the project loads by itself is left to it.
pub fn of(project: &Project, engine: Engine) -> Result<Vec<(String, String)>, Error> {
    static CREATES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)create\s+(?:table|database|schema)"));
    static INSERTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)insert\s+into"));
    let own = match engine {
        Engine::MySql => &DIALECTS[..2],
        Engine::Postgres => &DIALECTS[2..5],
        Engine::Redis => return Ok(Vec::new()),
    };
    let fits = |file: &&str| {
        let path = file.to_lowercase();
        let mut named = path.split(['/', '.', '-', '_']).filter(|word| DIALECTS.contains(word)).peekable();
        path.ends_with(".sql") && (named.peek().is_none() || named.any(|word| own.contains(&word)))
    };
    let mut files: Vec<_> = project.tree().files().filter(fits).collect();
    let mut loads_by_convention = false;
    for module in project.built() {
        for artifact in project.libraries(module)?.iter().map(|library| &library.artifact) {
            if ["flyway-core", "liquibase-core"].contains(&artifact.name()) {
                files.retain(|file| !file.contains("migration") && !file.contains("changelog"));
            }
            loads_by_convention |= artifact.name() == "spring-boot" && version::is_below(&artifact.version, "2");
        }
    }
    let poms = project.built().map(|module| module.path.as_str());
    for source in project.config_files().chain(poms).chain(project.java_files()) {
        let text = project.text(source)?;
        for line in text.as_str().lines().filter(|line| !line.trim_start().starts_with(['#', '/', '*'])) {
            loads_by_convention |= line.contains("mode") && line.to_lowercase().trim_end().ends_with("always");
            if line.contains(".sql") {
                files.retain(|file| !line.contains(tree::file_name(file)));
            }
        }
    }
    files.retain(|file| {
        !loads_by_convention || !["/schema", "/data"].iter().any(|name| file.contains(&format!("resources{name}")))
    });

    let mut scripts = Vec::new();
    for file in files {
        let text = project.text(file)?.as_str().to_owned();
        if CREATES.is_match(&text) || INSERTS.is_match(&text) {
            scripts.push((file.to_owned(), text));
        }
    }
    scripts.sort_by_cached_key(|(_, text)| !CREATES.is_match(text));
    Ok(scripts)
}
