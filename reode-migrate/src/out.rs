//! The out folder: where it is, and which files in it are ours.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::error::{At, Error};
use crate::options::Options;

/// Where the out folders go by default.
const OUT_FOLDERS: &str = "reode-out";

/// By default `reode-out/NAME-TARGET`, in the current folder or else the nearest one above it that is in no project.
pub fn folder(name: &OsStr, projects: &[PathBuf], options: &Options) -> Result<PathBuf, Error> {
    let is_inside = |path: &Path| projects.iter().any(|project| path.starts_with(project));
    let Some(out) = &options.out else {
        let here = env::current_dir().at(".")?;
        let name = format!("{}-{}", name.display(), options.target);
        let out = here.ancestors().map(|folder| folder.join(OUT_FOLDERS).join(&name)).find(|out| !is_inside(out));
        return out.ok_or(Error::OutFolder(here));
    };
    let out = resolved(&std::path::absolute(out).at(out)?).at(out)?;
    let holds_other_files = fs::read_dir(&out).into_iter().flatten().flatten().any(|entry| !is_output(&entry.path()));
    if is_inside(&out) && holds_other_files { Err(Error::OutFolder(out)) } else { Ok(out) }
}

/// Removes what an earlier run wrote, so that no old verdict outlives a run that ends without one.
pub fn clear(out: &Path) -> Result<(), Error> {
    fs::create_dir_all(out).at(out)?;
    for entry in fs::read_dir(out).at(out)? {
        let file = entry.at(out)?.path();
        if is_output(&file) && !file.is_dir() {
            fs::remove_file(&file).at(&file)?;
        }
    }
    Ok(())
}

fn is_output(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let attempt = name.strip_circumfix("attempt-", ".log");
    ["report.json", "report.html", "patch.diff", "baseline.log", "analysis.log", "openrewrite.log"].contains(&&*name)
        || name == reode_harness::LEARNINGS
        || attempt.is_some_and(|number| number.parse::<u32>().is_ok())
}

/// The real path of a folder that may not be there yet.
fn resolved(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Err(error), Some(parent), Some(name)) if error.kind() == io::ErrorKind::NotFound => {
            Ok(resolved(parent)?.join(name))
        }
        (real, ..) => real,
    }
}
