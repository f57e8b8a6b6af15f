//! A project whose verifier is a shell command.

use std::{
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    fmt,
    path::{Component, Path, PathBuf},
    sync::LazyLock,
    time::Duration,
};

use async_trait::async_trait;
use regex::Regex;
use reode_judge::Finding;
use reode_tools::{BoxError, Command, Sandbox, Toolbox};
use tokio::{sync::Mutex, task::spawn_blocking};

use super::{Edit, Project, Snapshot, Verification, output::failure};
use crate::engine::text::{clip, pattern};

const FILES_SHOWN: usize = 3;
const LINES_SHOWN: usize = 60;

/// The project of a sandbox, which is repaired once a command exits with 0 there.
///
/// Up to 1 GiB of files can be rolled back. `.git`, a build's `target`, `node_modules`, `.venv`, `.gradle` and Python's
/// caches are left as they are, unless they are [protected](Self::protect) by name.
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
        // A change to what a link leads to is a change too.
        let real = root.join(&inside).canonicalize()?;
        self.protected.extend(real.strip_prefix(root).ok().filter(|real| *real != inside).map(Path::to_owned));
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
        let (sandbox, protected, earlier) = (self.sandbox.clone(), self.protected.clone(), latest.clone());
        *latest = spawn_blocking(move || earlier.next(sandbox.project(), sandbox.home(), &protected)).await??;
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

// The values of variables may be keys.
impl fmt::Debug for CommandProject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CommandProject").field("command", &self.command).finish_non_exhaustive()
    }
}
