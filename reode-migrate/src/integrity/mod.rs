//! The integrity rules: what an upgrade may not do to get its build to pass. Each compares before with after, so what
//! the project already had is no violation.

mod api;
mod build_settings;
mod levels;
mod members;
mod provenance;
mod sentences;
mod test_code;
mod test_data;
mod test_file;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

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
    java: [BTreeMap<String, Java>; 2],
    /// Those that only one state has, by their file names.
    moved: [HashMap<String, String>; 2],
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
    let parse = |project: &Project| -> Result<BTreeMap<_, _>, Error> {
        let files = changed.iter().filter(|file| file.ends_with(".java") && project.tree().contains(file));
        files.map(|file| Ok((file.clone(), Java::read(project, file)?))).collect()
    };
    let java = [parse(before)?, parse(after)?];
    let moved = [0, 1].map(|side| {
        let lone = java[side].keys().rev().filter(|file| !java[1 - side].contains_key(*file));
        lone.map(|file| (tree::file_name(file).to_owned(), file.clone())).collect()
    });
    let on_target = before.reopen(before.tree().clone(), target.level())?;
    let upgrade = Upgrade { target, before: [before, &on_target], after, changed, java, moved, recorded, not_compiled };

    let rules = [
        test_code::weakened,
        test_data::changed,
        build_settings::narrowed,
        build_settings::skipped,
        levels::below_target,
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
    fn counterpart(&self, side: usize, file: &str) -> Option<(&String, &Java)> {
        let files = &self.java[side];
        files.get_key_value(file).or_else(|| files.get_key_value(self.moved[side].get(tree::file_name(file))?))
    }
}

/// What a file had. Each entry excuses one like it in what the file has now.
struct Had<T>(HashMap<T, usize>);

impl<T: Eq + Hash> Had<T> {
    fn new(entries: impl IntoIterator<Item = T>) -> Self {
        let mut counts = HashMap::new();
        entries.into_iter().for_each(|entry| *counts.entry(entry).or_default() += 1);
        Self(counts)
    }

    fn excuses(&mut self, entry: &T) -> bool {
        self.0.get_mut(entry).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
    }
}
