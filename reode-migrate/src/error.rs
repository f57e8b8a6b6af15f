use std::io;
use std::path::{Path, PathBuf};

use reode_tools::{CacheError, CommandError, ProgramError, SandboxError};

/// Why a run ended without a verdict.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The options cannot be used as they are.
    #[error("{0}")]
    Usage(String),
    /// The folder holds no Maven project.
    #[error("{} has no pom.xml; name the folder that holds the project's top POM", .0.display())]
    NoPom(PathBuf),
    /// The folder holds a Gradle project.
    #[error("{} is a Gradle project; only Maven projects can be upgraded", .0.display())]
    Gradle(PathBuf),
    /// A POM cannot be read.
    #[error("{file} is not well-formed XML: {cause}")]
    BrokenXml {
        /// The POM's path in the project.
        file: String,
        /// The line and what is wrong there.
        cause: String,
    },
    /// The target is none of [`Target::ALL`](crate::Target::ALL).
    #[error("Java {0} is not a known target; choose 11, 17, 21, 22 or 25")]
    UnknownTarget(String),
    /// The project is past the target already.
    #[error("the project is on Java {level} already, which is above the target {target}; choose a later target")]
    TargetBelowLevel {
        /// The project's level.
        level: u32,
        /// The target that was asked for.
        target: u32,
    },
    /// The project's level is outside the supported span.
    #[error("the project is on Java {0}; only projects on Java 5 to 21 can be upgraded")]
    UnsupportedLevel(u32),
    /// The untouched project does not build.
    #[error(
        "the project does not build on its own JDK ({jdk}), so there is nothing to compare with:\n{cause}\n\
         Fix that first, or name the JDK that builds it with --from. The log is {}", log.display()
    )]
    Baseline {
        /// The JDK that was tried last.
        jdk: u32,
        /// What Maven reported.
        cause: String,
        /// The build's log.
        log: PathBuf,
    },
    /// Dependencies cannot be fetched.
    #[error("{0}")]
    Repository(String),
    /// The out folder would be written into the project by default, or over it.
    #[error("the out folder {} would mix with the project's files; name another with --out", .0.display())]
    OutFolder(PathBuf),
    /// `--apply` would overwrite an edit.
    #[error("{file} was edited during the run, so nothing was applied; run again, or use {}", patch.display())]
    EditedMeanwhile {
        /// The file's path in the project.
        file: String,
        /// The patch, which is kept.
        patch: PathBuf,
    },
    /// A throw-away database server does not start.
    #[error("cannot provide {server}: {cause}")]
    Database {
        /// Its kind and its port.
        server: String,
        /// What went wrong.
        cause: String,
    },
    /// OpenRewrite fails.
    #[error("OpenRewrite failed: {cause}\nCorrect the recipes, or run without them. The log is {}", log.display())]
    Recipe {
        /// What Maven reported.
        cause: String,
        /// Its log.
        log: PathBuf,
    },
    /// A batch's project cannot be fetched.
    #[error("cannot fetch {url}: {cause}")]
    Git {
        /// The repository, without a password.
        url: String,
        /// What git said.
        cause: String,
    },
    /// Two of a batch's projects would share an out folder.
    #[error("{0} and {1} would get the same name; leave one of them out")]
    SameName(String, String),
    /// A model cannot be used, or its provider refused for good.
    #[error("{0}")]
    Model(String),
    /// The integrity rules could not be checked.
    #[error("the integrity rules could not be checked: {0}")]
    Unjudged(String),
    /// The run was cancelled.
    #[error("interrupted; the project is unchanged")]
    Cancelled,
    /// The sandbox cannot isolate.
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    /// Maven cannot be started.
    #[error(transparent)]
    Command(#[from] CommandError),
    /// A JDK or Maven is neither here nor to be had.
    #[error(transparent)]
    Program(#[from] ProgramError),
    /// The user has no cache folder.
    #[error(transparent)]
    Cache(#[from] CacheError),
    /// The caller's runtime has one thread.
    #[error("an upgrade blocks while it reads, so it needs tokio's multi-threaded runtime")]
    Runtime,
    /// A file cannot be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The run's progress cannot be saved.
    #[error("the run cannot be saved in the cache folder: {0}")]
    Journal(String),
    /// A fault in this program.
    #[error("{0}; this is a bug in reode-migrate, please report it")]
    Bug(String),
}

impl From<crate::mirror::MirrorError> for Error {
    fn from(error: crate::mirror::MirrorError) -> Self {
        Self::Repository(error.to_string())
    }
}

/// Adds the path to an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T, Error>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { path: path.as_ref().to_owned(), cause })
    }
}
