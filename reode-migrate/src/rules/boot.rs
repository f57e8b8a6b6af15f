//! The properties that a Spring Boot project sets, and what later releases of Boot made of them.

use std::collections::{BTreeMap, HashMap};
use std::io::BufReader;

use reode_judge::Finding;
use serde::Deserialize;

use crate::error::Error;
use crate::pom::Artifact;
use crate::project::{Module, Project};
use crate::properties::{self, Entry, relaxed};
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
    Ok(project
        .libraries_here(module)?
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
            let mut set = properties::read(project, file)?;
            set.retain(|entry| entry.has_value);
            for &Entry { ref key, start, end, .. } in set.iter().filter(|it| !already.contains_key(&relaxed(&it.key))) {
                let Some(first) = dropped.get(&relaxed(key)) else { continue };
                let heirs = std::iter::successors(Some(first), |heir| dropped.get(&relaxed(heir.as_ref()?)));
                let heir = heirs.take(WAYPOINTS.len() + 1).last().cloned().flatten();
                let is_heir = |other: &str| heir.as_ref().is_some_and(|heir| relaxed(heir) == relaxed(other));
                if !set.iter().any(|other| other.end == end && is_heir(&other.key)) {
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
        if properties::read(project, file)?.iter().any(|set| set.has_value && relaxed(&set.key) == relaxed(key)) {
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
