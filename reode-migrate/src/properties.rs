//! The values in an application's `.properties` and YAML files.

use std::sync::LazyLock;

use regex::Regex;

use crate::error::Error;
use crate::project::Project;
use crate::text::{interpolate, pattern};

pub struct Entry {
    /// With the dots that YAML's nesting stands for.
    pub key: String,
    pub value: String,
    /// Whether anything is written after the key, be it only a pair of quotes.
    pub has_value: bool,
    pub start: usize,
    /// Where its document of the file ends.
    pub end: usize,
}

/// A file of another kind has none.
pub fn read(project: &Project, file: &str) -> Result<Vec<Entry>, Error> {
    static ENTRY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^([ \t]*)([A-Za-z][A-Za-z0-9_.-]*)[ \t]*[:=][ \t]*(.*)"));
    let is_yaml = file.ends_with(".yml") || file.ends_with(".yaml");
    if !is_yaml && !file.ends_with(".properties") {
        return Ok(Vec::new());
    }
    let (text, mut start) = (project.text(file)?, 0);
    let (mut entries, mut document, mut path) = (Vec::new(), Vec::new(), Vec::<(usize, &str)>::new());
    for line in text.as_str().split_inclusive('\n').chain(["---"]) {
        if ["---", "#---"].contains(&line.trim_end()) {
            entries.extend(document.drain(..).map(|entry| Entry { end: start, ..entry }));
        } else if let Some((_, [indent, name, written])) = ENTRY.captures(line).map(|found| found.extract()) {
            path.retain(|(depth, _)| is_yaml && *depth < indent.len());
            path.push((indent.len(), name));
            let key = path.iter().map(|(_, name)| *name).collect::<Vec<_>>().join(".");
            let written = if is_yaml && written.starts_with('#') { "" } else { written.trim() };
            let value = match is_yaml {
                true => written.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\'']).to_owned(),
                false => written.replace('\\', ""),
            };
            document.push(Entry { key, value, has_value: !written.is_empty(), start, end: start });
        }
        start += line.len();
    }
    Ok(entries)
}

/// Boot reads `contextPath`, `context-path` and `context_path` alike.
pub fn relaxed(key: &str) -> String {
    key.replace(['-', '_'], "").to_lowercase()
}

/// Fills each `${name}` and `${name:default}` that `lookup` or its default can.
pub fn fill(text: &str, lookup: impl Fn(&str) -> Option<String>) -> String {
    interpolate(text, |placeholder| match placeholder.split_once(':') {
        Some((name, default)) => lookup(name).or_else(|| Some(default.to_owned())),
        None => lookup(placeholder),
    })
}
