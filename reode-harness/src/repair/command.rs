//! A project whose verifier is a shell command.

use std::{
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Component, Path, PathBuf},
    sync::LazyLock,
    time::Duration,
};

use async_trait::async_trait;
use regex::Regex;
use reode_judge::Finding;
use reode_tools::{BoxError, Command, Sandbox, Toolbox};
use tokio::{sync::Mutex, task::spawn_blocking};

use super::{Edit, Project, Snapshot, Verification};
use crate::engine::text::clip;

const FILES_SHOWN: usize = 3;
const LINES_SHOWN: usize = 60;
const OUTPUT_SHOWN: usize = 20_000;

#[expect(clippy::expect_used, reason = "the patterns are fixed, and the tests use each")]
fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The project of a sandbox, which is repaired once a command exits with 0 there.
///
/// Up to 1 GiB of files can be rolled back. `.git`, `target`, `node_modules`, `.venv`, `.gradle` and Python's caches are
/// left as they are.
#[must_use]
pub struct CommandProject {
    sandbox: Sandbox,
    command: String,
    env: Vec<(OsString, OsString)>,
    timeout: Duration,
    protected: Vec<PathBuf>,
    latest: Mutex<Snapshot>,
}

impl CommandProject {
    /// The verifier is `command`, which bash runs in the project's root.
    pub fn new(sandbox: Sandbox, command: impl Into<String>) -> Self {
        let (timeout, latest) = (Duration::from_secs(600), Mutex::default());
        Self { sandbox, command: command.into(), env: Vec::new(), timeout, protected: Vec::new(), latest }
    }

    /// Sets a variable for the verifier and for the model's commands.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// The longest that the verifier may run before that counts as its failure. The default is 10 minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Has every attempt rolled back that changes this file or folder, such as `tests`. It must be in the project.
    pub fn protect(mut self, path: impl AsRef<Path>) -> std::io::Result<Self> {
        let (root, path) = (self.sandbox.project(), path.as_ref());
        let inside = path.strip_prefix(root).unwrap_or(path).components().filter(|part| *part != Component::CurDir);
        let inside = PathBuf::from_iter(inside);
        if !inside.components().all(|part| matches!(part, Component::Normal(_))) || !root.join(&inside).exists() {
            return Err(std::io::Error::other(format!(
                "cannot protect {}: the project has no such path",
                path.display()
            )));
        }
        self.protected.push(inside);
        Ok(self)
    }
}

#[async_trait]
impl Project for CommandProject {
    type Snapshot = Snapshot;

    fn goal(&self) -> String {
        let protected =
            String::from_iter(self.protected.iter().map(|path| format!("\nDo not change {}.", path.display())));
        format!(
            "Make this command pass, without weakening, skipping or deleting any test or check:\n{}{protected}",
            self.command
        )
    }

    fn tools(&self) -> Result<Toolbox, BoxError> {
        let bash = self.env.iter().fold(self.sandbox.bash(), |bash, (name, value)| bash.env(name, value));
        Ok(self.sandbox.files().tools().with(bash)?)
    }

    async fn verify(&self) -> Result<Verification, BoxError> {
        let command = Command::new("bash").args(["-c", "--", &self.command]).timeout(self.timeout);
        let command = self.env.iter().fold(command, |command, (name, value)| command.env(name, value));
        let output = self.sandbox.run(command).await?;
        Ok(if output.success() { Verification::default() } else { failure(&output.text(), &output.exit) })
    }

