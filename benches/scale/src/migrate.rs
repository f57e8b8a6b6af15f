//! `reode-migrate` on larger copies of the samples.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use reode_migrate::Options;
use tempfile::TempDir;

use crate::support::{Result, Timed, program, timed, timed_command, write};

fn sample(path: &str) -> Result<String> {
    Ok(fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(path))?)
}

fn settings() -> Option<PathBuf> {
    env::var_os("REODE_BENCH_SETTINGS").map(PathBuf::from)
}

/// The command, to be run in `site`.
fn migrate(site: &TempDir, arguments: &str) -> Result<Command> {
    let mut command = Command::new(program("reode-migrate")?);
    command.current_dir(site.path()).args(arguments.split(' ')).args(["--out", "out", "--fresh"]);
    command.args(settings().into_iter().flat_map(|file| ["--settings".into(), file]));
    Ok(command)
}

/// A Spring Boot 1.5 project in `portal`. Each of its modules has so many sets of an entity, a repository and a controller.
fn portal(modules: usize, sets: usize) -> Result<TempDir> {
    let site = TempDir::new()?;
    let names: String = (0..modules).map(|module| format!("<module>m{module}</module>")).collect();
    let top = format!("<packaging>pom</packaging><modules>{names}</modules><properties>");
    write(site.path(), "portal/pom.xml", sample("legacy-portal/pom.xml")?.replace("<properties>", &top))?;
    let parent =
        "<parent><groupId>example</groupId><artifactId>legacy-portal</artifactId><version>1.0</version></parent>";
    for module in 0..modules {
        let pom = format!("<project>{parent}<artifactId>m{module}</artifactId></project>");
        write(site.path(), &format!("portal/m{module}/pom.xml"), pom)?;
        write(
            site.path(),
            &format!("portal/m{module}/src/main/resources/application.properties"),
            "server.context-path=/",
        )?;
        for (set, class) in (0..sets).flat_map(|set| ["Board", "Notice", "Notices"].map(|class| (set, class))) {
            let source = sample(&format!("legacy-portal/src/main/java/example/portal/{class}.java"))?;
            let file = format!("portal/m{module}/src/main/java/example/p{set}/{class}.java");
            write(site.path(), &file, source.replace("example.portal", &format!("example.p{set}")))?;
        }
    }
    Ok(site)
}

/// Writes a project whose modules have so many test classes each.
fn shop(folder: &Path, level: &str, modules: usize, tests: usize, assertions: &str) -> Result<()> {
    let project = |body: String| format!("<project><modelVersion>4.0.0</modelVersion>{body}</project>");
    let id = "<groupId>example</groupId><artifactId>shop</artifactId><version>1</version>";
    let names: String = (0..modules).map(|module| format!("<module>m{module}</module>")).collect();
    let levels = ["source", "target"].map(|it| format!("<maven.compiler.{it}>{level}</maven.compiler.{it}>")).concat();
    let junit =
        "<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>";
    let parts =
        format!("<modules>{names}</modules><properties>{levels}</properties><dependencies>{junit}</dependencies>");
    write(folder, "pom.xml", project(format!("{id}<packaging>pom</packaging>{parts}")))?;
    let method = |at| {
        format!("@Test public void adds{at}() {{ int sum = {at} + 1; {assertions}assertEquals({at} + 1, sum); }}\n")
    };
    let methods: String = (0..20).map(method).collect();
    for module in 0..modules {
        let pom = project(format!("<parent>{id}</parent><artifactId>m{module}</artifactId>"));
        write(folder, &format!("m{module}/pom.xml"), pom)?;
        for test in 0..tests {
            let source = format!(
                "import static org.junit.Assert.*;\nimport org.junit.*;\npublic class Sum{test}Test {{\n{methods}}}\n"
            );
            write(folder, &format!("m{module}/src/test/java/Sum{test}Test.java"), source)?;
        }
    }
    Ok(())
}

pub async fn plan(modules: usize) -> Timed {
    let (site, mut options) = (portal(modules, 5)?, Options::new("25".parse()?));
    (options.out, options.settings) = (Some(site.path().join("out")), settings());
    timed(async {
        let plan = reode_migrate::plan(&site.path().join("portal"), &options).await?;
        Ok(plan.steps.iter().any(|step| step.files.len() >= 10 * modules))
    })
    .await
}

pub async fn dry_run(files: usize) -> Timed {
    let site = portal(1, files / 3)?;
    timed_command(&mut migrate(&site, "portal --to 25 --dry-run")?, &format!("p{}/Board.java", files / 3 - 1)).await
}

pub async fn batch(projects: usize) -> Timed {
    let (site, names) = (TempDir::new()?, Vec::from_iter((0..projects).map(|at| format!("p{at}"))));
    names.iter().try_for_each(|name| write(site.path(), &format!("{name}/pom.xml"), "<project>"))?;
    timed_command(migrate(&site, "batch --to 21")?.args(names), &format!("{projects} error")).await
}

pub async fn verify(tests: usize) -> Timed {
    let site = TempDir::new()?;
    shop(&site.path().join("before"), "1.8", 1, tests, "")?;
    shop(&site.path().join("after"), "21", 1, tests, "Assert.")?;
    timed_command(&mut migrate(&site, "verify before after --to 21")?, "verified: ").await
}

pub async fn upgrade(modules: usize) -> Timed {
    let site = TempDir::new()?;
    shop(&site.path().join("shop"), "1.8", modules, 5, "")?;
    timed_command(&mut migrate(&site, "shop --to 21")?, "verified: ").await
}
