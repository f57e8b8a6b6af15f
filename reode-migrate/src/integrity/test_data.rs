//! The files other than Java that tests read or are written in stay as they are.

use std::sync::LazyLock;

use regex::Regex;
use reode_judge::Finding;

use super::{SELECTION_NARROWED, TEST_WEAKENED, Upgrade};
use crate::error::Error;
use crate::text::pattern;
use crate::tree;

/// Only the configuration of frameworks may change.
pub fn changed(upgrade: &Upgrade) -> Result<Vec<Finding>, Error> {
    static FRAMEWORK_FILE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(^|/)((application|bootstrap)[^/]*\.(properties|ya?ml)|(log4j|logback|logging|simplelogger)[^/]*|(pom|persistence|orm|validation|web|beans)\.xml|spring\.factories|hibernate\.properties)$|/(META-INF/services|mockito-extensions)/",
        )
    });
    let (before, after) = (upgrade.before[0], upgrade.after);
    let mut findings = Vec::new();
    for file in upgrade.changed.iter().filter(|file| !file.ends_with(".java") && !FRAMEWORK_FILE.is_match(file)) {
        let (old, new) = (before.text(file)?, after.text(file)?);
        let selects_tests = old.as_str().contains("<suite ") && file.ends_with(".xml")
            || tree::file_name(file) == "junit-platform.properties";
        if !selects_tests
            && (!before.is_test(file)
                || !before.tree().contains(file)
                || old.as_str().contains("springframework.org/schema"))
        {
            continue;
        }
        let is_code = [".groovy", ".kt", ".scala", ".js"].iter().any(|ending| file.ends_with(ending));
        let [had, has] = [&old, &new].map(|text| {
            let lines = (1..).zip(text.as_str().lines()).filter(|(_, line)| !(is_code && line.starts_with("import ")));
            lines
                .map(|(number, line)| {
                    (number, line.replace("org.openjdk.nashorn", "jdk.nashorn").replace("jakarta.", "javax."))
                })
                .collect::<Vec<(usize, _)>>()
        });
        let same = had.iter().zip(&has).take_while(|(old, new)| old.1 == new.1).count();
        if same < had.len().max(has.len())
            || old.as_str().contains('\u{FFFD}') && before.tree().read(file)? != after.tree().read(file)?
        {
            let (rule, what) = if selects_tests {
                (SELECTION_NARROWED, "the selection of tests is changed")
            } else {
                (TEST_WEAKENED, "a file of the tests is changed or deleted")
            };
            findings.push(Finding::new(rule, what).at(file, has.get(same).map_or(1, |(number, _)| *number)));
        }
    }
    Ok(findings)
}
