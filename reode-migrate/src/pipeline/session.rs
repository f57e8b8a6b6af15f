//! What all the nodes of one run share.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;
use std::{env, fs, io};

use tokio::runtime::{Handle, RuntimeFlavor};

use super::assess::Analysis;
use super::state::Migration;
use crate::error::{At, Error};
use crate::maven::Maven;
use crate::options::Options;
use crate::pom::{Catalog, Reactor};
use crate::project::Project;
use crate::rules::{Book, Step};
use crate::tree::Tree;
use crate::workspace::Workspace;

/// Where the out folders go by default.
const OUT_FOLDERS: &str = "reode-out";

pub struct Session {
    /// The user's folder.
    pub project: PathBuf,
    pub options: Options,
    pub workspace: Workspace,
    /// The project as it was when the run began.
    pub snapshot: Tree,
    pub maven: Maven,
    pub catalog: Arc<Catalog>,
    pub book: Book,
    started: Instant,
    /// What the builds of an interrupted run took.
    seconds_before: OnceLock<f64>,
}

impl Session {
    pub async fn open(project: &Path, options: &Options) -> Result<Self, Error> {
        Self::open_beside(project, &project_folder(project)?, options).await
    }

    /// The out folder keeps clear of `other` as well.
    pub async fn open_beside(project: &Path, other: &Path, options: &Options) -> Result<Self, Error> {
        let started = Instant::now();
        if Handle::current().runtime_flavor() == RuntimeFlavor::CurrentThread {
            return Err(Error::Runtime);
        }
        let project = project_folder(project)?;
        let cache = reode_tools::cache_dir()?;
        let workspace = Workspace::create(&cache, &project, out_folder([&project, other], options)?)?;
        let snapshot = workspace.snapshot(&project, "before")?;
        check_poms(&snapshot)?;
        let maven =
            options.cancel.run_until_cancelled(Maven::start(options, &cache)).await.ok_or(Error::Cancelled)??;
        let (catalog, book) = (Arc::new(maven.catalog()), Book::open(options.target)?);
        // A parent can be in a repository that the project names, and can name more.
        for jdk in [8, 8, options.target.level()] {
            maven.admit_repositories(&Project::open(snapshot.clone(), jdk, catalog.clone(), Arc::default())?);
        }
        Ok(Self {
            project,
            options: options.clone(),
            workspace,
            snapshot,
            maven,
            catalog,
            book,
            started,
            seconds_before: OnceLock::new(),
        })
    }

    /// Brings back what an interrupted run had outside its state.
    pub fn restore(&self, saved: &Migration) -> Result<(), Error> {
        let builds = saved
            .assessment
            .iter()
            .map(|assessment| &assessment.baseline)
            .chain(saved.attempts.iter().map(|attempt| &attempt.build));
        self.seconds_before.get_or_init(|| builds.map(|build| build.seconds).sum());
        fs::create_dir_all(self.workspace.out()).at(self.workspace.out())?;
        self.workspace.set_working_copy(&self.tree_after(&saved.steps)?)
    }

    pub fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64() + self.seconds_before.get().unwrap_or(&0.0)
    }

    /// Removes what an earlier run wrote, so that no old verdict outlives a run that ends without one.
    pub fn clear_out(&self) -> Result<(), Error> {
        let out = self.workspace.out();
        fs::create_dir_all(out).at(out)?;
        for entry in fs::read_dir(out).at(out)? {
            let file = entry.at(out)?.path();
            if is_output(&file) {
                fs::remove_file(&file).at(&file)?;
            }
        }
        Ok(())
    }

    /// The untouched project, on its own JDK.
    pub fn original(&self, analysis: &Analysis) -> Result<Project, Error> {
        Project::open(self.snapshot.clone(), analysis.jdk, self.catalog.clone(), Arc::new(analysis.reported.clone()))
    }

    pub fn tree_after(&self, steps: &[Step]) -> Result<Tree, Error> {
        self.snapshot.with(steps.iter().flat_map(|step| &step.edits))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.options.progress.finish();
    }
}

pub fn project_folder(path: &Path) -> Result<PathBuf, Error> {
    let path = path.canonicalize().at(path)?;
    let folder = path.parent().filter(|_| path.is_file() && path.ends_with("pom.xml")).unwrap_or(&path);
    let has = |name: &&str| folder.join(name).is_file();
    if folder.join("pom.xml").symlink_metadata().is_ok_and(|pom| pom.is_file()) {
        Ok(folder.to_owned())
    } else if ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"].iter().any(has) {
        Err(Error::Gradle(folder.to_owned()))
    } else {
        Err(Error::NoPom(folder.to_owned()))
    }
}

/// Refuses broken POMs before anything is installed or fetched.
pub fn check_poms(tree: &Tree) -> Result<(), Error> {
    Reactor::open(tree.clone(), 8, Arc::new(Catalog::new(Box::new(|_| Ok(None))))).map(drop)
}

fn is_output(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let attempt = name.strip_prefix("attempt-").and_then(|rest| rest.strip_suffix(".log"));
    ["report.json", "report.html", "patch.diff", "baseline.log", "analysis.log"].contains(&&*name)
        || attempt.is_some_and(|number| number.parse::<u32>().is_ok())
}

/// By default `reode-out/NAME-TARGET`, in the current folder or else the nearest one above it that is in no project.
fn out_folder(projects: [&Path; 2], options: &Options) -> Result<PathBuf, Error> {
    let is_inside = |path: &Path| projects.iter().any(|project| path.starts_with(project));
    let Some(out) = &options.out else {
        let here = env::current_dir().at(".")?;
        let name = format!("{}-{}", projects[1].file_name().unwrap_or_default().display(), options.target);
        let out = here.ancestors().map(|folder| folder.join(OUT_FOLDERS).join(&name)).find(|out| !is_inside(out));
        return out.ok_or(Error::OutFolder(here));
    };
    let out = resolved(&std::path::absolute(out).at(out)?).at(out)?;
    let holds_other_files = fs::read_dir(&out).into_iter().flatten().flatten().any(|entry| !is_output(&entry.path()));
    if is_inside(&out) && holds_other_files { Err(Error::OutFolder(out)) } else { Ok(out) }
}

/// The real path of a folder that may not be there yet.
fn resolved(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Err(error), Some(parent), Some(name)) if error.kind() == io::ErrorKind::NotFound => {
            Ok(resolved(parent)?.join(name))
        }
        (real, ..) => real,
    }
}
