//! Telling at once whether a worker on this machine is dead.
//!
//! A worker locks an empty temporary file for as long as it has a run, and names the file in its lease. The system
//! drops the lock when the process dies, so a file that is there and unlocked proves the death. Unlike a process id,
//! this cannot be confused by reuse or by containers. A missing file proves nothing, and the lease has to expire.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use uuid::Uuid;

const PREFIX: &str = "reode-lease-";

pub(super) struct Presence {
    path: PathBuf,
    file: Option<File>,
}

impl Presence {
    /// Where no file can be locked, the worker is still safe, and its lease has to expire after a crash.
    pub fn new() -> Self {
        let path = std::env::temp_dir().join(format!("{PREFIX}{}-{}", std::process::id(), Uuid::new_v4().simple()));
        let file = File::create_new(&path).ok().filter(|file| file.try_lock().is_ok());
        if file.is_none() {
            let _ = fs::remove_file(&path);
        }
        Self { path, file }
    }

    pub fn holder(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    /// Lets the next worker in. Closing the file would not, while a child that is being forked shares it.
    pub fn unlock(&self) {
        let _ = self.file.as_ref().map(File::unlock);
    }

    /// For when no lease names the file any more.
    pub fn remove(&self) {
        let _ = fs::remove_file(&self.path);
    }

    /// What a dead holder left, if it is known to be dead.
    pub fn remains(holder: &str) -> Option<Self> {
        let path = Path::new(holder);
        let ours = path.file_name()?.to_str()?.starts_with(PREFIX) && path.is_file();
        let dead = ours && File::open(path).is_ok_and(|file| file.try_lock_shared().is_ok());
        dead.then(|| Self { path: path.to_owned(), file: None })
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.unlock();
    }
}
