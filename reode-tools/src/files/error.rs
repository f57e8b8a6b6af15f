use std::io;
use std::path::{Path, PathBuf};

use crate::ToolError;

/// A file or folder cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{path}: {problem}")]
pub struct FileError {
    /// The path as given.
    pub path: PathBuf,
    /// What is wrong with it.
    pub problem: FileProblem,
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileProblem {
    /// The path, or a symlink on it, leaves the root.
    #[error("it leads outside the root folder, which is not allowed; use a path inside it")]
    Outside,
    /// It lies in `.git` or in a read-only path of the sandbox.
    #[error("it is read-only, as all of .git and the sandbox's read-only paths are")]
    ReadOnly,
    /// The sandbox hides it.
    #[error("the sandbox hides it")]
    Hidden,
    /// It is a folder, a pipe or a device.
    #[error("it is not a regular file")]
    NotAFile,
    /// It is too large.
    #[error("it is larger than the limit of {} MiB", limit >> 20)]
    TooLarge {
        /// The most bytes allowed.
        limit: u64,
    },
    /// It lies too deep.
    #[error("it lies more than {limit} folders deep")]
    TooDeep {
        /// The most levels allowed.
        limit: usize,
    },
    /// It holds NUL characters.
    #[error("it is a binary file, not text")]
    Binary,
    /// Its bytes are not text in the encoding that was named.
    #[error("it is not {0} text; if it is in another encoding, name that in the setting `encoding`")]
    Undecodable(String),
    /// Saving it would change bytes that the edit does not touch.
    #[error("saving it as {0} would change other bytes of it; check the setting `encoding`")]
    Unstable(String),
    /// The encoding lacks a character of the new text.
    #[error("its encoding, {0}, cannot hold `{1}`; use an escape or another character")]
    Unencodable(String, char),
    /// The system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl FileProblem {
    pub(crate) fn at(self, path: impl AsRef<Path>) -> FileError {
        FileError { path: path.as_ref().into(), problem: self }
    }
}

impl From<rustix::io::Errno> for FileProblem {
    fn from(errno: rustix::io::Errno) -> Self {
        Self::Io(errno.into())
    }
}

impl From<FileError> for ToolError {
    fn from(error: FileError) -> Self {
        use rustix::io::Errno;
        const MACHINE: [Errno; 7] =
            [Errno::NOSPC, Errno::DQUOT, Errno::IO, Errno::MFILE, Errno::NFILE, Errno::NOMEM, Errno::STALE];
        match &error.problem {
            FileProblem::Io(cause) if Errno::from_io_error(cause).is_some_and(|it| MACHINE.contains(&it)) => {
                Self::broken(error)
            }
            _ => Self::failed(error),
        }
    }
}

/// The text names no encoding.
#[derive(Debug, thiserror::Error)]
#[error("unknown encoding `{0}`; use a name such as UTF-8, GBK, EUC-KR, Shift_JIS or ISO-8859-1")]
pub struct UnknownEncoding(pub(super) String);
