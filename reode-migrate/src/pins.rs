//! Pins a plugin that the project leaves to Maven, and whose newest release no longer builds it.

use std::sync::LazyLock;

use regex::Regex;

use crate::error::Error;
use crate::level::{self, Level};
use crate::maven::{Diagnostic, DiagnosticKind};
use crate::pom::{Artifact, COMPILER, Catalog, Edits, FAILSAFE, SUREFIRE};
use crate::project::{Module, Project};
use crate::rules::Step;
use crate::text::pattern;
use crate::version;

/// The name of its steps.
pub const RULE: &str = "pin-plugin";

/// What old projects were built with for a decade, or the last release that behaves like it and runs on every target.
const LONG_LIVED: [(&str, &str); 4] = [
    ("org.apache.maven.plugins:maven-resources-plugin", "2.6"),
    (COMPILER, "3.8.1"),
    (SUREFIRE, "2.22.2"),
    (FAILSAFE, "2.22.2"),
];

/// A year and a month.
type Date = (u16, u8);

/// The plugin that `diagnostic` blames, if it has no version in the POMs, at the version that ran.
pub fn suspect(project: &Project, diagnostic: &Diagnostic) -> Option<Artifact> {
    static PLUGIN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?-u:([\w.-]+:[\w.-]*plugin[\w.-]*):(?:jar:)?(\d[\w.-]*))"));
    let failed = diagnostic.file.as_deref().and_then(|file| project.module_of(file));
    let is_suspect = |plugin: &Artifact| match failed {
        Some(module) => leaves_open(module, &plugin.id),
        None => project.built().any(|module| leaves_open(module, &plugin.id)),
    };
    let named = PLUGIN.captures(&diagnostic.message).filter(|_| diagnostic.kind != DiagnosticKind::Compile);
    named.map(|found| Artifact { id: found[1].into(), version: found[2].into() }).filter(is_suspect)
}

fn leaves_open(module: &Module, plugin: &str) -> bool {
    let versions = module.model.plugin(plugin).filter_map(|declaration| declaration.element.text("version"));
    versions.map(|version| module.model.expand(version)).next().is_none_or(|version| !version::is_fixed(&version))
}

/// The step that pins `plugin` to an earlier release, if there is one.
pub fn step(project: &Project, plugin: &Artifact) -> Result<Option<Step>, Error> {
    let release = match LONG_LIVED.iter().find(|(id, _)| *id == plugin.id) {
        Some((_, release)) => Some((*release).to_owned()),
        None => release_for(project, plugin)?,
    };
    let Some(release) = release.filter(|release| version::is_below(release, &plugin.version)) else { return Ok(None) };
    let is_bound = plugin.group() == "org.apache.maven.plugins";
    let uses = |module: &&Module| is_bound || module.model.plugin(&plugin.id).next().is_some();
    let mut edits = Edits::default();
    for module in project.built().filter(uses).filter(|module| leaves_open(module, &plugin.id)) {
        edits.put_in_plugin(&module.model, &plugin.id, "version", &release);
    }
    let (name, newest) = (plugin.name(), &plugin.version);
    let reason = format!("{name} has no version, and {newest} does not build the project. Pinned to {release}.");
    Ok(Some(Step::new(RULE, reason, edits.finish())))
}

/// A project is no older than the newest library that it declares, and is taken to be no older than its JDK's heyday.
fn own_time(project: &Project) -> Result<Date, Error> {
    let mut time = match project.reactor.jdk() {
        ..=8 => (2016, 1),
        9..=11 => (2019, 9),
        12..=17 => (2022, 9),
        _ => (2024, 9),
    };
    for module in project.built() {
        for library in project.libraries(module)?.iter().filter(|library| library.via.is_none()) {
            if project.module_named(&library.artifact.id).is_none() {
                time = time.max(packed(&project.reactor.catalog, &library.artifact)?.unwrap_or_default());
            }
        }
    }
    Ok(time)
}

