//! Adds, replaces and removes dependencies and plugins.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::{Case, Changes, versions};
use crate::error::Error;
use crate::java::{self, Java};
use crate::pom::{Artifact, Edits, Library, Model, Node, Pattern, Place};
use crate::project::Module;
use crate::rules::classpath::{self, Shift};

pub fn add(case: &Case, artifact: &Artifact, scope: Option<&str>, unless: Option<&Pattern>) -> Changes {
    case.edit_poms(|edits, module, _| {
        let mut users: Vec<_> = case.sightings.in_module(case.rule, case.project, module).collect();
        users.extend(case.failing().into_iter().filter(|file| case.project.owns(module, file)));
        let in_tests_only = !users.is_empty() && users.iter().all(|file| case.project.is_test(file));
        let scope = if in_tests_only { "test" } else { scope.unwrap_or("compile") };
        let is_equivalent = |library: &Library| {
            library.artifact.id == artifact.id || unless.is_some_and(|unless| unless.matches(&library.artifact))
        };
        if module.has_code()
            && !case
                .project
                .libraries(module)?
                .iter()
                .any(|library| is_equivalent(library) && serves(&library.scope, scope))
        {
            declare(case, edits, module, artifact, scope)?;
        }
        Ok(())
    })
}

/// Whether a library in scope `had` is there where scope `needed` asks for it.
fn serves(had: &str, needed: &str) -> bool {
    match needed {
        "test" => true,
        "runtime" => had != "test",
        _ => had != "test" && had != "runtime",
    }
}

/// Declares a dependency, with its version unless the project manages one of the same major release.
fn declare<'a>(
    case: &Case,
    edits: &mut Edits<'a>,
    module: &'a Module,
    artifact: &Artifact,
    scope: &str,
) -> Result<(), Error> {
    let model = &module.model;
    let project = model.pom().place();
    if let Some(narrow) = project.all("dependencies/dependency").find(|place| model.names(place.element, &artifact.id))
    {
        edits.put(narrow, "scope", scope);
        return Ok(());
    }
    let fits = is_managed(case, model, artifact)?;
    // Without a version or a manager, it goes with the rest of its group.
    // JUnit's two engines are released as one.
    let group = artifact.group().replace("org.junit.vintage", "org.junit.jupiter");
    let kin = case.project.libraries(module)?.iter().find(|library| library.artifact.group() == group);
    let version =
        if artifact.version.is_empty() { kin.map(|kin| &kin.artifact.version) } else { Some(&artifact.version) };
    if fits || version.is_some() {
        let version = version.filter(|_| !fits).cloned().unwrap_or_default();
        let dependency = Node::artifact("dependency", &Artifact { id: artifact.id.clone(), version });
        edits.add(project, "dependencies", dependency.with_scope(scope));
    }
    Ok(())
}

pub fn add_to_plugin(case: &Case, plugin: &str, artifact: &Artifact) -> Changes {
    case.edit_poms(|edits, _, model| {
        let mut given = model.plugin(plugin).flat_map(|declaration| declaration.all("dependencies/dependency"));
        if model.plugin(plugin).next().is_some()
            && !given.any(|dependency| model.names(dependency.element, &artifact.id))
        {
            edits.add_to_plugin(model, plugin, "dependencies", Node::artifact("dependency", artifact));
        }
        Ok(())
    })
}

fn is_declaration(place: Place) -> bool {
    ["dependency", "plugin", "parent"].contains(&place.element.name.as_str())
}

