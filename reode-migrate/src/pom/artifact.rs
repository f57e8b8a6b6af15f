//! Names of artifacts, and patterns that match them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::glob;
use crate::version;

/// `group:artifact`, at a version. The version is empty where none is known.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Artifact {
    pub id: String,
    pub version: String,
}

impl Artifact {
    pub fn group(&self) -> &str {
        self.id.split_once(':').map_or("", |(group, _)| group)
    }

    pub fn name(&self) -> &str {
        self.id.split_once(':').map_or(&self.id, |(_, name)| name)
    }

    /// The folder that holds all versions in a repository.
    pub fn folder(&self) -> String {
        format!("{}/{}", self.group().replace('.', "/"), self.name())
    }

    /// The path in a repository of the file whose name ends in `ending`, such as `.pom`.
    pub fn path(&self, ending: &str) -> String {
        format!("{}/{version}/{}-{version}{ending}", self.folder(), self.name(), version = self.version)
    }
}

impl From<String> for Artifact {
    fn from(text: String) -> Self {
        match text.match_indices(':').nth(1) {
            Some((at, _)) => Self { id: text[..at].to_owned(), version: text[at + 1..].to_owned() },
            None => Self { id: text, version: String::new() },
        }
    }
}

impl From<Artifact> for String {
    fn from(artifact: Artifact) -> Self {
        artifact.to_string()
    }
}

impl fmt::Display for Artifact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.id, if self.version.is_empty() { "" } else { ":" }, self.version)
    }
}

/// `group:artifact` with `*` for any text and `|` between alternatives, then perhaps a space and a version range.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern(String);

impl Pattern {
    pub fn new(pattern: impl Into<String>) -> Self {
        Self(pattern.into())
    }

    pub fn matches(&self, artifact: &Artifact) -> bool {
        let in_range = |(_, range)| version::is_fixed(&artifact.version) && version::in_range(&artifact.version, range);
        self.names(&artifact.id) && self.0.split_once(' ').is_none_or(in_range)
    }

    #[cfg(test)]
    pub fn plain_ids(&self) -> impl Iterator<Item = String> {
        self.alternatives().filter(|id| !id.contains('*')).map(str::to_owned)
    }

    fn alternatives(&self) -> impl Iterator<Item = &str> {
        self.0.split(' ').take(1).flat_map(|ids| ids.split('|'))
    }

    /// Whether the pattern covers `id` at some version.
    pub fn names(&self, id: &str) -> bool {
        self.alternatives().any(|pattern| glob(pattern, id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_has_wildcards_alternatives_and_a_range() {
        let pattern = Pattern::new("a:b|org.x*:x-* [2,3)");
        let matches = |artifact: &str| pattern.matches(&artifact.to_owned().into());
        assert!(matches("a:b:2.1") && matches("org.x.y:x-core:2"));
        assert!(!matches("a:b:3") && !matches("a:bc:2") && !matches("org.x:y-core:2") && !matches("a:b"));
    }
}
