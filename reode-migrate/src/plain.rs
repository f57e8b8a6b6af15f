//! Maven as it is, but in the sandbox: what an upgrade is compared with.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use reode_tools::Exit;

use crate::error::Error;
use crate::maven::{Maven, Order};
use crate::options::Options;
use crate::pipeline::project_folder;
use crate::project::Project;
use crate::tree::Tree;
use crate::workspace::Workspace;

/// What came of [`plain_maven`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MavenRun {
    /// Whether Maven exited with 0.
    pub succeeded: bool,
    /// How long it ran.
    pub time: Duration,
    /// The first and the last 4 MiB of what it printed.
    pub log: String,
}

/// Runs Maven with `arguments` in `project` itself, which it may change, on the JDK `jdk` with that JDK's defaults. It
/// has the sandbox and the repositories that an upgrade's builds have, and nothing else of theirs.
///
/// # Errors
/// When the project or the machine cannot be used. A build that fails is no error.
pub async fn plain_maven(project: &Path, jdk: u32, arguments: &[String], options: &Options) -> Result<MavenRun, Error> {
    options.check()?;
    let (folder, cache) = (project_folder(project)?, reode_tools::cache_dir()?);
    let (workspace, maven) =
        (Workspace::create(&cache, &folder, folder.clone())?, Maven::start(options, &cache).await?);
    let project = Project::open(Tree::open(&folder)?, jdk, Arc::new(maven.catalog()), Arc::default())?;
    maven.admit_repositories(&project);
    let (scratch, started) = (workspace.scratch_around(Some(folder))?, Instant::now());
    let ran = maven
        .run(&project, &scratch, &Order { arguments: arguments.to_vec(), tuned: false, ..Order::default() })
        .await?;
    Ok(MavenRun { succeeded: ran.exit == Exit::Code(0), time: started.elapsed(), log: ran.log })
}
