use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use reode_tools::Isolation;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio_util::sync::CancellationToken;

use crate::digest::sha256;
use crate::model_fix::Models;
use crate::{Budget, Error, Progress, Recipe, Roles, Target};

/// How to run. Start from [`Options::new`] and set the fields that you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The Java release to reach.
    pub target: Target,
    /// The JDK that builds the untouched project. By default, the oldest of 8, 11, 17 and 21 that can.
    pub from: Option<u32>,
    /// The folder for the report, the patch and the logs. By default, a folder beside the project.
    pub out: Option<PathBuf>,
    /// The user's Maven settings. By default `~/.m2/settings.xml`, if it is there.
    pub settings: Option<PathBuf>,
    /// Each `HOST` or `HOST:PORT` that builds and tests may reach, and at which a repository that the project names may
    /// be asked although the address is private. None by default.
    pub allowed_hosts: Vec<String>,
    /// What isolates the builds. By default, the sandbox.
    pub isolation: Isolation,
    /// The longest that one build may take. 30 minutes by default.
    pub timeout: Duration,
    /// How many cores to count on. With two, the baseline and the first proof run side by side. All by default.
    pub cores: NonZeroUsize,
    /// Whether an earlier run's baseline, or in a batch its verdict, is used if the inputs are the same. On by default.
    pub reuse: bool,
    /// Whether to move from javax to jakarta even if the target does not need it. Off by default.
    pub jakarta: bool,
    /// Whether OpenRewrite's upgrade recipe for the target runs before the rules. Off by default.
    pub openrewrite: bool,
    /// More recipes to run before the rules. None by default.
    pub recipes: Vec<Recipe>,
    /// The models that fix what the rules leave. None by default.
    pub models: Roles,
    /// What they may spend. Clones share it, and so do the projects of a batch. No limit by default.
    pub budget: Option<Budget>,
    /// Where progress goes. Nowhere by default.
    pub progress: Progress,
    /// Ends the run and its processes, with [`Error::Cancelled`](crate::Error::Cancelled).
    pub cancel: CancellationToken,
}

impl Options {
    /// The defaults for `target`.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            from: None,
            out: None,
            settings: None,
            allowed_hosts: Vec::new(),
            isolation: Isolation::default(),
            timeout: Duration::from_secs(30 * 60),
            cores: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            reuse: true,
            jakarta: false,
            openrewrite: false,
            recipes: Vec::new(),
            models: Roles::default(),
            budget: None,
            progress: Progress::default(),
            cancel: CancellationToken::new(),
        }
    }

    /// Refuses options that do not go together, and a runtime that cannot run them.
    pub(crate) fn check(&self) -> Result<(), Error> {
        if Handle::try_current().is_ok_and(|runtime| runtime.runtime_flavor() == RuntimeFlavor::CurrentThread) {
            return Err(Error::Runtime);
        }
        if self.jakarta && self.target.level() < 17 {
            return Err(Error::Usage(
                "--jakarta needs Java 17 or later, as Spring 6 does; choose a later target".into(),
            ));
        }
        Models::open(self, PathBuf::new()).map(drop)
    }

    /// The settings file that is in force.
    pub(crate) fn settings_file(&self) -> Option<PathBuf> {
        let usual = || std::env::home_dir().map(|home| home.join(".m2/settings.xml")).filter(|file| file.exists());
        self.settings.clone().or_else(usual)
    }

    /// Changes whenever the settings in force do.
    pub(crate) fn settings_digest(&self) -> String {
        sha256(self.settings_file().and_then(|file| std::fs::read(file).ok()).unwrap_or_default())
    }
}
