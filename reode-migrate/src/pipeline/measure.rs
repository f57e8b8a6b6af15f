//! Gives the verdict, and writes the report and the patch.

use std::collections::BTreeSet;
use std::fs;

use super::session::Session;
use super::state::Migration;
use super::validate::Validation;
use crate::error::{At, Error};
use crate::integrity::{self, Integrity};
use crate::maven::{self, Build, TestResult};
use crate::patch::Patch;
use crate::report::{self, Attempt, BuildSummary, Change, Readiness, Report, Tests, Verdict};
use crate::rules::Step;
use crate::tree::Tree;

impl Session {
    /// `upgraded` is what is judged, and `recorded` what the steps say it should be. The build that the verdict rests
    /// on was of a fresh copy of `recorded`, so the integrity rule that compares the two makes it one of `upgraded`.
    pub fn measure(&self, migration: &Migration, upgraded: &Tree, recorded: Option<&Tree>) -> Result<Report, Error> {
        let (assessment, Validation { build, diagnostics, .. }) = (migration.assessment()?, migration.current()?);
        let (analysis, baseline, target) = (&assessment.analysis, &assessment.baseline.build, self.options.target);
        let before = self.original(analysis)?;
        let after = before.reopen(upgraded.clone(), target.level())?;

        let compiled: BTreeSet<_> = build.classes.sources.iter().collect();
        let not_compiled = baseline
            .classes
            .sources
            .iter()
            .filter(|source| build.succeeded && !compiled.contains(source) && !before.is_test(source));
        let Integrity { violations, forced_out } =
            integrity::judge(target, &before, &after, recorded, not_compiled.cloned().collect())?;
        let verdict = match () {
            () if !violations.is_empty() => Verdict::Rejected,
            () if !diagnostics.is_empty() => Verdict::Failed,
            () if baseline.passed() == 0 => Verdict::Untested,
            () => Verdict::Verified,
        };

        let (patch, file) = (Patch::between(&self.snapshot, upgraded)?, self.workspace.out().join("patch.diff"));
        fs::write(&file, &patch.bytes).at(&file)?;
        let report = Report {
            version: report::VERSION,
            verdict,
            project: self.project.clone(),
            out: self.workspace.out().to_owned(),
            from: analysis.level,
            to: target,
            clarity: analysis.clarity,
            risks: analysis.risks.clone(),
            baseline: summary(baseline),
            build: summary(build),
            tests: Tests {
                passed_before: baseline.passed(),
                passed_after: build.passed(),
                lost: maven::lost(&baseline.tests, &build.tests).iter().map(|(test, _)| test.full_name()).collect(),
                failed_before: baseline.failed().map(TestResult::full_name).collect(),
                failed_after: build.failed().map(TestResult::full_name).collect(),
            },
            classes: build.classes.totals(),
            violations,
            forced_out,
            problems: diagnostics.clone(),
            stopped: migration.stop.map(|(why, _)| why.to_string()),
            changes: migration.steps.iter().map(Change::from).collect(),
            attempts: attempts(&migration.attempts),
            patch: patch.size,
            applied: false,
            readiness: Readiness::of(&before, &after, &migration.steps)?,
            sandbox: build.guarantees.iter().map(ToString::to_string).collect(),
            seconds: self.seconds(),
            cost_usd: Some(0.0),
            baseline_reused: assessment.baseline.reused,
            // What `verify` judged is not among them.
            inputs: recorded.map(|_| self.inputs.digest()).unwrap_or_default(),
        };
        report.write()?;
        Ok(report)
    }
}

fn summary(build: &Build) -> BuildSummary {
    BuildSummary { jdk: build.jdk, succeeded: build.succeeded, seconds: build.seconds, log: build.log.clone() }
}

fn attempts(validations: &[Validation]) -> Vec<Attempt> {
    let missing_in = |steps: &[Step], other: &[Step]| {
        steps
            .iter()
            .filter(|step| !other.iter().any(|other| other.reason == step.reason))
            .map(|step| step.rule.clone())
            .collect()
    };
    let earlier = std::iter::once(&[][..]).chain(validations.iter().map(|validation| &validation.steps[..]));
    let attempt = |(now, earlier): (&Validation, &[Step])| Attempt {
        model: None,
        rules: missing_in(&now.steps, earlier),
        withdrawn: missing_in(earlier, &now.steps),
        build: summary(&now.build),
        problems: now.diagnostics.len(),
        first_problem: now.diagnostics.first().map(ToString::to_string),
        fingerprint: (!now.diagnostics.is_empty()).then(|| maven::fingerprint(&now.diagnostics)),
    };
    validations.iter().zip(earlier).map(attempt).collect()
}
