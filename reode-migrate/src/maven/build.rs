//! `clean verify` on a fresh copy, and what came of it.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

use reode_tools::{Exit, Guarantee};
use serde::{Deserialize, Serialize};

use super::{Classes, Diagnostic, DiagnosticKind, Maven, TestOutcome, TestResult, log, reports};
use crate::error::Error;
use crate::level::Level;
use crate::pom::{Edits, FAILSAFE, SUREFIRE};
use crate::project::Project;
use crate::tree::{self, Tree};
use crate::workspace::{Scratch, Workspace};

/// Settings that make every module's tests run and report, whichever of them fail.
const FULL_REPORTS: [(&str, &str, &str); 3] = [
    ("testFailureIgnore", "true", "-Dmaven.test.failure.ignore=true"),
    ("disableXmlReport", "false", "-DdisableXmlReport=false"),
    ("trimStackTrace", "false", "-DtrimStackTrace=false"),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    pub jdk: Level,
    /// Whether Maven exited with 0 and left its reports. Failing tests do not change that.
    pub succeeded: bool,
    pub seconds: f64,
    /// The log's name in the out folder.
    pub log: String,
    pub tests: Vec<TestResult>,
    pub classes: Classes,
    /// Why it did not succeed.
    pub diagnostics: Vec<Diagnostic>,
    /// Exceptions in the log.
    pub clues: Vec<String>,
    /// What the sandbox promised.
    pub guarantees: Vec<Guarantee>,
}

impl Build {
    pub fn passed(&self) -> usize {
        self.tests.iter().filter(|test| test.passed()).count()
    }

    pub fn failed(&self) -> impl Iterator<Item = &TestResult> {
        self.tests.iter().filter(|test| test.outcome == TestOutcome::Failed)
    }
}

impl Maven {
    /// Builds a fresh copy of `project`, with its edits, and writes the log to `log_name` in the out folder. A build
    /// that prints nothing for longer than `patience` is taken to hang.
    pub async fn build(
        &self,
        project: &Project,
        jdk: Level,
        workspace: &Workspace,
        log_name: &str,
        patience: Duration,
    ) -> Result<Build, Error> {
        let started = Instant::now();
        let scratch = workspace.scratch(&with_full_reports(project)?)?;
        let mut arguments = vec!["--fail-at-end", "clean", "verify"];
        arguments.extend(FULL_REPORTS.map(|(_, _, flag)| flag));
        let (output, guarantees) = self.run(project, &scratch, jdk, &arguments, patience).await?;

        let text = log::of(&output);
        workspace.write_log(log_name, &text)?;
        let poms =
            project.modules.iter().map(|module| (module.model.own_artifact().name().to_owned(), module.path.clone()));
        let (tests, classes) = collect(project, &scratch)?;
        let diagnostics = match output.exit {
            // Failures are ignored, so without reports they would go unseen.
            Exit::Code(0) if tests.is_empty() && log::mentions_tests(&text) => {
                vec![Diagnostic::new(
                    DiagnosticKind::Other,
                    None,
                    "tests ran but wrote no XML reports inside the project, so their results are unknown",
                )]
            }
            Exit::Code(0) => Vec::new(),
            Exit::Cancelled => {
                let message = format!("the build hangs: it printed nothing for {} s", patience.as_secs());
                vec![Diagnostic::new(DiagnosticKind::Timeout, None, message).with_detail(&log::tail(&text))]
            }
            Exit::TimedOut => {
                let message = format!(
                    "the build took more than {} s; allow more with --timeout",
                    self.options().timeout.as_secs()
                );
                vec![Diagnostic::new(DiagnosticKind::Timeout, None, message).with_detail(&log::tail(&text))]
            }
            _ => log::diagnose(&text, &scratch.project, &poms.collect()),
        };
        let seconds = started.elapsed().as_secs_f64();
        Ok(Build {
            jdk,
            succeeded: diagnostics.is_empty(),
            seconds,
            log: log_name.to_owned(),
            tests,
            classes,
            diagnostics,
            clues: log::clues(&text),
            guarantees,
        })
    }
}

