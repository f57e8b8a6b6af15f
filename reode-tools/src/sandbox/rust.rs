//! The user's Rust toolchain, inside a sandbox.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::policy::Request;
use crate::Command;
use crate::process::host_path;

/// What rustup needs to find the toolchain.
const RUSTUP: [&str; 4] = ["HOME", "PATH", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];

/// Adds the toolchain, its linker and the downloaded crates to `request`. The caller's own variables stay.
pub(super) async fn admit(request: &mut Request) {
    let Some(sysroot) = sysroot().await else { return };
    let variables = &mut request.env.0;
    let mut path = OsString::from(sysroot.join("bin"));
    let rest = variables.remove(OsStr::new("PATH")).or_else(|| env::join_paths(host_path()).ok());
    path.extend(rest.iter().flat_map(|rest| [":".as_ref(), rest.as_os_str()]));
    variables.insert("PATH".into(), path);
    variables.entry("CARGO_NET_OFFLINE".into()).or_insert("true".into());
    request.read_only.push(sysroot);
    request.read_only.extend(linker_folders().await.into_iter().flatten());

    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    if let Some(home) = home.and_then(|home| home.canonicalize().ok()).filter(|home| home.join("registry").is_dir()) {
        // Not the folder itself, which can hold tokens.
        request.read_only.push(home.join("registry"));
        variables.entry("CARGO_HOME".into()).or_insert(home.into());
    }
}

async fn sysroot() -> Option<PathBuf> {
    // rustup's own remarks come first.
    Some(PathBuf::from(ask("rustc", "--print=sysroot").await?.lines().last()?)).filter(|folder| folder.is_dir())
}

/// The programs, headers and libraries of the GCC that rustc links with, if that lies outside the system's folders.
async fn linker_folders() -> Option<Vec<PathBuf>> {
    let answer = ask("cc", "-print-search-dirs").await?;
    // PREFIX/lib/gcc/TARGET/VERSION
    let own = Path::new(answer.lines().find_map(|line| line.strip_prefix("install: "))?).canonicalize().ok()?;
    let (target, prefix) = (own.parent()?.file_name()?.to_str()?, own.ancestors().nth(4)?);
    // In these, the user's own scripts lie beside it.
    let is_personal = env::home_dir()?.canonicalize().ok()?.join(".local").starts_with(prefix);
    let folders = ["bin", "include", "lib", "lib64", "libexec", target].map(|name| prefix.join(name));
    (!is_personal && !prefix.starts_with("/usr")).then(|| folders.into_iter().filter(|it| it.is_dir()).collect())
}

async fn ask(program: &str, argument: &str) -> Option<String> {
    // Asked outside the project, whose own files could name another program as the toolchain.
    let command = Command::new(program).arg(argument).current_dir("/");
    let known = RUSTUP.into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
    let output = known.fold(command, |command, (name, value)| command.env(name, value)).run_unconfined().await.ok()?;
    output.success().then(|| output.text().to_string())
}
