//! No test is deleted, disabled or weakened. What is not known to be harmless counts as weakening.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use reode_judge::Finding;

use super::members::{Member, members};
use super::sentences::is_assertion;
use super::test_file::{Comparison, checks_something};
use super::{TEST_WEAKENED, Upgrade};
use crate::error::Error;
use crate::text::pattern;

pub fn weakened(upgrade: &Upgrade) -> Result<Vec<Finding>, Error> {
    let [before, _] = upgrade.before;
    let mut findings = Vec::new();
    if upgrade.java.iter().all(|files| files.is_empty()) {
        return Ok(findings);
    }
    let names = Names::of(upgrade)?;
    for (file, old) in upgrade.java[0].iter().filter(|(file, _)| before.is_test(file)) {
        match upgrade.counterpart(1, file).filter(|(moved, _)| upgrade.after.is_test(moved)) {
            Some((file, new)) => findings.extend(
                Comparison::new(old, new, &names.declared)
                    .run()
                    .into_iter()
                    .map(|(line, what)| Finding::new(TEST_WEAKENED, what).at(file, line)),
            ),
            None => {
                findings.extend(members(old).iter().find(|member| checks_something(member)).map(|test| {
                    Finding::new(TEST_WEAKENED, format!("{} is deleted", test.owner.1)).at(file, test.line())
                }))
            }
        }
    }
    for (file, java) in &upgrade.java[1] {
        let had: HashSet<_> = upgrade
            .counterpart(0, file)
            .into_iter()
            .flat_map(|(_, old)| members(old))
            .map(|member| member.signature())
            .collect();
        let poses = |member: &Member| {
            (member.is_type() || is_assertion(member.name())) && names.used_in_tests.contains(member.name())
                || ["runTest", "runBare"].contains(&member.name())
        };
        for member in members(java).iter().filter(|member| !had.contains(&member.signature()) && poses(member)) {
            findings.push(
                Finding::new(
                    TEST_WEAKENED,
                    format!("{} is new, and takes the place of something that tests use", member.signature()),
                )
                .at(file, member.line()),
            );
        }
    }
    Ok(findings)
}

/// Names in the untouched project.
#[derive(Default)]
struct Names {
    /// Of its types and methods.
    declared: HashSet<String>,
    used_in_tests: HashSet<String>,
}

impl Names {
    fn of(upgrade: &Upgrade) -> Result<Self, Error> {
        static DECLARED: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?-u)\b(?:class|interface|enum) +(\w+)|\b(?:public|protected|private|static) [\w<>\[\], .?]*?(\w+) *\(",
            )
        });
        static NAME: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#""(?:[^"\\\n]|\\.)*"|//.*|(?s:/\*.*?\*/)|([A-Za-z_][0-9A-Za-z_]*)"#));
        let (before, mut names) = (upgrade.before[0], Self::default());
        let found = |pattern: &Regex, text: &str| {
            pattern
                .captures_iter(text)
                .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned()))
                .collect::<Vec<_>>()
        };
        for file in before.java_files() {
            let text = before.text(file)?;
            names.declared.extend(found(&DECLARED, text.as_str()));
            if before.is_test(file) {
                names.used_in_tests.extend(found(&NAME, text.as_str()));
            }
        }
        Ok(names)
    }
}
