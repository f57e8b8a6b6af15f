//! Finding an executable, and installing it if the machine has none.

#[cfg(feature = "install")]
mod conda;
#[cfg(feature = "install")]
mod install;
#[cfg(feature = "install")]
mod link;
#[cfg(feature = "install")]
mod progress;
mod shelf;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use indicatif::MultiProgress;

use crate::process::{executables, host_path};
use crate::task::blocking;
use crate::{CacheError, cache_dir};
use shelf::{Package, Shelf};

/// An executable that is needed, and the conda-forge package that has it.
///
/// ```
/// use reode_tools::Program;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), reode_tools::ProgramError> {
/// let found = Program::new("env").package("coreutils 9.*").locate().await?;
/// assert!(found.executable.is_absolute());
/// assert_eq!(found.prefix, None, "the machine has it, so nothing was installed");
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Program {
    name: String,
    spec: Option<String>,
    with_dependencies: bool,
    folders: Vec<PathBuf>,
    accept: Arc<dyn Fn(&Path) -> bool + Send + Sync>,
    progress: Option<MultiProgress>,
}

/// Where a [`Program`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Installed {
    /// The executable, with symlinks resolved.
    pub executable: PathBuf,
    /// The folder that it was installed into with its dependencies, to pass to
    /// [`read_only`](crate::SandboxBuilder::read_only). `None` if it is the machine's own.
    pub prefix: Option<PathBuf>,
}

/// A [`Program`] is not to be had.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProgramError {
    /// The machine has no acceptable one, and it may not be installed: no package was named, or the feature `install`
    /// is off.
    #[error("found no suitable `{name}`; install it and add its folder to PATH")]
    NotFound {
        /// The executable's name.
        name: String,
    },
    /// There is no cache to install into.
    #[error(transparent)]
    NoCache(#[from] CacheError),
    /// The cache cannot be written.
    #[error("cannot write the cache at {path}: {cause}; set REODE_CACHE to a folder that you can write")]
    Cache {
        /// The file or folder at fault.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The package could not be found, downloaded or unpacked, or does not hold the executable.
    #[error(
        "cannot install `{package}` from conda-forge: {cause}; install `{name}` yourself and add its folder to PATH"
    )]
    Install {
        /// The executable's name.
        name: String,
        /// The match spec.
        package: String,
        /// What went wrong.
        cause: String,
    },
}

impl Program {
    /// Starts to describe the executable called `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            spec: None,
            with_dependencies: true,
            folders: Vec::new(),
            accept: Arc::new(|_| true),
            progress: None,
        }
    }

    /// Names the package to install if the machine has none, as a conda match spec such as `postgresql 17.*`. By
    /// default nothing is installed.
    pub fn package(mut self, spec: impl Into<String>) -> Self {
        self.spec = Some(spec.into());
        self
    }

    /// Installs the newest matching package alone. By default its dependencies come with it.
    pub fn without_dependencies(mut self) -> Self {
        self.with_dependencies = false;
        self
    }

    /// Adds folders that may hold the executable. They are searched in order, before `PATH`.
    pub fn also_search(mut self, folders: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.folders.extend(folders.into_iter().map(Into::into));
        self
    }

    /// Uses an executable of the machine's only if `accept` likes its real path. It may block, to ask for a version.
    /// What comes from the package is not put to it. By default the first one found is used.
    pub fn accept(mut self, accept: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Self {
        self.accept = Arc::new(accept);
        self
    }

    /// Draws an install's progress bar among the caller's own. By default it goes to standard error, if that is a
    /// terminal.
    pub fn progress(mut self, bars: MultiProgress) -> Self {
        self.progress = Some(bars);
        self
    }

    /// Returns the machine's executable if one is accepted, else the one in the [cache](cache_dir), else installs it
    /// there. Only an install uses the network.
    ///
    /// Tasks and processes may call this at the same time. If the future is dropped, an install that has begun goes on
    /// in the background; one that the end of the process cuts short is done again by the next call.
    pub async fn locate(self) -> Result<Installed, ProgramError> {
        let program = self.clone();
        if let Some(executable) = blocking(move || program.on_machine()).await {
            return Ok(Installed { executable, prefix: None });
        }
        if let Some(spec) = self.spec {
            let shelf = Shelf::new(&cache_dir()?, Package { spec, with_dependencies: self.with_dependencies });
            if let Some(installed) = shelf.find(&self.name) {
                return Ok(installed);
            }
            #[cfg(feature = "install")]
            return install::install(shelf, self.name, self.progress).await;
        }
        Err(ProgramError::NotFound { name: self.name })
    }

    fn on_machine(&self) -> Option<PathBuf> {
        let mut seen = HashSet::new();
        executables(self.name.as_ref(), [self.folders.clone(), host_path()].concat())
            .filter_map(|file| file.canonicalize().ok())
            .find(|real| seen.insert(real.clone()) && (self.accept)(real))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("name", &self.name).field("package", &self.spec).finish_non_exhaustive()
    }
}
