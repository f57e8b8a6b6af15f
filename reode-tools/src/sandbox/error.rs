use std::io;
use std::path::PathBuf;

use crate::ProgramError;

/// A sandbox could not be built. No weaker one is ever put in its place.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SandboxError {
    /// A file or folder is missing or cannot be used.
    #[error("cannot use {path} as {role}: {cause}")]
    Path {
        /// The path as given.
        path: PathBuf,
        /// What it was given for.
        role: &'static str,
        /// What is wrong with it.
        cause: io::Error,
    },
    /// A port cannot be mapped.
    #[error("cannot map port {port} into the sandbox: {cause}")]
    Port {
        /// The port inside.
        port: u16,
        /// What is wrong with it.
        cause: io::Error,
    },
    /// bubblewrap is not on the machine and could not be installed.
    #[error("the sandbox needs bubblewrap: {0}")]
    Bubblewrap(ProgramError),
    /// This machine cannot isolate commands.
    #[error(
        "cannot isolate commands on this machine: {cause}\n{fix}\nIf a container or a virtual machine is already the \
         boundary, say so with the isolation `external` (on a command line, `--sandbox external`)."
    )]
    CannotIsolate {
        /// What the self-test met.
        cause: String,
        /// What to change on the machine.
        fix: String,
    },
}

impl From<ProgramError> for SandboxError {
    fn from(error: ProgramError) -> Self {
        Self::Bubblewrap(error)
    }
}
