//! What a run found, as data, as a page and as a few lines of text.

mod html;
mod readiness;
mod summary;
mod wording;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{fmt, fs};

pub use html::document;
pub use readiness::{Readiness, production_flags};
use reode_judge::Finding;
use serde::{Deserialize, Serialize};

use crate::error::{At, Error};
use crate::rules::Step;
use crate::{Coverage, Diagnostic, Edit, PatchSize, Question, Risk, Startup, Target, disk};

/// The version of `report.json`'s format.
pub const VERSION: u32 = 1;

/// How an upgrade ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It builds on the target, every class is compiled for it, every test that passed before passes now, and no
    /// integrity rule is broken.
    Verified,
    /// The same, but no test passed before, so there is nothing to compare.
    Untested,
    /// It does not build, a test was lost, or the application is known not to run on the target.
    Failed,
    /// An integrity rule is broken.
    Rejected,
}

impl Verdict {
    /// Whether the command exits with 0.
    pub fn is_success(self) -> bool {
        matches!(self, Self::Verified | Self::Untested)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Verified => "verified",
            Self::Untested => "untested",
            Self::Failed => "failed",
            Self::Rejected => "rejected",
        })
    }
}

/// The contents of `report.json`. It displays as the command's closing summary.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format.
    pub version: u32,
    /// How the upgrade ended.
    pub verdict: Verdict,
    /// The untouched project's folder.
    pub project: PathBuf,
    /// The folder with the report, the patch and the logs.
    pub out: PathBuf,
    /// The Java level that the project had.
    pub from: u32,
    /// The target.
    pub to: Target,
    /// The share of the project that could be resolved, from 0 to 1.
    pub clarity: f64,
    /// What put the upgrade at risk.
    pub risks: Vec<Risk>,
    /// The build of the untouched project.
    pub baseline: BuildSummary,
    /// The build that the verdict rests on.
    pub build: BuildSummary,
    /// The tests, before and after.
    pub tests: Tests,
    /// How many classes are compiled for each Java level.
    pub classes: BTreeMap<u32, usize>,
    /// Where an integrity rule is broken.
    pub violations: Vec<Finding>,
    /// Classes and public methods that went with something that a library dropped.
    pub forced_out: Vec<Finding>,
    /// What is left to fix, and where.
    pub problems: Vec<Diagnostic>,
    /// Why the fix loop gave up, if it did.
    pub stopped: Option<String>,
    /// The changes in the patch, in order.
    pub changes: Vec<Change>,
    /// Each build on the target, with what was changed for it.
    pub attempts: Vec<Attempt>,
    /// The size of the patch.
    pub patch: PatchSize,
    /// Whether the patch was applied to the project.
    pub applied: bool,
    /// What to look at before deploying.
    pub readiness: Readiness,
    /// What the sandbox guaranteed while the project's code ran.
    pub sandbox: Vec<String>,
    /// How long the run took.
    pub seconds: f64,
    /// What models cost, in US dollars; `None` if a price is unknown.
    pub cost_usd: Option<f64>,
    /// The tests that failed in one build of the upgrade and passed in another. They count as passed.
    #[serde(default)]
    pub flaky_tests: Vec<String>,
    /// The goals that already failed after the tests. They do not count against the upgrade.
    #[serde(default)]
    pub failing_goals: Vec<Diagnostic>,
    /// The throw-away servers that each build was given.
    #[serde(default)]
    pub databases: Vec<String>,
    /// Why servers that the tests need could not be had.
    #[serde(default)]
    pub missing_databases: Vec<String>,
    /// The hosts that a goal or a test could not reach, each as `--allow-host` takes it.
    #[serde(default)]
    pub needed_hosts: Vec<String>,
    /// How many of the untouched project's tests could not run without another host.
    #[serde(default)]
    pub tests_needing_hosts: usize,
    /// The start-up check of each application.
    #[serde(default)]
    pub startup: Vec<Startup>,
    /// How much of `seconds` those checks took.
    #[serde(default)]
    pub startup_seconds: f64,
    /// Line coverage, if a model or a recipe has edited source and all else holds.
    #[serde(default)]
    pub coverage: Option<Coverage>,
    /// What a model said about the risks of a project whose clarity stayed under 0.3.
    #[serde(default)]
    pub questions: Vec<Question>,
    /// Whether all was built with Maven 3.9, because the untouched project does worse on the machine's 3.10.
    #[serde(default)]
    pub needs_older_maven: bool,
    /// Whether the baseline is that of an earlier run on the same inputs.
    #[serde(default)]
    pub baseline_reused: bool,
    /// A digest of the project, the options and this program. A batch keeps a verdict while that stays the same.
    #[serde(default)]
    pub inputs: String,
}

