//! Line coverage, which must not fall when something other than a rule has edited source.

use reode_judge::Finding;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::maven::{self, Conditions, Folders, Maven, Order, tool};
use crate::pom::Artifact;
use crate::project::Project;
use crate::rules::Step;
use crate::text::head;
use crate::workspace::Workspace;
use crate::{model_fix, openrewrite};

const RULE: &str = "coverage-fell";
/// The steps whose edits nobody has foreseen.
const FREE_HANDS: [&str; 2] = [openrewrite::RULE, model_fix::RULE];
/// The share of its old value by which coverage may fall, in per cent.
const TOLERANCE: u128 = 5;
/// It reads the class files of every target.
const JACOCO: &str = "0.8.14";
/// Prints JaCoCo's table for the classes in `$3`, with the command line `$1` and the data `$2`.
const REPORT: &str = r#"
    [ -d "$3" ] || exit 0
    touch "$2" && java -XX:TieredStopAtLevel=1 -jar "$1" report "$2" --classfiles "$3" --csv "$TMPDIR/table" --quiet &&
        cat "$TMPDIR/table""#;

/// The lines of a project's own classes, outside tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lines {
    /// Those that the tests run.
    pub covered: u64,
    /// All that can be run.
    pub total: u64,
}

/// Line coverage, before and after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coverage {
    /// In the untouched project.
    pub before: Lines,
    /// In the upgrade.
    pub after: Lines,
}

impl Lines {
    pub(crate) fn percent(self) -> f64 {
        100.0 * self.covered as f64 / self.total.max(1) as f64
    }
}

impl Coverage {
    pub(crate) fn violation(&self, steps: &[Step]) -> Option<Finding> {
        let Self { before, after } = self;
        let share = |lines: &Lines, other: &Lines| u128::from(lines.covered) * u128::from(other.total.max(1));
        let message = format!("line coverage fell from {:.1}% to {:.1}%", before.percent(), after.percent());
        let finding = Finding::new(RULE, message).at(freely_edited(steps).next()?, 1);
        (100 * share(after, before) < (100 - TOLERANCE) * share(before, after)).then_some(finding)
    }
}

/// The source files that a model or a recipe has edited.
pub fn freely_edited(steps: &[Step]) -> impl Iterator<Item = &str> {
    let edits = steps.iter().filter(|step| FREE_HANDS.contains(&&*step.rule)).flat_map(|step| &step.edits);
    edits.map(|edit| edit.path.as_str()).filter(|file| maven::is_source(file))
}

impl Maven {
    /// Builds `project` with JaCoCo's agent in the place of any that it has itself.
    pub async fn coverage(
        &self,
        project: &Project,
        conditions: &Conditions,
        workspace: &Workspace,
    ) -> Result<Lines, Error> {
        let jar = |name: &str, ending| {
            tool(&project.reactor.catalog, &Artifact::from(format!("org.jacoco:org.jacoco.{name}:{JACOCO}")), ending)
        };
        let (agent, reporter) = (jar("agent", "-runtime.jar")?, jar("cli", "-nodeps.jar")?);
        let scratch = maven::copy_for_build(project, workspace)?;
        let (data, readable) = (scratch.home.join("jacoco.exec"), self.mounts_for([&agent, &reporter]));
        let order = Order {
            arguments: vec!["-Djacoco.skip=true".into()],
            test_jvm: Some(format!("\"-javaagent:{}=destfile={}\"", agent.display(), data.display())),
            readable: readable.clone(),
            ..Order::new(conditions)
        };
        let built = self.build_in(project, scratch, order).await?;
        let unmeasured = |cause: &str| Error::Unjudged(format!("coverage cannot be measured: {}", head(cause, 1000)));
        if let Some(failure) = built.build.diagnostics.first() {
            return Err(unmeasured(&failure.to_string()));
        }

        let stage = self.stage(project, &built.scratch, &Conditions::default(), &readable).await?;
        let mut lines = Lines::default();
        // One at a time, since two modules may have a class of the same name.
        for module in project.built().filter(|module| module.has_code()) {
            let classes = built.scratch.project.join(module.folder()).join(Folders::of(module).classes);
            let report = stage.command("/bin/sh").args(["-c", REPORT, "coverage"]).args([&reporter, &data, &classes]);
            let output = stage.run(report).await?;
            if !output.success() || output.is_truncated() {
                return Err(unmeasured(&output.text()));
            }
            for row in output.text().lines() {
                // The columns end in lines, complexity and methods, each missed and then covered.
                if let [Ok(covered), Ok(missed)] =
                    row.rsplit(',').skip(4).take(2).map(str::parse::<u32>).collect::<Vec<_>>()[..]
                {
                    lines.covered += u64::from(covered);
                    lines.total += u64::from(covered) + u64::from(missed);
                }
            }
        }
        Ok(lines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::FileEdit;

    #[test]
    fn coverage_may_fall_by_five_per_cent_of_its_old_value_unless_only_rules_edited() {
        let falls = |rule: &str, file: &str, covered, total| {
            let step = Step::new(rule, String::new(), vec![FileEdit { path: file.into(), splices: Vec::new() }]);
            let (before, after) = (Lines { covered: 100, total: 200 }, Lines { covered, total });
            Coverage { before, after }.violation(&[step]).is_some()
        };
        assert!(!falls("model", "A.java", 95, 200) && falls("model", "A.java", 94, 200));
        assert!(falls("openrewrite", "A.java", 100, 211) && falls("model", "A.java", 0, 0));
        assert!(!falls("openrewrite", "pom.xml", 0, 200) && !falls("base64", "A.java", 0, 200));
    }
}
