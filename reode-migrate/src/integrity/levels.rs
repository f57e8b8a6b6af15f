//! No Java level is below the target.

use std::collections::BTreeSet;

use reode_judge::Finding;

use super::{LEVEL_BELOW_TARGET, Upgrade};
use crate::error::Error;
use crate::level;
use crate::pom::COMPILER;

pub fn below_target(upgrade: &Upgrade) -> Result<Vec<Finding>, Error> {
    let (after, target) = (upgrade.after, upgrade.target.level());
    let with_java: BTreeSet<_> =
        after.java_files().filter_map(|file| after.module_of(file)).map(|module| &module.path).collect();
    let mut findings = Vec::new();
    for module in after.built().filter(|module| module.has_code() && with_java.contains(&module.path)) {
        let names = if module.compiler_level("release").is_some() {
            &["release", "testRelease"][..]
        } else {
            &["source", "target", "testSource", "testTarget"]
        };
        let in_executions =
            module.model.plugin(COMPILER).flat_map(|plugin| plugin.all("executions/execution/configuration/*"));
        let places = names
            .iter()
            .filter_map(|name| module.compiler_setting(name))
            .chain(in_executions.filter(|place| names.contains(&place.element.name.as_str())));
        let before = findings.len();
        for place in places.map(|place| module.model.origin(place)) {
            if let Some(level) = level::parse(&module.model.expand(place.value())).filter(|level| *level < target) {
                let (file, line) = place.pom.path.as_ref().map_or((&module.path, 1), |file| (file, place.line()));
                findings.push(
                    Finding::new(
                        LEVEL_BELOW_TARGET,
                        format!("{} is {level}, below the target {target}", place.element.name),
                    )
                    .at(file, line),
                );
            }
        }
        if findings.len() == before
            && module.compiler_setting("release").or_else(|| module.compiler_setting("target")).is_none()
        {
            findings.push(
                Finding::new(
                    LEVEL_BELOW_TARGET,
                    format!("no level is set, so the module is not compiled for {target}"),
                )
                .at(&module.path, 1),
            );
        }
    }
    Ok(findings)
}
