//! Which modules are applications, and what each is started from.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use zip::ZipArchive;

use crate::error::Error;
use crate::java::Java;
use crate::maven::{Folders, joined};
use crate::pom::Artifact;
use crate::project::{Module, Project};
use crate::text::pattern;
use crate::workspace::Scratch;
use crate::{tree, war};

/// The most applications of one project that are started.
const MAX_APPLICATIONS: usize = 10;
/// Tomcat and its JSP compiler, for `javax.servlet` and for `jakarta.servlet`.
const TOMCATS: [(&str, &str); 2] = [("9.0.111", "3.26.0"), ("10.1.48", "3.33.0")];

pub struct Application {
    /// The path of its POM.
    pub module: String,
    /// Boot's main class. A war without one is deployed on Tomcat.
    pub main: Option<String>,
}

/// One of the Java launchers, with its input.
pub struct Launcher {
    pub class: &'static str,
    /// Its own libraries.
    pub class_path: Vec<PathBuf>,
    /// The application's, unless the build has packed them.
    pub libraries: Vec<PathBuf>,
    pub arguments: Vec<OsString>,
}

/// The Boot applications, and the wars that use Spring. Only a module with Boot has its sources read.
pub fn applications(project: &Project) -> Result<Vec<Application>, Error> {
    let found = project.built().filter_map(|module| application(project, &module.path).transpose());
    found.take(MAX_APPLICATIONS).collect()
}

/// The module with the POM `path`, if it is an application.
pub fn application(project: &Project, path: &str) -> Result<Option<Application>, Error> {
    let Some(module) = project.module(path).filter(|module| module.built && module.has_code()) else { return Ok(None) };
    let libraries = project.libraries(module)?;
    let ships = |id: &str| libraries.iter().any(|library| library.artifact.id == id && library.scope != "test");
    let main = if ships("org.springframework.boot:spring-boot") { boot_main(project, module)? } else { None };
    let is_one = main.is_some() || module.packaging() == "war" && ships("org.springframework:spring-web");
    Ok(is_one.then(|| Application { module: module.path.clone(), main }))
}

fn boot_main(project: &Project, module: &Module) -> Result<Option<String>, Error> {
    static MAIN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s)void\s+main\s*\(.*SpringApplication(?:Builder)?\s*(?:\.\s*run|\()"));
    let mut mains = Vec::new();
    for file in project.java_files_of(module) {
        if !project.is_test(file) && MAIN.is_match(project.text(file)?.as_str()) {
            let (java, class) = (Java::read(project, file)?, tree::file_name(file).trim_end_matches(".java"));
            mains.push(format!("{}.{class}", java.package()).trim_start_matches('.').to_owned());
        }
    }
    let named = module.model.pom().place().descendants().map(|place| place.value());
    let named: Vec<_> = named.filter(|value| mains.iter().any(|main| main == value)).collect();
    Ok(named.first().map(|main| (*main).to_owned()).or_else(|| mains.into_iter().next()))
}

impl Application {
    pub(super) fn launcher(&self, original: &Project, project: &Project, scratch: &Scratch) -> Result<Launcher, Error> {
        let module = project.module(&self.module).ok_or_else(|| Error::Bug("an application has no module".into()))?;
        let named = |name: &str, path: &Path| joined(&format!("{name}="), &[path.to_owned()], "");
        let folder = |module: &Module, inside: &str| scratch.project.join(module.folder()).join(inside);
        let built = fs::read_dir(folder(module, &Folders::of(module).target)).into_iter().flatten().flatten();
        let mut built: Vec<_> = built.filter(|entry| !entry.path().is_symlink()).map(|entry| entry.path()).collect();
        built.sort();
        let catalog = &project.reactor.catalog;
        // They are reported, and whether the old or the new copy of a class wins would be a matter of chance.
        let stale = war::stale_jars(original, project, module)?.into_iter().map(tree::file_name);
        let mut arguments: Vec<_> = stale.map(|jar| named("stale", jar.as_ref())).collect();

        let Some(main) = &self.main else {
            let (tomcat, compiler) = TOMCATS[usize::from(war::is_jakarta(project, module)?)];
            let parts = ["core", "el", "jasper", "websocket"].map(|part| format!("embed:tomcat-embed-{part}"));
            let parts = parts.map(|part| format!("org.apache.tomcat.{part}:{tomcat}")).into_iter();
            let others = [
                format!("org.apache.tomcat:tomcat-annotations-api:{tomcat}"),
                format!("org.eclipse.jdt:ecj:{compiler}"),
            ];
            let class_path = parts.chain(others).map(|part| crate::maven::tool(catalog, &Artifact::from(part), ".jar"));
            arguments.extend(
                built
                    .iter()
                    .find(|path| path.extension().is_some_and(|end| end == "war"))
                    .map(|war| named("archive", war)),
            );
            let class_path = class_path.collect::<Result<_, _>>()?;
            return Ok(Launcher { class: "War", class_path, libraries: Vec::new(), arguments });
        };

        arguments.push(named("main", main.as_ref()));
        let mut libraries = vec![folder(module, &Folders::of(module).classes)];
        match built.iter().find(|path| holds_boot(path)) {
            Some(archive) => arguments.push(named("archive", archive)),
            None => {
                for library in project.libraries(module)?.iter().filter(|library| library.scope != "test") {
                    libraries.extend(match project.module_named(&library.artifact.id) {
                        Some(sibling) => Some(folder(sibling, &Folders::of(sibling).classes)),
                        None => catalog.file(&library.artifact, ".jar")?,
                    });
                }
            }
        }
        Ok(Launcher { class: "Boot", class_path: Vec::new(), libraries, arguments })
    }
}

/// Whether `file` is a jar or a war that Boot has packed with all its libraries.
fn holds_boot(file: &Path) -> bool {
    let is_archive = file.is_file() && file.extension().is_some_and(|end| end == "jar" || end == "war");
    let archive = is_archive.then(|| ZipArchive::new(BufReader::new(File::open(file).ok()?)).ok()).flatten();
    archive.is_some_and(|archive| {
        ["org/springframework/boot/loader/", "lib/spring-boot-"]
            .iter()
            .all(|part| archive.file_names().flatten().any(|name| name.contains(part)))
    })
}
