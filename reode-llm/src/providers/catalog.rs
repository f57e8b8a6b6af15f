//! The catalogue: layers of facts about models, of which later ones win field by field.

use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use toml::Table;

use crate::{Error, Price, Profile, Result, Usd};

const VERSION: i64 = 1;

static BUILT_IN: LazyLock<Result<Arc<File>>> =
    LazyLock::new(|| File::parse(include_str!("models.toml"), "the built-in catalogue"));

#[derive(Clone, Debug, Default)]
pub(super) struct Catalog {
    overrides: Vec<Arc<File>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(default, rename = "model")]
    entries: Vec<Entry>,
}

#[derive(Debug, Deserialize)]
struct Entry {
    provider: String,
    /// Whole names, or prefixes that end in `*`.
    names: Vec<String>,
    #[serde(flatten)]
    facts: Table,
}

impl File {
    fn parse(text: &str, source: &str) -> Result<Arc<Self>> {
        let bad = |problem: String| Error::Config(format!("{source} cannot be used: {}", problem.trim_end()));
        let table: Table = toml::from_str(text).map_err(|error| bad(error.to_string()))?;
        if table.get("version").and_then(toml::Value::as_integer) != Some(VERSION) {
            return Err(bad(format!("it must start with `version = {VERSION}`")));
        }
        let file: Self = table.try_into().map_err(|error: toml::de::Error| bad(error.to_string()))?;
        for entry in &file.entries {
            Profile::deserialize(entry.facts.clone())
                .map_err(|error| bad(format!("in the entry for {:?}: {error}", entry.names)))?;
        }
        Ok(Arc::new(file))
    }
}

impl Entry {
    fn covers(&self, provider: &str, id: &str) -> bool {
        let matches = |name: &String| match name.strip_suffix('*') {
            Some(prefix) => id.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix)),
            None => name.eq_ignore_ascii_case(id) || name.eq_ignore_ascii_case(undated(id)),
        };
        self.provider.eq_ignore_ascii_case(provider) && self.names.iter().any(matches)
    }
}

impl Catalog {
    pub(super) fn add(&mut self, text: &str, source: &str) -> Result<()> {
        self.overrides.push(File::parse(text, source)?);
        Ok(())
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        BUILT_IN.iter().chain(&self.overrides).flat_map(|file| &file.entries)
    }

    pub(super) fn providers(&self) -> impl Iterator<Item = &str> {
        self.entries().map(|entry| &*entry.provider)
    }

    /// Every whole name, with its provider.
    pub(super) fn names(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.entries().flat_map(|entry| entry.names.iter().map(|name| (&*entry.provider, &**name)));
        all.filter(|(_, name)| !name.ends_with('*'))
    }

    pub(super) fn profile(&self, provider: &str, id: &str) -> Result<Profile> {
        BUILT_IN.as_ref().map_err(Clone::clone)?;
        self.merge(Table::new(), |entry| entry.covers(provider, id))
    }

    /// Claude on a cloud: Anthropic's facts with the cloud's own laid over them. Unless those have a price, it is
    /// `percent` of Anthropic's, or unknown.
    pub(super) fn resold(&self, provider: &str, id: &str, percent: Option<u64>) -> Result<Profile> {
        let claude = claude_name(id);
        let mut facts = Table::new();
        self.entries()
            .filter(|entry| entry.covers("anthropic", claude))
            .for_each(|entry| facts.extend(entry.facts.clone()));
        facts.remove("price");
        let mut profile = self.merge(facts, |entry| entry.covers(provider, id) || entry.covers(provider, claude))?;
        let list_price = self.profile("anthropic", claude)?.price;
        profile.price = profile.price.or(list_price.zip(percent).map(|(price, percent)| scale(price, percent)));
        Ok(profile)
    }

    fn merge(&self, mut facts: Table, applies: impl Fn(&Entry) -> bool) -> Result<Profile> {
        self.entries().filter(|entry| applies(entry)).for_each(|entry| facts.extend(entry.facts.clone()));
        Profile::deserialize(facts).map_err(|error| Error::Config(error.to_string()))
    }
}

fn scale(price: Price, percent: u64) -> Price {
    let scale = |amount: Usd| Usd::from_nanos(amount.nanos().saturating_mul(percent).div_ceil(100));
    Price {
        input: scale(price.input),
        output: scale(price.output),
        cache_read: price.cache_read.map(scale),
        cache_write: price.cache_write.map(scale),
        long: price.long,
    }
}

/// Anthropic's own name inside an id such as `us.anthropic.claude-opus-4-6-v1:0` or `claude-haiku-4-5@20251001`.
fn claude_name(id: &str) -> &str {
    let name = id.rsplit("anthropic.").next().unwrap_or(id);
    let name = name.split(['@', ':']).next().unwrap_or(name);
    name.rsplit_once("-v").filter(|(_, version)| version.parse::<u8>().is_ok()).map_or(name, |(name, _)| name)
}

/// The name without a snapshot's date, as in `-20251001` or `-2026-03-17`.
fn undated(id: &str) -> &str {
    let strip = |shape: &str| {
        let (name, date) = id.split_at_checked(id.len().checked_sub(shape.len())?)?;
        let fits = date
            .bytes()
            .zip(shape.bytes())
            .all(|(b, shape)| if shape == b'#' { b.is_ascii_digit() } else { b == shape });
        fits.then_some(name)
    };
    strip("-20######").or(strip("-20##-##-##")).unwrap_or(id)
}
