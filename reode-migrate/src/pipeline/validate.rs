//! Builds an upgrade on the target JDK, and lists what keeps it from passing.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use reode_harness::Trial;
use serde::{Deserialize, Serialize};

use super::assess::Assessment;
use super::baseline::Baseline;
use super::early::Early;
use super::session::Session;
use crate::error::Error;
use crate::maven::{self, Build, Built, Diagnostic, DiagnosticKind, Order, TestResult};
use crate::progress::count;
use crate::rules::{self, Step};
use crate::startup::Startup;
use crate::text::head;
use crate::tree::Tree;

/// An upgrade's build hangs if it is silent for this long, and for twice as long as the whole baseline took.
pub const LEAST_PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Validation {
    /// The steps that were built.
    pub steps: Vec<Step>,
    pub build: Build,
    /// The tests that both passed and failed with these steps. They count as passed.
    pub flaky: BTreeSet<String>,
    pub startups: Vec<Startup>,
    /// Nothing, if it passes.
    pub diagnostics: Vec<Diagnostic>,
    /// What a model did for it. If that changed nothing, the rest is a copy of the attempt that it started from.
    pub trial: Option<Trial>,
}

impl Validation {
    /// How far it got. More is better.
    pub fn merit(&self) -> (bool, usize) {
        (self.build.succeeded, self.build.passed())
    }
}

impl Session {
    /// Builds `tree`, which `steps` made, unless `early` has. `past` are the attempts before this one.
    pub async fn validate(
        &self,
        assessment: &Assessment,
        tree: Tree,
        steps: Vec<Step>,
        past: &[Validation],
        early: &Early,
    ) -> Result<Validation, Error> {
        let (target, original) = (self.options.target.level(), self.original(&assessment.analysis)?);
        let (project, baseline) = (original.reopen(tree, target)?, &assessment.baseline);
        // The early build could not know how much patience the baseline would earn it.
        let ran_out = |built: &Built| built.build.diagnostics.iter().any(|it| it.kind == DiagnosticKind::Timeout);
        let mut built =
            match early.take().await?.filter(|built| !ran_out(built) || patience(baseline) == LEAST_PATIENCE) {
                Some(built) => built,
                None => {
                    let order = Order { patience: patience(baseline), ..Order::new(&baseline.conditions) };
                    self.maven.build(&project, &self.workspace, order).await?
                }
            };
        let (build, log) = (&mut built.build, format!("attempt-{}.log", past.len() + 1));
        let mut diagnostics = std::mem::take(&mut build.diagnostics);
        if diagnostics.iter().any(|diagnostic| diagnostic.text().contains("Could not transfer"))
            && let Some(failure) = self.maven.unreachable_own_repository()
        {
            return built.save(&self.workspace, &log).and(Err(Error::Repository(failure)));
        }
        let again = past.iter().rfind(|earlier| earlier.steps == steps);
        let mut flaky = again.map(|last| last.flaky.clone()).unwrap_or_default();
        flaky.extend(again.map(|last| maven::forgive(&mut build.tests, &last.build.tests)).unwrap_or_default());
        diagnostics.extend(test_problems(&baseline.build, build));
        for (module, levels) in &build.classes.levels {
            for (level, (number, example)) in levels.iter().filter(|(level, _)| **level != target) {
                let message = format!("{} compiled for Java {level}, such as {example}", count(*number, "class file"));
                diagnostics.push(Diagnostic::new(DiagnosticKind::ClassVersion, Some(module.clone()), message));
            }
        }
        diagnostics.extend(rules::incompatibilities(&self.book, &project, &original)?);
        let mut startups = Vec::new();
        if diagnostics.is_empty() {
            (startups, diagnostics) =
                self.start_upgraded(&baseline.applications, [&original, &project], &steps, &mut built).await?;
        }

        let build = built.save(&self.workspace, &log)?;
        let outcome = match &diagnostics[..] {
            [] => format!("{} passing", count(build.passed(), "test")),
            [first, ..] => format!("{}: {}", count(diagnostics.len(), "problem"), head(&first.message, 200)),
        };
        self.options.progress.say(format!("JDK {target}, {:.0} s; {outcome}", build.seconds));
        Ok(Validation { steps, build, flaky, startups, diagnostics, trial: None })
    }
}

pub fn patience(baseline: &Baseline) -> Duration {
    LEAST_PATIENCE.max(Duration::from_secs_f64(2.0 * baseline.build.seconds))
}

/// Whether `steps` may have failed by chance in `attempts`. They get a second build, and a third if that differs.
pub fn deserves_another_build(steps: &[Step], attempts: &[Validation]) -> bool {
    const CERTAIN: [&str; 6] =
        ["NoClassDefFound", "ClassNotFound", "NoSuchMethod", "NoSuchField", "InaccessibleObject", "IllegalAccess"];
    let same_steps: Vec<_> = attempts.iter().filter(|attempt| attempt.steps == steps).collect();
    let Some(last) = same_steps.last().filter(|last| !last.diagnostics.is_empty()) else { return false };
    let may_be_chance = |problem: &Diagnostic| {
        [DiagnosticKind::Test, DiagnosticKind::Startup].contains(&problem.kind)
            && !CERTAIN.iter().any(|sign| problem.message.contains(sign))
    };
    let failures: Vec<_> = same_steps.iter().map(|attempt| maven::fingerprint(&attempt.diagnostics)).collect();
    (failures.len() == 1 || matches!(&failures[..], [first, second] if first != second))
        && last.diagnostics.iter().all(may_be_chance)
}

pub fn test_problems(baseline: &Build, build: &Build) -> Vec<Diagnostic> {
    let problem = |test: &TestResult, what: &str, trace: &str, otherwise: &str| {
        let root_cause = trace.lines().rev().find_map(|line| line.strip_prefix("Caused by: "));
        let how = root_cause.or(trace.lines().next()).unwrap_or(otherwise);
        let message = format!("{} {what}: {}", test.full_name(), head(how, 300));
        Diagnostic::new(DiagnosticKind::Test, Some(test.module.clone()), message).with_detail(trace)
    };
    let failed_in: HashMap<_, _> = build.failed().map(|test| ((&test.module, &test.class), test)).collect();
    let mut problems = Vec::new();
    // After a failed build, tests that never ran are no news.
    for (test, now) in
        maven::lost(&baseline.tests, &build.tests).into_iter().filter(|(_, now)| build.succeeded || now.is_some())
    {
        // A class that fails to set itself up reports that once, under another name.
        let trace = now.or_else(|| failed_in.get(&(&test.module, &test.class)).copied()).map_or("", |now| &now.trace);
        problems.push(problem(
            test,
            "no longer passes",
            trace,
            if now.is_some() { "it was skipped" } else { "it did not run" },
        ));
    }
    let new = maven::newly_failing(&baseline.tests, &build.tests).into_iter();
    problems.extend(new.map(|test| problem(test, "did not fail before", &test.trace, "it fails")));
    problems
}
