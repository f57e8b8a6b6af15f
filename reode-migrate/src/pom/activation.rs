//! Which profiles of a POM are active.

use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};

use super::{Argument, Pom, arguments};
use crate::level::{self, Level};
use crate::tree::{self, Tree};
use crate::version;
use crate::xml::Element;

/// What activation depends on.
#[derive(Debug)]
pub struct Environment {
    pub jdk: Level,
    /// From `-D` in `.mvn/maven.config`.
    pub properties: BTreeMap<String, String>,
    /// From `-P` in `.mvn/maven.config`: whether each is turned on or off.
    profiles: BTreeMap<String, bool>,
}

impl Environment {
    pub fn new(jdk: Level, maven_config: &str) -> Self {
        let (mut properties, mut profiles) = (BTreeMap::new(), BTreeMap::new());
        for (_, argument) in arguments(maven_config) {
            match argument {
                Argument::Property(name, value) => drop(properties.insert(name.to_owned(), value.to_owned())),
                Argument::Profile(id, is_on) => *profiles.entry(id.to_owned()).or_insert(true) &= is_on,
                Argument::Other(_) => {}
            }
        }
        Self { jdk, properties, profiles }
    }

    /// The positions of the active profiles of `pom`. `module` is where files are looked for.
    pub fn active(&self, pom: &Pom, module: Option<(&Tree, &str)>) -> Vec<usize> {
        let profiles = pom.root().all("profiles/profile");
        let matching = |test: &dyn Fn(&Element) -> bool| -> Vec<usize> {
            let chosen = |profile: &Element| self.profiles.get(profile.text("id")?).copied();
            (0..profiles.len()).filter(|&at| chosen(profiles[at]).unwrap_or_else(|| test(profiles[at]))).collect()
        };
        let active = matching(&|profile| {
            let mut conditions = profile.all("activation/*");
            conditions.retain(|condition| condition.name != "activeByDefault");
            !conditions.is_empty() && conditions.iter().all(|condition| self.holds(condition, module))
        });
        if active.is_empty() {
            matching(&|profile| profile.text("activation/activeByDefault") == Some("true"))
        } else {
            active
        }
    }

    fn holds(&self, condition: &Element, module: Option<(&Tree, &str)>) -> bool {
        let exists = |path: &str| {
            let path = path.trim_start_matches("${basedir}/").trim_start_matches("${project.basedir}/");
            let path = module.and_then(|(tree, folder)| Some((tree, tree::join(folder, path)?)));
            path.is_some_and(|(tree, path)| tree.root().join(path).exists())
        };
        match condition.name.as_str() {
            "jdk" => accepts_jdk(&condition.value, self.jdk),
            "property" => match (condition.text("name"), condition.text("value")) {
                (Some(name), None) => negatable(name, |name| self.properties.contains_key(name)),
                (Some(name), Some(value)) => {
                    negatable(value, |value| self.properties.get(name).is_some_and(|set| set == value))
                }
                (None, _) => false,
            },
            "os" => condition.children.iter().all(|fact| negatable(&fact.value.to_lowercase(), is_this_system)),
            "file" => condition
                .text("exists")
                .map_or_else(|| condition.text("missing").is_some_and(|path| !exists(path)), exists),
            _ => false,
        }
    }
}

/// Whether the `<jdk>` condition of a profile holds on `jdk`.
pub fn accepts_jdk(condition: &str, jdk: Level) -> bool {
    let running = format!("{}.0.1", level::specification(jdk));
    if condition.starts_with(['[', '(']) {
        version::in_range(&running, condition)
    } else {
        negatable(condition, |prefix| running.starts_with(prefix))
    }
}

fn negatable(text: &str, test: impl Fn(&str) -> bool) -> bool {
    text.strip_prefix('!').map_or_else(|| test(text), |negated| !test(negated))
}

fn is_this_system(fact: &str) -> bool {
    match fact {
        "mac" | "mac os x" => OS == "macos",
        "amd64" => ARCH == "x86_64",
        _ => ["unix", OS, ARCH].contains(&fact),
    }
}
