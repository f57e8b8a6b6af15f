//! The files of a project: a folder, with edits laid over it in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::error::{At, Error};
use crate::text::{Splice, spliced};

/// A recorded change to one file. A file that is not there counts as empty, and one that is left empty is removed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileEdit {
    pub path: String,
    pub splices: Vec<Splice>,
}

/// Paths are relative and use `/`. Only regular files are listed, so no link leads a reader out of the folder.
#[derive(Clone, Debug)]
pub struct Tree {
    root: Arc<Path>,
    files: Arc<BTreeSet<String>>,
    edited: BTreeMap<String, Arc<[u8]>>,
}

impl Tree {
    pub fn open(root: &Path) -> Result<Self, Error> {
        let mut files = BTreeSet::new();
        for entry in sources(root).filter(|entry| !entry.as_ref().is_ok_and(|entry| !entry.file_type().is_file())) {
            files.extend(relative(root, entry?.path()));
        }
        Ok(Self { root: root.into(), files: Arc::new(files), edited: BTreeMap::new() })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(String::as_str)
    }

    /// The files in `folder`, at any depth.
    pub fn files_in(&self, folder: &str) -> impl Iterator<Item = &str> {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        self.files.range(start.clone()..).take_while(move |file| file.starts_with(&start)).map(String::as_str)
    }

    pub fn contains(&self, path: &str) -> bool {
        self.files.contains(path)
    }

    /// The files that differ from the folder, with their contents; none for a file that is removed.
    pub fn edited(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.edited.iter().map(|(path, bytes)| (path.as_str(), &**bytes))
    }

    /// A file's bytes; none if there is no such file.
    pub fn read(&self, path: &str) -> Result<Vec<u8>, Error> {
        match self.edited.get(path) {
            Some(bytes) => Ok(bytes.to_vec()),
            None if self.contains(path) => fs::read(self.root.join(path)).at(self.root.join(path)),
            None => Ok(Vec::new()),
        }
    }

    /// This tree with `edits` made, in order.
    pub fn with<'a>(&self, edits: impl IntoIterator<Item = &'a FileEdit>) -> Result<Self, Error> {
        let mut tree = self.clone();
        edits.into_iter().try_for_each(|edit| tree.edit(edit))?;
        Ok(tree)
    }

    fn edit(&mut self, edit: &FileEdit) -> Result<(), Error> {
        let misfit = || io::Error::other("a recorded edit does not fit the file");
        let bytes = spliced(&self.read(&edit.path)?, &edit.splices).ok_or_else(misfit).at(&edit.path)?;
        if bytes.is_empty() && !edit.splices.is_empty() {
            Arc::make_mut(&mut self.files).remove(&edit.path);
        } else if !self.contains(&edit.path) {
            Arc::make_mut(&mut self.files).insert(edit.path.clone());
        }
        self.edited.insert(edit.path.clone(), bytes.into());
        Ok(())
    }

    /// The paths at which `other` has other bytes, or where only one of the two has a file.
    pub fn differences(&self, other: &Self) -> Result<Vec<String>, Error> {
        // Two states of one opened folder can differ only in their edits.
        let shares_folder = Arc::ptr_eq(&self.root, &other.root);
        let may_differ =
            |path: &&String| !shares_folder || [self, other].iter().any(|it| it.edited.contains_key(*path));
        let mut paths = Vec::new();
        for path in self.files.union(&other.files).filter(may_differ) {
            if self.contains(path) != other.contains(path) || self.read(path)? != other.read(path)? {
                paths.push(path.clone());
            }
        }
        Ok(paths)
    }
}

/// Everything under `root`, parents first, except git's files and Maven's output.
pub fn sources(root: &Path) -> impl Iterator<Item = Result<DirEntry, Error>> {
    // Under `src` it is data for tests.
    let is_output = |entry: &DirEntry| {
        let is_data = || entry.path().iter().rev().take(entry.depth()).any(|part| part == "src");
        entry.file_name() == "target" && entry.path().with_file_name("pom.xml").exists() && !is_data()
    };
    walk(root, move |entry| entry.file_name() != ".git" && !is_output(entry))
}

/// Everything under `root` that `enter` accepts, parents first. Links are not followed.
pub fn walk(root: &Path, enter: impl FnMut(&DirEntry) -> bool) -> impl Iterator<Item = Result<DirEntry, Error>> {
    WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter().filter_entry(enter).map(move |entry| {
        entry.map_err(|error| Error::Io { path: error.path().unwrap_or(root).to_owned(), cause: error.into() })
    })
}

pub fn relative(root: &Path, path: &Path) -> Option<String> {
    path.strip_prefix(root).ok()?.to_str().map(str::to_owned)
}

/// Resolves `path` against the folder `base`. `None` if it leaves the tree.
pub fn join(base: &str, path: &str) -> Option<String> {
    let mut parts: Vec<&str> = if path.starts_with('/') { return None } else { Vec::new() };
    for part in base.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

/// The folder of `path`; empty at the root.
pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Whether `path` lies in `folder`, at any depth.
pub fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}
