use std::path::PathBuf;
use std::time::Duration;

use reode_tools::Isolation;
use tokio_util::sync::CancellationToken;

use crate::{Progress, Target};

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
    /// Loopback or private hosts at which a repository that the project names may be asked. None by default.
    pub allowed_hosts: Vec<String>,
    /// What isolates the builds. By default, the sandbox.
    pub isolation: Isolation,
    /// The longest that one build may take. 30 minutes by default.
    pub timeout: Duration,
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
            progress: Progress::default(),
            cancel: CancellationToken::new(),
        }
    }
}
