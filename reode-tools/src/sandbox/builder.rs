use std::ffi::OsStr;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use indicatif::MultiProgress;

use super::policy::{Policy, Request};
use super::relay::Relay;
use super::{Backend, Inner, Isolation, Sandbox, SandboxError};
use crate::Command;

/// Describes a [`Sandbox`]. Made by [`Sandbox::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct SandboxBuilder {
    request: Request,
    isolation: Isolation,
    rust_toolchain: bool,
    progress: Option<MultiProgress>,
}

impl SandboxBuilder {
    pub(super) fn new(project: PathBuf) -> Self {
        let request = Request { project, ..Request::default() };
        Self { request, isolation: Isolation::default(), rust_toolchain: false, progress: None }
    }

    /// Chooses the boundary. The default is [`Isolation::Native`].
    pub fn isolation(mut self, isolation: Isolation) -> Self {
        self.isolation = isolation;
        self
    }

    /// Lets commands read a file or folder, such as a toolchain, at its real path. It must exist. It may lie inside the
    /// project or the home, and is then read-only there.
    pub fn read_only(mut self, path: impl Into<PathBuf>) -> Self {
        self.request.read_only.push(path.into());
        self
    }

    /// Keeps commands from reading a file that they otherwise could, such as a toolchain's settings under `/usr`. It
    /// must exist.
    pub fn hide(mut self, file: impl Into<PathBuf>) -> Self {
        self.request.hidden.push(file.into());
        self
    }

    /// Makes `dir` the commands' writable home, and creates it if need be. The default is an empty folder that is
    /// removed with the sandbox.
    pub fn home(mut self, dir: impl Into<PathBuf>) -> Self {
        self.request.home = Some(dir.into());
        self
    }

    /// Sets a variable for every command, also over one that the sandbox would set.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.request.env.set(name, value);
        self
    }

    /// Lets commands build Rust offline, if this process has a `rustc` in its `PATH`. They can read that toolchain, the
    /// GCC that it links with and the crates that cargo has downloaded, and neither cargo's settings nor its tokens.
    pub fn rust_toolchain(mut self) -> Self {
        self.rust_toolchain = true;
        self
    }

    /// Lets commands reach the TCP address `host` by connecting to `127.0.0.1:inside`.
    ///
    /// Without a private network, `inside` must be free on the host's loopback, unless `host` is that very address.
    pub fn map_port(mut self, inside: u16, host: SocketAddr) -> Self {
        self.request.ports.push((inside, host));
        self
    }

    /// Shows commands another user and group, 1000, if the caller is root. This is for programs that refuse to run as
    /// root, such as PostgreSQL. It changes no permission, and what they write still belongs to root on the host.
    ///
    /// It has an effect only with [`Isolation::Native`] on Linux.
    pub fn not_as_root(mut self) -> Self {
        self.request.not_as_root = true;
        self
    }

    /// Draws the progress bar among the caller's own, should bubblewrap have to be installed.
    pub fn progress(mut self, bars: MultiProgress) -> Self {
        self.progress = Some(bars);
        self
    }

    /// Builds the sandbox, and proves with a real command that it isolates.
    ///
    /// On Linux this uses the machine's bubblewrap, or installs one as a [`Program`](crate::Program).
    pub async fn build(mut self) -> Result<Sandbox, SandboxError> {
        self.request.not_as_root &= cfg!(target_os = "linux") && self.isolation == Isolation::Native;
        if self.rust_toolchain {
            super::rust::admit(&mut self.request).await;
        }
        let policy = Policy::new(self.request)?;
        match self.isolation {
            Isolation::External => on_host_loopback(policy, Backend::External),
            Isolation::Native => native(policy, self.progress).await,
        }
    }
}

#[cfg(target_os = "linux")]
async fn native(policy: Policy, progress: Option<MultiProgress>) -> Result<Sandbox, SandboxError> {
    use super::bubblewrap::{Bubblewrap, SELF_TEST};

    let bubblewrap = Bubblewrap::new(&policy, progress).await?;
    let fix = bubblewrap.fix();
    let sandbox = Sandbox(Arc::new(Inner { policy, backend: Backend::Bubblewrap(bubblewrap), _relays: Vec::new() }));
    self_test(sandbox, SELF_TEST, fix).await
}

#[cfg(not(target_os = "linux"))]
async fn native(policy: Policy, _: Option<MultiProgress>) -> Result<Sandbox, SandboxError> {
    self_test(on_host_loopback(policy, Backend::Seatbelt)?, "", super::seatbelt::FIX.into()).await
}

fn on_host_loopback(policy: Policy, backend: Backend) -> Result<Sandbox, SandboxError> {
    let relay =
        |(&port, &host)| Relay::on_host(port, host).map_err(|cause| SandboxError::Port { port, cause }).transpose();
    let _relays = policy.ports.iter().filter_map(relay).collect::<Result<_, _>>()?;
    Ok(Sandbox(Arc::new(Inner { policy, backend, _relays })))
}

/// Some systems let a part of the set-up succeed and then withhold the rest, so only a whole command shows that
/// isolation works. It runs the backend's own `checks`, and tries to write outside.
async fn self_test(sandbox: Sandbox, checks: &str, fix: String) -> Result<Sandbox, SandboxError> {
    let outside = sandbox.0.policy.scratch().join("canary");
    let script = format!("{checks}\n(echo > \"$1\") 2> /dev/null; exit 0");
    let cause = match sandbox.run(Command::new("/bin/sh").args(["-c", &script, "self-test"]).arg(&outside)).await {
        Err(error) => error.to_string(),
        Ok(output) if !output.success() => format!("the self-test {}: {}", output.exit, output.text().trim()),
        Ok(_) if outside.exists() => "the self-test could write outside the project".into(),
        Ok(_) => return Ok(sandbox),
    };
    Err(SandboxError::CannotIsolate { cause, fix })
}
