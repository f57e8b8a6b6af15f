//! The values in an application's `.properties` and YAML files.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::error::Error;
use crate::project::Project;
use crate::text::pattern;

/// Each key, with its dots, and its plain value. A file of another kind has none.
pub fn read(project: &Project, file: &str) -> Result<Vec<(String, String)>, Error> {
    static ENTRY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^([ \t]*)([A-Za-z][A-Za-z0-9_.-]*)[ \t]*[:=][ \t]*(.*)"));
    let is_yaml = file.ends_with(".yml") || file.ends_with(".yaml");
    if !is_yaml && !file.ends_with(".properties") {
        return Ok(Vec::new());
    }
    let text = project.text(file)?;
    let (mut entries, mut path) = (Vec::new(), Vec::<(usize, &str)>::new());
    for (_, [indent, name, value]) in text.as_str().lines().filter_map(|line| Some(ENTRY.captures(line)?.extract())) {
        path.retain(|(depth, _)| is_yaml && *depth < indent.len());
        path.push((indent.len(), name));
        let value = match is_yaml {
            true if value.starts_with('#') => String::new(),
            true => value.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\'']).to_owned(),
            false => value.trim().replace('\\', ""),
        };
        entries.push((path.iter().map(|(_, name)| *name).collect::<Vec<_>>().join("."), value));
    }
    Ok(entries)
}

/// Fills each `${name}` and `${name:default}` that `lookup` or its default can.
pub fn fill(text: &str, lookup: impl Fn(&str) -> Option<String>) -> String {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{([A-Za-z0-9_.-]+)(?::([^{}\n]*))?\}"));
    let value = |found: &Captures| {
        lookup(&found[1]).unwrap_or_else(|| found.get(2).map_or(&found[0], |default| default.as_str()).to_owned())
    };
    PLACEHOLDER.replace_all(text, value).into_owned()
}
