//! Writing, ageing and removing REODE's own files.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use crate::error::{At, Error};
use crate::tree;

/// How long the folder of an interrupted run is kept.
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);

/// Writes `file` so that a reader finds either all of the old contents or all of the new.
pub fn replace(file: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    let write = || {
        let mode = Permissions::from_mode(0o666);
        let mut new = tempfile::Builder::new().permissions(mode).tempfile_in(file.parent().unwrap_or(file))?;
        new.write_all(contents.as_ref())?;
        Ok(new.persist(file).map(drop)?)
    };
    write().at(file)
}

pub fn replace_with_json(file: &Path, value: &impl Serialize) -> Result<(), Error> {
    replace(file, serde_json::to_string_pretty(value).map_err(io::Error::from).at(file)? + "\n")
}

/// How far from now `path` was last written. `None` if it is not there.
pub fn age(path: &Path) -> Option<Duration> {
    let written = fs::metadata(path).and_then(|facts| facts.modified()).ok()?;
    Some(written.elapsed().unwrap_or_else(|ahead| ahead.duration()))
}

/// Fails if another run holds `folder`.
pub fn lock(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    file.try_lock()?;
    Ok(file)
}

/// Removes the folders in `runs` whose run was interrupted long ago.
pub fn sweep(runs: &Path) {
    for folder in fs::read_dir(runs).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if age(&folder) > Some(KEPT_FOR)
            && let Ok(_lock) = lock(&folder)
        {
            remove_folder(&folder);
        }
    }
}

/// A file that is not there is no error.
pub fn remove_file(file: &Path) -> Result<(), Error> {
    if file.exists() { fs::remove_file(file).at(file) } else { Ok(()) }
}

/// Removes a folder as far as that is possible, even where a build has made parts of it read-only.
pub fn remove_folder(folder: &Path) {
    if fs::remove_dir_all(folder).is_err() {
        for entry in tree::walk(folder, |entry| entry.file_type().is_dir()).flatten() {
            fs::set_permissions(entry.path(), Permissions::from_mode(0o700)).ok();
        }
        fs::remove_dir_all(folder).ok();
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn only_an_old_folder_that_nobody_holds_is_swept() {
        let runs = tempfile::tempdir().unwrap();
        let [new, old, held] = ["new", "old", "held"].map(|name| runs.path().join(name));
        for (folder, age) in [(&new, KEPT_FOR / 2), (&old, 2 * KEPT_FOR), (&held, 2 * KEPT_FOR)] {
            fs::create_dir(folder).unwrap();
            File::open(folder).unwrap().set_modified(SystemTime::now() - age).unwrap();
        }
        let _lock = lock(&held).unwrap();
        sweep(runs.path());
        assert_eq!([new, old, held].map(|folder| folder.exists()), [true, false, true]);
    }
}
