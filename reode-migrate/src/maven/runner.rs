//! Maven in the sandbox, with the mirror as its only repository.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use reode_tools::{Command, Guarantee, Output, Sandbox, SandboxBuilder};
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::log;
use super::toolchain::{self, Tool};
use crate::error::{At, Error};
use crate::level::Level;
use crate::mirror::{Mirror, MirrorConfig, Repository};
use crate::options::Options;
use crate::pom::{Catalog, Place};
use crate::progress::Progress;
use crate::project::Project;
use crate::workspace::Scratch;

/// How much of a build's output is kept, from its head and its tail, in bytes.
const LOG_LIMIT: usize = 8 << 20;

pub struct Maven {
    maven: Tool,
    mirror: Arc<Mirror>,
    options: Options,
}

impl Maven {
    pub async fn start(options: &Options, cache: &Path) -> Result<Self, Error> {
        let maven = toolchain::maven(options.progress.bars()).await?;
        let config = MirrorConfig {
            cache: cache.join("maven"),
            maven_home: maven.home.clone(),
            user_settings: options.settings_file(),
            allowed_hosts: options.allowed_hosts.clone(),
        };
        let mirror = Arc::new(Mirror::start(config).await?);
        Ok(Self { maven, mirror, options: options.clone() })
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

    async fn jdk(&self, level: Level) -> Result<Tool, Error> {
        let Options { cancel, progress, .. } = &self.options;
        cancel.run_until_cancelled(toolchain::jdk(level, progress.bars())).await.ok_or(Error::Cancelled)?
    }

    pub(super) fn options(&self) -> &Options {
        &self.options
    }

    async fn sandbox(&self, scratch: &Scratch, readable: &[PathBuf]) -> Result<Sandbox, Error> {
        let Options { isolation, progress, .. } = &self.options;
        let sandbox = Sandbox::builder(&scratch.project).isolation(*isolation).home(&scratch.home);
        let sandbox = readable.iter().chain(&self.maven.mounts).fold(sandbox, SandboxBuilder::read_only);
        // It can hold passwords.
        let global_settings = Some(self.maven.home.join("conf/settings.xml")).filter(|file| file.is_file());
        let sandbox = global_settings.into_iter().fold(sandbox, SandboxBuilder::hide);
        let mirror = self.mirror.address();
        Ok(sandbox.map_port(mirror.port(), mirror).progress(progress.bars().clone()).build().await?)
    }

    /// Runs Maven on `scratch`, a fresh copy of `project`, with a local repository of its own. If it prints nothing for
    /// longer than `patience`, it ends with [`Cancelled`](reode_tools::Exit::Cancelled).
    pub(super) async fn run(
        &self,
        project: &Project,
        scratch: &Scratch,
        jdk: Level,
        arguments: &[&str],
        patience: Duration,
    ) -> Result<(Output, Vec<Guarantee>), Error> {
        let Options { timeout, cancel, progress, .. } = &self.options;
        let jdk = self.jdk(jdk).await?;
        let mut cached = if reads_local_repository(project) { Vec::new() } else { self.mirror.cache_dirs() };
        cached.retain(|folder| !folder.to_string_lossy().contains(','));
        let sandbox = self.sandbox(scratch, &[&jdk.mounts[..], &cached].concat()).await?;

        let settings = scratch.home.join("settings.xml");
        fs::write(&settings, self.mirror.settings_xml()).at(&settings)?;
        let path = [&jdk.home, &self.maven.home, Path::new("/usr/local"), Path::new("/usr"), Path::new("/")]
            .map(|home| home.join("bin"));
        let (stop, printed) = (cancel.child_token(), Arc::new(Notify::new()));
        let command = Command::new(self.maven.home.join("bin/mvn"))
            .args(["--batch-mode", "--errors", "--no-transfer-progress", "-Dstyle.color=never"])
            .args([OsString::from("--settings"), settings.clone().into(), "--global-settings".into(), settings.into()])
            .arg(joined("-Dmaven.repo.local=", &[scratch.home.join(".m2/repository")], ""))
            .arg(joined("-Dmaven.repo.local.tail=", &cached, ","))
            .args(arguments)
            .env("JAVA_HOME", &jdk.home)
            .env("PATH", joined("", &path, ":"))
            .env("MAVEN_SKIP_RC", "true")
            .env("MAVEN_OPTS", jvm_flags(project)?)
            .timeout(*timeout)
            .cancel_on(stop.clone())
            .output_limit(LOG_LIMIT)
            .on_output(watch(progress.clone(), printed.clone()));
        // Seatbelt cannot give a JVM another home or /tmp, and does not know IPv4 addresses in their IPv6 form.
        let for_seatbelt =
            format!("-Duser.home='{0}' -Djava.io.tmpdir='{0}' -Djava.net.preferIPv4Stack=true", scratch.home.display());
        let command = if cfg!(target_os = "macos") { command.env("JAVA_TOOL_OPTIONS", for_seatbelt) } else { command };
        let _watchdog = AbortOnDropHandle::new(tokio::spawn(stop_when_silent(printed, patience, stop)));
        let output = sandbox.run(command).await?;
        if cancel.is_cancelled() { Err(Error::Cancelled) } else { Ok((output, sandbox.guarantees().to_vec())) }
    }
}

async fn stop_when_silent(printed: Arc<Notify>, patience: Duration, stop: CancellationToken) {
    while tokio::time::timeout(patience, printed.notified()).await.is_ok() {}
    stop.cancel();
}

/// Maven reads the shared cache in place, unless the project looks for files in the local repository by itself.
fn reads_local_repository(project: &Project) -> bool {
    let marks = ["settings.localRepository", "maven.repo.local", ".m2/repository", "maven-invoker-plugin"];
    let paths = ["properties", "dependencies", "build/plugins", "build/pluginManagement"];
    let parts = project.built().flat_map(|module| paths.iter().flat_map(|path| module.model.all(path)));
    let mut values =
        parts.filter(|part| part.is_local() || part.element.name == "plugins").flat_map(Place::descendants);
    values.any(|place| marks.iter().any(|mark| place.value().contains(mark)))
}

/// A build is over before the optimising compiler or a parallel collector pays off.
fn jvm_flags(project: &Project) -> Result<&'static str, Error> {
    let picks_collector = String::from_utf8_lossy(&project.tree().read(".mvn/jvm.config")?).contains("GC");
    Ok(if picks_collector { "-XX:TieredStopAtLevel=1" } else { "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC" })
}

fn joined(prefix: &str, paths: &[PathBuf], separator: &str) -> OsString {
    let mut text = OsString::from(prefix);
    text.push(paths.iter().map(|path| path.as_os_str()).collect::<Vec<_>>().join(separator.as_ref()));
    text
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
