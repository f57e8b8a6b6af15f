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
        // With a full path and no `pre_exec`, std does not fork, so the cost does not grow with our heap.
        let mut command = std::process::Command::new(invocation.executable()?);
        command.args(&invocation.args).env_clear().envs(&invocation.env).process_group(0);
        command.stdin(Stdio::null()).stdout(printer.try_clone()?).stderr(printer);
        if let Some(dir) = &invocation.dir {
            if !dir.is_dir() {
                return Err(io::Error::new(io::ErrorKind::NotFound, format!("{} is not a folder", dir.display())));
            }
            command.current_dir(dir);
        }
        Self::new(Tree::spawn(|| Ok(command.spawn()?.id()))?, output)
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
