use std::error::Error;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use indicatif::MultiProgress;

use super::progress::Progress;
use super::shelf::Shelf;
use super::{Installed, ProgramError, conda};

/// Fills `shelf`, unless somebody else does so first, and returns its executable `name`.
pub(super) async fn install(
    shelf: Shelf,
    name: String,
    bars: Option<MultiProgress>,
) -> Result<Installed, ProgramError> {
    let job = Job { progress: Progress::new(&shelf.package.spec, bars), shelf, name };
    let _clear = job.progress.clear_on_drop();
    let stopped = job.failed("the installer stopped unexpectedly".into());
    let (report, result) = tokio::sync::oneshot::channel();
    // A thread of its own holds the lock for as long as anything writes, even if this future is dropped, and keeps the
    // solver off the caller's runtime.
    match std::thread::Builder::new().name("reode-install".into()).spawn(move || drop(report.send(job.run()))) {
        Ok(_) => result.await.unwrap_or(Err(stopped)),
        Err(_) => Err(stopped),
    }
}

struct Job {
    shelf: Shelf,
    name: String,
    progress: Progress,
}

impl Job {
    fn run(&self) -> Result<Installed, ProgramError> {
        let prefix = &self.shelf.prefix;
        let folder = prefix.parent().unwrap_or(prefix);
        let unwritable = |cause| ProgramError::Cache { path: folder.into(), cause };

        self.progress.stage("waiting for another install");
        let _lock = lock(folder, &prefix.with_extension("lock")).map_err(unwritable)?;
        // A sealed prefix may be in use, so it is never touched again.
        if !self.shelf.seal().exists() {
            if prefix.exists() {
                fs::remove_dir_all(prefix).map_err(unwritable)?;
            }
            conda::install(&self.shelf.package, prefix, &folder.join("downloads"), &self.progress)
                .map_err(|error| self.failed(with_causes(&*error)))?;
            seal(&self.shelf).map_err(unwritable)?;
        }
        let missing = || self.failed(format!("it left no such executable in {}", prefix.display()));
        self.shelf.find(&self.name).ok_or_else(missing)
    }

    fn failed(&self, cause: String) -> ProgramError {
        ProgramError::Install { name: self.name.clone(), package: self.shelf.package.spec.clone(), cause }
    }
}

/// The system releases the lock when its holder dies, so none goes stale.
fn lock(folder: &Path, path: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(path)?;
    file.lock()?;
    Ok(file)
}

fn seal(shelf: &Shelf) -> io::Result<()> {
    // After a power cut, the seal must not be on the disk without the files.
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(File::open(&shelf.prefix)?)?;
    fs::write(shelf.seal(), &shelf.package.spec)
}

fn with_causes(error: &(dyn Error + 'static)) -> String {
    let mut messages: Vec<_> = std::iter::successors(Some(error), |&error| error.source())
        .map(|it| it.to_string().trim().to_owned())
        .collect();
    messages.dedup();
    messages.join(": ")
}
