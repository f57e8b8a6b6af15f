//! Starts an application that a build has left in its copy, and asks it for its routes.

mod application;
mod routes;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::time::{Duration, Instant};

use reode_tools::Exit;
use serde::{Deserialize, Serialize};

pub use self::application::{Application, application, applications};
pub use self::routes::Route;
use crate::database::Database;
use crate::error::{At, Error};
use crate::maven::{Conditions, Diagnostic, DiagnosticKind, Maven, joined};
use crate::project::Project;
use crate::text::head;
use crate::workspace::Scratch;

/// Starts the lines in which a launcher gives its result.
const MARK: &str = "[start-up check] ";
const SOURCES: [(&str, &str); 3] =
    [("Probe", include_str!("Probe.java")), ("Boot", include_str!("Boot.java")), ("War", include_str!("War.java"))];
/// Compiles the launcher `$2` from the folder `$1` against the class path `$3`, and runs `java` with the rest.
const LAUNCH: &str = r#"
    javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -nowarn -proc:none -d "$TMPDIR" -cp "$3" "$1/Probe.java" "$1/$2.java" || exit
    path=$TMPDIR:$3
    shift 3
    exec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.awt.headless=true -cp "$path" "$@""#;

/// One start of an application.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Start {
    /// Whether it started.
    pub started: bool,
    /// The status of each path that answered a GET.
    pub routes: BTreeMap<String, u16>,
    /// How long the check took.
    pub seconds: f64,
}

/// The start-up check of one application.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Startup {
    /// The path of its POM.
    pub module: String,
    /// In the untouched project.
    pub before: Start,
    /// In the upgrade. It is not started if it did not start before, or if the build has other problems.
    pub after: Option<Start>,
}

/// How to start an application.
pub struct Launch<'a> {
    pub application: &'a Application,
    pub databases: &'a [Database],
    pub routes: &'a [Route],
    pub jvm_flags: &'a BTreeSet<String>,
    pub patience: Duration,
}

impl Maven {
    /// Starts an application of `project`, which is built in `scratch`. Also gives what it printed.
    pub async fn start_up(
        &self,
        original: &Project,
        project: &Project,
        scratch: &Scratch,
        Launch { application, databases, routes, jvm_flags, patience }: Launch<'_>,
    ) -> Result<(Start, String), Error> {
        let began = Instant::now();
        for (name, source) in SOURCES {
            fs::write(scratch.tools.join(format!("{name}.java")), source).at(&scratch.tools)?;
        }
        let launcher = application.launcher(original, project, scratch)?;
        let readable = self.mounts_for(launcher.class_path.iter().chain(&launcher.libraries));
        let conditions = Conditions { databases: databases.to_vec(), ..Conditions::default() };
        let stage = self.stage(project, scratch, &conditions, &readable).await?;
        let command = stage
            .command("/bin/sh")
            .args(["-c", LAUNCH, "start-up"])
            .args([scratch.tools.clone().into(), OsString::from(launcher.class), joined("", &launcher.class_path, ":")])
            // On JDK 8, which knows no modules, such flags are from a profile that is not active.
            .args(jvm_flags.iter().filter(|flag| project.reactor.jdk() > 8 || !flag.starts_with("--")))
            .arg(format!("reode.startup.{}", launcher.class))
            .args(&launcher.arguments)
            .args(launcher.libraries.iter().map(|library| joined("library=", std::slice::from_ref(library), "")))
            .args(routes.iter().map(Route::argument))
            .current_dir(crate::tree::folder(&application.module))
            .timeout(patience + routes::PATIENCE * routes.len().min(10) as u32);
        let output = stage.run(command).await?;
        stage.close().await;

        let mut log = output.text();
        if output.exit != Exit::Code(0) {
            log += &format!("\nThe application {}.\n", output.exit);
        }
        let answers = log.lines().filter_map(|line| line.strip_prefix(MARK)?.split_once(" GET "));
        let routes = answers.filter_map(|(status, path)| Some((path.to_owned(), status.parse().ok()?))).collect();
        // One that does its work and exits with 0 has started too.
        Ok((Start { started: output.success(), routes, seconds: began.elapsed().as_secs_f64() }, log))
    }
}

impl Startup {
    /// How the upgrade differs from the untouched project. `log` is what it printed.
    pub(crate) fn problems(&self, log: &str) -> Vec<Diagnostic> {
        let Some(after) = &self.after else { return Vec::new() };
        // A long log loses its middle, where the causes can be.
        let mut seen = BTreeSet::new();
        let causes = log.lines().filter_map(|line| line.find("Caused by: ").map(|at| head(&line[at..], 1000)));
        let causes: Vec<_> = causes.filter(|cause| seen.insert(*cause)).collect();
        let detail = format!("{}\n{log}", causes.join("\n"));
        let problem =
            |message| Diagnostic::new(DiagnosticKind::Startup, Some(self.module.clone()), message).with_detail(&detail);
        if !after.started {
            let thrown = || log.lines().find(|line| line.contains("Exception") || line.contains("Error"));
            let cause = causes.last().and_then(|cause| cause.strip_prefix("Caused by: ")).or_else(thrown);
            let cause = cause.or(log.lines().last()).unwrap_or_default();
            return vec![problem(format!("the application no longer starts: {}", head(cause, 300)))];
        }
        let changed = self.before.routes.iter().filter(|(path, status)| after.routes.get(*path) != Some(status));
        let now = |path| after.routes.get(path).map_or_else(|| "nothing".to_owned(), u16::to_string);
        changed
            .map(|(path, status)| problem(format!("GET {path} answered {status} before and {} now", now(path))))
            .collect()
    }
}
