//! The properties that a Spring Boot project sets, and what later releases of Boot made of them.

use std::collections::{BTreeMap, HashMap};
use std::io::BufReader;
use std::sync::LazyLock;

use regex::Regex;
use reode_judge::Finding;
use serde::Deserialize;

use crate::error::Error;
use crate::pom::Artifact;
use crate::project::{Module, Project};
use crate::text::pattern;
use crate::version;

const BOOT: &str = "org.springframework.boot:spring-boot";
/// A release forgets a dropped property after a while, so these are read on the way up.
const WAYPOINTS: [&str; 4] = ["2.0.9.RELEASE", "2.3.12.RELEASE", "2.7.18", "3.0.13"];
const WITH_METADATA: [&str; 3] = ["", "-autoconfigure", "-actuator-autoconfigure"];

/// A property that the raised Boot no longer reads.
pub struct Unread {
    pub file: String,
    pub line: usize,
    pub key: String,
    /// The property that has taken its place.
    pub heir: Option<String>,
    /// Where a property can be added to its document of the file.
    pub end: usize,
    pub of_boot_1: bool,
}

impl Unread {
    pub fn finding(&self) -> Finding {
        Finding::new("unread-property", format!("Spring Boot no longer reads {}", self.key)).at(&self.file, self.line)
    }
}

#[derive(Deserialize)]
struct Metadata {
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    deprecation: Option<Deprecation>,
}

#[derive(Deserialize)]
struct Deprecation {
    level: Option<String>,
    replacement: Option<String>,
}

pub fn version(project: &Project, module: &Module) -> Result<Option<String>, Error> {
    let Some(module) = project.module(&module.path) else { return Ok(None) };
    Ok(project
        .libraries(module)?
        .iter()
        .find(|library| library.artifact.id == BOOT)
        .map(|boot| boot.artifact.version.clone()))
}

/// The properties that the upgrade has left unread, and whose heir is not set beside them.
pub fn unread(project: &Project, original: &Project) -> Result<Vec<Unread>, Error> {
    let mut by_upgrade: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for module in project.built().filter(|module| project.boot_settings(module).next().is_some()) {
        if let Some(upgrade) =
            version(original, module)?.zip(version(project, module)?).filter(|(old, new)| version::is_below(old, new))
        {
            by_upgrade.entry(upgrade).or_default().extend(project.boot_settings(module));
        }
    }
    let mut unread = Vec::new();
    for ((old, new), files) in by_upgrade {
        let already = dropped(project, [old.as_str()])?;
        let on_the_way = WAYPOINTS
            .into_iter()
            .filter(|release| version::is_below(&old, release) && version::is_below(release, &new));
        let dropped = dropped(project, on_the_way.chain([new.as_str()]))?;
        for file in files {
            let text = project.text(file)?;
            let keys = keys(text.as_str(), !file.ends_with(".properties"));
            for &(ref key, start, end) in keys.iter().filter(|(key, ..)| !already.contains_key(&relaxed(key))) {
                let Some(first) = dropped.get(&relaxed(key)) else { continue };
                let heirs = std::iter::successors(Some(first), |heir| dropped.get(&relaxed(heir.as_ref()?)));
                let heir = heirs.take(WAYPOINTS.len() + 1).last().cloned().flatten();
                let is_heir = |other: &str| heir.as_ref().is_some_and(|heir| relaxed(heir) == relaxed(other));
                if !keys.iter().any(|(other, _, other_end)| *other_end == end && is_heir(other)) {
                    let (file, line, of_boot_1) = (file.to_owned(), text.line_of(start), version::is_below(&old, "2"));
                    unread.push(Unread { file, line, key: key.clone(), heir, end, of_boot_1 });
                }
            }
        }
    }
    Ok(unread)
}

/// Whether one of a module's files sets the property `key`.
pub fn is_set(project: &Project, module: &Module, key: &str) -> Result<bool, Error> {
    for file in project.boot_settings(module) {
        if keys(project.text(file)?.as_str(), !file.ends_with(".properties"))
            .iter()
            .any(|(set, ..)| relaxed(set) == relaxed(key))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What these releases, oldest first, say that they no longer read, each with its replacement.
fn dropped<'a>(
    project: &Project,
    releases: impl IntoIterator<Item = &'a str>,
) -> Result<HashMap<String, Option<String>>, Error> {
    let mut dropped = HashMap::new();
    for (release, part) in releases.into_iter().flat_map(|release| WITH_METADATA.map(|part| (release, part))) {
        let artifact = Artifact { id: format!("{BOOT}{part}"), version: release.to_owned() };
        let Some(mut jar) = project.reactor.catalog.jar(&artifact)? else { continue };
        let metadata = jar
            .by_name("META-INF/spring-configuration-metadata.json")
            .ok()
            .and_then(|file| serde_json::from_reader::<_, Metadata>(BufReader::new(file)).ok());
        for Property { name, deprecation } in metadata.into_iter().flat_map(|metadata| metadata.properties) {
            match deprecation.filter(|deprecation| deprecation.level.as_deref() == Some("error")) {
                Some(Deprecation { replacement, .. }) => dropped.insert(relaxed(&name), replacement),
                None => dropped.remove(&relaxed(&name)),
            };
        }
    }
    Ok(dropped)
}

/// Boot reads `contextPath`, `context-path` and `context_path` alike.
fn relaxed(key: &str) -> String {
    key.replace(['-', '_'], "").to_lowercase()
}

/// The keys that have a plain value, each with its place and the end of its document.
fn keys(text: &str, is_yaml: bool) -> Vec<(String, usize, usize)> {
    static ENTRY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^([ \t]*)([A-Za-z][A-Za-z0-9_.-]*)[ \t]*[:=][ \t]*([^#\s]?)"));
    let (mut keys, mut document, mut parents) = (Vec::new(), Vec::new(), Vec::<(usize, &str)>::new());
    let mut start = 0;
    for line in text.split_inclusive('\n').chain(["---"]) {
        if ["---", "#---"].contains(&line.trim_end()) {
            keys.extend(document.drain(..).map(|(key, at)| (key, at, start)));
        } else if let Some((_, [indent, name, value])) = ENTRY.captures(line).map(|found| found.extract()) {
            parents.retain(|(depth, _)| is_yaml && *depth < indent.len());
            parents.push((indent.len(), name));
            if !value.is_empty() {
                document.push((parents.iter().map(|(_, name)| *name).collect::<Vec<_>>().join("."), start));
            }
        }
        start += line.len();
    }
    keys
}
