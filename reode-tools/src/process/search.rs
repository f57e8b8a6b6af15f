use std::ffi::OsStr;
use std::path::PathBuf;

use rustix::fs::{Access, access};

/// The folders of this process's `PATH`.
pub(crate) fn host_path() -> Vec<PathBuf> {
    folders(&std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into()))
}

/// Relative entries are dropped: they would let the current folder, often a stranger's project, supply programs.
pub(super) fn folders(path: &OsStr) -> Vec<PathBuf> {
    std::env::split_paths(path).filter(|folder| folder.is_absolute()).collect()
}

/// Every executable file called `name` in `folders`, in their order.
pub(crate) fn executables(name: &OsStr, folders: Vec<PathBuf>) -> impl Iterator<Item = PathBuf> {
    folders
        .into_iter()
        .map(move |folder| folder.join(name))
        .filter(|file| file.is_file() && access(file, Access::EXEC_OK).is_ok())
}
