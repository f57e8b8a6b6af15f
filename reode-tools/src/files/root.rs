//! A folder that no path can leave.
//!
//! A path is first rewritten without symlinks and `..`, and the rules are applied to that. It is then opened one name
//! at a time from the folder's handle, following nothing. So a link that appears in between fails the call.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, openat, readlinkat, renameat, unlinkat};
use rustix::io::Errno;

use super::FileProblem;
use crate::sandbox::Access;

const MOST_LINKS: usize = 40;
const LONGEST_PATH: usize = 4096;
const READ: OFlags = OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

#[derive(Debug)]
pub(crate) struct Root {
    handle: OwnedFd,
    path: PathBuf,
    /// Limits on what lies inside, by relative path. The deepest entry decides.
    rules: BTreeMap<PathBuf, Access>,
}

impl Root {
    /// Opens the real path `path`. Of the `rules`, by absolute path, those inside it count.
    pub fn open(path: &Path, rules: impl IntoIterator<Item = (PathBuf, Access)>) -> io::Result<Self> {
        let inside = |(listed, access): (PathBuf, _)| Some((listed.strip_prefix(path).ok()?.into(), access));
        let rules = rules.into_iter().filter_map(inside).collect();
        Ok(Self { handle: open_folder(rustix::fs::CWD, path.as_ref())?, path: path.into(), rules })
    }

    /// `path` from the root, without symlinks and `..`. It need not exist.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf, FileProblem> {
        if path.as_os_str().len() > LONGEST_PATH {
            return Err(Errno::NAMETOOLONG.into());
        }
        let (mut real, mut links) = (PathBuf::new(), 0);
        let mut ahead = self.names(path)?;
        while let Some(name) = ahead.pop() {
            if name == ".." {
                real.pop().then_some(()).ok_or(FileProblem::Outside)?;
                continue;
            }
            real.push(name);
            let Ok(target) = readlinkat(&self.handle, &real, Vec::new()) else { continue };
            let target = PathBuf::from(OsString::from_vec(target.into_bytes()));
            links += 1;
            if links > MOST_LINKS {
                return Err(Errno::LOOP.into());
            }
            real.pop();
            if target.is_absolute() {
                real.clear();
            }
            ahead.extend(self.names(&target)?);
        }
        if self.hides(&real) { Err(FileProblem::Hidden) } else { Ok(real) }
    }

    /// The names in `path`, last first.
    fn names(&self, path: &Path) -> Result<Vec<OsString>, FileProblem> {
        let name = |part: Component<'_>| match part {
            Component::CurDir => None,
            Component::RootDir | Component::Prefix(_) => Some(Err(FileProblem::Outside)),
            part => Some(Ok(part.as_os_str().into())),
        };
        path.strip_prefix(&self.path).unwrap_or(path).components().rev().filter_map(name).collect()
    }

    pub fn hides(&self, real: &Path) -> bool {
        self.rules.get(real) == Some(&Access::Hidden)
    }

    pub fn check_writable(&self, real: &Path) -> Result<(), FileProblem> {
        let rule = real.ancestors().find_map(|path| self.rules.get(path));
        // Some file systems ignore case.
        let in_git = real.iter().any(|name| name.eq_ignore_ascii_case(".git"));
        if in_git || rule.is_some_and(|access| *access != Access::Write) { Err(FileProblem::ReadOnly) } else { Ok(()) }
    }

    /// The handle of a resolved folder.
    pub fn folder(&self, real: &Path) -> io::Result<OwnedFd> {
        real.iter().try_fold(open_folder(&self.handle, ".".as_ref())?, open_folder)
    }

    /// Opens a resolved path, which must be a regular file.
    pub fn file(&self, real: &Path) -> Result<(File, Metadata), FileProblem> {
        let (folder, name) = split(real)?;
        open_file(self.folder(folder)?, name)
    }

    /// The content of a resolved file of at most `limit` bytes.
    pub fn read(&self, real: &Path, limit: u64) -> Result<Vec<u8>, FileProblem> {
        read(self.file(real)?, limit)
    }

    /// Replaces or creates a resolved file in one step, keeping its mode and, where allowed, its owner.
    pub fn write(&self, real: &Path, content: &[u8]) -> Result<(), FileProblem> {
        self.check_writable(real)?;
        let (folder, name) = split(real)?;
        let folder = folder.iter().try_fold(self.folder("".as_ref())?, |parent, name| {
            let made = mkdirat(&parent, name, Mode::from_raw_mode(0o777));
            open_folder(parent, name)
                .map_err(|error| made.err().filter(|it| *it != Errno::EXIST).map_or(error, Into::into))
        })?;
        let old = open_file(&folder, name).ok().map(|(_, metadata)| metadata);

        let draft = format!(".reode-{:016x}", fastrand::u64(..));
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mode = Mode::from_raw_mode(if old.is_some() { 0o600 } else { 0o666 });
        let mut file = File::from(openat(&folder, &draft, flags, mode)?);
        let mut finish = || {
            file.write_all(content)?;
            if let Some(old) = &old {
                let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
                file.set_permissions(old.permissions())?;
            }
            file.sync_all()?;
            Ok(renameat(&folder, &draft, &folder, name)?)
        };
        finish().inspect_err(|_| _ = unlinkat(&folder, &draft, AtFlags::empty()))
    }
}

fn split(real: &Path) -> Result<(&Path, &OsStr), FileProblem> {
    real.parent().zip(real.file_name()).ok_or(FileProblem::NotAFile)
}

pub(super) fn open_folder(parent: impl AsFd, name: &OsStr) -> io::Result<OwnedFd> {
    Ok(openat(parent, name, READ | OFlags::DIRECTORY, Mode::empty())?)
}

pub(super) fn open_file(folder: impl AsFd, name: &OsStr) -> Result<(File, Metadata), FileProblem> {
    // Opening a FIFO would otherwise wait for a writer.
    let file = File::from(openat(folder, name, READ | OFlags::NONBLOCK | OFlags::NOCTTY, Mode::empty())?);
    let metadata = file.metadata()?;
    if metadata.is_file() { Ok((file, metadata)) } else { Err(FileProblem::NotAFile) }
}

pub(super) fn read((file, metadata): (File, Metadata), limit: u64) -> Result<Vec<u8>, FileProblem> {
    let mut content = Vec::new();
    if metadata.len() > limit || file.take(limit.saturating_add(1)).read_to_end(&mut content)? as u64 > limit {
        return Err(FileProblem::TooLarge { limit });
    }
    Ok(content)
}
