//! What a war asks of its servlet container, and the jars that are committed into it.

use crate::error::Error;
use crate::pom::Pattern;
use crate::project::{Module, Project};
use crate::tree;

/// Whether `module` is written for `jakarta.servlet`.
pub fn is_jakarta(project: &Project, module: &Module) -> Result<bool, Error> {
    let marks = [
        "org.springframework:spring-web [6,)",
        "jakarta.servlet:jakarta.servlet-api [5,)",
        "jakarta.platform:jakarta.jakartaee-* [9,)",
    ]
    .map(Pattern::new);
    Ok(project.libraries(module)?.iter().any(|library| marks.iter().any(|mark| mark.matches(&library.artifact))))
}

/// The container that `project`'s wars need on its JDK, if it has any.
pub fn container(project: &Project) -> Result<Option<String>, Error> {
    let mut needed = None;
    for module in project.built().filter(|module| module.packaging() == "war") {
        needed = needed.max(Some(is_jakarta(project, module)?));
    }
    let kind = |is_jakarta| match is_jakarta {
        true => "a jakarta.servlet container, such as Tomcat 10.1 or Jetty 12; Tomcat 9 and older cannot load it",
        false => "a javax.servlet container, such as Tomcat 9 or Jetty 10; Tomcat 10 and later cannot load it",
    };
    Ok(needed.map(|is_jakarta| format!("On Java {}: {}", project.reactor.jdk(), kind(is_jakarta))))
}

/// The files under `module`'s `WEB-INF/lib` that are copies of a library which Maven now supplies at another version,
/// or no longer at all.
pub fn stale_jars<'a>(original: &Project, project: &'a Project, module: &'a Module) -> Result<Vec<&'a str>, Error> {
    let is_committed = |file: &&str| file.ends_with(".jar") && tree::folder(file).ends_with("WEB-INF/lib");
    let mut files: Vec<_> = project.files_of(module).filter(is_committed).collect();
    if files.is_empty() {
        return Ok(files);
    }
    let (before, now) = (original.libraries_here(module)?, project.libraries(module)?);
    files.retain(|file| {
        let version_of = |name: &str| {
            let version = tree::file_name(file).strip_prefix(name)?.strip_circumfix('-', ".jar")?;
            version.starts_with(|c: char| c.is_ascii_digit()).then_some(version)
        };
        now.iter().chain(before).any(|library| version_of(library.artifact.name()).is_some())
            && !now.iter().any(|library| version_of(library.artifact.name()) == Some(&library.artifact.version))
    });
    Ok(files)
}
