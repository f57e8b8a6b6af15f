//! Gives a copy of a project its git history, which builds ask for their version.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::error::Error;
use crate::text::pattern;
use crate::tree;
use crate::workspace::{CopyFile, copy, copy_file};

/// Copies the user's `.git`, without the credentials that a clone or a CI job has left in it.
pub fn take(project: &Path, snapshot: &Path) -> Result<(), Error> {
    copy_with(project, snapshot, |from, to| match may_hold_credentials(from) {
        true => fs::write(to, without_credentials(&String::from_utf8_lossy(&fs::read(from)?))),
        false => copy_file(from, to),
    })
}

/// The sandbox keeps `.git` read-only, so links are as good as copies.
pub fn share(snapshot: &Path, scratch: &Path) -> Result<(), Error> {
    copy_with(snapshot, scratch, |from, to| fs::hard_link(from, to).or_else(|_| copy_file(from, to)))
}

fn copy_with(from: &Path, to: &Path, copy_file: CopyFile) -> Result<(), Error> {
    let git = from.join(".git");
    if git.is_dir() { copy(&git, &to.join(".git"), tree::walk(&git, |_| true), copy_file) } else { Ok(()) }
}

/// Configuration, and the records of where something was fetched from; also those of a submodule.
fn may_hold_credentials(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let mut within = file.ancestors().take_while(|path| !path.ends_with(".git"));
    let is_log = within.any(|path| path.ends_with("logs/HEAD") || path.ends_with("logs/refs"));
    is_log || name.starts_with("config") || name.contains("credential") || name == "FETCH_HEAD"
}

fn without_credentials(text: &str) -> String {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?im-u)(://)(?u:[^/\s])*@|^[ \t]*(?:extraheader|helper|proxy|[\w-]*(?:token|pass|password|secret))[ \t]*=(?u:.*\\\r?\n)*(?u:.*)",
        )
    });
    SECRET.replace_all(text, "$1").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    #[test]
    fn a_copy_has_the_history_but_no_credentials() {
        let config = "[remote \"origin\"]\r\n\turl = https://ann:SECRET@h.test/a@b.git\r\n\
            [http \"https://h.test/\"]\n\textraHeader = AUTHORIZATION: basic SECRET\n\
            [url \"https://SECRET@h.test/\"]\n[credential]\n\thelper = \"!f() { \\\n echo password=SECRET; }\"\n\
            [github]\n\toauth-token = SECRET\n[user]\n\temail = ann@h.test\n";
        let files = ["config", "modules/sub/config", "logs/HEAD", "logs/refs/heads/main", "FETCH_HEAD"];
        let fixture = files.iter().fold(Fixture::new(), |fixture, file| fixture.file(&format!(".git/{file}"), config));
        let object = "modules/logs/objects/ab/c";
        let (project, snapshot) = (fixture.file(&format!(".git/{object}"), b"\xff://a@"), tempfile::tempdir().unwrap());
        take(project.tree().root(), snapshot.path()).unwrap();
        let read = |file: &str| fs::read(snapshot.path().join(".git").join(file)).unwrap();
        for text in files.map(|file| String::from_utf8(read(file)).unwrap()) {
            assert!(!text.contains("SECRET"), "{text}");
            assert!(text.contains("url = https://h.test/a@b.git") && text.contains("email = ann@h.test"), "{text}");
        }
        assert_eq!(read(object), b"\xff://a@");
    }
}
