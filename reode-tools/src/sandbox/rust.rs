//! The user's Rust toolchain, inside a sandbox.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::policy::Request;
use crate::Command;
use crate::process::host_path;

/// What rustup needs to find the toolchain.
const RUSTUP: [&str; 4] = ["HOME", "PATH", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];

/// Adds the toolchain and the downloaded crates to `request`. The caller's own variables stay.
pub(super) async fn admit(request: &mut Request) {
    let Some(sysroot) = sysroot().await else { return };
    let variables = &mut request.env.0;
    let mut path = OsString::from(sysroot.join("bin"));
    let rest = variables.remove(OsStr::new("PATH")).or_else(|| env::join_paths(host_path()).ok());
    path.extend(rest.iter().flat_map(|rest| [":".as_ref(), rest.as_os_str()]));
    variables.insert("PATH".into(), path);
    variables.entry("CARGO_NET_OFFLINE".into()).or_insert("true".into());
    request.read_only.push(sysroot);

    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    if let Some(home) = home.and_then(|home| home.canonicalize().ok()).filter(|home| home.join("registry").is_dir()) {
        // Not the folder itself, which can hold tokens.
        request.read_only.push(home.join("registry"));
        variables.entry("CARGO_HOME".into()).or_insert(home.into());
    }
}

async fn sysroot() -> Option<PathBuf> {
    // Asked outside the project, whose own files could name another program as the toolchain.
    let rustc = Command::new("rustc").args(["--print", "sysroot"]).current_dir("/");
    let known = RUSTUP.into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
    let output = known.fold(rustc, |rustc, (name, value)| rustc.env(name, value)).run_unconfined().await.ok()?;
    // rustup's own remarks come first.
    Some(PathBuf::from(output.text().lines().last()?)).filter(|folder| output.success() && folder.is_dir())
}
