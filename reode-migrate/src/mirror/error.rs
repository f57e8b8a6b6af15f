//! What can go wrong, for the mirror as a whole and for one repository.

use std::io;
use std::path::{Path, PathBuf};

/// Why the mirror could not start or could not answer.
#[derive(Debug, thiserror::Error)]
pub enum MirrorError {
    /// A settings file or Maven's super POM cannot be used.
    #[error("cannot use {}: {cause}", path.display())]
    Configuration {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A value of `--allow-host` is malformed.
    #[error("--allow-host takes HOST or HOST:PORT, not `{0}`")]
    AllowedHost(String),
    /// The HTTP client cannot be built.
    #[error("cannot set up HTTPS: {0}; check the system's certificate store")]
    Client(String),
    /// No loopback port can be opened.
    #[error("cannot listen on the loopback interface: {0}")]
    Listen(io::Error),
    /// The cache cannot be read or written.
    #[error("cannot use the dependency cache at {}: {cause}", path.display())]
    Cache {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The path names neither an artifact nor metadata.
    #[error("`{}` is not a path in a Maven repository", .0.escape_debug())]
    Path(String),
    /// A trusted repository may have the file, but did not deliver it.
    #[error(transparent)]
    Upstream(Failure),
}

impl MirrorError {
    pub(super) fn configuration(path: &Path, cause: impl ToString) -> Self {
        Self::Configuration { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(super) fn cache(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Cache { path: path.to_owned(), cause }
    }
}

/// A repository that could not be reached, refused us or was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("repository {name} {cause}")]
pub struct Failure {
    /// Whether the repository comes from Maven or the user's settings, and not from the project.
    pub trusted: bool,
    pub(super) name: String,
    pub(super) cause: String,
}

/// Why one request failed. The text follows the repository's name.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("cannot be reached: {cause}")]
    Unreachable { cause: String, transient: bool },
    #[error("stopped answering")]
    Stalled,
    #[error("broke off: {0}")]
    Interrupted(String),
    #[error("answered {status}")]
    Busy { status: reqwest::StatusCode, retry_after: Option<std::time::Duration> },
    #[error("refused access ({0})")]
    Denied(reqwest::StatusCode),
    #[error("was not asked, because {0} is not known to be a public address; to permit it, pass --allow-host {0}")]
    Private(String),
    #[error("sent {0}, which does not match its checksum")]
    Corrupt(String),
    #[error("{0}")]
    Unusable(String),
    #[error(transparent)]
    Local(#[from] MirrorError),
}

/// The innermost cause. Outer ones are vague and may quote a URL, which may be signed.
pub(super) fn root_cause<'a>(error: &'a (dyn std::error::Error + 'static)) -> &'a (dyn std::error::Error + 'static) {
    error.source().map_or(error, root_cause)
}
