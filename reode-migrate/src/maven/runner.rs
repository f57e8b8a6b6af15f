//! Maven in the sandbox, with the mirror as its only repository.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reode_tools::{Exit, Guarantee};
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::toolchain::{self, Tool};
use super::tuning::{LOCAL_REPOSITORY, jvm_flags, misses_local_file, reads_local_repository};
use super::{Conditions, Diagnostic, Order, joined, log};
use crate::error::{At, Error};
use crate::level::Level;
use crate::mirror::{Mirror, MirrorConfig, Repository};
use crate::options::Options;
use crate::pom::{Artifact, Catalog};
use crate::progress::Progress;
use crate::project::Project;
use crate::workspace::Scratch;

pub struct Maven {
    maven: Tool,
    /// Whether that is 3.10, which leaves an older one to try.
    pub is_current: bool,
    pub(super) mirror: Arc<Mirror>,
    pub(super) options: Options,
    /// Whether a build has looked in the local repository for a file that Maven had read from the shared cache.
    needs_own_files: AtomicBool,
}

impl Maven {
    pub async fn start(options: &Options, cache: &Path) -> Result<Self, Error> {
        let (maven, is_current) = match toolchain::maven().await {
            Some(maven) => (maven, true),
            None => (toolchain::older_maven(options.progress.bars()).await?, false),
        };
        let config = MirrorConfig {
            cache: cache.join("maven"),
            maven_home: maven.home.clone(),
            user_settings: options.settings_file(),
            allowed_hosts: options.allowed_hosts.clone(),
        };
        let mirror = Arc::new(Mirror::start(config).await?);
        Ok(Self { maven, is_current, mirror, options: options.clone(), needs_own_files: AtomicBool::new(false) })
    }

    /// A catalog that reads through the mirror, and so fills the cache that the builds use.
    pub fn catalog(&self) -> Catalog {
        let (mirror, cancel, runtime) = (self.mirror.clone(), self.options.cancel.clone(), Handle::current());
        Catalog::new(Box::new(move |path| {
            let fetched =
                tokio::task::block_in_place(|| runtime.block_on(cancel.run_until_cancelled(mirror.fetch(path))));
            Ok(fetched.ok_or(Error::Cancelled)??)
        }))
    }

    /// Lets the mirror ask the repositories that `project` and its parents name. Only for the untouched project.
    pub fn admit_repositories(&self, project: &Project) {
        let mut repositories = Vec::new();
        for model in project.modules.iter().map(|module| &module.model) {
            for named in model.all("repositories/repository").chain(model.all("pluginRepositories/pluginRepository")) {
                let value = |path| model.value(named.element, path);
                let (releases, snapshots) =
                    (value("releases/enabled") != "false", value("snapshots/enabled") != "false");
                repositories.push(Repository { id: value("id"), url: value("url"), releases, snapshots });
            }
        }
        self.mirror.add_project_repositories(repositories);
    }

    /// The repositories that could not be asked, each with the cause.
    pub fn unreachable_repositories(&self) -> Vec<String> {
        self.mirror.failures().iter().map(ToString::to_string).collect()
    }

    /// One of the user's own repositories that could not be asked, with the cause.
    pub fn unreachable_own_repository(&self) -> Option<String> {
        self.mirror.failures().iter().find(|failure| failure.trusted).map(ToString::to_string)
    }

    /// Changes whenever the programs or the settings of a build on `jdk` do.
    pub async fn identity(&self, jdk: Level) -> Result<String, Error> {
        let stamp = |file: PathBuf| (fs::metadata(&file).and_then(|file| file.modified()).ok(), file);
        let files = [self.jdk(jdk).await?.home.join("bin/java"), self.maven.home.join("conf/settings.xml")];
        Ok(format!("{:?} {}", files.map(stamp), self.options.settings_digest()))
    }

    pub(super) async fn jdk(&self, level: Level) -> Result<Tool, Error> {
        let Options { cancel, progress, .. } = &self.options;
        cancel.run_until_cancelled(toolchain::jdk(level, progress.bars())).await.ok_or(Error::Cancelled)?
    }

    /// The installation that builds run on under `conditions`.
    pub(super) async fn installation(&self, conditions: &Conditions) -> Result<Tool, Error> {
        if !conditions.older_maven {
            return Ok(self.maven.clone());
        }
        let Options { cancel, progress, .. } = &self.options;
        cancel.run_until_cancelled(toolchain::older_maven(progress.bars())).await.ok_or(Error::Cancelled)?
    }

