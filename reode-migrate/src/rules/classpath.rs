//! The classes in a module's libraries.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::error::Error;
use crate::pom::{Artifact, COMPILER, Library};
use crate::project::{Module, Project};
use crate::tree;

fn entries(project: &Project, library: &Library) -> Result<Arc<[String]>, Error> {
    let is_own = project.module_named(&library.artifact.id).is_some();
    if is_own { Ok(Arc::default()) } else { project.reactor.catalog.entries(&library.artifact) }
}

/// Whether a jar with these `entries` has the class or the package `name`.
pub fn has(entries: &[String], name: &str) -> bool {
    let path = name.replace('.', "/");
    entries.iter().filter_map(|entry| entry.strip_suffix(".class")).any(|it| it == path || tree::folder(it) == path)
}

/// The library of `module` that has the class or the package `name`.
pub fn owner(project: &Project, module: &Module, name: &str) -> Result<Option<Artifact>, Error> {
    for library in project.libraries(module)? {
        if has(&entries(project, library)?, name) {
            return Ok(Some(library.artifact.clone()));
        }
    }
    Ok(None)
}

/// Whether compiling `module` runs an annotation processor that no setting names.
pub fn finds_processor(project: &Project, module: &Module) -> Result<bool, Error> {
    const SERVICE: &str = "META-INF/services/javax.annotation.processing.Processor";
    let mut settings = module.model.plugin(COMPILER).flat_map(|plugin| plugin.descendants());
    let is_explicit = settings.any(|setting| {
        setting.element.name.starts_with("annotationProcessor")
            || setting.element.name == "proc"
            || setting.value().contains("-proc")
    });
    if is_explicit || module.model.has_property("maven.compiler.proc") || !module.has_code() {
        return Ok(false);
    }
    for library in project.libraries(module)? {
        let sibling = project.module_named(&library.artifact.id);
        let offers = |sibling: &Module| project.tree().files_in(sibling.folder()).any(|file| file.ends_with(SERVICE));
        if sibling.is_some_and(offers) || entries(project, library)?.iter().any(|entry| entry == SERVICE) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// How the classes in a module's libraries changed. Classes are named as in source code.
#[derive(Debug, Default)]
pub struct Shift {
    /// The classes that are gone, each with the library that had it.
    pub dropped: BTreeMap<String, Library>,
    pub gained: BTreeMap<String, Library>,
}

impl Shift {
    pub fn of(module: &Module, project: &Project, original: &Project) -> Result<Self, Error> {
        let Some(before) = original.module(&module.path) else { return Ok(Self::default()) };
        let (old, new) = (original.libraries(before)?, project.libraries(module)?);
        let classes_of = |libraries: &[Library], unless_in: &[Library]| {
            let mut classes = BTreeMap::new();
            for library in
                libraries.iter().filter(|library| !unless_in.iter().any(|other| other.artifact == library.artifact))
            {
                let entries = entries(project, library)?;
                let names = entries.iter().filter(|entry| !entry.contains('-'));
                classes.extend(
                    names.filter_map(|entry| Some((entry.strip_suffix(".class")?.replace('/', "."), library.clone()))),
                );
            }
            Ok::<_, Error>(classes)
        };
        let (mut dropped, mut gained) = (classes_of(old, new)?, classes_of(new, old)?);
        dropped.retain(|class, _| gained.remove(class).is_none());
        // A library that stays may hold a copy of a class.
        let kept: Vec<_> = new.iter().filter(|library| !dropped.is_empty() && old.contains(library)).cloned().collect();
        classes_of(&kept, &[])?.keys().for_each(|class| drop(dropped.remove(class)));
        Ok(Self { dropped, gained })
    }

    /// The classes that a library's makers dropped, as opposed to those of a library that was merely taken out.
    pub fn by_their_makers(self) -> BTreeSet<String> {
        let makers: BTreeSet<_> = self.gained.values().map(|library| library.artifact.group()).collect();
        self.dropped
            .into_iter()
            .filter(|(_, library)| makers.contains(library.artifact.group()))
            .map(|(class, _)| class)
            .collect()
    }
}
