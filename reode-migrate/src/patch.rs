//! The difference between two states of a project: as a patch, and applied to the user's tree.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use similar::{ChangeTag, TextDiff};
use tempfile::NamedTempFile;

use crate::error::{At, Error};
use crate::tree::Tree;
use crate::workspace;

/// How large a patch is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PatchSize {
    /// Files changed, added or deleted.
    pub files: usize,
    /// Lines added.
    pub added: usize,
    /// Lines removed.
    pub removed: usize,
}

#[derive(Debug, Default)]
pub struct Patch {
    /// A unified diff in the files' own bytes. It has no `diff --git` lines, so that `git apply` also takes it in a
    /// project that is only a part of its repository.
    pub bytes: Vec<u8>,
    pub size: PatchSize,
}

impl Patch {
    pub fn between(before: &Tree, after: &Tree) -> Result<Self, Error> {
        let mut patch = Self::default();
        for path in before.differences(after)? {
            let name = |tree: &Tree, side| {
                if tree.contains(&path) { quoted(&format!("{side}/{path}")) } else { "/dev/null".to_owned() }
            };
            patch.add(&name(before, "a"), &name(after, "b"), &before.read(&path)?, &after.read(&path)?);
        }
        Ok(patch)
    }

    fn add(&mut self, old_name: &str, new_name: &str, old: &[u8], new: &[u8]) {
        // For git, only a line feed ends a line.
        let [old, new] = [old, new].map(|bytes| bytes.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
        let diff = TextDiff::configure().timeout(Duration::from_secs(5)).diff_slices(&old, &new);
        self.size.files += 1;
        for (at, hunk) in diff.unified_diff().iter_hunks().enumerate() {
            if at == 0 {
                self.bytes.extend(format!("--- {old_name}\n+++ {new_name}\n").bytes());
            }
            self.bytes.extend(format!("{}\n", hunk.header()).bytes());
            for change in hunk.iter_changes() {
                self.size.added += usize::from(change.tag() == ChangeTag::Insert);
                self.size.removed += usize::from(change.tag() == ChangeTag::Delete);
                self.bytes.extend(change.tag().to_string().bytes().chain(change.value().iter().copied()));
                if !change.value().ends_with(b"\n") {
                    self.bytes.extend(b"\n\\ No newline at end of file\n");
                }
            }
        }
    }
}

fn quoted(name: &str) -> String {
    if name.contains(|c: char| c.is_control() || "\"\\".contains(c)) {
        let escape = |byte: u8| {
            if byte.is_ascii_alphanumeric() { char::from(byte).to_string() } else { format!("\\{byte:03o}") }
        };
        format!("\"{}\"", name.bytes().map(escape).collect::<String>())
    } else if name.contains(' ') {
        format!("{name}\t")
    } else {
        name.to_owned()
    }
}

/// Writes the edits of `after` into `project`: all of them, or none if one of their files is no longer as in `before`.
pub fn apply(before: &Tree, after: &Tree, project: &Path, patch: &Path) -> Result<(), Error> {
    for (path, _) in after.edited() {
        let now = match fs::read(project.join(path)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            read => Some(read.at(project.join(path))?),
        };
        if now != before.contains(path).then(|| before.read(path)).transpose()? {
            return Err(Error::EditedMeanwhile { file: path.to_owned(), patch: patch.to_owned() });
        }
    }
    let mut staged = Vec::new();
    for (path, bytes) in after.edited() {
        let file = workspace::prepare(project, path)?;
        staged.push((stage(&file, bytes).at(&file)?, file));
    }
    staged.into_iter().try_for_each(|(staged, file)| staged.persist(&file).map_err(io::Error::from).at(&file))
}

/// Writes what will replace `file` beside it, with its mode and owner.
fn stage(file: &Path, bytes: &[u8]) -> io::Result<tempfile::TempPath> {
    use std::os::unix::fs::MetadataExt;
    let mut staged = NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    staged.write_all(bytes)?;
    let old = fs::metadata(file).ok();
    if let Some(old) = &old {
        // Only root may give a file away; anyone else owns what they write, as with any editor.
        std::os::unix::fs::fchown(staged.as_file(), Some(old.uid()), Some(old.gid())).ok();
    }
    staged.as_file().set_permissions(old.map_or_else(|| fs::Permissions::from_mode(0o644), |old| old.permissions()))?;
    staged.as_file().sync_all()?;
    Ok(staged.into_temp_path())
}
