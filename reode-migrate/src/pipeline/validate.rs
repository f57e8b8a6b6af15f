//! Builds an upgrade on the target JDK, and lists what keeps it from passing.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::assess::Assessment;
use super::session::Session;
use crate::error::Error;
use crate::maven::{self, Build, Diagnostic, DiagnosticKind, TestResult};
use crate::progress::count;
use crate::rules::{self, Step};
use crate::text::head;
use crate::tree::Tree;

/// An upgrade's build hangs if it is silent for this long, and for twice as long as the whole baseline took.
const LEAST_PATIENCE: Duration = Duration::from_secs(300);

#[derive(Serialize, Deserialize)]
pub struct Validation {
    /// The steps that were built.
    pub steps: Vec<Step>,
    pub build: Build,
    /// Nothing, if it passes.
    pub diagnostics: Vec<Diagnostic>,
}

impl Session {
    pub async fn validate(
        &self,
        assessment: &Assessment,
        tree: Tree,
        steps: Vec<Step>,
        number: usize,
    ) -> Result<Validation, Error> {
        let (target, original) = (self.options.target.level(), self.original(&assessment.analysis)?);
        let project = original.reopen(tree, target)?;
        let patience = LEAST_PATIENCE.max(Duration::from_secs_f64(2.0 * assessment.baseline.build.seconds));
        let mut build =
            self.maven.build(&project, target, &self.workspace, &format!("attempt-{number}.log"), patience).await?;
        let mut diagnostics = std::mem::take(&mut build.diagnostics);
        if diagnostics.iter().any(|diagnostic| diagnostic.text().contains("Could not transfer"))
            && let Some(failure) = self.maven.unreachable_own_repository()
        {
            return Err(Error::Repository(failure));
        }
        diagnostics.extend(test_problems(&assessment.baseline.build, &build));
        for (module, levels) in &build.classes.levels {
            for (level, (number, example)) in levels.iter().filter(|(level, _)| **level != target) {
                let message = format!("{} compiled for Java {level}, such as {example}", count(*number, "class file"));
                diagnostics.push(Diagnostic::new(DiagnosticKind::ClassVersion, Some(module.clone()), message));
            }
        }
        diagnostics.extend(rules::incompatibilities(&self.book, &project, &original)?);

        let outcome = match &diagnostics[..] {
            [] => format!("{} passing", count(build.passed(), "test")),
            [first, ..] => format!("{}: {}", count(diagnostics.len(), "problem"), head(&first.message, 200)),
        };
        self.options.progress.say(format!("JDK {target}, {:.0} s; {outcome}", build.seconds));
        Ok(Validation { steps, build, diagnostics })
    }
}

fn test_problems(baseline: &Build, build: &Build) -> Vec<Diagnostic> {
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
