//! A sandbox in which the user's Rust toolchain works, offline. The coding examples share it.

use std::{
    env,
    error::Error,
    ffi::OsString,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use reode_tools::{Sandbox, SandboxBuilder};

/// The sandbox and the variables for its commands. They may also read the folders in `readable`.
pub async fn sandbox(
    project: &Path,
    readable: &[PathBuf],
) -> Result<(Sandbox, [(&'static str, OsString); 2]), Box<dyn Error>> {
    // Asked outside the project, whose own files could name another program as the toolchain.
    let asked = Command::new("rustc").args(["--print", "sysroot"]).current_dir("/").output().ok();
    let sysroot = asked.and_then(|output| String::from_utf8(output.stdout).ok()).map(|text| PathBuf::from(text.trim()));
    let sysroot = sysroot.filter(|folder| folder.is_dir());
    // Only the downloaded crates: the folder above them can hold tokens.
    let cargo = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let crates = cargo.and_then(|cargo| cargo.join("registry").canonicalize().ok());

    let folders = readable.iter().chain(&sysroot).chain(&crates);
    let sandbox = folders.fold(Sandbox::builder(project), SandboxBuilder::read_only).build().await?;
    if let Some(crates) = crates {
        fs::create_dir(sandbox.home().join(".cargo"))?;
        symlink(crates, sandbox.home().join(".cargo/registry"))?;
    }
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let path = env::join_paths(sysroot.map(|folder| folder.join("bin")).into_iter().chain(env::split_paths(&path)))?;
    Ok((sandbox, [("PATH", path), ("CARGO_NET_OFFLINE", "true".into())]))
}
