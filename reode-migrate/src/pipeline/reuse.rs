//! Baselines that are kept in the user's cache, for later runs on the same inputs and for any target.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use sha2::{Digest, Sha256};

use super::baseline::Baseline;
use super::session::Session;
use crate::digest::hex;
use crate::error::{At, Error};
use crate::level::Level;
use crate::{disk, tree};

/// The folder in the cache, with the version of its format.
const FOLDER: &str = "baselines-v1";
/// Snapshots, unpinned plugins and the date are inputs too. The mirror believes the first two for as long.
const LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// The variables that the sandbox lets in and that can change what a test does.
const VARIABLES: [&str; 6] = ["CI", "COLUMNS", "LANGUAGE", "SOURCE_DATE_EPOCH", "TZ", "USER"];

/// The place of one baseline.
pub struct Shelf(PathBuf);

impl Session {
    /// Where the baseline that starts on `jdk` is kept. Nowhere if it can depend on another host.
    pub async fn shelf(&self, jdk: Level) -> Result<Option<Shelf>, Error> {
        let options = &self.options;
        if !options.reuse || !options.allowed_hosts.is_empty() {
            return Ok(None);
        }
        let tools = self.maven.identity(jdk).await?;
        let mut key = Sha256::new().chain_update(format!(
            "{} {} {:?} {:?} {} {:?} {tools} {:?}",
            env!("CARGO_PKG_VERSION"),
            self.inputs.project,
            self.project.file_name(),
            options.from,
            options.isolation,
            options.timeout,
            VARIABLES.map(env::var_os),
        ));
        // Builds ask git for the commit and its tags.
        let git = self.snapshot.root().join(".git");
        let references = tree::walk(&git.join("refs"), |_| true).flatten().map(|entry| entry.into_path()).collect();
        for file in [vec![git.join("HEAD"), git.join("packed-refs")], references].concat() {
            key.update(file.strip_prefix(&git).unwrap_or(&file).as_os_str().as_encoded_bytes());
            key.update(fs::read(file).unwrap_or_default());
        }
        Ok(Some(Shelf(reode_tools::cache_dir()?.join(FOLDER).join(hex(&key.finalize()) + ".json"))))
    }
}

impl Shelf {
    /// The baseline and its log. One that cannot be read is taken again.
    pub fn take(&self) -> Option<(Baseline, String)> {
        serde_json::from_slice(&fs::read(&self.0).ok().filter(|_| is_fresh(&self.0))?).ok()
    }

    /// Also clears away the baselines that have expired.
    pub fn put(&self, baseline: &Baseline, log: &str) -> Result<(), Error> {
        use std::os::unix::fs::DirBuilderExt;
        let folder = self.0.parent().unwrap_or(&self.0);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).at(folder)?;
        for old in fs::read_dir(folder).at(folder)?.flatten().filter(|entry| !is_fresh(&entry.path())) {
            // Another run may be removing it too.
            fs::remove_file(old.path()).ok();
        }
        disk::replace_with_json(&self.0, &(baseline, log))
    }
}

fn is_fresh(file: &Path) -> bool {
    disk::age(file).is_some_and(|age| age < LIFETIME)
}
