use std::fs::File;
use std::io::{self, PipeReader};
use std::time::Duration;

use rustix::process::{Pid, PidfdFlags, pidfd_open};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe;

/// Only a process that is stuck in the kernel outlasts this after it was killed.
const LONGEST_DEATH: Duration = Duration::from_secs(10);

/// What bubblewrap reports from outside the sandbox, one JSON object a line.
pub(super) struct Status {
    reports: BufReader<pipe::Receiver>,
    init: Option<Pid>,
    /// Becomes readable when the init has gone, which is after everything else in its namespace.
    death: Option<pipe::Receiver>,
    /// Keeps the mount namespace, whose removal waits for every core, so that the init can go without it.
    mounts: Option<File>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Report {
    child_pid: Option<i32>,
    exit_code: Option<i32>,
}

impl Report {
    fn parse(line: &str) -> Self {
        serde_json::from_str(line).unwrap_or_default()
    }
}

impl Status {
    /// Waits until the namespaces exist, or bubblewrap has given up.
    pub async fn read(pipe: PipeReader) -> io::Result<Self> {
        let mut reports = BufReader::new(pipe::Receiver::from_owned_fd(pipe.into())?);
        let mut line = String::new();
        reports.read_line(&mut line).await?;
        let init = Report::parse(&line).child_pid.and_then(Pid::from_raw);
        // Only ever polled, for which any descriptor can stand in for a pipe.
        let death = init.and_then(|init| pidfd_open(init, PidfdFlags::empty()).ok());
        let death = death.map(pipe::Receiver::from_owned_fd_unchecked).transpose()?;
        let mounts = init.and_then(|init| File::open(format!("/proc/{}/ns/mnt", init.as_raw_nonzero())).ok());
        Ok(Self { reports, init, death, mounts })
    }

    /// The first process in the namespaces.
    pub fn init(&self) -> Option<Pid> {
        self.init
    }

    /// Once the tree is killed, waits until no process is left, and tells whether the command ran to its own end.
    pub async fn finish(mut self) -> io::Result<bool> {
        if let Some(death) = &self.death {
            let _ = tokio::time::timeout(LONGEST_DEATH, death.readable()).await;
        }
        tokio::task::spawn_blocking(move || drop(self.mounts));
        let mut rest = String::new();
        if let Ok(read) = tokio::time::timeout(LONGEST_DEATH, self.reports.read_to_string(&mut rest)).await {
            read?;
        }
        Ok(rest.lines().any(|line| Report::parse(line).exit_code.is_some()))
    }
}
