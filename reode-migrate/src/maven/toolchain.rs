//! The JDKs and the Maven that builds run on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use futures::future::join_all;
use indicatif::MultiProgress;
use reode_tools::{Installed, Program};

use crate::error::Error;
use crate::level::{self, Level};
use crate::tree;

/// A program's home folder, and what the sandbox must see for it to run.
#[derive(Clone, Debug)]
pub struct Tool {
    pub home: PathBuf,
    pub mounts: Vec<PathBuf>,
}

pub async fn jdk(level: Level, bars: &MultiProgress) -> Result<Tool, Error> {
    let folders = ["/usr/lib/jvm", "/usr/java", "/Library/Java/JavaVirtualMachines"].map(PathBuf::from);
    let personal =
        env::home_dir().into_iter().flat_map(|home| [home.join(".sdkman/candidates/java"), home.join(".jdks")]);
    let installed = folders.into_iter().chain(personal).flat_map(|folder| entries(&folder));
    let homes = env::var_os("JAVA_HOME").map(PathBuf::from).into_iter().chain(installed);
    let program = Program::new("javac")
        .package(format!("openjdk {level}.*"))
        .also_search(homes.flat_map(|home| [home.join("bin"), home.join("Contents/Home/bin")]))
        .accept(move |javac: &Path| jdk_level(&home_of(javac)) == Some(level))
        .progress(bars.clone());
    let Installed { executable, prefix, .. } = program.locate().await?;
    let home = home_of(&executable);
    let mounts = prefix.map_or_else(|| with_link_targets(home.clone()), |prefix| vec![prefix]);
    Ok(Tool { home, mounts })
}

/// The machine's Maven 3.10, which conda-forge does not have.
pub async fn maven() -> Option<Tool> {
    locate_maven(find_maven("3.10")).await.ok()
}

/// Maven 3.9, which still builds the old projects that 3.10 refuses.
pub async fn older_maven(bars: &MultiProgress) -> Result<Tool, Error> {
    locate_maven(find_maven("3.9").package("maven 3.9.*").without_dependencies().progress(bars.clone())).await
}

/// The homes of the machine's own Mavens that a build may come to run on.
pub async fn maven_homes() -> Vec<PathBuf> {
    let found = join_all(["3.10", "3.9"].map(|line| find_maven(line).locate())).await;
    found.into_iter().flatten().map(|found| home_of(&found.executable)).collect()
}

fn find_maven(line: &str) -> Program {
    let core = format!("maven-core-{line}.");
    let is_core = move |jar: &PathBuf| jar.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&core));
    let homes = ["MAVEN_HOME", "M2_HOME"].into_iter().filter_map(env::var_os);
    Program::new("mvn")
        .also_search(homes.map(|home| Path::new(&home).join("bin")))
        .accept(move |mvn: &Path| entries(&home_of(mvn).join("lib")).iter().any(&is_core))
}

async fn locate_maven(program: Program) -> Result<Tool, Error> {
    let home = home_of(&program.locate().await?.executable);
    Ok(Tool { mounts: with_link_targets(home.clone()), home })
}

fn home_of(executable: &Path) -> PathBuf {
    executable.ancestors().nth(2).unwrap_or(executable).to_owned()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort();
    entries
}

fn jdk_level(home: &Path) -> Option<Level> {
    match fs::read_to_string(home.join("release")) {
        Ok(release) => {
            level::parse(release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?.trim_matches('"'))
        }
        // Some builds of JDK 8 have no such file, and no later JDK has this one.
        Err(_) => home.join("jre/lib/rt.jar").exists().then_some(8),
    }
}

/// Distributions keep a toolchain's configuration in `/etc` and link to it.
fn with_link_targets(home: PathBuf) -> Vec<PathBuf> {
    let links = tree::walk(&home, |_| true).flatten().filter(|entry| entry.path_is_symlink());
    let targets: BTreeSet<_> =
        links.filter_map(|link| link.path().canonicalize().ok()).filter(|target| target.starts_with("/etc")).collect();
    targets.into_iter().chain([home]).collect()
}
