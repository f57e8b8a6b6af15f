//! The steps before the first build, and the working copy that steps are made in.

use super::assess::{Analysis, Assessment};
use super::session::Session;
use crate::error::Error;
use crate::openrewrite;
use crate::rules::Step;

impl Session {
    /// With recipes, the rules' turn comes only when those have run.
    pub fn plan(&self, analysis: &Analysis, pins: &[Step]) -> Result<Vec<Step>, Error> {
        match &openrewrite::chain(&self.options)[..] {
            [] => self.predict(&*self.original(analysis)?, pins),
            recipes => Ok([pins, &[openrewrite::planned(recipes)]].concat()),
        }
    }

    /// If there are recipes, all the steps before the first build.
    pub async fn run_recipes(
        &self,
        Assessment { analysis, baseline }: &Assessment,
    ) -> Result<Option<Vec<Step>>, Error> {
        let (recipes, original) = (openrewrite::chain(&self.options), self.original(analysis)?);
        if recipes.is_empty() {
            return Ok(None);
        }
        let pinned = original.reopen(self.tree_after(&baseline.pins)?, analysis.jdk)?;
        let step = self.maven.rewrite(&pinned, &recipes, &baseline.conditions, &self.workspace).await?;
        self.predict(&original, &[&baseline.pins[..], &[step]].concat()).map(Some)
    }

    /// Makes the working copy what `steps` say, and tells of those that are not among the `known`.
    pub fn transform(&self, steps: &[Step], known: &[Step]) -> Result<(), Error> {
        for step in steps.iter().filter(|step| !known.iter().any(|old| old.reason == step.reason)) {
            self.options.progress.say(format!("{}: {}", step.rule, step.reason));
        }
        self.workspace.set_working_copy(&self.tree_after(steps)?)
    }
}
