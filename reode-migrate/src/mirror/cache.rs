//! The cache on disk. Files appear in it by renaming only, so that processes can share it without locks.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;

use super::MirrorError;
use super::checksum::fingerprint;
use super::path::{Kind, RepositoryPath};
use crate::disk;

const FORMAT: &str = "v1";

/// How long metadata, snapshots and the absence of a file are believed.
pub const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
}

/// The part of the cache that belongs to one repository.
pub struct Shelf {
    pub cache: Cache,
    folder: PathBuf,
}

/// What a repository last said about a path.
pub struct Entry {
    /// `None` if it did not have the file.
    pub file: Option<PathBuf>,
    pub fresh: bool,
}

impl Cache {
    pub fn open(folder: &Path) -> Result<Self, MirrorError> {
        let root = std::path::absolute(folder).map_err(MirrorError::cache(folder))?.join(FORMAT);
        let partial = root.join("partial");
        let downloads = fs::create_dir_all(&partial).and_then(|()| fs::read_dir(&partial));
        for download in downloads.map_err(MirrorError::cache(&partial))?.flatten() {
            if is_fresh(&download.path()) == Some(false) {
                // Left by a process that was killed. Another one may be removing it too.
                let _ = fs::remove_file(download.path());
            }
        }
        Ok(Self { root })
    }

    /// The shelf for `identity`. `label` only helps people to find it.
    pub fn shelf(&self, trusted: bool, label: &str, identity: &str) -> Shelf {
        let label: String = label.chars().filter(|c| c.is_ascii_alphanumeric() || ".-".contains(*c)).take(60).collect();
        let tier = if trusted { "trusted" } else { "project" };
        Shelf { cache: self.clone(), folder: self.root.join(tier).join(format!("{label}-{}", fingerprint(identity))) }
    }

    pub fn partial_file(&self) -> Result<NamedTempFile, MirrorError> {
        let folder = self.root.join("partial");
        NamedTempFile::new_in(&folder).map_err(MirrorError::cache(&folder))
    }

    /// A file that holds `text`.
    pub fn merged(&self, text: &str) -> Result<PathBuf, MirrorError> {
        let target = self.root.join("merged").join(fingerprint(text));
        if !target.is_file() {
            let mut file = self.partial_file()?;
            file.write_all(text.as_bytes()).map_err(MirrorError::cache(&target))?;
            publish(file, &target)?;
        }
        Ok(target)
    }
}

impl Shelf {
    pub fn releases(&self) -> PathBuf {
        self.folder.join("releases")
    }

    pub fn file(&self, path: &RepositoryPath) -> PathBuf {
        let folder = if path.kind == Kind::Release { self.releases() } else { self.folder.join("changing") };
        folder.join(path.as_str())
    }

    fn marker(&self, path: &RepositoryPath) -> PathBuf {
        self.folder.join("missing").join(fingerprint(path.as_str()))
    }

    pub fn entry(&self, path: &RepositoryPath) -> Option<Entry> {
        let file = self.file(path);
        match is_fresh(&file) {
            Some(fresh) => Some(Entry { file: Some(file), fresh: fresh || path.kind == Kind::Release }),
            None => is_fresh(&self.marker(path)).map(|fresh| Entry { file: None, fresh }),
        }
    }

    pub fn note_missing(&self, path: &RepositoryPath) -> Result<(), MirrorError> {
        if path.kind != Kind::Release {
            // There is usually no outdated copy to remove.
            let _ = fs::remove_file(self.file(path));
        }
        let marker = self.marker(path);
        create_parent(&marker).and_then(|()| fs::write(&marker, "")).map_err(MirrorError::cache(&marker))
    }
}

/// Gives a complete file its name. It is synced first, since a release cut short by a crash would stay for ever.
pub fn publish(file: NamedTempFile, target: &Path) -> Result<(), MirrorError> {
    let ready = file.as_file().sync_data().and_then(|()| create_parent(target));
    ready.and_then(|()| Ok(file.persist(target).map(drop)?)).map_err(MirrorError::cache(target))
}

fn create_parent(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)
}

/// `None` if there is no such file.
fn is_fresh(file: &Path) -> Option<bool> {
    disk::age(file).filter(|_| file.is_file()).map(|age| age < LIFETIME)
}