pub fn swap(case: &Case, from: &Pattern, to: &Artifact) -> Changes {
    let foreign = LazyCell::new(|| versions::foreign(case.project, from));
    case.edit_poms(|edits, module, model| {
        let in_use = case.project.uses(module)?;
        let is_swapped = |artifact: &Artifact| {
            from.matches(artifact)
                || artifact.version.is_empty() && in_use.iter().any(|used| used.id == artifact.id && from.matches(used))
        };
        for (place, _) in model.mentions().filter(|(place, artifact)| is_declaration(*place) && is_swapped(artifact)) {
            // A list names the heir once, in the place of the first that it stands for.
            let takes_its_place = |other: Place| {
                let artifact = model.artifact(other.element);
                other.element.span != place.element.span
                    && (artifact.id == to.id
                        || is_swapped(&artifact) && other.element.span.start < place.element.span.start)
            };
            let is_its_list = |list: &Place| list.all("*").any(|other| other.element.span == place.element.span);
            if place.pom.place().descendants().find(is_its_list).is_some_and(|list| list.all("*").any(takes_its_place))
            {
                edits.remove(place);
                continue;
            }
            edits.put(place, "groupId", to.group());
            edits.put(place, "artifactId", to.name());
            match place.get("version") {
                _ if to.version.is_empty() => {}
                Some(version) if foreign.contains(version.value()) => edits.set(version, &to.version),
                Some(version) => drop(edits.define(model, version, &to.version, &|old| old != to.version)),
                None if is_managed(case, model, to)?
                    || model
                        .mentions()
                        .any(|(other, artifact)| other.get("version").is_some() && is_swapped(&artifact)) => {}
                None => edits.put(place, "version", &to.version),
            }
        }
        Ok(())
    })
}

/// Whether the project manages a version of `artifact` that is of the same major release.
fn is_managed(case: &Case, model: &Model, artifact: &Artifact) -> Result<bool, Error> {
    let managed = case.project.reactor.managed_version(model, &artifact.id)?;
    Ok(managed.is_some_and(|managed| {
        artifact.version.is_empty() || managed.split('.').next() == artifact.version.split('.').next()
    }))
}

/// Takes the build of `artifacts` that has `classifier`. Their POMs ask for each other's plain builds, which are kept out.
pub fn classify(case: &Case, artifacts: &Pattern, classifier: &str, instead_of: Option<&str>) -> Changes {
    case.edit_poms(|edits, module, model| {
        let is_plain = |place: &Place| {
            let gives_way = place.element.text("classifier").is_none_or(|old| Some(old) == instead_of);
            ["dependency", "path"].contains(&place.element.name.as_str()) && gives_way
        };
        for (place, artifact) in
            model.mentions().filter(|(place, artifact)| is_plain(place) && artifacts.names(&artifact.id))
        {
            edits.put(place, "classifier", classifier);
            let used = case.project.libraries(module)?.iter().find(|library| library.artifact.id == artifact.id);
            // A manager's version is for the plain build.
            if let (None, Some(used)) = (place.get("version"), used) {
                edits.put(place, "version", &used.artifact.version);
            }
        }
        for Library { artifact, via, scope } in
            case.project.libraries(module)?.iter().filter(|library| artifacts.names(&library.artifact.id))
        {
            let Some(bringer) = via
                .as_deref()
                .filter(|via| case.project.module_named(via).is_none())
                .and_then(|via| model.dependency(via))
            else {
                continue;
            };
            exclude(edits, model, bringer, &artifact.id);
            if model.dependency(&artifact.id).is_none() {
                let dependency = Node::artifact("dependency", artifact).with("classifier", classifier);
                edits.add(bringer.pom.place(), "dependencies", dependency.with_scope(scope));
            }
        }
        Ok(())
    })
}

fn exclude<'a>(edits: &mut Edits<'a>, model: &Model, dependency: Place<'a>, id: &str) {
    if !dependency.all("exclusions/exclusion").any(|exclusion| model.names(exclusion.element, id)) {
        edits.add(dependency, "exclusions", Node::artifact("exclusion", &id.to_owned().into()));
    }
}

/// Several declared dependencies can bring the same library, and each pass finds the nearest.
pub const REMOVAL_PASSES: usize = 12;

pub fn remove(case: &Case, artifacts: &Pattern) -> Changes {
    case.edit_poms(|edits, module, model| {
        let active = || model.all("dependencies/dependency").chain(model.all("build/plugins/plugin"));
        active()
            .chain(model.all("build/plugins/plugin/dependencies/dependency"))
            .chain(model.all("build/pluginManagement/plugins/plugin/dependencies/dependency"))
            .filter(|place| artifacts.matches(&model.artifact(place.element)))
            .for_each(|place| edits.remove(place));
        for Library { artifact, via, .. } in
            case.project.libraries(module)?.iter().filter(|library| artifacts.matches(&library.artifact))
        {
            // A module of the project deals with its own.
            let via = via.as_ref().filter(|via| case.project.module_named(via).is_none());
            for bringer in active().filter(|place| Some(&model.artifact(place.element).id) == via) {
                exclude(edits, model, bringer, &artifact.id);
            }
        }
        Ok(())
    })
}

