use std::io::{self, PipeReader};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use super::command::Watch;
use super::output::HeadAndTail;
use super::tree::Tree;
use super::{Exit, Invocation, Output};

/// A process tree, and the pipe that it prints to.
pub(crate) struct Running {
    tree: Tree,
    output: pipe::Receiver,
}

impl Running {
    pub fn new(tree: Tree, output: PipeReader) -> io::Result<Self> {
        Ok(Self { tree, output: pipe::Receiver::from_owned_fd(output.into())? })
    }

    /// Starts `invocation` directly on the host.
    pub fn start(invocation: &Invocation) -> io::Result<Self> {
        let (output, printer) = io::pipe()?;
        Self::new(invocation.spawn(Stdio::null(), printer.try_clone()?.into(), printer.into())?, output)
    }

    /// Collects output until the first process exits or is stopped. The end of the pipe is never waited for, because a
    /// background child may hold it open for ever.
    pub async fn finish(mut self, mut watch: Watch) -> io::Result<Output> {
        let mut printed = HeadAndTail::new(watch.output_limit);
        let mut record = |chunk: &[u8]| {
            (watch.on_output)(chunk);
            printed.push(chunk);
        };
        let mut stop = std::pin::pin!(async {
            tokio::select! {
                () = watch.cancel.cancelled() => Exit::Cancelled,
                () = tokio::time::sleep(watch.timeout) => Exit::TimedOut,
            }
        });

        let mut buffer = vec![0; 64 << 10];
        let mut open = true;
        let exit = loop {
            tokio::select! {
                biased;
                exit = self.tree.exited() => break exit?,
                reason = &mut stop => {
                    self.tree.kill();
                    self.tree.exited().await?;
                    break reason;
                }
                read = self.output.read(&mut buffer), if open => match read? {
                    0 => open = false,
                    length => record(&buffer[..length]),
                },
            }
        };

        buffer.resize(rustix::io::ioctl_fionread(&self.output)? as usize, 0);
        if !buffer.is_empty() {
            self.output.read_exact(&mut buffer).await?;
            record(&buffer);
        }
        Ok(Output { exit, printed })
    }
}

impl Invocation {
    /// Starts it on the host, as the leader of a process group.
    pub(super) fn spawn(&self, stdin: Stdio, stdout: Stdio, stderr: Stdio) -> io::Result<Tree> {
        // With a full path and no `pre_exec`, std does not fork, so the cost does not grow with our heap.
        let mut command = std::process::Command::new(self.executable()?);
        command.args(&self.args).env_clear().envs(&self.env).process_group(0);
        command.stdin(stdin).stdout(stdout).stderr(stderr);
        if let Some(dir) = &self.dir {
            if !dir.is_dir() {
                return Err(io::Error::new(io::ErrorKind::NotFound, format!("{} is not a folder", dir.display())));
            }
            command.current_dir(dir);
        }
        Tree::spawn(|| Ok(command.spawn()?.id()))
    }
}
