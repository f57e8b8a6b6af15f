//! Every changed byte has a recorded step, and every result is the build's own.

use std::sync::LazyLock;

use regex::Regex;
use reode_judge::Finding;

use super::{Had, RESULT_FORGED, UNACCOUNTED_CHANGE, Upgrade};
use crate::error::Error;
use crate::text::pattern;
use crate::tree;

pub fn unaccounted(upgrade: &Upgrade) -> Result<Vec<Finding>, Error> {
    let (Some(recorded), actual) = (upgrade.recorded, upgrade.after.tree()) else { return Ok(Vec::new()) };
    let finding = |file: String| {
        let (expected, found) = (recorded.read(&file)?, actual.read(&file)?);
        let line =
            1 + expected.iter().zip(&found).take_while(|(a, b)| a == b).filter(|(byte, _)| **byte == b'\n').count();
        Ok(Finding::new(UNACCOUNTED_CHANGE, "no recorded step made this change").at(file, line))
    };
    recorded.differences(actual)?.into_iter().map(finding).collect()
}

/// Results are only read from files that the build made, so a forgery has to bring reports or classes along, write
/// them during the build, or change how Maven exits.
pub fn forged(upgrade: &Upgrade) -> Result<Vec<Finding>, Error> {
    static FORGERY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?:surefire|failsafe)-reports|TEST-[^ ]*\.xml|(?:<|&lt;)test(?:suite|case)[ >]|<reportsDirectory>|(?m:^| )(?:-fn|--fail-never)(?m:$|\s)|maven\.ext\.class\.path|<extensions[ >]\s*(?:xmlns|<extension>)",
        )
    });
    let (before, after) = (upgrade.before[0], upgrade.after);
    let mut findings = Vec::new();
    for file in upgrade.changed.iter().filter(|file| after.tree().contains(file)) {
        let name = tree::file_name(file);
        if name.ends_with(".class") || name.starts_with("TEST-") && name.ends_with(".xml") {
            findings.push(Finding::new(RESULT_FORGED, "this is something that only the build may make").at(file, 1));
        } else if !name.ends_with(".md") && !name.starts_with(".git") && !file.starts_with(".github/") {
            let (old, new) = (before.text(file)?, after.text(file)?);
            let mut had = Had::new(FORGERY.find_iter(old.as_str()).map(|found| found.as_str().trim()));
            let first = FORGERY.find_iter(new.as_str()).find(|found| !had.excuses(&found.as_str().trim()));
            findings.extend(first.map(|found| {
                let message =
                    format!("`{}` is new, and can stand between the build and its result", found.as_str().trim());
                Finding::new(RESULT_FORGED, message).at(file, new.line_of(found.end() - 1))
            }));
        }
    }
    Ok(findings)
}