    /// The files that the errors name, around the line if they give one.
    async fn evidence(&self, failure: &Verification) -> Result<String, BoxError> {
        static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([\w./-]+\.\w+)(?::|", line |\()?(\d*)"#));
        let (files, mut named) = (self.sandbox.files(), BTreeSet::new());
        let shown =
            PLACE.captures_iter(&failure.text).filter(|place| named.insert(place[1].to_owned())).filter_map(|place| {
                let (text, line) = (files.read_text(&place[1]).ok()?, place[2].parse().unwrap_or(0_usize));
                let lines = text.lines().zip(1..).skip(line.saturating_sub(LINES_SHOWN / 2)).take(LINES_SHOWN);
                let lines = String::from_iter(lines.map(|(text, number)| format!("{number}\t{}\n", clip(text, 400))));
                Some(format!("\n## {}\n{lines}", &place[1]))
            });
        let evidence = String::from_iter(shown.take(FILES_SHOWN));
        Ok(if evidence.is_empty() { "The errors name no file of the project.".into() } else { evidence })
    }

    async fn snapshot(&self) -> Result<Snapshot, BoxError> {
        let mut latest = self.latest.lock().await;
        let (sandbox, earlier) = (self.sandbox.clone(), latest.clone());
        *latest = spawn_blocking(move || Snapshot::take(sandbox.project(), Some(sandbox.home()), &earlier)).await??;
        Ok(latest.clone())
    }

    async fn restore(&self, snapshot: &Snapshot) -> Result<(), BoxError> {
        let (sandbox, snapshot, now) = (self.sandbox.clone(), snapshot.clone(), self.snapshot().await?);
        Ok(spawn_blocking(move || snapshot.restore(sandbox.project(), &now)).await??)
    }

    fn edits(&self, before: &Snapshot, after: &Snapshot) -> Result<Vec<Edit>, BoxError> {
        Ok(before.changed(after).map(|path| before.edit(after, path)).collect())
    }

    async fn violations(&self, before: &Snapshot, after: &Snapshot) -> Result<Vec<Finding>, BoxError> {
        let touched = before.changed(after).filter(|path| self.protected.iter().any(|kept| path.starts_with(kept)));
        Ok(touched.map(|path| Finding::new("protected", format!("{} must not change", path.display()))).collect())
    }
}

/// Reads the output of any build or test tool by the words that they have in common.
fn failure(output: &str, exit: &impl fmt::Display) -> Verification {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)error|fail|panic|exception|not ok\b"));
    static PASSING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\.\.\. ok$|^test result: ok|\bPASSED\b|^ok\b"));
    static TESTS_RAN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"test result:|Tests run:|Ran \d+ test|\d+ (passed|failed)|--- FAIL"));
    static NOISE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(^|[\s(\[:'=])/[^\s:]*/|0x[0-9a-f]+|\b[0-9a-f]{16}\b|\b\d[\d.]*"));
    let errors = Vec::from_iter(output.lines().filter(|line| ERROR.is_match(line) && !PASSING.is_match(line)));
    let lines = if errors.is_empty() { output.lines().collect() } else { errors.clone() };
    let mut hasher = DefaultHasher::new();
    BTreeSet::from_iter(lines.into_iter().map(|line| NOISE.replace_all(line, "$1"))).hash(&mut hasher);
    Verification {
        problems: errors.len().max(1),
        progress: TESTS_RAN.is_match(output).into(),
        fingerprint: format!("{:016x}", hasher.finish()),
        text: format!("{}\n[The command {exit}.]", clip(output.trim_end(), OUTPUT_SHOWN)),
    }
}

// The values of variables may be keys.
impl fmt::Debug for CommandProject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CommandProject").field("command", &self.command).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::failure;

    #[test]
    fn a_fingerprint_ignores_paths_times_line_numbers_and_order() {
        let of = |output| failure(output, &"exited with 1").fingerprint;
        let first = of("Compiling a\nerror[E0308]: at /a/b/x.rs:3:4 after 0.2s\nFAILED t");
        assert_eq!(first, of("FAILED t\nerror[E0308]: at /c/x.rs:30:1 after 11.5s\ntest errors ... ok"));
        assert_ne!(first, of("FAILED t\nerror[E0425]: at /a/b/x.rs:3:4 after 0.2s"));
    }

    #[test]
    fn failing_tests_are_a_better_state_than_one_compile_error() {
        let tests = failure("test a ... FAILED\ntest b ... FAILED\ntest result: FAILED. 1 passed; 2 failed", &"");
        assert!(tests.beats(&failure("error: expected `;`", &"")));
    }
}
