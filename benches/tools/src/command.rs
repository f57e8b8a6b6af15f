//! The time from asking for a sandboxed `/bin/true` to having its exit status.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use reode_tools::{Command, Sandbox};
use serde_json::Value;

use crate::{Result, Samples, program, row};

const ROUNDS: usize = 10;
const COMMANDS: usize = 30;
const SLOW_COMMANDS: usize = 5;

/// What our sandbox shows a command beyond /usr, where the machine has it.
const SYSTEM: [&str; 5] =
    ["/etc/alternatives", "/etc/fonts", "/etc/ssl/certs", "/sys/devices/system/cpu", "/sys/fs/cgroup"];

pub async fn measure(suffix: &str, heap: usize) -> Result<Vec<Value>> {
    let _heap = std::hint::black_box(vec![1_u8; heap]);
    let project = tempfile::tempdir()?;
    std::fs::create_dir(project.path().join(".git"))?;
    let sandbox = Sandbox::builder(project.path()).build().await?;
    let bwrap = program("bwrap", "bubblewrap >=0.8").await?;
    let (mut bare, mut alike) = (bubblewrap(&bwrap, &sandbox, false), bubblewrap(&bwrap, &sandbox, true));
    let mut runtime = Runtime::start(&bwrap, project.path(), heap).await?;

    let [mut ours, mut bare_times, mut alike_times, mut runtime_times] = [(); 4].map(|()| Samples::default());
    for _ in 0..ROUNDS {
        for _ in 0..COMMANDS {
            assert!(ours.time(sandbox.run(Command::new("/bin/true"))).await?.success());
            assert!(bare_times.time(async { bare.status() }).await?.success());
            assert!(alike_times.time(async { alike.status() }).await?.success());
        }
        runtime_times.0.extend(runtime.run(SLOW_COMMANDS)?);
    }
    runtime.0.wait()?;
    Ok(vec![
        row(&format!("command{suffix}"), &ours, &runtime_times, "sandbox-runtime"),
        row(&format!("command-vs-bubblewrap{suffix}"), &ours, &bare_times, "bare bubblewrap"),
        row(&format!("command-vs-same-mounts{suffix}"), &ours, &alike_times, "bubblewrap, our mounts"),
    ])
}

/// All namespaces and no seccomp filter, around /usr and the project, or around all that our sandbox mounts.
fn bubblewrap(executable: &Path, sandbox: &Sandbox, same_mounts: bool) -> std::process::Command {
    let mut command = std::process::Command::new(executable);
    command.args(["--unshare-all", "--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]);
    for folder in ["bin", "lib", "lib64"] {
        command.args(["--symlink", &format!("usr/{folder}"), folder]);
    }
    command.arg("--bind").args([sandbox.project(); 2]);
    if same_mounts {
        command.arg("--bind").args([sandbox.home(); 2]);
        for path in SYSTEM.map(PathBuf::from).into_iter().chain([sandbox.project().join(".git")]) {
            command.arg("--ro-bind-try").args([&path; 2]);
        }
        command.args(["--remount-ro", "/proc", "--remount-ro", "/"]);
    }
    command.arg("/bin/true").env_clear();
    command
}

/// peer.mjs, which times itself.
struct Runtime(Child);

impl Runtime {
    async fn start(bwrap: &Path, project: &Path, heap: usize) -> Result<Self> {
        let needed = [bwrap.into(), program("socat", "socat").await?, program("rg", "ripgrep").await?];
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders = needed.iter().filter_map(|it| it.parent()).map(PathBuf::from);
        let path = std::env::join_paths(folders.chain(std::env::split_paths(&inherited)))?;
        let mut node = std::process::Command::new("node");
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/target/peer/peer.mjs")).arg(heap.to_string());
        Ok(Self(node.env("PATH", path).current_dir(project).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?))
    }

    fn run(&mut self, commands: usize) -> Result<Vec<f64>> {
        writeln!(self.0.stdin.as_mut().ok_or("no input")?, "{commands}")?;
        let answer = BufReader::new(self.0.stdout.as_mut().ok_or("no output")?).lines().next();
        Ok(serde_json::from_str(&answer.ok_or("sandbox-runtime ended")??)?)
    }
}
