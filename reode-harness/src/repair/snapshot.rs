//! The files of a folder, in memory. No link is ever followed.

use std::{
    collections::BTreeMap,
    fmt,
    fs::{self, Permissions},
    io,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    sync::Arc,
};

use walkdir::{WalkDir, os::unix::PermissionsExt as _};

use super::Edit;

/// What tools make and keep for themselves.
const SKIPPED: [&str; 6] = [".git", ".gradle", ".pytest_cache", ".venv", "__pycache__", "node_modules"];
/// Beside one of these, `target` is a build's output. Elsewhere it is a package or a module like any other.
const MANIFESTS: [&str; 5] = ["Cargo.toml", "build.sbt", "deps.edn", "pom.xml", "project.clj"];
const MOST_BYTES: u64 = 1 << 30;

/// The files of a [`CommandProject`](crate::CommandProject) at one moment. Snapshots share the files that are the same.
#[derive(Clone, Default)]
pub struct Snapshot(Arc<BTreeMap<PathBuf, Entry>>);

#[derive(Clone, PartialEq, Eq)]
enum Entry {
    Folder,
    File { bytes: Arc<[u8]>, mode: u32 },
    Link(PathBuf),
}

impl Snapshot {
    /// Reads `root` after this snapshot of it, without the folder `home` and with all that is `protected`.
    pub(super) fn next(&self, root: &Path, home: &Path, protected: &[PathBuf]) -> io::Result<Self> {
        let (mut entries, mut total) = (BTreeMap::new(), 0);
        let is_kept = |entry: &walkdir::DirEntry| {
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            // What was recorded once stays so, whatever appears beside it.
            let is_wanted = || self.0.contains_key(path) || protected.iter().any(|kept| kept.starts_with(path));
            entry.path() != home && (!is_generated(entry) || is_wanted())
        };
        for found in WalkDir::new(root).min_depth(1).into_iter().filter_entry(is_kept) {
            let found = found?;
            let (path, metadata) = (found.path().strip_prefix(root).map_err(io::Error::other)?, found.metadata()?);
            total += metadata.len();
            let entry = if total > MOST_BYTES {
                return Err(io::Error::other(format!(
                    "{} holds more than 1 GiB; repair a smaller folder",
                    root.display()
                )));
            } else if metadata.is_dir() {
                Entry::Folder
            } else if metadata.is_symlink() {
                Entry::Link(fs::read_link(found.path())?)
            } else if metadata.is_file() {
                Entry::File { bytes: fs::read(found.path())?.into(), mode: metadata.permissions().mode() & 0o777 }
            } else {
                continue;
            };
            entries.insert(path.to_owned(), self.0.get(path).filter(|old| **old == entry).cloned().unwrap_or(entry));
        }
        Ok(Self(Arc::new(entries)))
    }

    /// Turns the files under `root`, which are those of `now`, into these.
    pub(super) fn restore(&self, root: &Path, now: &Self) -> io::Result<()> {
        // All that differs goes first, so that nothing is written through a link that has taken a folder's place.
        for (path, entry) in now.0.iter().rev().filter(|(path, entry)| self.0.get(*path) != Some(entry)) {
            match entry {
                // One that still holds something skipped, such as a repository, stays.
                Entry::Folder => drop(fs::remove_dir(root.join(path))),
                _ => fs::remove_file(root.join(path))?,
            }
        }
        for (path, entry) in self.0.iter().filter(|(path, entry)| now.0.get(*path) != Some(entry)) {
            let path = root.join(path);
            match entry {
                Entry::Folder => fs::create_dir(&path)?,
                Entry::Link(target) => symlink(target, &path)?,
                Entry::File { bytes, mode } => {
                    io::Write::write_all(&mut fs::File::create_new(&path)?, bytes)?;
                    fs::set_permissions(&path, Permissions::from_mode(*mode))?;
                }
            }
        }
        Ok(())
    }

    /// The files and links that differ.
    pub(super) fn changed<'a>(&'a self, after: &'a Self) -> impl Iterator<Item = &'a Path> {
        let file = |snapshot: &'a Self, path: &Path| snapshot.0.get(path).filter(|entry| **entry != Entry::Folder);
        let new = after.0.keys().filter(|path| !self.0.contains_key(*path));
        self.0.keys().chain(new).map(PathBuf::as_path).filter(move |path| file(self, path) != file(after, path))
    }

    pub(super) fn edit(&self, after: &Self, path: &Path) -> Edit {
        let text = |snapshot: &Self| match snapshot.0.get(path) {
            Some(Entry::File { bytes, .. }) => String::from_utf8_lossy(bytes).into_owned(),
            Some(Entry::Link(target)) => format!("[a link to {}]\n", target.display()),
            Some(Entry::Folder) | None => String::new(),
        };
        Edit::between(path.to_string_lossy(), &text(self), &text(after))
    }
}

fn is_generated(entry: &walkdir::DirEntry) -> bool {
    let is_beside = |manifest| entry.path().with_file_name(manifest).exists();
    // Cargo leaves the tag, and sbt has a second build in `project`.
    let is_marked = || entry.path().join("CACHEDIR.TAG").exists() || entry.path().ends_with("project/target");
    match entry.file_name() {
        name if name == "target" => entry.depth() == 1 || MANIFESTS.into_iter().any(is_beside) || is_marked(),
        name => SKIPPED.iter().any(|skipped| name == *skipped),
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("entries", &self.0.len()).finish()
    }
}
