//! Where a batch's projects come from, and what they are called.

use std::collections::HashMap;
use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{At, Error};

/// A project of a batch. It displays without the password that a URL may hold.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// The folder with the project's top POM.
    Folder(PathBuf),
    /// A git repository with a POM at its root.
    Git {
        /// What git fetches from.
        url: String,
        /// A branch, a tag or a whole commit id. By default, the repository's `HEAD`.
        revision: Option<String>,
    },
}

impl FromStr for Source {
    type Err = Error;

    /// Reads `SCHEME://…` and `USER@HOST:PATH` as git URLs, which may end in `#REVISION`, and all else as a folder.
    fn from_str(text: &str) -> Result<Self, Error> {
        let is_url = text.split_once(':').is_some_and(|(start, rest)| {
            !start.contains('/') && (rest.starts_with("//") || start.contains('@')) && !Path::new(text).exists()
        });
        if is_url {
            let (url, revision) = text.split_once('#').map_or((text, None), |(url, end)| (url, Some(end.to_owned())));
            return Ok(Self::Git { url: url.to_owned(), revision });
        }
        Self::folder(text)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(f),
            Self::Git { url, revision: None } => f.write_str(&public(url)),
            Self::Git { url, revision: Some(revision) } => write!(f, "{}#{revision}", public(url)),
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Source").field(&self.to_string()).finish()
    }
}

/// `url` without its user, its password and its query.
pub(super) fn public(url: &str) -> String {
    let url = url.split('?').next().unwrap_or(url);
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let user = rest.split('/').next().and_then(|authority| authority.rfind('@'));
    format!("{scheme}://{}", &rest[user.map_or(0, |at| at + 1)..])
}

/// The parts of a URL that can name a folder, the repository's name last.
pub(super) fn url_parts(url: &str) -> Vec<String> {
    let url = public(url);
    let place = url.split_once("://").map_or(&*url, |(_, place)| place).trim_end_matches('/');
    parts(place.strip_suffix(".git").unwrap_or(place), &['/', ':'])
}

fn parts(text: &str, separators: &[char]) -> Vec<String> {
    text.split(separators).filter(|part| !["", ".", ".."].contains(part)).map(str::to_owned).collect()
}

impl Source {
    /// The project in a folder, or that of a `pom.xml`. The path is made absolute, so that `.` has a name.
    ///
    /// # Errors
    /// When the path is empty or the current folder is gone.
    pub fn folder(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        // A link keeps the name that the user knows it by.
        let has_dots = path.components().any(|part| part == Component::ParentDir);
        let real = path.canonicalize().ok().filter(|_| has_dots);
        let path = real.map_or_else(|| std::path::absolute(path), Ok).at(path)?;
        let folder = path.parent().filter(|_| path.ends_with("pom.xml")).unwrap_or(&path);
        Ok(Self::Folder(folder.components().collect()))
    }

    /// Its tails, shortest first.
    fn tails(&self) -> Vec<String> {
        let (parts, end) = match self {
            Self::Folder(folder) => (parts(&folder.to_string_lossy(), &['/']), String::new()),
            Self::Git { url, revision } => {
                (url_parts(url), revision.iter().map(|name| format!("#{}", name.replace('/', "-"))).collect())
            }
        };
        (0..parts.len()).rev().map(|start| parts[start..].join("/") + &end).collect()
    }
}

/// For each of `sources`, its shortest tail that no other ends in, or else all of it.
pub(super) fn names(sources: &[Source]) -> Result<Vec<String>, Error> {
    let tails: Vec<_> = sources.iter().map(Source::tails).collect();
    let mut uses: HashMap<&String, usize> = HashMap::new();
    tails.iter().flatten().for_each(|tail| *uses.entry(tail).or_default() += 1);
    let mut taken = HashMap::new();
    let mut names = Vec::new();
    for (source, tails) in sources.iter().zip(&tails) {
        let name = tails.iter().find(|tail| uses[tail] == 1).or(tails.last()).map_or("project", String::as_str);
        if let Some(other) = taken.insert(name, source) {
            return Err(Error::SameName(other.to_string(), source.to_string()));
        }
        names.push(name.to_owned());
    }
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(sources: &str) -> Result<String, Error> {
        let sources: Vec<Source> = sources.split(' ').map(|source| source.parse().unwrap()).collect();
        Ok(names(&sources)?.join(" "))
    }

    #[test]
    fn a_name_is_the_shortest_tail_that_is_unique() {
        assert_eq!(named("/a/x/shop /b/x/shop/ /y/shop/pom.xml /till").unwrap(), "a/x/shop b/x/shop y/shop till");
        assert_eq!(named("/shop /a/shop").unwrap(), "shop a/shop");
        let urls = "https://h.test/ann/ssm.git git@h.test:bo/ssm /w/api file:///w/../b#fix/1";
        assert_eq!(named(urls).unwrap(), "ann/ssm bo/ssm api b#fix-1");
        assert!(matches!(named("https://h.test/a ssh://h.test/a.git"), Err(Error::SameName(..))));
    }

    #[test]
    fn a_password_is_never_shown() {
        let source: Source = "https://ann:hunter@2@h.test/a@b?token=hunter#v1".parse().unwrap();
        assert_eq!(format!("{source} {source:?}"), r#"https://h.test/a@b#v1 Source("https://h.test/a@b#v1")"#);
    }
}
