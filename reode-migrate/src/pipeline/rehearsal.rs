//! Rebuilds only what failed, for as long as that shows the rules more to do. No verdict rests on such a build.

use std::collections::BTreeSet;

use super::fix::Way;
use super::session::Session;
use super::state::Migration;
use super::validate::{self, Validation};
use crate::error::Error;
use crate::maven::{self, Build, DiagnosticKind, Order};
use crate::progress::count;
use crate::project::Project;
use crate::rules::Draft;

/// The most partial builds between two whole ones.
const MAX_REHEARSALS: usize = 5;

/// A part of a build.
#[derive(Debug, PartialEq, Eq)]
struct Focus {
    /// The POMs of the modules that failed. What they depend on is built too.
    modules: BTreeSet<String>,
    /// The test classes that failed. No other test runs.
    classes: BTreeSet<String>,
}

impl Focus {
    /// What failed in `last`, if that is a small part. The last rehearsal before each whole build is spent in vain.
    fn of(project: &Project, baseline: &Build, last: &Validation) -> Result<Option<Self>, Error> {
        let mut modules = BTreeSet::new();
        for problem in &last.diagnostics {
            let is_local =
                [DiagnosticKind::Compile, DiagnosticKind::Plugin, DiagnosticKind::Test].contains(&problem.kind);
            match problem.file.as_deref().and_then(|file| project.module_of(file)).filter(|it| is_local && it.built) {
                Some(module) => modules.insert(module.path.clone()),
                None => return Ok(None),
            };
        }
        let lost = maven::lost(&baseline.tests, &last.build.tests).into_iter();
        let lost = lost.filter(|(_, now)| last.build.succeeded || now.is_some());
        let classes: BTreeSet<_> = lost.map(|(test, _)| test.class.clone()).collect();

        let mut rebuilt: BTreeSet<_> = modules.iter().collect();
        for module in modules.iter().filter_map(|path| project.module(path)) {
            rebuilt.extend(project.siblings(module)?.map(|sibling| &sibling.path));
        }
        let spared = baseline.tests.iter().filter(|test| !classes.contains(&test.class));
        let spared = spared.map(|test| test.milliseconds as f64 / 1000.0).sum::<f64>();
        let is_small = 4 * rebuilt.len() <= project.built().filter(|module| module.has_code()).count()
            || spared > 0.75 * baseline.seconds;
        let are_names = classes.iter().all(|class| class.chars().all(|c| c.is_alphanumeric() || "._$".contains(c)));
        Ok((is_small && are_names).then_some(Self { modules, classes }))
    }

    fn arguments(&self) -> Vec<String> {
        let classes: Vec<_> = self.classes.iter().map(|class| crate::java::simple_name(class)).collect();
        let tests = if classes.is_empty() { "-DskipTests".into() } else { format!("-Dtest={}", classes.join(",")) };
        let modules = Vec::from_iter(self.modules.iter().cloned()).join(",");
        let fixed = ["--also-make", "-DskipITs", "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"];
        [tests, format!("--projects={modules}")].into_iter().chain(fixed.map(str::to_owned)).collect()
    }
}

impl Session {
    /// `way`, with the steps that rehearsals call for.
    pub async fn rehearse(&self, migration: &Migration, way: Way) -> Result<Way, Error> {
        let (assessment, last) = (migration.assessment()?, migration.current()?);
        let (original, baseline) = (self.original(&assessment.analysis)?, &assessment.baseline);
        let goes_on = way.steps.starts_with(&last.steps) && way.steps != last.steps;
        let Some(focus) = Focus::of(&original, &baseline.build, last)?.filter(|_| goes_on) else { return Ok(way) };
        let mut expected = baseline.build.clone();
        expected.tests.retain(|test| focus.modules.contains(&test.module) && focus.classes.contains(&test.class));

        let mut draft = Draft::new(&self.book, &original, &way.steps, &way.withdrawn)?;
        for _ in 0..MAX_REHEARSALS {
            let order = Order {
                arguments: focus.arguments(),
                patience: validate::patience(baseline),
                ..Order::new(&baseline.conditions)
            };
            let mut build = self.maven.build(&draft.project, &self.workspace, order).await?.build;
            build.tests.retain(|test| focus.modules.contains(&test.module) && focus.classes.contains(&test.class));
            let problems = [validate::test_problems(&expected, &build), build.diagnostics].concat();
            let (modules, left) = (count(focus.modules.len(), "module"), count(problems.len(), "problem"));
            self.options
                .progress
                .say(format!("rebuilt only what failed, in {modules}, {:.0} s; {left}", build.seconds));
            if !draft.treat(&problems)? {
                break;
            }
        }
        Ok(Way { steps: draft.steps, withdrawn: way.withdrawn.clone() })
    }
}
