use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions, kill_process_group, waitid, waitpid};
use tokio::sync::oneshot;

use super::Exit;
use crate::task::lock;

/// A child that leads a process group. The group is killed when the child exits, when this value is dropped, and when
/// this process dies.
pub(crate) struct Tree {
    group: Group,
    exit: oneshot::Receiver<io::Result<Exit>>,
}

impl Tree {
    /// Takes charge of the group leader that `spawn` starts.
    pub fn spawn(spawn: impl FnOnce() -> io::Result<u32>) -> io::Result<Self> {
        let watchdog = Watchdog::start()?;
        let leader = Pid::from_raw(spawn()?.cast_signed()).ok_or(io::ErrorKind::InvalidData)?;
        let group = Group(Arc::new(Mutex::new(Some(leader))));
        let (report, exit) = oneshot::channel();
        let tree = Self { group: group.clone(), exit };
        watchdog.guard(leader)?;
        // A thread, since the child must be reaped even if the runtime is gone.
        std::thread::Builder::new().name("reode-reaper".into()).spawn(move || {
            // Until the leader is reaped its number cannot be reused, so no kill can hit a stranger.
            let exit = wait_without_reaping(leader);
            group.kill();
            watchdog.release();
            let _ = report.send(exit);
            let _ = retry_on_intr(|| waitpid(Some(leader), WaitOptions::empty()));
        })?;
        Ok(tree)
    }

    /// Kills the group now.
    pub fn kill(&self) {
        self.group.kill();
    }

    /// Waits for the leader. Cancel safe; must not be called again once it has returned.
    pub async fn exited(&mut self) -> io::Result<Exit> {
        (&mut self.exit).await.map_err(io::Error::other)?
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.kill();
    }
}

fn wait_without_reaping(child: Pid) -> io::Result<Exit> {
    let status = retry_on_intr(|| waitid(WaitId::Pid(child), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT))?;
    let exit = status.and_then(|it| it.exit_status().map(Exit::Code).or(it.terminating_signal().map(Exit::Signal)));
    exit.ok_or_else(|| io::Error::other("the system gave no exit status"))
}

/// A process group that is killed at most once.
#[derive(Clone)]
struct Group(Arc<Mutex<Option<Pid>>>);

impl Group {
    fn kill(&self) {
        let mut alive = lock(&self.0);
        if let Some(leader) = alive.take() {
            // This fails only if nobody is left.
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

/// A shell that kills a process group when its input closes, which the kernel does however this process dies. It reads
/// the group's number from one line, and is free for another after the next.
///
/// Linux's parent-death signal would not do: it follows the spawning thread, reaches one process only, and misses a
/// death during set-up.
struct Watchdog(Child);

/// Starting a shell would be a tenth of a short command's cost.
static IDLE: Mutex<Vec<Watchdog>> = Mutex::new(Vec::new());
const MOST_IDLE: usize = 4;

impl Watchdog {
    fn start() -> io::Result<Self> {
        let idle = lock(&IDLE).pop();
        if let Some(mut idle) = idle
            && matches!(idle.0.try_wait(), Ok(None))
        {
            return Ok(idle);
        }
        std::process::Command::new("/bin/sh")
            .args(["-c", r#"while read -r group; do read -r _ || kill -s KILL -- "-$group"; done"#])
            .env_clear()
            .current_dir("/")
            .process_group(0) // Out of the reach of Ctrl-C.
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(Self)
            .map_err(|error| io::Error::new(error.kind(), format!("cannot start /bin/sh to watch over it: {error}")))
    }

    fn guard(&self, leader: Pid) -> io::Result<()> {
        self.send(&format!("{}\n", leader.as_raw_nonzero()))
    }

    fn release(self) {
        let mut idle = lock(&IDLE);
        if idle.len() < MOST_IDLE && self.send("\n").is_ok() {
            idle.push(self);
        }
    }

    fn send(&self, line: &str) -> io::Result<()> {
        self.0.stdin.as_ref().ok_or(io::ErrorKind::BrokenPipe)?.write_all(line.as_bytes())
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
