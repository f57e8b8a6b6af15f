//! What the loop needs to know of the thing that it repairs.

use async_trait::async_trait;
use reode_judge::Finding;
use reode_tools::{BoxError, Toolbox};
use serde::{Deserialize, Serialize};
use similar::TextDiff;

use crate::engine::text::clip;

/// Files, a verifier, and tools to work on them. [`CommandProject`](crate::CommandProject) is one for any command.
/// An error from any method stops the loop.
#[async_trait]
pub trait Project: Send + Sync + 'static {
    /// The files at one moment.
    type Snapshot: Send + Sync;

    /// The name of the tool through which a model runs [`verify`](Self::verify).
    const VERIFIER: &'static str = "verify";

    /// What is to be achieved, and the rules that [`violations`](Self::violations) enforces.
    fn goal(&self) -> String;

    /// The tools for one attempt.
    fn tools(&self) -> Result<Toolbox, BoxError>;

    /// Runs the verifier on the files as they are.
    async fn verify(&self) -> Result<Verification, BoxError>;

    /// What helps to find the cause of `failure`, gathered before any model is called.
    async fn evidence(&self, failure: &Verification) -> Result<String, BoxError>;

    /// Records the files. It is called after every call of a tool that is not read-only.
    async fn snapshot(&self) -> Result<Self::Snapshot, BoxError>;

    /// Makes the files those of `snapshot`.
    async fn restore(&self, snapshot: &Self::Snapshot) -> Result<(), BoxError>;

    /// The files that differ.
    fn edits(&self, before: &Self::Snapshot, after: &Self::Snapshot) -> Result<Vec<Edit>, BoxError>;

    /// The rules that going from `before` to `after` breaks. An attempt that breaks one is rolled back.
    async fn violations(&self, before: &Self::Snapshot, after: &Self::Snapshot) -> Result<Vec<Finding>, BoxError>;
}

/// What a verifier saw.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verification {
    /// How many things are wrong; none if it passes.
    pub problems: usize,
    /// How far it got, such as 0 for "does not compile" and 1 for "tests ran". Further is better than fewer problems.
    pub progress: u32,
    /// The same for the same errors, whatever their paths, times and line numbers.
    pub fingerprint: String,
    /// The errors, for a model to read.
    pub text: String,
}

impl Verification {
    /// Whether nothing is wrong.
    pub fn passed(&self) -> bool {
        self.problems == 0
    }

    /// Whether this is a better state to end on than `other`.
    pub fn beats(&self, other: &Self) -> bool {
        (self.passed(), self.progress, other.problems) > (other.passed(), other.progress, self.problems)
    }
}

/// A change to one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edit {
    /// The file, from the project's root.
    pub path: String,
    /// The hunks of a unified diff, for reading. Of more than 200 kB, the middle is left out.
    pub diff: String,
}

impl Edit {
    /// The change from one text to another. A file that is not there counts as empty.
    pub fn between(path: impl Into<String>, before: &str, after: &str) -> Self {
        let diff = match before.contains('\0') || after.contains('\0') {
            true => "[binary]\n".to_owned(),
            false => {
                let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(2)).diff_lines(before, after);
                clip(&diff.unified_diff().context_radius(2).to_string(), 200_000).into_owned()
            }
        };
        Self { path: path.into(), diff }
    }
}
