//! Raises versions where they are defined.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::{Case, Changes};
use crate::error::Error;
use crate::pom::{Artifact, Node, Pattern, Place};
use crate::project::Project;
use crate::rules::{boot, classpath};
use crate::version;

/// The project's own declarations come first, because a new parent may settle the rest. Then the properties of parents
/// outside the project are overridden, and what is still too old is pinned.
pub const PASSES: usize = 3;
pub const PARENTS_PROPERTIES: usize = 1;

pub fn raise(case: &Case, family: &Pattern, floor: &str, to: &str, pass: usize) -> Changes {
    let is_old = |artifact: &Artifact| family.matches(artifact) && version::is_below(&artifact.version, floor);
    let outdated = |text: &str| version::is_below(text, floor);
    // Not every member of a family lives on in its later releases.
    let ends_before = |old: &Artifact| -> Result<bool, Error> {
        let exists = |artifact: &Artifact| case.project.reactor.catalog.file(artifact, ".pom").map(|pom| pom.is_some());
        Ok(!exists(&Artifact { id: old.id.clone(), version: to.to_owned() })? && exists(old)?)
    };
    let shared = LazyCell::new(|| foreign(case.project, family));
    case.edit_poms(|edits, module, model| {
        if pass == 0 {
            let is_own = |artifact: &Artifact| case.project.module_named(&artifact.id).is_some();
            for (place, old) in model.mentions().filter(|(_, artifact)| is_old(artifact) && !is_own(artifact)) {
                match place.get("version") {
                    Some(version) if ends_before(&old)? => edits.set(version, &old.version),
                    Some(version) if version.property_name().is_some() && shared.contains(version.value()) => {
                        edits.set(version, to)
                    }
                    Some(version) => drop(edits.define(model, version, to, &outdated)),
                    None => {}
                }
            }
            return Ok(());
        }
        if pass == PARENTS_PROPERTIES {
            let needed: Vec<_> = case.project.uses(module)?.iter().filter(|used| is_old(used)).collect();
            let counts = |Place { element, .. }: Place| {
                element.text("scope") == Some("import") || needed.iter().any(|used| model.names(element, &used.id))
            };
            let paths = [
                "dependencies/dependency",
                "dependencyManagement/dependencies/dependency",
                "build/plugins/plugin",
                "build/pluginManagement/plugins/plugin",
            ];
            for place in paths.iter().flat_map(|path| model.all(path)).filter(|place| !place.is_local()) {
                if counts(place) && is_old(&model.artifact(place.element)) {
                    place.get("version").map(|version| edits.define(model, version, to, &outdated));
                }
            }
            return Ok(());
        }
        for plugin in model.plugins().iter().filter(|plugin| is_old(plugin)) {
            edits.put_in_plugin(model, &plugin.id, "version", to);
        }
        // What a parent outside the project gives to a plugin is overridden by giving it again.
        for plugin in model.plugins() {
            let mut seen = HashSet::new();
            let given = model.plugin(&plugin.id).flat_map(|declaration| declaration.all("dependencies/dependency"));
            for library in given
                .map(|place| model.artifact(place.element))
                .filter(|library| seen.insert(library.id.clone()) && is_old(library))
            {
                let raised = Node::artifact("dependency", &Artifact { version: to.to_owned(), ..library });
                edits.add_to_plugin(model, &plugin.id, "dependencies", raised);
            }
        }
        for library in case.project.libraries(module)?.iter().filter(|library| is_old(&library.artifact)) {
            let raised = Artifact { id: library.artifact.id.clone(), version: to.to_owned() };
            let inherited =
                model.all("dependencies/dependency").find(|place| model.artifact(place.element) == library.artifact);
            let managed = model
                .all("dependencyManagement/dependencies/dependency")
                .any(|place| model.names(place.element, &raised.id) && model.value(place.element, "version") == to);
            if managed || ends_before(&library.artifact)? {
                continue;
            }
            let dependency = Node::artifact("dependency", &raised);
            match inherited {
                Some(place) => edits.add(
                    model.top().place(),
                    "dependencies",
                    dependency.with("scope", &model.value(place.element, "scope")),
                ),
                None => edits.add(model.top().place(), "dependencyManagement/dependencies", dependency),
            }
        }
        Ok(())
    })
}

/// The versions, as they are written, of everything outside `family`.
pub fn foreign<'a>(project: &'a Project, family: &Pattern) -> HashSet<&'a str> {
    let mentions = project.modules.iter().flat_map(|module| module.model.mentions());
    mentions
        .filter(|(_, artifact)| !family.names(&artifact.id))
        .filter_map(|(place, _)| place.element.text("version"))
        .collect()
}

pub fn raise_plugin(case: &Case, id: &str, pass: usize) -> Changes {
    let plugin = case.original.built().flat_map(|module| module.model.plugins()).find(|plugin| plugin.id == id);
    plugin.map_or(Ok(Vec::new()), |plugin| raise_to_newest(case, plugin, pass))
}

pub fn raise_owner(case: &Case, class: &str, pass: usize) -> Changes {
    for module in case.modules.iter().filter_map(|module| case.original.module(&module.path)) {
        if let Some(owner) = classpath::owner(case.original, module, class)? {
            return raise_to_newest(case, &owner, pass);
        }
    }
    Ok(Vec::new())
}

pub fn raise_to_boots(case: &Case, package: &str, pass: usize) -> Changes {
    for module in &case.modules {
        let (Some(version), Some(old)) =
            (boot::version(case.project, module)?, classpath::owner(case.project, module, package)?)
        else {
            continue;
        };
        let bom = Artifact { id: "org.springframework.boot:spring-boot-dependencies".into(), version };
        if let Some(to) = case.project.reactor.version_in(&bom, &old.id)? {
            return raise(case, &Pattern::new(format!("{}:* [{}]", old.group(), old.version)), &to, &to, pass);
        }
    }
    Ok(Vec::new())
}

/// Raises `old`, and the artifacts that are released together with it.
fn raise_to_newest(case: &Case, old: &Artifact, pass: usize) -> Changes {
    let mut newer = case.project.reactor.catalog.versions(old)?;
    newer.retain(|release| version::is_below(&old.version, release) && version::is_stable(release));
    let same_major = newer.iter().rfind(|release| release.split('.').next() == old.version.split('.').next());
    let is_plugin = old.name().contains("maven");
    let family = Pattern::new(if is_plugin { old.id.clone() } else { format!("{}:* [{}]", old.group(), old.version) });
    same_major.or(newer.last()).map_or(Ok(Vec::new()), |to| raise(case, &family, to, to, pass))
}
