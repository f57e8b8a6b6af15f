//! Running a program on a stranger's file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use super::ImageError;
use crate::{Command, Installed, Isolation, Program, Sandbox};

const LONGEST_STEP: Duration = Duration::from_secs(300);
const LARGEST_OUTPUT: u64 = 256 << 20;

/// A sandbox around an empty folder, which can read one installed package.
pub(super) struct Job {
    sandbox: Sandbox,
    programs: PathBuf,
    _folder: TempDir,
}

impl Job {
    /// A job for the machine's `program` if the command `list` prints each of `needed` on a line, else for that of its
    /// package. `missing` makes the error for what both lack.
    pub async fn with(
        mut program: Program,
        (list, option): (&str, &str),
        needed: &[&str],
        missing: fn(String) -> ImageError,
        isolation: Isolation,
    ) -> Result<Self, ImageError> {
        loop {
            let installed = program.clone().locate().await?;
            let job = Self::new(&installed, isolation).await?;
            let listed = job.run(list, &[option]).await?;
            match needed.iter().find(|item| !listed.lines().any(|line| line == **item)) {
                None => return Ok(job),
                Some(_) if installed.prefix.is_none() && cfg!(feature = "install") => {
                    program = program.accept(|_| false);
                }
                Some(item) => return Err(missing(item.to_string())),
            }
        }
    }

    async fn new(program: &Installed, isolation: Isolation) -> Result<Self, ImageError> {
        let folder = tempfile::Builder::new().prefix("reode-").tempdir()?;
        let programs = program.executable.parent().unwrap_or(Path::new("/")).to_owned();
        let mut readable = match &program.prefix {
            Some(prefix) => vec![prefix.clone()],
            None => vec![programs.clone(), programs.with_file_name("lib"), programs.with_file_name("share")],
        };
        // Without it, every job would scan the machine's fonts.
        readable.push("/var/cache/fontconfig".into());
        let builder = Sandbox::builder(folder.path()).isolation(isolation);
        let builder = readable.into_iter().filter(|path| path.exists()).fold(builder, |it, path| it.read_only(path));
        Ok(Self { sandbox: builder.build().await?, programs, _folder: folder })
    }

    /// Gives the job a file, without following what a program may have left under that name.
    pub fn put(&self, name: &str, content: &[u8]) -> Result<(), ImageError> {
        Ok(self.sandbox.files().write(name, content)?)
    }

    pub fn take(&self, name: &str) -> Result<Vec<u8>, ImageError> {
        Ok(self.sandbox.files().read(name, LARGEST_OUTPUT)?)
    }

    /// Runs a program of the package, and returns what it printed.
    pub async fn run(&self, program: &str, arguments: &[&str]) -> Result<String, ImageError> {
        // tesseract's threads only slow it down when several jobs run.
        let command = Command::new(self.programs.join(program)).args(arguments).env("OMP_THREAD_LIMIT", "1");
        let output = self.sandbox.run(command.timeout(LONGEST_STEP)).await?;
        if output.success() {
            return Ok(output.text());
        }
        let said = crate::files::clip(output.text().trim(), 500);
        Err(ImageError::Unreadable(format!("{program} {}: {said}", output.exit)))
    }
}