    /// What a sandbox must see to read those of `files` that are in the mirror's cache.
    pub fn mounts_for<'a>(&self, files: impl IntoIterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
        let folders = self.mirror.cache_dirs();
        let cached = files.into_iter().filter(|file| file.extension().is_some_and(|end| end == "jar"));
        let mounts = cached.map(|file| folders.iter().find(|folder| file.starts_with(folder)).unwrap_or(file));
        mounts.cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Runs Maven on `scratch`, a fresh copy of `project`, with a local repository of its own.
    pub async fn run(&self, project: &Project, scratch: &Scratch, order: &Order) -> Result<Ran, Error> {
        if !self.needs_own_files.load(Ordering::Relaxed) && !reads_local_repository(project) {
            let ran = self.run_with(project, scratch, order, self.mirror.cache_dirs()).await?;
            if !misses_local_file(&ran.log, &scratch.home.join(LOCAL_REPOSITORY)) {
                return Ok(ran);
            }
            self.needs_own_files.store(true, Ordering::Relaxed);
            scratch.renew()?;
        }
        self.run_with(project, scratch, order, Vec::new()).await
    }

    /// Maven reads the `cached` folders in place, and copies all else into its local repository.
    async fn run_with(
        &self,
        project: &Project,
        scratch: &Scratch,
        order: &Order,
        mut cached: Vec<PathBuf>,
    ) -> Result<Ran, Error> {
        let Options { timeout, cancel, progress, .. } = &self.options;
        cached.retain(|folder| !folder.to_string_lossy().contains(','));
        let readable = [&order.readable[..], &cached].concat();
        let stage = self.stage(project, scratch, &order.conditions, &readable).await?;

        let settings = scratch.home.join("settings.xml");
        fs::write(&settings, self.mirror.settings_xml()).at(&settings)?;
        // Unlike `argLine`, these add to what the POM says.
        let test_jvm = order.test_jvm.iter();
        let test_jvm =
            test_jvm.flat_map(|flags| ["surefire", "failsafe"].map(|it| format!("-Dmaven.{it}.debug={flags}")));
        let (stop, printed) = (cancel.child_token(), Arc::new(Notify::new()));
        let command = stage
            .command(stage.maven_home.join("bin/mvn"))
            .args(["--batch-mode", "--errors", "--no-transfer-progress", "-Dstyle.color=never"])
            .args([OsString::from("--settings"), settings.clone().into(), "--global-settings".into(), settings.into()])
            .arg(joined("-Dmaven.repo.local=", &[scratch.home.join(LOCAL_REPOSITORY)], ""))
            .arg(joined("-Dmaven.repo.local.tail=", &cached, ","))
            .args(test_jvm)
            .args(&order.arguments)
            .env("MAVEN_SKIP_RC", "true")
            .env("MAVEN_OPTS", if order.tuned { jvm_flags(project)? } else { String::new() })
            .timeout(*timeout)
            .cancel_on(stop.clone())
            .on_output(watch(progress.clone(), printed.clone()));
        let _watchdog = AbortOnDropHandle::new(tokio::spawn(stop_when_silent(printed, order.patience, stop)));
        let (output, guarantees) = (stage.run(command).await, stage.guarantees());
        let (refused_hosts, output) = (stage.close().await, output?);
        Ok(Ran { exit: output.exit, log: log::of(&output), guarantees, refused_hosts })
    }
}

/// What came of running Maven.
pub struct Ran {
    pub exit: Exit,
    pub log: String,
    pub guarantees: Vec<Guarantee>,
    /// The hosts that it asked the proxy for in vain.
    pub refused_hosts: BTreeSet<String>,
}

impl Ran {
    /// Why it failed, by its log.
    pub fn diagnose(&self, project: &Project, scratch: &Scratch) -> Vec<Diagnostic> {
        let poms =
            project.modules.iter().map(|module| (module.model.own_artifact().name().to_owned(), module.path.clone()));
        log::diagnose(&self.log, &scratch.project, &poms.collect())
    }
}

/// A jar of our own choosing, through the user's repositories.
pub fn tool(catalog: &Catalog, artifact: &Artifact, ending: &str) -> Result<PathBuf, Error> {
    let missing = || Error::Repository(format!("{artifact} is needed, but none of your Maven repositories has it"));
    catalog.file(artifact, ending)?.ok_or_else(missing)
}

async fn stop_when_silent(printed: Arc<Notify>, patience: Duration, stop: CancellationToken) {
    while tokio::time::timeout(patience, printed.notified()).await.is_ok() {}
    stop.cancel();
}

fn watch(progress: Progress, printed: Arc<Notify>) -> impl FnMut(&[u8]) + Send + 'static {
    move |chunk| {
        printed.notify_one();
        if let Some((goal, module)) = String::from_utf8_lossy(chunk).lines().rev().find_map(log::goal_started) {
            progress.detail(format!("{module}: {goal}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_build_is_stopped_only_once_it_has_fallen_silent() {
        let (printed, stop, minute) = (Arc::new(Notify::new()), CancellationToken::new(), Duration::from_secs(60));
        let watchdog = tokio::spawn(stop_when_silent(printed.clone(), 2 * minute, stop.clone()));
        for _ in 0..5 {
            tokio::time::sleep(minute).await;
            printed.notify_one();
        }
        assert!(!stop.is_cancelled());
        watchdog.await.unwrap();
        assert!(stop.is_cancelled());
    }
}
