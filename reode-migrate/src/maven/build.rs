//! `clean verify` on a fresh copy, and what came of it.

use std::collections::BTreeSet;
use std::time::Instant;

use reode_tools::{Exit, Guarantee};
use serde::{Deserialize, Serialize};

use super::{Classes, Diagnostic, DiagnosticKind, Goal, Maven, Order, TestOutcome, TestResult, goals, log, outputs};
use crate::error::Error;
use crate::hosts;
use crate::level::Level;
use crate::pom::{Edits, FAILSAFE, SUREFIRE};
use crate::project::Project;
use crate::tree::Tree;
use crate::workspace::{Scratch, Workspace};

/// Settings that make every module's tests run and report, whichever of them fail.
const FULL_REPORTS: [(&str, &str, &str); 3] = [
    ("testFailureIgnore", "true", "-Dmaven.test.failure.ignore=true"),
    ("disableXmlReport", "false", "-DdisableXmlReport=false"),
    ("trimStackTrace", "false", "-DtrimStackTrace=false"),
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Build {
    pub jdk: Level,
    /// Whether Maven exited with 0 and left its reports. Failing tests and `failing_goals` do not change that.
    pub succeeded: bool,
    pub seconds: f64,
    /// The log's name in the out folder.
    pub log: String,
    pub tests: Vec<TestResult>,
    pub classes: Classes,
    /// Why it did not succeed.
    pub diagnostics: Vec<Diagnostic>,
    /// The goals that fail as they did in the untouched project.
    pub failing_goals: Vec<Diagnostic>,
    /// The hosts that a goal or a test that failed could not reach.
    pub needed_hosts: BTreeSet<String>,
    /// Exceptions in the log.
    pub clues: Vec<String>,
    /// What the sandbox promised.
    pub guarantees: Vec<Guarantee>,
}

impl Build {
    pub fn passed(&self) -> usize {
        self.tests.iter().filter(|test| test.passed()).count()
    }

    pub fn failed(&self) -> impl Iterator<Item = &TestResult> {
        self.tests.iter().filter(|test| test.outcome == TestOutcome::Failed)
    }

    /// All that it says about its failures: the tests' traces, the goals' output and, if there are any, its clues.
    pub fn failures(&self) -> impl Iterator<Item = &str> {
        let goals = self.diagnostics.iter().chain(&self.failing_goals).flat_map(|goal| [&goal.message, &goal.detail]);
        let own = self.failed().map(|test| &test.trace).chain(goals);
        let has_failures = self.failed().next().is_some() || !self.succeeded;
        own.chain(self.clues.iter().filter(move |_| has_failures)).map(String::as_str)
    }
}

/// A build, with its log and the copy that it ran in.
pub struct Built {
    pub build: Build,
    pub log: String,
    pub scratch: Scratch,
}

impl Built {
    /// Writes the log to `name` in the out folder, and removes the copy.
    pub fn save(self, workspace: &Workspace, name: &str) -> Result<Build, Error> {
        workspace.write_log(name, &self.log)?;
        Ok(Build { log: name.to_owned(), ..self.build })
    }
}

impl Maven {
    /// Builds a fresh copy of `project`, with its edits, on the JDK that it is read for.
    pub async fn build(&self, project: &Project, workspace: &Workspace, order: Order) -> Result<Built, Error> {
        self.build_in(project, copy_for_build(project, workspace)?, order).await
    }

    pub async fn build_in(&self, project: &Project, scratch: Scratch, mut order: Order) -> Result<Built, Error> {
        let (started, may_fail) = (Instant::now(), order.conditions.failing_goals.clone());
        let on_failure = if may_fail.is_empty() { "--fail-at-end" } else { "--fail-never" };
        let arguments = [on_failure, "clean", "verify"].into_iter().chain(FULL_REPORTS.map(|(_, _, flag)| flag));
        order.arguments.extend(arguments.map(str::to_owned));
        let ran = self.run(project, &scratch, &order).await?;

        let (tests, classes) = outputs::collect(project, &scratch)?;
        let timeout =
            |message| vec![Diagnostic::new(DiagnosticKind::Timeout, None, message).with_detail(&log::tail(&ran.log))];
        let failures = match ran.exit {
            Exit::Code(0) if may_fail.is_empty() || !ran.log.contains("Build failures were ignored") => Vec::new(),
            Exit::Cancelled => {
                timeout(format!("the build hangs: it printed nothing for {} s", order.patience.as_secs()))
            }
            Exit::TimedOut => timeout(format!(
                "the build took more than {} s; allow more with --timeout",
                self.options.timeout.as_secs()
            )),
            _ => ran.diagnose(project, &scratch),
        };
        let is_known = |failure: &Diagnostic| Goal::of(failure).is_some_and(|goal| may_fail.contains(&goal));
        let (failing_goals, mut diagnostics): (Vec<_>, Vec<_>) = failures.into_iter().partition(is_known);
        if !may_fail.is_empty() {
            diagnostics = goals::without_consequences(project, diagnostics);
        }
        // Failures are ignored, so without reports they would go unseen.
        if diagnostics.is_empty() && tests.is_empty() && log::mentions_tests(&ran.log) {
            let message = "tests ran but wrote no XML reports inside the project, so their results are unknown";
            diagnostics.push(Diagnostic::new(DiagnosticKind::Other, None, message));
        }
        let mut build = Build {
            jdk: project.reactor.jdk(),
            succeeded: diagnostics.is_empty(),
            seconds: started.elapsed().as_secs_f64(),
            log: String::new(),
            tests,
            classes,
            diagnostics,
            failing_goals,
            needed_hosts: BTreeSet::new(),
            clues: log::clues(&ran.log),
            guarantees: ran.guarantees,
        };
        if build.failures().any(hosts::explain) {
            build.needed_hosts = build.failures().flat_map(hosts::named_in).chain(ran.refused_hosts).collect();
        }
        Ok(Built { build, log: ran.log, scratch })
    }
}

pub fn copy_for_build(project: &Project, workspace: &Workspace) -> Result<Scratch, Error> {
    workspace.scratch(&with_full_reports(project)?)
}

/// A POM's own value beats the command line, so it is switched in the throw-away copy.
fn with_full_reports(project: &Project) -> Result<Tree, Error> {
    let mut edits = Edits::default();
    for model in project.built().map(|module| &module.model) {
        for setting in model.plugin(SUREFIRE).chain(model.plugin(FAILSAFE)).flat_map(|plugin| plugin.descendants()) {
            if let Some((_, value, _)) = FULL_REPORTS.iter().find(|(name, ..)| *name == setting.element.name) {
                edits.set(setting, value);
            }
        }
    }
    project.tree().with(&edits.finish())
}
