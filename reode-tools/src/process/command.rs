use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use tokio_util::sync::CancellationToken;

use super::{Output, Running, search};

/// A program to run, with [`Sandbox::run`](crate::Sandbox::run) or, if you trust it, [`Command::run_unconfined`].
///
/// Its standard input is empty. Its standard output and standard error are one stream.
#[derive(Debug)]
#[must_use]
pub struct Command {
    pub(crate) invocation: Invocation,
    pub(crate) watch: Watch,
}

/// What to start.
pub(crate) struct Invocation {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub env: BTreeMap<OsString, OsString>,
    pub dir: Option<PathBuf>,
}

/// When to stop it, and where its output goes.
pub(crate) struct Watch {
    pub timeout: Duration,
    pub cancel: CancellationToken,
    pub output_limit: usize,
    pub on_output: Listener,
}

type Listener = Box<dyn FnMut(&[u8]) + Send>;

/// A command did not run. One that ran and failed gives an [`Output`] instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CommandError {
    /// The operating system cannot pass on a part of the command.
    #[error("cannot run `{program}`: {reason}")]
    Invalid {
        /// The program as the caller named it.
        program: String,
        /// The part at fault.
        reason: String,
    },
    /// The program, its folder or its sandbox could not be set up.
    #[error("cannot start `{program}`: {cause}")]
    Start {
        /// The program as the caller named it.
        program: String,
        /// What the system or the sandbox said.
        cause: io::Error,
    },
    /// The program started, but its output or its exit status could not be read. It has been ended.
    #[error("lost track of `{program}`: {cause}")]
    Lost {
        /// The program as the caller named it.
        program: String,
        /// What the system said.
        cause: io::Error,
    },
}

impl Command {
    /// Starts to describe a run of `program`: a path, or a name to look up in `PATH`.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            invocation: Invocation { program: program.as_ref().into(), args: vec![], env: BTreeMap::new(), dir: None },
            watch: Watch {
                timeout: Duration::MAX,
                cancel: CancellationToken::new(),
                output_limit: 1 << 20,
                on_output: Box::new(|_| ()),
            },
        }
    }

    /// Adds an argument. No shell reads it.
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.invocation.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Sets an environment variable, also over one that the sandbox would set.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.invocation.env.insert(name.as_ref().into(), value.as_ref().into());
        self
    }

    /// Sets the working folder. The default, and the base of a relative path, is the project in a sandbox and this
    /// process's working folder outside one.
    pub fn current_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.invocation.dir = Some(dir.into());
        self
    }

    /// Ends the command with [`Exit::TimedOut`](crate::Exit::TimedOut) after this long. The default is no limit.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.watch.timeout = timeout;
        self
    }

    /// Ends the command with [`Exit::Cancelled`](crate::Exit::Cancelled) when `token` is cancelled. If it already is,
    /// nothing starts.
    pub fn cancel_on(mut self, token: CancellationToken) -> Self {
        self.watch.cancel = token;
        self
    }

    /// Keeps at most this much output, half from its start and half from its end. The default is 1 MiB.
    pub fn output_limit(mut self, bytes: usize) -> Self {
        self.watch.output_limit = bytes;
        self
    }

    /// Shows `listener` every byte of output as it arrives, whatever the limit. A chunk may end inside a line or a
    /// character. The listener runs on the task that awaits the command, so it should be quick.
    pub fn on_output(mut self, listener: impl FnMut(&[u8]) + Send + 'static) -> Self {
        self.watch.on_output = Box::new(listener);
        self
    }

    /// Runs a program that you trust, outside any sandbox, with only the variables set by [`env`](Self::env).
    ///
    /// A bare name is looked up in the command's `PATH` if it has one, else in this process's. The program's process
    /// group ends when it exits, times out or is cancelled, when the future is dropped, and when this process dies.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), reode_tools::CommandError> {
    /// let output = reode_tools::Command::new("env").env("ONLY", "this").run_unconfined().await?;
    /// assert_eq!(output.text(), "ONLY=this\n");
    /// # Ok(())
    /// # }
    /// ```
    pub async fn run_unconfined(self) -> Result<Output, CommandError> {
        if let Some(output) = self.preflight()? {
            return Ok(output);
        }
        let Self { invocation, watch } = self;
        let running = Running::start(&invocation).map_err(|cause| invocation.cannot_start(cause))?;
        running.finish(watch).await.map_err(|cause| invocation.lost(cause))
    }

    /// Refuses a malformed command, and answers one that is already cancelled.
    pub(crate) fn preflight(&self) -> Result<Option<Output>, CommandError> {
        match self.invocation.flaw() {
            Some(reason) => Err(CommandError::Invalid { program: self.invocation.name(), reason }),
            None => Ok(self.watch.cancel.is_cancelled().then(Output::cancelled)),
        }
    }
}

impl Invocation {
    fn flaw(&self) -> Option<String> {
        let holds = |text: &OsStr, byte| text.as_encoded_bytes().contains(&byte);
        for (name, value) in &self.env {
            if name.is_empty() || holds(name, b'=') || holds(name, 0) {
                return Some("the name of a variable is empty or holds `=` or a NUL byte".into());
            }
            if holds(value, 0) {
                return Some(format!("the value of {} holds a NUL byte", name.display()));
            }
        }
        let words = self.args.iter().chain([&self.program]).map(OsString::as_os_str);
        let mut texts = words.chain(self.dir.iter().map(|dir| dir.as_os_str()));
        texts.any(|text| holds(text, 0)).then(|| "its name, its folder or an argument holds a NUL byte".into())
    }

    /// The file to execute, as the host sees it.
    pub fn executable(&self) -> io::Result<PathBuf> {
        if self.program.as_encoded_bytes().contains(&b'/') {
            return std::path::absolute(self.dir.clone().unwrap_or_default().join(&self.program));
        }
        let folders = self.env.get(OsStr::new("PATH")).map_or_else(search::host_path, |path| search::folders(path));
        let found = search::executables(&self.program, folders).next();
        found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "no such program in PATH"))
    }

    pub fn cannot_start(&self, cause: io::Error) -> CommandError {
        CommandError::Start { program: self.name(), cause }
    }

    pub fn lost(&self, cause: io::Error) -> CommandError {
        CommandError::Lost { program: self.name(), cause }
    }

    fn name(&self) -> String {
        self.program.display().to_string()
    }
}

// The values of variables may be keys, so they stay out of logs.
impl fmt::Debug for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Invocation")
            .field("program", &self.program)
            .field("args", &self.args)
            .field("env", &self.env.keys())
            .field("dir", &self.dir)
            .finish()
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch")
            .field("timeout", &self.timeout)
            .field("output_limit", &self.output_limit)
            .finish_non_exhaustive()
    }
}
