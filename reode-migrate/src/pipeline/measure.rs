//! Gives the verdict, and writes the report and the patch.

use std::collections::BTreeSet;
use std::fs;

use super::assess::Assessment;
use super::session::Session;
use super::startup::Started;
use super::state::Migration;
use super::validate::Validation;
use crate::coverage::{self, Coverage};
use crate::error::{At, Error};
use crate::hosts;
use crate::integrity::{self, Integrity};
use crate::maven::{self, Build, TestResult};
use crate::patch::Patch;
use crate::project::Project;
use crate::report::{self, Attempt, BuildSummary, Change, Readiness, Report, Tests, Verdict};
use crate::rules::Step;
use crate::startup::Startup;
use crate::tree::Tree;

impl Session {
    /// `upgraded` is what is judged, and `recorded` what the steps say it should be. The build that the verdict rests
    /// on was of a fresh copy of `recorded`, so the integrity rule that compares the two makes it one of `upgraded`.
    pub async fn measure(
        &self,
        migration: &Migration,
        upgraded: &Tree,
        recorded: Option<&Tree>,
    ) -> Result<Report, Error> {
        let (assessment, Validation { build, diagnostics, flaky, startups, .. }) =
            (migration.assessment()?, migration.current()?);
        let (analysis, baseline, target) = (&assessment.analysis, &assessment.baseline.build, self.options.target);
        let before = self.original(analysis)?;
        let after = before.reopen(upgraded.clone(), target.level())?;

        let compiled: BTreeSet<_> = build.classes.sources.iter().collect();
        let not_compiled = baseline
            .classes
            .sources
            .iter()
            .filter(|source| build.succeeded && !compiled.contains(source) && !before.is_test(source));
        let Integrity { mut violations, forced_out } =
            integrity::judge(target, &before, &after, recorded, not_compiled.cloned().collect())?;
        let is_proven = violations.is_empty() && diagnostics.is_empty() && baseline.passed() > 0;
        let mut coverage = None;
        if is_proven && coverage::freely_edited(&migration.steps).next().is_some() {
            coverage = Some(self.coverage(assessment, &after).await?);
        }
        violations.extend(coverage.and_then(|coverage| coverage.violation(&migration.steps)));
        let verdict = match () {
            () if !violations.is_empty() => Verdict::Rejected,
            () if !diagnostics.is_empty() => Verdict::Failed,
            () if baseline.passed() == 0 => Verdict::Untested,
            () => Verdict::Verified,
        };

        let startup = |Started { module, start, .. }: &Started| {
            let after = startups.iter().find(|check| check.module == *module).and_then(|check| check.after.clone());
            Startup { module: module.clone(), before: start.clone(), after }
        };
        let starts_before =
            assessment.baseline.applications.iter().filter(|_| !assessment.baseline.reused).map(|it| &it.start);
        let starts_after =
            migration.attempts.iter().flat_map(|attempt| &attempt.startups).flat_map(|check| &check.after);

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
            flaky_tests: flaky.iter().cloned().collect(),
            failing_goals: baseline.failing_goals.clone(),
            databases: assessment.baseline.conditions.databases.iter().map(ToString::to_string).collect(),
            missing_databases: assessment.baseline.missing_servers.clone(),
            needed_hosts: baseline.needed_hosts.union(&build.needed_hosts).cloned().collect(),
            tests_needing_hosts: baseline.failed().filter(|test| hosts::explain(&test.trace)).count(),
            startup: assessment.baseline.applications.iter().map(startup).collect(),
            startup_seconds: starts_before.chain(starts_after).map(|start| start.seconds).fold(0.0, |sum, it| sum + it),
            coverage,
            baseline_reused: assessment.baseline.reused,
            // What `verify` judged is not among them.
            inputs: recorded.map(|_| self.inputs.digest()).unwrap_or_default(),
        };
        report.write()?;
        Ok(report)
    }

    /// It takes two more builds, so that the agent has no part in the proof.
    async fn coverage(
        &self,
        Assessment { analysis, baseline }: &Assessment,
        after: &Project,
    ) -> Result<Coverage, Error> {
        let before = self.original(analysis)?.reopen(self.tree_after(&baseline.pins)?, analysis.jdk)?;
        let lines = |project| self.maven.coverage(project, &baseline.conditions, &self.workspace);
        let (before, after) = match self.can_overlap() {
            true => futures::try_join!(lines(&before), lines(after))?,
            false => (lines(&before).await?, lines(after).await?),
        };
        self.options.progress.say(format!(
            "line coverage {:.1}% before, {:.1}% after",
            before.percent(),
            after.percent()
        ));
        Ok(Coverage { before, after })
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
