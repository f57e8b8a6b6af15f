//! Which profiles of a POM are active.

use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};

use super::Pom;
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
    /// From `-P` in `.mvn/maven.config`.
    profiles: Vec<String>,
}

impl Environment {
    pub fn new(jdk: Level, maven_config: &str) -> Self {
        let config = maven_config.replace("-D ", "-D").replace("-P ", "-P");
        let flags = |flag| config.split_whitespace().filter_map(move |word| word.strip_prefix(flag));
        let pairs = flags("-D").map(|pair| pair.split_once('=').unwrap_or((pair, "true")));
        Self {
            jdk,
            properties: pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            profiles: flags("-P").flat_map(|ids| ids.split(',')).map(str::to_owned).collect(),
        }
    }

    /// The positions of the active profiles of `pom`. `module` is where files are looked for.
    pub fn active(&self, pom: &Pom, module: Option<(&Tree, &str)>) -> Vec<usize> {
        let profiles = pom.root().all("profiles/profile");
        let matching = |test: &dyn Fn(&Element) -> bool| -> Vec<usize> {
            profiles.iter().enumerate().filter(|(_, profile)| test(profile)).map(|(at, _)| at).collect()
        };
        let active = matching(&|profile| {
            let mut conditions = profile.all("activation/*");
            conditions.retain(|condition| condition.name != "activeByDefault");
            profile.text("id").is_some_and(|id| self.profiles.iter().any(|chosen| chosen == id))
                || !conditions.is_empty() && conditions.iter().all(|condition| self.holds(condition, module))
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