/// A POM's own value beats the command line, so it is switched in the throw-away copy.
fn with_full_reports(project: &Project) -> Result<Tree, Error> {
    let mut edits = Edits::default();
    for model in project.built().map(|module| &module.model) {
        for setting in model.plugin(SUREFIRE).chain(model.plugin(FAILSAFE)).flat_map(|plugin| plugin.descendants()) {
            if let Some((_, value, _)) = FULL_REPORTS.iter().find(|(name, ..)| *name == setting.element.name) {
                edits.set(setting, value);
            }
        }
    }
    project.tree().with(&edits.finish())
}

/// Reads the reports and the classes that the build made. A file that the project brought along is neither.
fn collect(project: &Project, scratch: &Scratch) -> Result<(Vec<TestResult>, Classes), Error> {
    let mut files = Vec::new();
    for entry in
        tree::walk(&scratch.project, |entry| entry.file_name() != ".git" && entry.file_name() != "node_modules")
            .flatten()
    {
        files.extend(tree::relative(&scratch.project, entry.path()).filter(|_| entry.file_type().is_file()));
    }
    let mut sources: HashMap<_, Vec<_>> = HashMap::new();
    for file in files
        .iter()
        .filter(|file| [".java", ".kt", ".groovy", ".scala", ".aj"].iter().any(|ending| file.ends_with(ending)))
    {
        sources.entry(stem(file)).or_default().push(file.as_str());
    }
    let shipped: HashSet<_> =
        project.tree().files().map(tree::file_name).filter(|name| name.ends_with(".class")).collect();

    let (mut tests, mut classes) = (Vec::new(), Classes::default());
    for file in files.iter().filter(|file| !project.tree().contains(file)) {
        let Some(module) = project.module_of(file) else { continue };
        let name = tree::file_name(file);
        let inside = file[module.folder().len()..].trim_start_matches('/');
        let class_path =
            output_folders(module).into_iter().find_map(|folder| inside.strip_prefix(&folder)?.strip_prefix('/'));
        let full = scratch.project.join(file);
        match class_path {
            Some(class) if name.ends_with(".class") => {
                let own = sources
                    .get(stem(file))
                    .into_iter()
                    .flatten()
                    .filter(|source| tree::is_within(source, module.folder()));
                let own: Vec<_> = own.collect();
                // A class without a source here was unpacked from a library, or is a resource.
                let is_resource = shipped.contains(name)
                    && !own.iter().any(|source| source.contains("src/main/java/") || source.contains("src/test/java/"));
                if !own.is_empty() && !is_resource {
                    classes.add(&module.path, &full, class)?;
                    let suffix = Path::new(class).with_extension("java");
                    classes.sources.extend(
                        own.into_iter()
                            .filter(|source| Path::new(source).ends_with(&suffix) && project.tree().contains(source))
                            .map(|source| source.to_string()),
                    );
                }
            }
            // TestNG writes each result a second time.
            None if name.starts_with("TEST-") && name.ends_with(".xml") && !file.contains("/junitreports/") => {
                tests.extend(reports::read(&full, &module.path)?)
            }
            _ => {}
        }
    }
    Ok((tests, classes))
}

/// Where a module's classes go, relative to its folder.
fn output_folders(module: &crate::project::Module) -> [String; 2] {
    let model = &module.model;
    let folder = |path, default: &str| {
        model.all(path).next().map_or_else(|| default.to_owned(), |place| model.expand(place.value()))
    };
    let target = folder("build/directory", "target");
    [("build/outputDirectory", "classes"), ("build/testOutputDirectory", "test-classes")].map(|(path, name)| {
        let folder = folder(path, &format!("{target}/{name}")).replace("${project.build.directory}", &target);
        tree::join("", &folder.replace("${project.basedir}", ".").replace("${basedir}", ".")).unwrap_or_default()
    })
}

/// The name of the top-level class that a source or class file belongs to.
fn stem(file: &str) -> &str {
    tree::file_name(file).split(['.', '$']).next().unwrap_or_default()
}
