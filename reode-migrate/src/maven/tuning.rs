//! Which short cuts a project's build can take.

use std::path::Path;

use crate::error::Error;
use crate::pom::{FAILSAFE, Place, SUREFIRE};
use crate::project::{Module, Project};

pub const LOCAL_REPOSITORY: &str = ".m2/repository";

/// Whether a build has looked in its local `repository` for a file that Maven read from the shared cache.
pub fn misses_local_file(log: &str, repository: &Path) -> bool {
    const SIGNS: [&str; 5] = ["No such file", "NoSuchFile", "FileNotFound", "does not exist", "Error opening zip file"];
    let repository = repository.to_string_lossy();
    log.lines().any(|line| line.contains(&*repository) && SIGNS.iter().any(|sign| line.contains(sign)))
}

/// Whether the project is known to look for files in the local repository by itself.
pub fn reads_local_repository(project: &Project) -> bool {
    let marks = [
        "settings.localRepository",
        "maven.repo.local",
        LOCAL_REPOSITORY,
        "maven-invoker-plugin",
        "flatten-maven-plugin",
    ];
    let paths = ["properties", "dependencies", "build/plugins", "build/pluginManagement"];
    let parts = project.built().flat_map(|module| paths.iter().flat_map(|path| module.model.all(path)));
    let mut values =
        parts.filter(|part| part.is_local() || part.element.name == "plugins").flat_map(Place::descendants);
    values.any(|place| marks.iter().any(|mark| place.value().contains(mark)))
}

/// A build is over before the optimising compiler or a parallel collector pays off. Maven's and its plugins' classes
/// need no verifying, unless tests run among them.
pub fn jvm_flags(project: &Project) -> Result<String, Error> {
    let own = [".mvn/jvm.config", ".mvn/maven.config"].map(|file| project.tree().read(file));
    let own = String::from_utf8_lossy_owned(own.into_iter().collect::<Result<Vec<_>, _>>()?.concat());
    let may_not_fork = |module: &Module| {
        let mut settings =
            [SUREFIRE, FAILSAFE].into_iter().flat_map(|id| module.model.plugin(id)).flat_map(Place::descendants);
        let names = ["forkCount", "forkMode"];
        names.iter().any(|name| module.model.has_property(name) || own.contains(name))
            || settings.any(|setting| names.contains(&&*setting.element.name))
    };
    let flags = [
        (true, "-XX:TieredStopAtLevel=1 -XX:-UsePerfData"),
        (!own.contains("GC"), "-XX:+UseSerialGC"),
        (
            !project.built().any(may_not_fork),
            "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -XX:-PrintWarnings",
        ),
    ];
    Ok(flags.into_iter().filter_map(|(applies, flags)| applies.then_some(flags)).collect::<Vec<_>>().join(" "))
}
