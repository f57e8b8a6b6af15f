//! The integrity rules: what an upgrade may not do to get its build to pass. Each compares before with after, so what
//! the project already had is no violation.

mod api;
mod build_settings;
mod members;
mod provenance;
mod sentences;
mod test_code;
mod test_data;
mod test_file;
#[cfg(test)]
mod tests;

use reode_judge::{CheckError, Finding, Judge, Verdict};

use crate::error::Error;
use crate::java::Java;
use crate::level::Target;
use crate::project::Project;
use crate::tree::{self, Tree};

const TEST_WEAKENED: &str = "test-weakened";
const SELECTION_NARROWED: &str = "selection-narrowed";
const CHECK_SKIPPED: &str = "check-skipped";
const LEVEL_BELOW_TARGET: &str = "level-below-target";
const WARNINGS_SUPPRESSED: &str = "warnings-suppressed";
const UNACCOUNTED_CHANGE: &str = "unaccounted-change";
const RESULT_FORGED: &str = "result-forged";
const CODE_LOST: &str = "code-lost";

/// An upgrade, as the rules see it.
pub struct Upgrade<'a> {
    target: Target,
    /// The untouched project, on its own JDK and on the target's.
    before: [&'a Project; 2],
    after: &'a Project,
    /// The files that differ.
    changed: Vec<String>,
    /// Those of them that are Java, in each of their two states.
    java: [Vec<(String, Java)>; 2],
    /// The untouched project with the recorded steps applied, if there is a record.
    recorded: Option<&'a Tree>,
    /// Source files that the baseline compiled and the last build did not.
    not_compiled: Vec<String>,
}

/// What the rules found.
#[derive(Debug, Default)]
pub struct Integrity {
    pub violations: Vec<Finding>,
    /// Classes and public methods that went with something that a library dropped.
    pub forced_out: Vec<Finding>,
}

pub fn judge(
    target: Target,
    before: &Project,
    after: &Project,
    recorded: Option<&Tree>,
    not_compiled: Vec<String>,
) -> Result<Integrity, Error> {
    let changed = before.tree().differences(after.tree())?;
    let parse = |project: &Project| -> Result<Vec<_>, Error> {
        let files = changed.iter().filter(|file| file.ends_with(".java") && project.tree().contains(file));
        files.map(|file| Ok((file.clone(), Java::read(project, file)?))).collect()
    };
    let java = [parse(before)?, parse(after)?];
    let on_target = before.reopen(before.tree().clone(), target.level())?;
    let upgrade = Upgrade { target, before: [before, &on_target], after, changed, java, recorded, not_compiled };

    let rules = [
        test_code::weakened,
        test_data::changed,
        build_settings::narrowed,
        build_settings::skipped,
        build_settings::level,
        api::suppressions,
        provenance::unaccounted,
        provenance::forged,
        api::lost,
    ];
    let judge = rules.into_iter().fold(Judge::new(), |judge, rule| {
        judge.check(move |upgrade: &Upgrade| rule(upgrade).map_err(|error| CheckError::Other(error.into())))
    });
    let mut violations = match judge.judge(&upgrade) {
        Verdict::Pass => Vec::new(),
        Verdict::Fail(findings) => findings,
        Verdict::Unjudged(cause) => return Err(Error::Unjudged(cause)),
    };
    violations.sort();
    violations.dedup();
    Ok(Integrity { violations, forced_out: api::forced_out(&upgrade)? })
}

impl Upgrade<'_> {
    /// The file on side `side` (0 before, 1 after) that stands for `file` of the other side, where it may have moved.
    fn counterpart(&self, side: usize, file: &str) -> Option<&(String, Java)> {
        let is_new = |path: &str| !self.java[1 - side].iter().any(|(other, _)| other == path);
        let mut moved =
            self.java[side].iter().filter(|(path, _)| tree::file_name(path) == tree::file_name(file) && is_new(path));
        self.java[side].iter().find(|(path, _)| path == file).or_else(|| moved.next())
    }
}