/// One `clean verify`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BuildSummary {
    /// The JDK that it ran on.
    pub jdk: u32,
    /// Whether Maven exited with 0. A test that fails does not change that, nor does a goal that already failed.
    pub succeeded: bool,
    /// How long it took.
    pub seconds: f64,
    /// The name of its log in the out folder.
    pub log: String,
}

/// Test results. A name is `package.Class#method`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tests {
    /// How many passed in the untouched project.
    pub passed_before: usize,
    /// How many pass now.
    pub passed_after: usize,
    /// Those that passed before and now fail, are skipped or do not run.
    pub lost: Vec<String>,
    /// Those that already failed. They do not count against the upgrade.
    pub failed_before: Vec<String>,
    /// Those that fail now.
    pub failed_after: Vec<String>,
}

/// One step of an upgrade.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// The rule that makes it.
    pub rule: String,
    /// Why it is needed.
    pub reason: String,
    /// Behaviour that it cannot keep.
    pub caution: Option<String>,
    /// The files that it changes.
    pub files: BTreeSet<String>,
}

impl From<&Step> for Change {
    fn from(Step { rule, reason, caution, edits, .. }: &Step) -> Self {
        let files = edits.iter().map(|edit| edit.path.clone()).collect();
        Self { rule: rule.clone(), reason: reason.clone(), caution: caution.clone(), files }
    }
}

/// One round of the loop: changes, and then a build.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// The model that made the changes, by the name that it was given; `None` for rules.
    pub model: Option<String>,
    /// The rules that were applied for it.
    pub rules: Vec<String>,
    /// The rules that were taken back for it.
    pub withdrawn: Vec<String>,
    /// Its build, or that of the attempt it started from if a model left nothing changed.
    pub build: BuildSummary,
    /// How many problems were left.
    pub problems: usize,
    /// The first of them.
    pub first_problem: Option<String>,
    /// A name for the set of them that ignores paths, times and line numbers.
    pub fingerprint: Option<String>,
    /// How it ended. Older reports do not say.
    #[serde(default)]
    pub result: Option<AttemptResult>,
    /// The root cause, as the model stated it before it edited.
    #[serde(default)]
    pub hypothesis: Option<String>,
    /// What the model changed, even if that was rolled back.
    #[serde(default)]
    pub edits: Vec<Edit>,
    /// Why it was rolled back.
    #[serde(default)]
    pub violations: Vec<Finding>,
    /// Why the model stopped before it was done, if it did.
    #[serde(default)]
    pub interrupted: Option<String>,
    /// What it cost, in US dollars; `None` if that is unknown.
    #[serde(default)]
    pub cost_usd: Option<f64>,
}

/// How an [`Attempt`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AttemptResult {
    /// No problem was left.
    Passed,
    /// Problems were left.
    Failed,
    /// It broke a rule, so its edits were undone.
    RolledBack,
}

/// What an upgrade would start with. It displays as `--dry-run` prints it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// The Java level that the project has.
    pub from: u32,
    /// The target.
    pub to: Target,
    /// The share of the project that could be resolved, from 0 to 1.
    pub clarity: f64,
    /// What puts the upgrade at risk.
    pub risks: Vec<Risk>,
    /// The steps before the first build, in order.
    pub steps: Vec<Change>,
}

impl Report {
    /// Writes `report.json` and `report.html` beside the patch.
    pub(crate) fn write(&self) -> Result<(), Error> {
        let [patch, html, json] = ["patch.diff", "report.html", "report.json"].map(|name| self.out.join(name));
        let diff = fs::read(&patch).at(&patch)?;
        fs::write(&html, html::page(self, &String::from_utf8_lossy(&diff))).at(&html)?;
        disk::replace_with_json(&json, self)
    }
}
