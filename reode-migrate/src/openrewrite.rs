//! Runs OpenRewrite's recipes, which the user's Maven downloads, and records what they change as one step.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use reode_tools::Exit;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::maven::{Conditions, Maven, Order};
use crate::options::Options;
use crate::patch;
use crate::project::Project;
use crate::rules::Step;
use crate::tree::Tree;
use crate::workspace::Workspace;

/// The name of its steps.
pub const RULE: &str = "openrewrite";
const LOG: &str = "openrewrite.log";
/// The last releases that are in Maven's default repository.
const GOAL: &str = "org.openrewrite.maven:rewrite-maven-plugin:6.46.1:run";
const MIGRATE: &str = "org.openrewrite.recipe:rewrite-migrate-java:3.42.1";

/// An OpenRewrite recipe, written `NAME`, or `GROUP:ARTIFACT:VERSION:NAME` if it is neither in `rewrite-migrate-java`
/// nor in the project's `rewrite.yml`.
///
/// ```
/// use reode_migrate::Recipe;
///
/// assert!("org.openrewrite.java.RemoveUnusedImports".parse::<Recipe>().is_ok());
/// assert!("com.acme:recipes:RELEASE:com.acme.Tidy".parse::<Recipe>().is_err(), "a version must be pinned");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    artifact: Option<String>,
    name: String,
}

impl FromStr for Recipe {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_plain =
            |part: &&str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "._-$+".contains(c));
        let parts: Vec<_> = text.split(':').collect();
        match parts[..] {
            [name] if is_plain(&name) => Ok(Self { artifact: None, name: name.into() }),
            [_, _, version, name]
                if parts.iter().all(is_plain) && version.starts_with(|c: char| c.is_ascii_digit()) =>
            {
                Ok(Self { artifact: Some(parts[..3].join(":")), name: name.into() })
            }
            _ => Err(Error::Usage(format!(
                "a recipe is NAME or GROUP:ARTIFACT:VERSION:NAME at a fixed version, not `{text}`"
            ))),
        }
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.artifact.iter().try_for_each(|artifact| write!(f, "{artifact}:"))?;
        f.write_str(&self.name)
    }
}

/// The recipes that `options` ask for, in order. Each of the upgrades includes the one before. There is none for 22,
/// where the rules go the rest of the way.
pub fn chain(options: &Options) -> Vec<Recipe> {
    let upgrade = match options.target.level() {
        ..17 => "Java8toJava11",
        17..21 => "UpgradeToJava17",
        21..25 => "UpgradeToJava21",
        _ => "UpgradeToJava25",
    };
    let upgrade = Recipe { artifact: None, name: format!("org.openrewrite.java.migrate.{upgrade}") };
    options.openrewrite.then_some(upgrade).into_iter().chain(options.recipes.iter().cloned()).collect()
}

/// The step for `recipes`, before they have run.
pub fn planned(recipes: &[Recipe]) -> Step {
    let names: Vec<_> = recipes.iter().map(|recipe| recipe.name.as_str()).collect();
    Step::new(RULE, format!("OpenRewrite runs {}.", names.join(", ")), Vec::new())
}

impl Maven {
    /// Runs `recipes` on a copy of `project`, on the JDK that it is read for, where their parser can compile it.
    pub async fn rewrite(
        &self,
        project: &Project,
        recipes: &[Recipe],
        conditions: &Conditions,
        workspace: &Workspace,
    ) -> Result<Step, Error> {
        let names: Vec<_> = recipes.iter().map(|recipe| recipe.name.as_str()).collect();
        let artifacts: BTreeSet<_> =
            recipes.iter().map(|recipe| recipe.artifact.as_deref().unwrap_or(MIGRATE)).collect();
        let arguments = vec![
            GOAL.to_owned(),
            format!("-Drewrite.activeRecipes={}", names.join(",")),
            format!("-Drewrite.recipeArtifactCoordinates={}", Vec::from_iter(artifacts).join(",")),
        ];
        let scratch = workspace.scratch(project.tree())?;
        let ran = self.run(project, &scratch, &Order { arguments, ..Order::new(conditions) }).await?;
        workspace.write_log(LOG, &ran.log)?;
        if ran.exit != Exit::Code(0) {
            let cause = ran.diagnose(project, &scratch).first().map(ToString::to_string).unwrap_or_default();
            return Err(Error::Recipe { cause, log: workspace.out().join(LOG) });
        }
        // The build before the recipes can leave files too, but the plugin names each of its own.
        let told: Vec<_> = ran.log.lines().filter(|line| line.ends_with(" by:")).collect();
        let rewritten = Tree::open(&scratch.project)?;
        let mut changed = project.tree().differences(&rewritten)?;
        changed.retain(|file| told.iter().any(|line| line.contains(&format!(" {file} "))));
        let edits = changed.iter().map(|file| patch::edit_between(project.tree(), &rewritten, file));
        let mut step = planned(recipes);
        step.edits = edits.collect::<Result<_, _>>()?;
        Ok(step)
    }
}
