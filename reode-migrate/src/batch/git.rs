//! Checks out a repository with the user's git, which has their credentials.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use reode_tools::{Command, Exit, Program};

use super::source::{public, url_parts};
use crate::error::{At, Error};
use crate::options::Options;

/// What git needs to find its configuration, the user's keys and the way out.
const VARIABLES: [&str; 16] = [
    "PATH",
    "HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_ASKPASS",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "SSH_AUTH_SOCK",
    "GIT_SSL_CAINFO",
    "SSL_CERT_FILE",
    "HTTPS_PROXY",
    "https_proxy",
    "http_proxy",
    "ALL_PROXY",
    "NO_PROXY",
    "no_proxy",
];

/// Brings a checkout in `parent` up to date. The URL is not stored there, since builds can read `.git`.
pub async fn check_out(url: &str, revision: Option<&str>, parent: &Path, options: &Options) -> Result<PathBuf, Error> {
    let folder = parent.join(url_parts(url).pop().unwrap_or_else(|| "project".into()));
    fs::create_dir_all(&folder).at(&folder)?;
    let git = Program::new("git").package("git 2.*").progress(options.progress.bars().clone()).locate().await?;
    let steps: [&[&str]; 3] = [
        &["init", "--quiet"],
        &["fetch", "--quiet", "--tags", "--force", "--", url, revision.unwrap_or("HEAD")],
        &["checkout", "--quiet", "--force", "--detach", "FETCH_HEAD"],
    ];
    for arguments in steps {
        let given = VARIABLES.into_iter().filter_map(|name| Some((OsStr::new(name), env::var_os(name)?)));
        let command = given.fold(Command::new(&git.executable), |command, (name, value)| command.env(name, value));
        let command = command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file");
        let command = command.args(arguments).current_dir(&folder).timeout(options.timeout);
        let output = command.cancel_on(options.cancel.clone()).run_unconfined().await?;
        match output.exit {
            Exit::Code(0) => {}
            Exit::Cancelled => return Err(Error::Cancelled),
            exit => {
                let cause = format!("git {exit}: {}", output.text().replace(url, &public(url)).trim());
                return Err(Error::Git { url: public(url), cause });
            }
        }
    }
    Ok(folder)
}