/// Declares the libraries that came along with another before, and that the failing code or the symptom names.
pub fn restore(case: &Case) -> Changes {
    case.edit_poms(|edits, module, _| {
        let mut wanted: BTreeSet<_> = case.captures.iter().map(|name| name.replace('/', ".")).collect();
        for file in case.failing().into_iter().filter(|file| case.project.owns(module, file)) {
            wanted.extend(Java::read(case.project, file)?.imports().map(|import| {
                let class =
                    if import.is_static && !import.is_wildcard { java::qualifier(import.name) } else { import.name };
                class.to_owned()
            }));
        }
        let present = case.project.libraries(module)?;
        for (class, library) in Shift::of(module, case.project, case.original)?.dropped {
            let is_wanted = wanted.iter().any(|name| *name == class || name == java::qualifier(&class));
            if is_wanted && !present.iter().any(|other| other.artifact.id == library.artifact.id) {
                declare(case, edits, module, &library.artifact, &library.scope)?;
            }
        }
        // One that still comes along may do so only at run time.
        let before = case.original.libraries_here(module)?;
        for Library { artifact, scope, .. } in present {
            let was_wider = |old: &&Library| old.artifact.id == artifact.id && !serves(scope, &old.scope);
            let Some(old) = before.iter().find(was_wider) else { continue };
            let entries = case.project.reactor.catalog.entries(artifact)?;
            if wanted.iter().any(|name| classpath::has(&entries, name)) {
                declare(case, edits, module, artifact, &old.scope)?;
            }
        }
        Ok(())
    })
}

/// Keeps the old version of a dependency that a raised parent or BOM no longer manages.
pub fn pin_unmanaged(case: &Case) -> Changes {
    hold(case, |library| library.version.is_empty())
}

pub fn keep(case: &Case, artifacts: &Pattern) -> Changes {
    hold(case, |library| artifacts.matches(library))
}

pub fn keep_owner(case: &Case, name: &str, unless: &Pattern) -> Changes {
    for module in &case.modules {
        let Some(before) = case.original.module(&module.path) else { continue };
        let Some(owner) = classpath::owner(case.original, before, name)? else { continue };
        // A version that the POMs state was the project's choice, or a rule's.
        let mut stated = module.model.mentions().filter(|(place, _)| place.get("version").is_some());
        if !unless.matches(&owner) && !stated.any(|(_, artifact)| artifact.id == owner.id) {
            return hold(case, |library| library.group() == owner.group());
        }
    }
    Ok(Vec::new())
}

/// Writes their old version into the declarations of the plugins and libraries that are `chosen`.
fn hold(case: &Case, chosen: impl Fn(&Artifact) -> bool) -> Changes {
    case.edit_poms(|edits, module, model| {
        let Some(before) = case.original.module(&module.path) else { return Ok(()) };
        for plugin in before
            .model
            .plugins()
            .iter()
            .filter(|plugin| !plugin.version.is_empty() && chosen(plugin) && !model.plugins().contains(plugin))
        {
            edits.put_in_plugin(model, &plugin.id, "version", &plugin.version);
        }
        for Library { artifact, .. } in
            case.project.libraries(module)?.iter().filter(|library| chosen(&library.artifact))
        {
            let old = case.original.libraries(before)?.iter().find(|library| library.artifact.id == artifact.id);
            let declared = model.dependency(&artifact.id);
            match (old.filter(|old| !old.artifact.version.is_empty() && old.artifact != *artifact), declared) {
                (Some(old), Some(declared)) => edits.put(declared, "version", &old.artifact.version),
                (Some(old), None) if !artifact.version.is_empty() => edits.add(
                    model.top().place(),
                    "dependencyManagement/dependencies",
                    Node::artifact("dependency", &old.artifact),
                ),
                _ => {}
            }
        }
        Ok(())
    })
}
