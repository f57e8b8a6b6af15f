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
use crate::text::Splice;
use crate::tree::{FileEdit, Tree};
use crate::{disk, workspace};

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

/// The edit that makes the file at `path` in `before` what it is in `after`.
pub fn edit_between(before: &Tree, after: &Tree, path: &str) -> Result<FileEdit, Error> {
    let (old, new) = (before.read(path)?, after.read(path)?);
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let splice = Splice { range: start..old.len() - end, bytes: new[start..new.len() - end].to_vec() };
    Ok(FileEdit { path: path.to_owned(), splices: vec![splice] })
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
        staged.push((after.contains(path).then(|| stage(&file, bytes)).transpose().at(&file)?, file));
    }
    staged.into_iter().try_for_each(|(staged, file)| match staged {
        Some(staged) => staged.persist(&file).map_err(io::Error::from).at(&file),
        None => disk::remove_file(&file),
    })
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

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::testing::Fixture;

    fn appended(tree: &Tree, paths: &[&str]) -> Tree {
        let edit = |path: &&str| {
            let end = tree.read(path).unwrap().len();
            FileEdit { path: (*path).to_owned(), splices: vec![Splice { range: end..end, bytes: b"new\r\n".to_vec() }] }
        };
        tree.with(&paths.iter().map(edit).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn git_applies_the_patch_whatever_the_names_and_the_bytes() {
        let files: [(&str, &[u8]); 5] = [
            ("sub/crlf.txt", b"a\r\nb\r\n"),
            ("sub/with space/模块.txt", b"\xC4\xA3\xBF\xE9\n"),
            ("sub/quote\"d", b"no line end"),
            ("sub/mac.txt", b"a\rb\r"),
            ("sub/utf16.xml", b"\xFF\xFEa\0\n\0"),
        ];
        let fixture = files.iter().fold(Fixture::new(), |fixture, (path, bytes)| fixture.file(path, bytes));
        let repository = fixture.tree().root().to_owned();
        let before = Tree::open(&repository.join("sub")).unwrap();
        let after = appended(&before, &[before.files().collect(), vec![".mvn/jvm.config"]].concat());
        let patch = Patch::between(&before, &after).unwrap();
        assert_eq!(patch.size, PatchSize { files: 6, added: 6, removed: 3 });

        fs::write(repository.join("patch.diff"), patch.bytes).unwrap();
        assert!(Command::new("git").args(["init", "--quiet"]).current_dir(&repository).status().unwrap().success());
        let applied = Command::new("git").args(["apply", "../patch.diff"]).current_dir(before.root()).output().unwrap();
        assert!(applied.status.success(), "{}", String::from_utf8_lossy(&applied.stderr));
        assert_eq!(Tree::open(before.root()).unwrap().differences(&after).unwrap(), Vec::<String>::new());
    }

    #[test]
    fn applying_keeps_the_mode_and_leaves_no_other_file() {
        let [snapshot, user] = [(); 2].map(|()| Fixture::new().file("run.sh", "old\n"));
        let script = user.tree().root().join("run.sh");
        fs::set_permissions(&script, fs::Permissions::from_mode(0o750)).unwrap();
        let after = appended(&snapshot.tree(), &["run.sh", "new/file"]);
        apply(&snapshot.tree(), &after, user.tree().root(), Path::new("patch.diff")).unwrap();
        assert!(user.tree().differences(&after).unwrap().is_empty());
        assert_eq!(fs::metadata(script).unwrap().permissions().mode() & 0o777, 0o750);
    }

    #[test]
    fn a_removed_file_is_removed_by_applying_and_by_git() {
        let [snapshot, user, by_git] = [(); 3].map(|()| Fixture::new().file("a", "a\n").file("b", "b\n"));
        let removal = FileEdit { path: "a".into(), splices: vec![Splice { range: 0..2, bytes: Vec::new() }] };
        let after = snapshot.tree().with([&removal]).unwrap();
        apply(&snapshot.tree(), &after, user.tree().root(), Path::new("patch.diff")).unwrap();
        fs::write(by_git.tree().root().join("../patch.diff"), Patch::between(&snapshot.tree(), &after).unwrap().bytes)
            .unwrap();
        let mut git = Command::new("git");
        assert!(git.args(["apply", "../patch.diff"]).current_dir(by_git.tree().root()).status().unwrap().success());
        for fixture in [user, by_git] {
            assert_eq!(fixture.tree().files().collect::<Vec<_>>(), ["b"]);
        }
    }

    #[test]
    fn nothing_is_applied_if_a_file_was_edited_or_created_meanwhile() {
        for (path, contents) in [("b", "edited"), ("c", "")] {
            let [snapshot, user] = [(); 2].map(|()| Fixture::new().file("a", "a").file("b", "b"));
            let user = user.file(path, contents);
            let refused = apply(
                &snapshot.tree(),
                &appended(&snapshot.tree(), &["a", "b", "c"]),
                user.tree().root(),
                Path::new("patch.diff"),
            );
            assert!(matches!(refused, Err(Error::EditedMeanwhile { file, .. }) if file == path));
            assert_eq!(user.tree().differences(&snapshot.tree()).unwrap(), [path]);
        }
    }

    #[test]
    fn nothing_is_written_through_a_link() {
        let (fixture, outside) = (Fixture::new().file("a", "a"), tempfile::tempdir().unwrap());
        std::os::unix::fs::symlink(outside.path(), fixture.tree().root().join(".mvn")).unwrap();
        let tree = fixture.tree();
        let refused = apply(&tree, &appended(&tree, &[".mvn/jvm.config"]), tree.root(), Path::new("patch.diff"));
        assert!(refused.unwrap_err().to_string().contains("symbolic link"));
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
    }
}