/// The release of `plugin` that came out with a library of its own group that the project uses, as Boot's do. Else the
/// last one of the project's time that runs on its JDK, or else the first.
fn release_for(project: &Project, plugin: &Artifact) -> Result<Option<String>, Error> {
    let catalog = &project.reactor.catalog;
    let mut releases = catalog.versions(plugin)?;
    releases.retain(|release| version::is_stable(release) && version::is_below(release, &plugin.version));
    for module in project.built() {
        let mut libraries = project.libraries(module)?.iter().map(|library| &library.artifact);
        if let Some(kin) = libraries.find(|it| it.group() == plugin.group() && releases.contains(&it.version)) {
            return Ok(Some(kin.version.clone()));
        }
    }
    let (time, mut left) = (own_time(project)?, &releases[..]);
    while left.len() > 1 {
        let (earlier, later) = left.split_at(left.len() / 2);
        let release = Artifact { id: plugin.id.clone(), version: later[0].clone() };
        let fits = packed(catalog, &release)?.is_some_and(|date| date <= time)
            && compiled_for(catalog, &release)? <= project.reactor.jdk();
        left = if fits { later } else { earlier };
    }
    Ok(left.first().cloned())
}

/// The Java level of the first class in an artifact's jar; 0 if it has none.
fn compiled_for(catalog: &Catalog, artifact: &Artifact) -> Result<Level, Error> {
    let Some(mut jar) = catalog.jar(artifact)? else { return Ok(0) };
    let class = jar.file_names().flatten().find(|name| name.ends_with(".class") && !name.contains('-'));
    let name = class.unwrap_or_default().into_owned();
    Ok(jar.by_name(&name).ok().and_then(|class| level::of_class(class).ok()).unwrap_or(0))
}

/// Repositories do not say when a release was made, but its jar does, unless its build hides that behind a fixed date.
fn packed(catalog: &Catalog, artifact: &Artifact) -> Result<Option<Date>, Error> {
    const FIXED: [Date; 2] = [(2010, 1), (2010, 2)];
    let Some(mut jar) = catalog.jar(artifact)? else { return Ok(None) };
    let date = jar.by_index_raw(0).ok().and_then(|entry| entry.last_modified()).map(|time| (time.year(), time.month()));
    Ok(date.filter(|date| date.0 > 2000 && !FIXED.contains(date)))
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;
    use crate::testing::{Fixture, dependencies, plugin};

    fn jar_of(fixture: Fixture, artifact: &str, year: u16) -> Fixture {
        let mut jar = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let time = zip::DateTime::from_date_and_time(year, 6, 1, 0, 0, 0).unwrap();
        jar.start_file("a", zip::write::SimpleFileOptions::default().last_modified_time(time)).unwrap();
        fixture.in_repository(&Artifact::from(artifact.to_owned()).path(".jar"), jar.finish().unwrap().into_inner())
    }

    #[test]
    fn a_plugin_gets_the_last_release_of_the_time_of_the_projects_newest_library() {
        let versions: String = (1..=5).map(|version| format!("<version>{version}</version>")).collect();
        let metadata = format!("<metadata><versioning><versions>{versions}</versions></versioning></metadata>");
        let fixture = Fixture::new()
            .pom(&(dependencies("h:library:1") + &plugin("g:x-maven-plugin", "")))
            .published("h:library:1", "")
            .in_repository("g/x-maven-plugin/maven-metadata.xml", metadata);
        let years = [2014, 2018, 2020, 1980, 2026].into_iter().zip(1..);
        let fixture = years.fold(fixture, |fixture, (year, n)| jar_of(fixture, &format!("g:x-maven-plugin:{n}"), year));
        let fixture = jar_of(fixture, "h:library:1", 2019);
        let project = fixture.open();

        let failure = Diagnostic::new(DiagnosticKind::Plugin, Some("pom.xml".into()), "g:x-maven-plugin:5:run failed");
        let step = step(&project, &suspect(&project, &failure).unwrap()).unwrap().unwrap();
        assert!(step.reason.ends_with("Pinned to 2."), "{}", step.reason);
        let pinned = project.reopen(project.tree().with(&step.edits).unwrap(), 8).unwrap();
        assert_eq!(suspect(&pinned, &failure), None);

        let with_kin = fixture.pom(&dependencies("g:library:4")).open();
        assert_eq!(release_for(&with_kin, &"g:x-maven-plugin:5".to_owned().into()).unwrap().unwrap(), "4");
    }
}
