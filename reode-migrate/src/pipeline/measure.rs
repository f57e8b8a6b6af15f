//! Gives the verdict, and writes the report and the patch.

use std::collections::BTreeSet;
use std::fs;

use reode_harness::Stop;
use reode_llm::Usd;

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
use crate::model_fix;
use crate::patch::Patch;
use crate::project::Project;
use crate::report::{self, Attempt, AttemptResult, BuildSummary, Change, Readiness, Report, Tests, Verdict};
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

        let (Integrity { violations, forced_out }, coverage) =
            self.integrity(assessment, migration.current()?, &after, recorded).await?;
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
        let starts_after = migration.built().flat_map(|attempt| &attempt.startups).flat_map(|check| &check.after);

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
            cost_usd: self.models.as_ref().map_or(Some(0.0), |models| models.spent().cost.map(Usd::dollars)),
            questions: analysis.questions.clone(),
            flaky_tests: flaky.iter().cloned().collect(),
            failing_goals: baseline.failing_goals.clone(),
            databases: assessment.baseline.conditions.databases.iter().map(ToString::to_string).collect(),
            missing_databases: assessment.baseline.missing_servers.clone(),
            needed_hosts: baseline.needed_hosts.union(&build.needed_hosts).cloned().collect(),
            tests_needing_hosts: baseline.failed().filter(|test| hosts::explain(&test.trace)).count(),
            startup: assessment.baseline.applications.iter().map(startup).collect(),
            startup_seconds: starts_before.chain(starts_after).map(|start| start.seconds).fold(0.0, |sum, it| sum + it),
            coverage,
            needs_older_maven: assessment.baseline.conditions.older_maven,
            baseline_reused: assessment.baseline.reused,
            // What `verify` judged is not among them, nor is a budget or a provider that gave out.
            inputs: recorded
                .filter(|_| verdict.is_success() || !was_cut_short(migration))
                .map(|_| self.inputs.digest())
                .unwrap_or_default(),
        };
        report.write()?;
        Ok(report)
    }

    /// Holds `after`, which `validation` built, to every integrity rule.
    pub async fn integrity(
        &self,
        assessment: &Assessment,
        Validation { steps, build, diagnostics, .. }: &Validation,
        after: &Project,
        recorded: Option<&Tree>,
    ) -> Result<(Integrity, Option<Coverage>), Error> {
        let (before, baseline) = (self.original(&assessment.analysis)?, &assessment.baseline.build);
        let compiled: BTreeSet<_> = build.classes.sources.iter().collect();
        let is_left_out = |source: &&String| build.succeeded && !compiled.contains(source) && !before.is_test(source);
        let not_compiled = baseline.classes.sources.iter().filter(is_left_out).cloned().collect();
        let mut integrity = integrity::judge(self.options.target, &before, after, recorded, not_compiled)?;
        let is_proven = integrity.violations.is_empty() && diagnostics.is_empty() && baseline.passed() > 0;
        if !is_proven || coverage::freely_edited(steps).next().is_none() {
            return Ok((integrity, None));
        }
        let mut last = self.last_coverage.lock().await;
        let coverage = match last.take().filter(|(measured, _)| measured == steps) {
            Some((_, coverage)) => coverage,
            None => self.coverage(assessment, after).await?,
        };
        *last = Some((steps.clone(), coverage));
        integrity.violations.extend(coverage.violation(steps));
        Ok((integrity, Some(coverage)))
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

fn was_cut_short(migration: &Migration) -> bool {
    migration.stop.is_some_and(|(why, _)| why == Stop::OutOfBudget)
        || migration.attempts.iter().flat_map(|attempt| &attempt.trial).any(|trial| trial.interrupted.is_some())
}

fn summary(build: &Build) -> BuildSummary {
    BuildSummary { jdk: build.jdk, succeeded: build.succeeded, seconds: build.seconds, log: build.log.clone() }
}

fn attempts(validations: &[Validation]) -> Vec<Attempt> {
    let missing_in = |steps: &[Step], other: &[Step]| {
        steps
            .iter()
            .filter(|step| step.rule != model_fix::RULE && !other.iter().any(|other| other.reason == step.reason))
            .map(|step| step.rule.clone())
            .collect()
    };
    let earlier = std::iter::once(&[][..]).chain(validations.iter().map(|validation| &validation.steps[..]));
    let attempt = |(now, earlier): (&Validation, &[Step])| Attempt {
        model: now.trial.as_ref().map(|trial| trial.model.clone()),
        hypothesis: now.trial.as_ref().map(|trial| trial.hypothesis.clone()),
        edits: now.trial.iter().flat_map(|trial| trial.edits.clone()).collect(),
        result: Some(match &now.trial {
            Some(trial) if !trial.violations.is_empty() => AttemptResult::RolledBack,
            _ if now.diagnostics.is_empty() => AttemptResult::Passed,
            _ => AttemptResult::Failed,
        }),
        violations: now.trial.iter().flat_map(|trial| trial.violations.clone()).collect(),
        interrupted: now.trial.as_ref().and_then(|trial| trial.interrupted.clone()),
        cost_usd: now.trial.as_ref().map_or(Some(0.0), |trial| trial.spent.cost.map(Usd::dollars)),
        rules: missing_in(&now.steps, earlier),
        withdrawn: missing_in(earlier, &now.steps),
        build: summary(&now.build),
        problems: now.diagnostics.len(),
        first_problem: now.diagnostics.first().map(ToString::to_string),
        fingerprint: (!now.diagnostics.is_empty()).then(|| maven::fingerprint(&now.diagnostics)),
    };
    validations.iter().zip(earlier).map(attempt).collect()
}
