//! The Linux backend: new namespaces around a read-only root, for each command.

mod etc;
mod layout;
mod netns;
mod seccomp;
mod spawn;
mod status;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use indicatif::MultiProgress;
use rustix::fs::{MemfdFlags, memfd_create};

use super::SandboxError;
use super::policy::{Policy, unusable};
use super::relay::Relay;
use crate::process::{Invocation, Running, Tree};
use crate::{Command, CommandError, Exit, Output, Program};
use layout::{Layout, Options};
use spawn::Descriptors;
use status::Status;

/// Shell code that fails unless the filter is on and every capability is gone.
pub(super) const SELF_TEST: &str = r#"
while read -r name value; do
    case $name$value in Seccomp:2) filtered=1 ;; CapEff:0000000000000000) powerless=1 ;; esac
done < /proc/self/status
[ "$filtered$powerless" = 11 ] || { echo "the command kept its privileges"; exit 1; }"#;

pub(super) struct Bubblewrap {
    executable: PathBuf,
    layout: Layout,
    filter: Vec<u8>,
    ids: (u32, u32),
}

impl Bubblewrap {
    pub async fn new(policy: &Policy, progress: Option<MultiProgress>) -> Result<Self, SandboxError> {
        let filter = seccomp::filter().map_err(|error| SandboxError::CannotIsolate {
            cause: format!("cannot compile the seccomp filter: {error}"),
            fix: "Native isolation needs an x86-64, AArch64 or RISC-V 64 processor.".into(),
        })?;
        // One that commands can rewrite would confine nothing.
        let writable = [policy.project.clone(), policy.home.clone()];
        let program = Program::new("bwrap")
            .package("bubblewrap >=0.8")
            .accept(move |path| !writable.iter().any(|folder| path.starts_with(folder)))
            .progress(progress.unwrap_or_default());
        let executable = program.locate().await?.executable;
        let layout = Layout::new(policy).map_err(unusable(policy.scratch(), "the temporary folder"))?;
        Ok(Self { executable, layout, filter, ids: policy.ids })
    }

    /// What to tell a user whose machine fails the self-test.
    pub fn fix(&self) -> String {
        format!(
            "bubblewrap needs unprivileged user namespaces.\n\
             - On Ubuntu 24.04 and later, write `profile reode-bwrap \"{}\" flags=(unconfined) {{ userns, }}` to \
             /etc/apparmor.d/reode-bwrap, below the line `abi <abi/4.0>,`, and run `sudo systemctl reload apparmor`.\n\
             - In Docker, start the container with `--security-opt seccomp=unconfined --security-opt \
             apparmor=unconfined --security-opt systempaths=unconfined`.\n\
             - Elsewhere, check that the sysctl `user.max_user_namespaces` is not 0.",
            self.executable.display()
        )
    }

    pub async fn run(&self, command: Command, ports: &BTreeMap<u16, SocketAddr>) -> Result<Output, CommandError> {
        let Command { invocation, watch } = command;
        let (running, status, _relays) =
            self.start(&invocation, ports).await.map_err(|cause| invocation.cannot_start(cause))?;
        let output = running.finish(watch).await.map_err(|cause| invocation.lost(cause))?;
        let ran = status.finish().await.map_err(|cause| invocation.lost(cause))?;
        if !ran && matches!(output.exit, Exit::Code(_)) {
            return Err(invocation.cannot_start(io::Error::other(output.text().trim())));
        }
        Ok(output)
    }

    async fn start(
        &self,
        invocation: &Invocation,
        ports: &BTreeMap<u16, SocketAddr>,
    ) -> io::Result<(Running, Status, Vec<Relay>)> {
        let (output, printer) = io::pipe()?;
        let (status, reporter) = io::pipe()?;
        let (filter, mut filter_sender) = io::pipe()?;
        let (gate, gate_opener) = io::pipe()?;

        let mut fds = Descriptors::new(File::open("/dev/null")?, printer)?;
        let mut options = Options::default();
        options.add(["--seccomp", &fds.pass(filter), "--json-status-fd", &fds.pass(reporter)]);
        if !ports.is_empty() {
            options.add(["--block-fd", &fds.pass(gate)]);
        }
        self.describe(invocation, &mut options);

        // Options go through a file, which keeps the values of variables out of `ps`.
        let options = fds.pass(in_memory(options.as_bytes())?);
        let words = ["bwrap", "--args", &options, "--"].map(OsStr::new).into_iter();
        let words = words.chain([invocation.program.as_os_str()]).chain(invocation.args.iter().map(AsRef::as_ref));
        // bubblewrap's init stays in this process group, and when it is killed the kernel ends its whole namespace.
        let running = Running::new(Tree::spawn(|| spawn::in_new_session(&self.executable, words, fds))?, output)?;
        // Sent only now, because nothing runs without it: had this process died before the tree was watched over,
        // the command would not start. A bubblewrap that has already given up says why in its output.
        let _ = filter_sender.write_all(&self.filter);
        drop(filter_sender);

        let status = Status::read(status).await?;
        let mut relays = Vec::new();
        if let Some(init) = status.init().filter(|_| !ports.is_empty()) {
            match netns::listen(init, ports.keys().copied()) {
                Ok(listeners) => {
                    for (listener, &host) in listeners.into_iter().zip(ports.values()) {
                        relays.push(Relay::start(listener, host)?);
                    }
                }
                // The set-up has failed meanwhile, and the output has the better message.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(io::Error::new(error.kind(), format!("cannot map its ports: {error}"))),
            }
        }
        drop(gate_opener);
        Ok((running, status, relays))
    }

    fn describe(&self, invocation: &Invocation, options: &mut Options) {
        options.add(["--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"]);
        options.add(["--uid", &self.ids.0.to_string(), "--gid", &self.ids.1.to_string()]);
        options.add(["--cap-drop", "ALL"]);
        options.append(&self.layout.mounts);
        // As options, not as bubblewrap's own environment, where LD_PRELOAD would act outside the sandbox.
        options.add(["--setenv", "TMPDIR", "/tmp"]);
        for (name, value) in &invocation.env {
            options.add([OsStr::new("--setenv"), name, value]);
        }
        if let Some(dir) = &invocation.dir {
            options.add([OsStr::new("--chdir"), dir.as_ref()]);
        }
    }
}

fn in_memory(content: &[u8]) -> io::Result<File> {
    let file = File::from(memfd_create("reode", MemfdFlags::CLOEXEC)?);
    file.write_all_at(content, 0)?;
    Ok(file)
}

impl std::fmt::Debug for Bubblewrap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Bubblewrap").field("executable", &self.executable).finish_non_exhaustive()
    }
}
