//! What all the nodes of one run share.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use reode_tools::Isolation;

use super::assess::Analysis;
use super::state::Migration;
use crate::checkpoint::Inputs;
use crate::coverage::Coverage;
use crate::error::{At, Error};
use crate::level::Level;
use crate::maven::Maven;
use crate::model_fix::Models;
use crate::options::Options;
use crate::out;
use crate::pom::{Catalog, Reactor};
use crate::project::{Project, Reported};
use crate::rules::{Book, Draft, Step};
use crate::tree::Tree;
use crate::workspace::Workspace;

/// The project's own JDK, the steps that came first, and all the steps.
type Prediction = (Level, Vec<Step>, Vec<Step>);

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
    pub inputs: Inputs,
    pub models: Option<Models>,
    /// The steps whose coverage was measured last, and the result.
    pub(super) last_coverage: tokio::sync::Mutex<Option<(Vec<Step>, Coverage)>>,
    last_read: Mutex<((Level, usize), Arc<Project>)>,
    last_prediction: Mutex<Option<Prediction>>,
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
        options.check()?;
        let project = project_folder(project)?;
        let cache = reode_tools::cache_dir()?;
        let out = out::folder(other.file_name().unwrap_or_default(), &[project.clone(), other.to_owned()], options)?;
        let workspace = Workspace::create(&cache, &project, out)?;
        let snapshot = workspace.snapshot(&project, "before")?;
        check_poms(&snapshot)?;
        let maven =
            options.cancel.run_until_cancelled(Maven::start(options, &cache)).await.ok_or(Error::Cancelled)??;
        let (catalog, book) =
            (Arc::new(maven.catalog()), Book { jakarta: options.jakarta, ..Book::open(options.target)? });
        let read = |jdk| Project::open(snapshot.clone(), jdk, catalog.clone(), Arc::default());
        let mut untouched = read(8)?;
        maven.admit_repositories(&untouched);
        // A parent can be in a repository that the project names, and can name more.
        if untouched.modules.iter().any(|module| !module.model.complete) {
            untouched = read(8)?;
            maven.admit_repositories(&untouched);
        }
        let mut profiles = untouched.reactor.poms().flat_map(|pom| pom.sections());
        if profiles.any(|profile| profile.get("activation/jdk").is_some()) {
            maven.admit_repositories(&read(options.target.level())?);
        }
        drop(profiles);
        Ok(Self {
            inputs: Inputs::new(&snapshot, options, workspace.out())?,
            models: Models::open(options, workspace.folder.ledger())?,
            last_coverage: Default::default(),
            last_read: Mutex::new(((8, 0), Arc::new(untouched))),
            project,
            options: options.clone(),
            workspace,
            snapshot,
            maven,
            catalog,
            book,
            last_prediction: Mutex::default(),
            started,
            seconds_before: OnceLock::new(),
        })
    }

    /// Brings back what an interrupted run had outside its state.
    pub fn restore(&self, saved: &Migration) -> Result<(), Error> {
        let builds = saved
            .assessment
            .iter()
            .filter(|assessment| !assessment.baseline.reused)
            .map(|assessment| &assessment.baseline.build)
            .chain(saved.built().map(|attempt| &attempt.build));
        self.seconds_before.get_or_init(|| builds.map(|build| build.seconds).sum());
        fs::create_dir_all(self.workspace.out()).at(self.workspace.out())?;
        self.workspace.set_working_copy(&self.tree_after(&saved.steps)?)
    }

    pub fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64() + self.seconds_before.get().unwrap_or(&0.0)
    }

    /// The untouched project, on its own JDK.
    pub fn original(&self, analysis: &Analysis) -> Result<Arc<Project>, Error> {
        self.untouched(analysis.jdk, &analysis.reported)
    }

    /// The untouched project as Maven sees it on `jdk`. It is read again only if that differs from the last time.
    pub fn untouched(&self, jdk: Level, reported: &Reported) -> Result<Arc<Project>, Error> {
        let mut last = self.last_read.lock().unwrap_or_else(PoisonError::into_inner);
        // Maven is asked once, so the size tells its answer from none.
        if last.0 != (jdk, reported.len()) {
            let project = Project::open(self.snapshot.clone(), jdk, self.catalog.clone(), Arc::new(reported.clone()))?;
            *last = ((jdk, reported.len()), Arc::new(project));
        }
        Ok(last.1.clone())
    }

    /// `foundation`, and the steps that the rules foresee after it. The early build and the plan share the work.
    pub fn predict(&self, original: &Project, foundation: &[Step]) -> Result<Vec<Step>, Error> {
        let mut last = self.last_prediction.lock().unwrap_or_else(PoisonError::into_inner);
        let jdk = original.reactor.jdk();
        if let Some((_, _, steps)) = last.as_ref().filter(|last| last.0 == jdk && last.1 == foundation) {
            return Ok(steps.clone());
        }
        let mut draft = Draft::new(&self.book, original, foundation, &[])?;
        draft.predict()?;
        *last = Some((jdk, foundation.to_vec(), draft.steps.clone()));
        Ok(draft.steps)
    }

    /// Whether two builds may run side by side. They need a core each, and share neither ports nor another host.
    pub fn can_overlap(&self) -> bool {
        let Options { cores, isolation, allowed_hosts, .. } = &self.options;
        cores.get() > 1 && cfg!(target_os = "linux") && *isolation == Isolation::Native && allowed_hosts.is_empty()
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
