//! The folders of a run. The user's tree is read once, into a snapshot; everything else happens to copies.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use walkdir::DirEntry;

use crate::checkpoint::RunFolder;
use crate::error::{At, Error};
use crate::tree::{self, Tree};
use crate::{disk, git_history};

pub struct Workspace {
    pub folder: RunFolder,
    /// The project folder's name, which builds can depend on.
    name: PathBuf,
    out: PathBuf,
    cache: PathBuf,
}

/// A throw-away copy of a project, and an empty home folder for its build.
pub struct Scratch {
    pub project: PathBuf,
    pub home: PathBuf,
    /// For files of ours, which the sandbox can only read.
    pub tools: PathBuf,
    folder: PathBuf,
    /// What it is a copy of. `None` if it is the user's own folder.
    origin: Option<Tree>,
}

impl Scratch {
    /// Makes the copy's files those of `tree`, whatever was done to them.
    pub fn reset(&self, tree: &Tree) -> Result<(), Error> {
        for entry in fs::read_dir(&self.project).at(&self.project)?.flatten().filter(|it| it.file_name() != ".git") {
            if fs::remove_file(entry.path()).is_err() {
                disk::remove_folder(&entry.path());
            }
        }
        write(tree, &self.project)
    }

    /// Takes back all that a build has done to the copy and to its home.
    pub fn renew(&self) -> Result<(), Error> {
        disk::remove_folder(&self.home);
        fs::create_dir(&self.home).at(&self.home)?;
        self.origin.as_ref().map_or(Ok(()), |tree| self.reset(tree))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        disk::remove_folder(&self.folder);
    }
}

impl Workspace {
    pub fn create(cache: &Path, project: &Path, out: PathBuf) -> Result<Self, Error> {
        let (folder, name) =
            (RunFolder::create(cache, project)?, project.file_name().unwrap_or("project".as_ref()).into());
        Ok(Self { folder, name, out, cache: cache.canonicalize().at(cache)? })
    }

    pub fn out(&self) -> &Path {
        &self.out
    }

    pub fn write_log(&self, name: &str, log: &str) -> Result<(), Error> {
        fs::create_dir_all(&self.out).and_then(|()| fs::write(self.out.join(name), log)).at(self.out.join(name))
    }

    /// Copies the user's `project`, with its git history.
    pub fn snapshot(&self, project: &Path, name: &str) -> Result<Tree, Error> {
        let snapshot = self.folder.path().join(name);
        let ours: Vec<_> = [&self.out, &self.cache].into_iter().filter(|folder| folder.starts_with(project)).collect();
        let wanted = |entry: &Result<DirEntry, Error>| {
            !entry.as_ref().is_ok_and(|entry| ours.iter().any(|folder| entry.path().starts_with(folder)))
        };
        copy(project, &snapshot, tree::sources(project).filter(wanted), copy_file)?;
        git_history::take(project, &snapshot)?;
        Tree::open(&snapshot)
    }

    /// Where the steps make their changes.
    pub fn working_copy(&self) -> PathBuf {
        self.folder.path().join("upgraded")
    }

    /// Makes the working copy's files those of `tree`, whatever they were before, and writes only those that differ.
    pub fn set_working_copy(&self, tree: &Tree) -> Result<(), Error> {
        let folder = self.working_copy();
        if !folder.exists() {
            return write(tree, &folder);
        }
        Tree::open(&folder)?.differences(tree)?.iter().try_for_each(|path| write_file(tree, path, &folder))
    }

    pub fn scratch(&self, tree: &Tree) -> Result<Scratch, Error> {
        let mut scratch = self.scratch_around(None)?;
        write(tree, &scratch.project)?;
        git_history::share(tree.root(), &scratch.project)?;
        scratch.origin = Some(tree.clone());
        Ok(scratch)
    }

    /// The folders for a build in `project`, which outlives them, or else in a copy that is still to be made.
    pub fn scratch_around(&self, project: Option<PathBuf>) -> Result<Scratch, Error> {
        let folder = TempDir::with_prefix_in("build-", self.folder.path()).at(self.folder.path())?.keep();
        let (home, tools) = (folder.join("home"), folder.join("tools"));
        fs::create_dir(&home).and_then(|()| fs::create_dir(&tools)).at(&folder)?;
        let project = project.unwrap_or_else(|| folder.join("work").join(&self.name));
        Ok(Scratch { project, home, tools, folder, origin: None })
    }
}

fn write(tree: &Tree, folder: &Path) -> Result<(), Error> {
    copy(tree.root(), folder, tree::sources(tree.root()), copy_file)?;
    tree.edited().try_for_each(|(path, _)| write_file(tree, path, folder))
}

/// Writes `tree`'s file at `path` into `folder`, or removes it there if `tree` has none.
fn write_file(tree: &Tree, path: &str, folder: &Path) -> Result<(), Error> {
    let file = prepare(folder, path)?;
    if tree.contains(path) { fs::write(&file, tree.read(path)?).at(&file) } else { disk::remove_file(&file) }
}

/// Makes the folders for `path` below `root`. A link on the way could lead anywhere, so it is refused.
pub fn prepare(root: &Path, path: &str) -> Result<PathBuf, Error> {
    let file = root.join(path);
    if let Some(link) = file.ancestors().take_while(|above| *above != root).find(|above| above.is_symlink()) {
        return Err(std::io::Error::other(
            "a change would be written through this symbolic link; replace it with what it points at",
        ))
        .at(link);
    }
    file.parent().map_or(Ok(()), fs::create_dir_all).at(&file)?;
    Ok(file)
}

pub type CopyFile = fn(&Path, &Path) -> std::io::Result<()>;

pub fn copy_file(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::copy(from, to)?;
    fs::set_permissions(to, Permissions::from_mode(fs::metadata(to)?.permissions().mode() & 0o777 | 0o600))
}

/// Copies folders, files and links as such, and leaves out sockets and devices.
pub fn copy(
    from: &Path,
    to: &Path,
    entries: impl Iterator<Item = Result<DirEntry, Error>>,
    copy_file: CopyFile,
) -> Result<(), Error> {
    fs::create_dir_all(to).at(to)?;
    for entry in entries {
        let entry = entry?;
        let (source, kind) = (entry.path(), entry.file_type());
        let target = to.join(source.strip_prefix(from).unwrap_or(source));
        if kind.is_dir() {
            fs::create_dir(&target).at(&target)?;
        } else if kind.is_symlink() {
            symlink(fs::read_link(source).at(source)?, &target).at(&target)?;
        } else if kind.is_file() {
            copy_file(source, &target).at(source)?;
        }
    }
    Ok(())
}
