//! The folder of one run in the user's cache. It outlives an interrupted run, so that the next can continue.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::digest::{self, hex, sha256};
use crate::disk::{self, lock, remove_folder};
use crate::error::{At, Error};
use crate::options::Options;
use crate::tree::{self, Tree};

/// What an interrupted run leaves for the next.
const LASTING: [&str; 5] = ["inputs.json", "journal.db", "spent.json", "journal.db-wal", "journal.db-shm"];

/// All that a run's result depends on. A run continues only if none of it has changed.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub struct Inputs {
    /// REODE's version, which is also the version of this file and of the state in the journal.
    version: String,
    options: String,
    pub project: String,
}

impl Inputs {
    pub fn new(snapshot: &Tree, options: &Options, out: &Path) -> Result<Self, Error> {
        let Options { target, from, allowed_hosts, isolation, timeout, jakarta, openrewrite, recipes, .. } = options;
        // Not the budget, so that a run can be continued with more.
        let models = &options.models;
        let mut files = Sha256::new();
        for entry in tree::sources(snapshot.root()) {
            let entry = entry?;
            let (path, kind) = (entry.path(), entry.file_type());
            files.update(path.strip_prefix(snapshot.root()).unwrap_or(path).as_os_str().as_encoded_bytes());
            if kind.is_file() {
                let (mut file, facts) = (File::open(path).at(path)?, fs::metadata(path).at(path)?);
                files.update(format!("\0{} {}\0", facts.len(), facts.permissions().mode() & 0o100));
                files.update(digest::of::<Sha256>(&mut file).at(path)?);
            } else {
                files.update(format!("\0{:?}\0", fs::read_link(path).ok()));
            }
        }
        let settings = options.settings_digest();
        // Two builds between releases share a version number, but not the time at which they were made.
        let built = std::env::current_exe().and_then(fs::metadata).and_then(|program| program.modified()).ok();
        Ok(Self {
            version: format!("{} {built:?}", env!("CARGO_PKG_VERSION")),
            options: format!(
                "{target} {from:?} {settings} {allowed_hosts:?} {isolation} {timeout:?} {jakarta} {openrewrite} {recipes:?} {models:?} {out:?}"
            ),
            project: hex(&files.finalize()),
        })
    }

    pub fn digest(&self) -> String {
        sha256([&*self.version, &self.options, &self.project].join("\0"))
    }
}

/// What became of an earlier, interrupted run of the same project.
#[derive(Debug, PartialEq, Eq)]
pub enum Earlier {
    None,
    Continued,
    /// It was dropped, because this has changed.
    Outdated(&'static str),
}

/// A locked folder, which is removed at the end unless the run is [kept](Self::keep).
pub struct RunFolder {
    path: PathBuf,
    /// Starts the names of all the folders of this project.
    prefix: String,
    kept: AtomicBool,
    _lock: File,
}

impl RunFolder {
    pub fn create(cache: &Path, project: &Path) -> Result<Self, Error> {
        let runs = cache.join("runs");
        fs::create_dir_all(&runs).at(&runs)?;
        let prefix = format!("{:.16}-", sha256(project.as_os_str().as_encoded_bytes()));
        let folder = tempfile::Builder::new()
            .prefix("new-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(runs.canonicalize().at(&runs)?)
            .at(&runs)?;
        let lock = lock(folder.path()).at(folder.path())?;
        // Only once it is locked does it get the name that other runs look for.
        let path = folder.path().with_file_name(
            prefix.clone() + &folder.path().file_name().unwrap_or_default().to_string_lossy()["new-".len()..],
        );
        fs::rename(folder.keep(), &path).at(&path)?;
        Ok(Self { path, prefix, kept: false.into(), _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn journal(&self) -> PathBuf {
        self.path.join(LASTING[1])
    }

    /// The file that says what models have cost.
    pub fn ledger(&self) -> PathBuf {
        self.path.join(LASTING[2])
    }

    /// Takes over the journal of an interrupted run with the same `inputs`, and clears away the project's other dead
    /// runs and anyone's old ones.
    pub fn adopt(&self, inputs: &Inputs) -> Result<Earlier, Error> {
        let (runs, mut earlier) = (self.path.parent().unwrap_or(&self.path), Earlier::None);
        disk::sweep(runs);
        for entry in fs::read_dir(runs).at(runs)?.flatten() {
            let (folder, is_own) = (entry.path(), entry.file_name().to_string_lossy().starts_with(&self.prefix));
            let Some(_lock) = is_own.then(|| lock(&folder).ok()).flatten() else { continue };
            let saved = fs::read(folder.join(LASTING[0])).ok().filter(|_| earlier != Earlier::Continued);
            match saved.map(|json| serde_json::from_slice::<Inputs>(&json).ok()) {
                None => {}
                Some(Some(saved)) if saved == *inputs => {
                    let mut files = LASTING.iter().filter(|name| folder.join(name).exists());
                    files.try_for_each(|name| fs::rename(folder.join(name), self.path.join(name))).at(&folder)?;
                    earlier = Earlier::Continued;
                }
                Some(Some(saved)) if saved.version == inputs.version && saved.options == inputs.options => {
                    earlier = Earlier::Outdated("the project has")
                }
                Some(Some(saved)) if saved.version == inputs.version => earlier = Earlier::Outdated("the options have"),
                Some(_) => earlier = Earlier::Outdated("REODE's version has"),
            }
            remove_folder(&folder);
        }
        disk::replace_with_json(&self.path.join(LASTING[0]), inputs)?;
        Ok(earlier)
    }

    /// Leaves the journal for the next run.
    pub fn keep(&self) {
        self.kept.store(true, Ordering::Relaxed);
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        if *self.kept.get_mut() {
            let copies = fs::read_dir(&self.path).into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
            copies.for_each(|copy| remove_folder(&copy.path()));
        } else {
            remove_folder(&self.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inputs(version: &str, options: &str, project: &str) -> Inputs {
        Inputs { version: version.into(), options: options.into(), project: project.into() }
    }

    #[test]
    fn only_an_interrupted_run_with_the_same_inputs_is_continued() {
        let cases = [
            (inputs("1", "o", "p"), Earlier::Continued),
            (inputs("1", "o", "edited"), Earlier::Outdated("the project has")),
            (inputs("1", "other", "p"), Earlier::Outdated("the options have")),
            (inputs("2", "o", "p"), Earlier::Outdated("REODE's version has")),
        ];
        for (now, expected) in cases {
            let cache = tempfile::tempdir().unwrap();
            let open = |project: &str| RunFolder::create(cache.path(), project.as_ref()).unwrap();
            let first = open("/a");
            first.adopt(&inputs("1", "o", "p")).unwrap();
            fs::write(first.journal(), "saved").unwrap();
            assert_eq!(open("/a").adopt(&now).unwrap(), Earlier::None, "a live run is left alone");
            first.keep();
            drop(first);
            assert_eq!(open("/b").adopt(&now).unwrap(), Earlier::None);

            let second = open("/a");
            assert_eq!(second.adopt(&now).unwrap(), expected);
            assert_eq!(second.journal().exists(), expected == Earlier::Continued);
            drop(second);
            assert_eq!(fs::read_dir(cache.path().join("runs")).unwrap().count(), 0);
        }
    }
}
