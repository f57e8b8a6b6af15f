use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::net::SocketAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::process::{getgid, getuid};
use tempfile::TempDir;

use super::SandboxError;
use super::environment::Variables;
use crate::files::{Files, Root};

/// What the caller asked for, unchecked.
#[derive(Clone, Debug, Default)]
pub(super) struct Request {
    pub project: PathBuf,
    pub home: Option<PathBuf>,
    pub read_only: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    pub ports: Vec<(u16, SocketAddr)>,
    pub env: Variables,
    pub not_as_root: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Hidden,
    Read,
    Write,
}

/// What commands may do, for any backend. Its paths are real: absolute and free of symlinks.
#[derive(Debug)]
pub(super) struct Policy {
    pub project: PathBuf,
    pub home: PathBuf,
    /// A folder comes before what it holds, and the deepest entry decides.
    pub paths: BTreeMap<PathBuf, Access>,
    /// Paths that the caller spelled through a symlink, each with its real path.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub aliases: BTreeMap<PathBuf, PathBuf>,
    pub ports: BTreeMap<u16, SocketAddr>,
    pub env: Variables,
    /// The user and group that commands see as their own.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub ids: (u32, u32),
    /// The project, for this process to read and write under the same limits.
    pub files: Files,
    scratch: TempDir,
}

impl Policy {
    pub fn new(request: Request) -> Result<Self, SandboxError> {
        let scratch = scratch().map_err(unusable(&std::env::temp_dir(), "the temporary folder"))?;
        let home = request.home.unwrap_or_else(|| scratch.path().join("home"));
        let mut aliases = BTreeMap::new();
        let mut resolve = |given: &Path, role, resolve: fn(&Path) -> io::Result<PathBuf>| {
            let real = resolve(given).map_err(unusable(given, role))?;
            aliases.extend(std::path::absolute(given).ok().filter(|it| *it != real).map(|it| (it, real.clone())));
            Ok::<_, SandboxError>(real)
        };

        let project = resolve(&request.project, "the project", real_folder)?;
        let home = resolve(&home, "the home", real_home)?;
        let mut paths = BTreeMap::from([(project.clone(), Access::Write), (home.clone(), Access::Write)]);
        for path in &request.read_only {
            paths.insert(resolve(path, "a read-only path", Path::canonicalize)?, Access::Read);
        }
        for path in &request.hidden {
            paths.insert(resolve(path, "a hidden file", real_file)?, Access::Hidden);
        }
        let git = git_paths(&project).map_err(unusable(&project.join(".git"), "the project's repository"))?;
        paths.extend(git.into_iter().map(|path| (path, Access::Read)));
        if scratch.path().starts_with(&project) || scratch.path().starts_with(&home) {
            paths.insert(scratch.path().into(), Access::Read);
        }
        pin_parents(&mut paths);

        let (ports, mut env) = (ports(&request.ports)?, Variables::base(&home));
        let mut ids = (getuid().as_raw(), getgid().as_raw());
        if request.not_as_root && getuid().is_root() {
            ids = (1000, 1000);
            env.set("USER", "user");
            env.set("LOGNAME", "user");
        }
        env.0.extend(request.env.0);
        let files = Files::new(Root::open(&project, paths.clone()).map_err(unusable(&project, "the project"))?);
        Ok(Self { project, home, paths, aliases, ports, env, ids, files, scratch })
    }

    /// A folder of the sandbox's own, which commands cannot write.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }
}

pub(super) fn unusable(path: &Path, role: &'static str) -> impl FnOnce(io::Error) -> SandboxError + use<> {
    let path = path.to_owned();
    move |cause| SandboxError::Path { path, role, cause }
}

fn scratch() -> io::Result<TempDir> {
    let parent = std::env::temp_dir().canonicalize()?;
    tempfile::Builder::new().prefix("reode-").permissions(Permissions::from_mode(0o700)).tempdir_in(parent)
}

fn real_folder(path: &Path) -> io::Result<PathBuf> {
    match path.canonicalize()? {
        real if !real.is_dir() => Err(io::ErrorKind::NotADirectory.into()),
        real if real.parent().is_none() => Err(io::Error::other("commands could write the whole machine")),
        real => Ok(real),
    }
}

fn real_file(path: &Path) -> io::Result<PathBuf> {
    if path.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { path.canonicalize() }
}

fn real_home(path: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(path)?;
    let real = real_folder(path)?;
    if real.to_string_lossy().contains([':', '\n']) {
        return Err(io::Error::other("the user database cannot name a home with a colon or a line break"));
    }
    Ok(real)
}

/// `.git`, and the folder that it names if it is a file. Both are the project's to choose, so they never open up
/// anything outside it.
pub(crate) fn git_paths(project: &Path) -> io::Result<Vec<PathBuf>> {
    let git = project.join(".git");
    match git.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error),
        Ok(kind) if kind.is_symlink() => {
            Err(io::Error::other("a symlink cannot be made read-only; replace it by a file that says `gitdir: TARGET`"))
        }
        Ok(kind) if kind.is_file() && kind.len() < 1 << 16 => {
            let text = fs::read(&git)?;
            let named = String::from_utf8_lossy(&text).strip_prefix("gitdir:").map(|path| project.join(path.trim()));
            let inside = named.and_then(|path| path.canonicalize().ok()).filter(|path| path.starts_with(project));
            Ok(inside.into_iter().chain([git]).collect())
        }
        Ok(_) => Ok(vec![git]),
    }
}

/// A listed path cannot be renamed, but a writable folder above it could be, and a symlink left in its place would
/// redirect the next command's access. So those folders are listed too.
fn pin_parents(paths: &mut BTreeMap<PathBuf, Access>) {
    let listed = paths.clone();
    for parent in listed.keys().flat_map(|path| path.ancestors().skip(1)) {
        if parent.ancestors().find_map(|folder| listed.get(folder)) == Some(&Access::Write) {
            paths.insert(parent.into(), Access::Write);
        }
    }
}

fn ports(mappings: &[(u16, SocketAddr)]) -> Result<BTreeMap<u16, SocketAddr>, SandboxError> {
    let mut ports = BTreeMap::new();
    for &(port, host) in mappings {
        let flaw = match ports.insert(port, host) {
            _ if port == 0 => "no program can connect to it".into(),
            Some(other) if other != host => format!("it is mapped to both {other} and {host}"),
            _ => continue,
        };
        return Err(SandboxError::Port { port, cause: io::Error::new(io::ErrorKind::InvalidInput, flaw) });
    }
    Ok(ports)
}
