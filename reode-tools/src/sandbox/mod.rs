//! Confining commands to a project.

mod bash;
#[cfg(target_os = "linux")]
mod bubblewrap;
mod builder;
mod environment;
mod error;
mod guarantee;
mod isolation;
mod policy;
mod relay;
mod rust;
mod seatbelt;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use bash::Bash;
pub use builder::SandboxBuilder;
pub use error::SandboxError;
pub use guarantee::Guarantee;
pub use isolation::{Isolation, UnknownIsolation};
pub(crate) use policy::{Access, git_paths};

use crate::{Command, CommandError, Files, Output, Toolbox};
use policy::Policy;
use relay::Relay;

/// Runs commands that may write one project and little else.
///
/// Commands may run at the same time. They share the project and the home, and each has temporary files of its own.
/// Clones are cheap and are the same sandbox.
#[derive(Clone, Debug)]
pub struct Sandbox(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    policy: Policy,
    backend: Backend,
    /// For a backend that shares the host's loopback, where a port can be bound only once.
    _relays: Vec<Relay>,
}

#[derive(Debug)]
enum Backend {
    #[cfg(target_os = "linux")]
    Bubblewrap(bubblewrap::Bubblewrap),
    #[cfg_attr(target_os = "linux", allow(dead_code))]
    Seatbelt,
    External,
}

impl Sandbox {
    /// Starts to describe a sandbox whose commands may write the folder `project`, apart from its `.git`.
    pub fn builder(project: impl Into<PathBuf>) -> SandboxBuilder {
        SandboxBuilder::new(project.into())
    }

    /// The project's real path, which is the same inside and outside.
    pub fn project(&self) -> &Path {
        &self.0.policy.project
    }

    /// The private home's real path, which is the same inside and outside.
    pub fn home(&self) -> &Path {
        &self.0.policy.home
    }

    /// The standard tools for an agent: those of [`files`](Self::files), and [`bash`](Self::bash). Call it once for each
    /// agent, since the editor remembers which files have been read.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let project = tempfile::tempdir()?;
    /// let sandbox = reode_tools::Sandbox::builder(project.path()).build().await?;
    /// let standard = sandbox.tools();
    /// let adjusted = sandbox.files().encoding("GBK")?.tools().with(sandbox.bash().env("CI", "1"))?;
    /// assert_eq!(standard.specs(), adjusted.specs());
    /// # Ok(()) }
    /// ```
    pub fn tools(&self) -> Toolbox {
        self.files().tools().with_built_in(self.bash())
    }

    /// The project's files. What commands may not write or read there, these may not either.
    pub fn files(&self) -> Files {
        self.0.policy.files.clone()
    }

    /// The tool `run_bash`.
    pub fn bash(&self) -> Bash {
        Bash::new(self.clone())
    }

    /// The promises that hold for this sandbox.
    pub fn guarantees(&self) -> &[Guarantee] {
        use Guarantee::*;
        match self.0.backend {
            #[cfg(target_os = "linux")]
            Backend::Bubblewrap(_) => &[
                WritesConfined,
                ReadsConfined,
                GitReadOnly,
                PrivateNetwork,
                CleanEnvironment,
                HostProcessesHidden,
                SystemCallsFiltered,
                ProcessTreeEnds,
                BoundedOutput,
            ],
            Backend::Seatbelt => &[
                WritesConfined,
                ReadsConfined,
                GitReadOnly,
                SharedLoopback,
                CleanEnvironment,
                ProcessGroupEnds,
                BoundedOutput,
            ],
            Backend::External => &[CleanEnvironment, ProcessGroupEnds, BoundedOutput],
        }
    }

    /// Runs `command` until it exits, times out or is cancelled.
    ///
    /// Whatever it started ends with it, as it does when the future is dropped and when this process dies. A bare
    /// program name is looked up in the command's `PATH`.
    pub async fn run(&self, mut command: Command) -> Result<Output, CommandError> {
        let Inner { policy, backend, .. } = &*self.0;
        let invocation = &mut command.invocation;
        invocation.dir = Some(invocation.dir.as_ref().map_or(policy.project.clone(), |dir| policy.project.join(dir)));
        for (name, value) in &policy.env.0 {
            invocation.env.entry(name.clone()).or_insert_with(|| value.clone());
        }
        if let Some(output) = command.preflight()? {
            return Ok(output);
        }

        #[cfg(target_os = "linux")]
        if let Backend::Bubblewrap(bubblewrap) = backend {
            return bubblewrap.run(command, &policy.ports).await;
        }
        let invocation = &mut command.invocation;
        let tmp = tempfile::tempdir_in(policy.scratch()).map_err(|cause| invocation.cannot_start(cause))?;
        invocation.env.entry("TMPDIR".into()).or_insert_with(|| tmp.path().into());
        if let Backend::Seatbelt = backend {
            seatbelt::wrap(invocation, policy, tmp.path()).map_err(|cause| invocation.cannot_start(cause))?;
        }
        command.run_unconfined().await
    }
}
