//! Reads the rule book, which is the data in `book/`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer};

use super::evidence::Evidence;
use super::remedy::Remedy;
use crate::error::Error;
use crate::level::{Level, Target};
use crate::pom::{Artifact, Pattern};
use crate::project::Project;
use crate::text::pattern;
use crate::version;

const LAST_FOR_SPRING_5: Level = 21;

/// In the order of preference: raising a library comes before working around it.
const PAGES: [&str; 10] = [
    include_str!("book/level.toml"),
    include_str!("book/jakarta.toml"),
    include_str!("book/spring.toml"),
    include_str!("book/spring-6.toml"),
    include_str!("book/spring-api.toml"),
    include_str!("book/plugins.toml"),
    include_str!("book/libraries.toml"),
    include_str!("book/testing.toml"),
    include_str!("book/jdk.toml"),
    include_str!("book/last-resorts.toml"),
];

/// Compiled when it is first used: a run in which nothing fails needs no symptom.
#[derive(Debug)]
pub struct Expression(pub LazyLock<Regex, Box<dyn FnOnce() -> Regex + Send>>);

impl<'de> Deserialize<'de> for Expression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Word characters are ASCII here, which keeps a hundred expressions small and quick to compile.
        let ascii = String::deserialize(deserializer)?.replace(r"\w", "[0-9A-Za-z_]").replace(r"\b", r"(?-u:\b)");
        #[cfg(test)]
        Regex::new(&ascii).map_err(serde::de::Error::custom)?;
        Ok(Self(LazyLock::new(Box::new(move || pattern(&ascii)))))
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub id: String,
    pub reason: String,
    /// Behaviour that the remedy cannot keep.
    pub caution: Option<String>,
    /// The first target that it is for.
    #[serde(default)]
    pub since: Level,
    /// The last one.
    until: Option<Level>,
    /// Without one, the rule applies before the first build. Its groups fill `{1}` and `{2}`.
    pub symptom: Option<Expression>,
    /// A rule with a symptom does not wait for it where this library ships, since production would show it too.
    pub shipped: Option<Pattern>,
    #[serde(default)]
    pub evidence: Evidence,
    /// A rule with a symptom does not wait for it where this shows that the build is sure to have it.
    pub sure: Option<Evidence>,
    /// A version floor, which is evidence and remedy in one.
    pub floor: Option<Floor>,
    #[serde(default)]
    pub remedy: Vec<Remedy>,
    /// The step is withdrawn if such a failure is left when no rule applies.
    pub undo: Option<Expression>,
    /// Whether the JVM flags that it adds matter to tests alone.
    #[serde(default)]
    pub tests_only: bool,
    /// Whether it is part of the move from javax to jakarta, as its page says.
    #[serde(skip)]
    pub jakarta: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Floor {
    artifacts: Pattern,
    /// The lowest version that works, from each Java level on.
    needs: BTreeMap<String, String>,
    /// What to raise to, where that is not the floor itself.
    #[serde(default)]
    raise: BTreeMap<String, String>,
}

/// A floor, at one target.
pub struct Needed<'a> {
    pub artifacts: &'a Pattern,
    pub lowest: &'a str,
    pub raise_to: &'a str,
}

impl Needed<'_> {
    /// The first of `uses` that is below the floor.
    pub fn unmet_by<'u>(&self, uses: &'u BTreeSet<Artifact>) -> Option<&'u Artifact> {
        uses.iter().find(|used| self.artifacts.matches(used) && version::is_below(&used.version, self.lowest))
    }
}

impl Rule {
    pub fn floor_at(&self, target: Target) -> Option<Needed<'_>> {
        fn latest(versions: &BTreeMap<String, String>, target: Target) -> Option<&str> {
            versions.range(..=target.to_string()).next_back().map(|(_, version)| version.as_str())
        }
        let Floor { artifacts, needs, raise } = self.floor.as_ref()?;
        let lowest = latest(needs, target)?;
        Some(Needed { artifacts, lowest, raise_to: latest(raise, target).unwrap_or(lowest) })
    }
}

/// Something that is known not to run on a target, whatever the tests say.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Incompatibility {
    pub artifacts: Pattern,
    #[serde(default)]
    pub since: Level,
    /// It only fails beside this library.
    pub with: Option<Pattern>,
    /// Only the Java that matches fails, and `reason` is the hint for it.
    pub code: Option<Expression>,
    /// Unless its file also has this.
    pub without: Option<Expression>,
    pub reason: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Page {
    jakarta: bool,
    rule: Vec<Rule>,
    incompatible: Vec<Incompatibility>,
}

/// The rules for one target.
#[derive(Debug)]
pub struct Book {
    pub target: Target,
    /// Whether to move from javax to jakarta even if the target does not need it.
    pub jakarta: bool,
    pub rules: Vec<Rule>,
    pub incompatibilities: Vec<Incompatibility>,
}

impl Book {
    pub fn open(target: Target) -> Result<Self, Error> {
        let mut book = Self { target, jakarta: false, rules: Vec::new(), incompatibilities: Vec::new() };
        for page in PAGES {
            let Page { jakarta, rule, incompatible } =
                toml::from_str(page).map_err(|error| Error::Bug(format!("rule book: {error}")))?;
            let in_force = |rule: &Rule| {
                (rule.since..=rule.until.unwrap_or(Level::MAX)).contains(&target.level())
                    && (rule.floor.is_none() || rule.floor_at(target).is_some())
            };
            book.rules.extend(rule.into_iter().filter(in_force).map(|rule| Rule { jakarta, ..rule }));
            book.incompatibilities.extend(incompatible.into_iter().filter(|known| known.since <= target.level()));
        }
        Ok(book)
    }

    /// The rules for a project. It moves to jakarta if that is asked for, or if its Spring cannot read the target's classes.
    pub fn rules_for(&self, original: &Project) -> Result<Vec<&Rule>, Error> {
        let (old_spring, mut moves) = (Pattern::new("org.springframework:spring-context (,6)"), self.jakarta);
        for module in original.built().filter(|_| self.target.level() > LAST_FOR_SPRING_5) {
            moves = moves || original.libraries(module)?.iter().any(|library| old_spring.matches(&library.artifact));
        }
        Ok(self.rules.iter().filter(|rule| moves || !rule.jakarta).collect())
    }

    pub fn rule(&self, id: &str) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.id == id)
    }
}
