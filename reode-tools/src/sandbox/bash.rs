//! `run_bash`.

use std::ffi::OsStr;
use std::num::NonZeroU64;
use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use reode_llm::{Arguments, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;

use super::environment::Variables;
use super::{Guarantee, Sandbox};
use crate::{Command, Exit, Tool, ToolError, ToolOutput};

/// Linux takes 128 KiB in one argument.
const LONGEST_COMMAND: usize = 120_000;
const OUTPUT_LIMIT: usize = 30_000;

/// What programs print when the sandbox refuses them something.
const DENIALS: [&str; 8] = [
    "read-only file system",
    "operation not permitted",
    "network is unreachable",
    "could not resolve",
    "failure in name resolution",
    "name or service not known",
    "unknownhost",
    "getaddrinfo",
];
const DENIED: &str = "\n[This may be the sandbox's refusal and no fault of the project: there is no outside network, \
    .git is read-only, and only the project, $HOME and $TMPDIR can be written.]";

static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| {
    ToolSpec::of::<Run>(
        "run_bash",
        "Runs a bash command in the project's root, in a sandbox, and returns what it printed. Each call is a new \
         shell: the working folder, variables and background processes do not carry over.",
    )
});

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Run {
    /// The command.
    command: String,
    /// End it after this many seconds, if that is sooner than the limit.
    timeout_seconds: Option<NonZeroU64>,
}

/// The tool `run_bash`. Made by [`Sandbox::bash`].
///
/// A command that exits with a status other than 0, or runs out of time, is a [failure](ToolError::Failed) that holds
/// its output. The model sees the first and the last 15 kB of that.
#[derive(Clone, Debug)]
#[must_use]
pub struct Bash {
    sandbox: Sandbox,
    env: Variables,
    timeout: Duration,
}

impl Bash {
    pub(super) fn new(sandbox: Sandbox) -> Self {
        Self { sandbox, env: Variables::default(), timeout: Duration::from_secs(600) }
    }

    /// Sets a variable for every command.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.set(name, value);
        self
    }

    /// The longest that a command may run. The default is 10 minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }
}

#[async_trait]
impl Tool for Bash {
    fn spec(&self) -> &ToolSpec {
        &SPEC
    }

    async fn call(&self, arguments: &Arguments) -> Result<ToolOutput, ToolError> {
        let Run { command, timeout_seconds } = arguments.parse().map_err(ToolError::failed)?;
        if command.len() > LONGEST_COMMAND || command.contains('\0') {
            return Err(ToolError::Failed(format!(
                "A command may have {LONGEST_COMMAND} bytes and no NUL among them."
            )));
        }
        let timeout = timeout_seconds.map_or(self.timeout, |it| Duration::from_secs(it.get()).min(self.timeout));
        let bash = Command::new("bash").args(["-c", "--", &command]).timeout(timeout).output_limit(OUTPUT_LIMIT);
        let bash = self.env.0.iter().fold(bash, |bash, (name, value)| bash.env(name, value));
        let output = self.sandbox.run(bash).await.map_err(ToolError::broken)?;

        let mut text = output.text();
        let lowercase = text.to_lowercase();
        let confined = self.sandbox.guarantees().contains(&Guarantee::WritesConfined);
        if confined && DENIALS.iter().any(|denial| lowercase.contains(denial)) {
            text += DENIED;
        }
        match output.exit {
            Exit::Code(0) if text.is_empty() => Ok("[The command succeeded and printed nothing.]".into()),
            Exit::Code(0) => Ok(text.into()),
            Exit::TimedOut => Err(ToolError::Failed(format!("{text}\n[The command timed out after {timeout:?}.]"))),
            exit => Err(ToolError::Failed(format!("{text}\n[The command {exit}.]"))),
        }
    }
}
