//! Visiting files in parallel. The `ignore` crate's own walker goes by path, which a race can lead outside the root, so
//! only its matchers are used.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::overrides::{Override, OverrideBuilder};
use rayon::prelude::*;
use rustix::fs::{AtFlags, Dir, FileType, statat};

use super::root::{open_file, open_folder, read};
use super::{FileError, FileProblem, Files};
use crate::task::lock;

const DEEPEST: usize = 100;
/// A later file outranks an earlier one.
const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];
const LARGEST_IGNORE_FILE: u64 = 1 << 20;

/// Which files to visit, as ripgrep's `--glob` says it.
pub(crate) struct Selection(Override);

impl Selection {
    pub fn new(glob: Option<&str>) -> Result<Self, ignore::Error> {
        let mut builder = OverrideBuilder::new(".");
        if let Some(glob) = glob {
            builder.add(glob.trim_start_matches("./"))?;
        }
        builder.build().map(Self)
    }
}

/// A regular file or a symlink.
pub(crate) struct Found<'a> {
    /// From the root.
    pub path: &'a Path,
    pub is_link: bool,
    folder: &'a OwnedFd,
}

impl Found<'_> {
    pub fn open(&self) -> Result<File, FileProblem> {
        Ok(open_file(self.folder, self.path.file_name().unwrap_or_default())?.0)
    }
}

type Visit<'a> = dyn Fn(Found<'_>) -> Result<(), FileProblem> + Sync + 'a;

impl Files {
    /// Visits the file `start`, or the files under it apart from `.git` and what is ignored. Symlinks below it are not
    /// followed. Returns what could not be visited, in order.
    pub(crate) fn walk(
        &self,
        start: &Path,
        selection: &Selection,
        visit: &Visit<'_>,
    ) -> Result<Vec<FileError>, FileError> {
        let walk = Walk { files: self, selection, visit, faults: Mutex::default() };
        walk.start(start).map_err(|problem| problem.at(start))?;
        let mut faults = std::mem::take(&mut *lock(&walk.faults));
        faults.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(faults)
    }
}

struct Walk<'a> {
    files: &'a Files,
    selection: &'a Selection,
    visit: &'a Visit<'a>,
    faults: Mutex<Vec<FileError>>,
}

impl Walk<'_> {
    fn start(&self, start: &Path) -> Result<(), FileProblem> {
        let root = &self.files.root;
        let real = root.resolve(start)?;
        let (mut folder, mut path, mut rules) = (root.folder("".as_ref())?, PathBuf::new(), Vec::new());
        for name in &real {
            rules.extend(ignore_rules(&folder, &path, &IGNORE_FILES));
            path.push(name);
            if path == real && kind(&folder, name)? != FileType::Directory {
                return (self.visit)(Found { path: &path, is_link: false, folder: &folder });
            }
            folder = open_folder(&folder, name)?;
        }
        self.folder(&folder, &path, &rules.iter().collect::<Vec<_>>())
    }

    fn folder(&self, folder: &OwnedFd, path: &Path, outer: &[&Gitignore]) -> Result<(), FileProblem> {
        if path.iter().count() > DEEPEST {
            return Err(FileProblem::TooDeep { limit: DEEPEST });
        }
        let entries = entries(folder)?;
        let present: Vec<_> =
            IGNORE_FILES.into_iter().filter(|it| entries.iter().any(|(name, _)| name == it)).collect();
        let own = ignore_rules(folder, path, &present);
        let rules: Vec<_> = outer.iter().copied().chain(&own).collect();

        entries.par_iter().for_each(|(name, kind)| {
            let path = path.join(name);
            let is_folder = *kind == FileType::Directory;
            let rule = rules.iter().rev().map(|it| it.matched(&path, is_folder)).find(|it| !it.is_none());
            let ignored =
                rule.is_some_and(|it| it.is_ignore()) || self.selection.0.matched(&path, is_folder).is_ignore();
            let visited = match kind {
                _ if ignored || self.files.root.hides(&path) => Ok(()),
                FileType::Directory => {
                    open_folder(folder, name).map_err(Into::into).and_then(|inner| self.folder(&inner, &path, &rules))
                }
                FileType::RegularFile | FileType::Symlink => {
                    (self.visit)(Found { path: &path, is_link: *kind == FileType::Symlink, folder })
                }
                _ => Ok(()),
            };
            if let Err(problem) = visited {
                lock(&self.faults).push(problem.at(path));
            }
        });
        Ok(())
    }
}

fn entries(folder: &OwnedFd) -> Result<Vec<(OsString, FileType)>, FileProblem> {
    let mut entries = Vec::new();
    for entry in Dir::new(folder.try_clone()?)? {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name != "." && name != ".." && name != ".git" {
            let known = Some(entry.file_type()).filter(|it| *it != FileType::Unknown);
            entries.push((name.into(), known.map_or_else(|| kind(folder, name), Ok)?));
        }
    }
    Ok(entries)
}

fn kind(folder: &OwnedFd, name: &OsStr) -> Result<FileType, FileProblem> {
    Ok(FileType::from_raw_mode(statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode))
}

/// As in git, a file that cannot be read and a line that is no pattern ignore nothing.
fn ignore_rules(folder: &OwnedFd, path: &Path, names: &[&str]) -> Option<Gitignore> {
    let mut builder = None;
    for name in names {
        let Ok(bytes) = open_file(folder, name.as_ref()).and_then(|it| read(it, LARGEST_IGNORE_FILE)) else { continue };
        let builder = builder.get_or_insert_with(|| GitignoreBuilder::new(path));
        for line in encoding_rs::UTF_8.decode(&bytes).0.lines() {
            let _ = builder.add_line(None, line);
        }
    }
    builder?.build().ok()
}
