//! Maven in the sandbox, with the mirror as its only repository.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use reode_tools::{Command, Exit, Guarantee, Output, Sandbox};
use tokio::runtime::Handle;

use super::log;
use super::toolchain::{self, Tool};
use crate::error::{At, Error};
use crate::level::Level;
use crate::mirror::{Mirror, MirrorConfig, Repository};
use crate::options::Options;
use crate::pom::Catalog;
use crate::progress::Progress;
use crate::project::Project;
use crate::workspace::Scratch;

/// How much of a build's output is kept, from its head and its tail, in bytes.
const LOG_LIMIT: usize = 8 << 20;

pub struct Maven {
    maven: Tool,
    mirror: Arc<Mirror>,
    options: Options,
    guarantees: OnceLock<Vec<Guarantee>>,
}

impl Maven {
    pub async fn start(options: &Options, cache: &Path) -> Result<Self, Error> {
        let maven = toolchain::maven(options.progress.bars()).await?;
        let usual_settings = || env::home_dir().map(|home| home.join(".m2/settings.xml")).filter(|file| file.exists());
        let config = MirrorConfig {
            cache: cache.join("maven"),
            maven_home: maven.home.clone(),
            user_settings: options.settings.clone().or_else(usual_settings),
            allowed_hosts: options.allowed_hosts.clone(),
        };
        let mirror = Arc::new(Mirror::start(config).await?);
        Ok(Self { maven, mirror, options: options.clone(), guarantees: OnceLock::new() })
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

    /// What the sandbox promised; nothing before the first build.
    pub fn guarantees(&self) -> &[Guarantee] {
        self.guarantees.get().map_or(&[], Vec::as_slice)
    }

    pub(super) fn options(&self) -> &Options {
        &self.options
    }

    /// Runs Maven on `scratch`, a fresh copy of `project`, with a local repository of its own.
    pub(super) async fn run(
        &self,
        project: &Project,
        scratch: &Scratch,
        jdk: Level,
        arguments: &[&str],
    ) -> Result<Output, Error> {
        let Options { isolation, timeout, cancel, progress, .. } = &self.options;
        let jdk = cancel.run_until_cancelled(toolchain::jdk(jdk, progress.bars())).await.ok_or(Error::Cancelled)??;
        let cached = if reads_local_repository(project) { Vec::new() } else { self.mirror.cache_dirs() };
        let address = self.mirror.address();
        let sandbox = Sandbox::builder(&scratch.project)
            .isolation(*isolation)
            .home(&scratch.home)
            .progress(progress.bars().clone());
        let sandbox = jdk
            .mounts
            .iter()
            .chain(&self.maven.mounts)
            .chain(&cached)
            .fold(sandbox, |sandbox, path| sandbox.read_only(path));
        let sandbox = sandbox.map_port(address.port(), address).build().await?;
        self.guarantees.get_or_init(|| sandbox.guarantees().to_vec());

        let settings = scratch.home.join("settings.xml");
        fs::write(&settings, self.mirror.settings_xml()).at(&settings)?;
        let path = [
            jdk.home.join("bin"),
            self.maven.home.join("bin"),
            "/usr/local/bin".into(),
            "/usr/bin".into(),
            "/bin".into(),
        ];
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
            .current_dir(&scratch.project)
            .timeout(*timeout)
            .cancel_on(cancel.clone())
            .output_limit(LOG_LIMIT)
            .on_output(show_goals(progress.clone()));
        match sandbox.run(command).await? {
            output if output.exit == Exit::Cancelled => Err(Error::Cancelled),
            output => Ok(output),
        }
    }
}

/// Maven reads the shared cache in place, unless the project looks for files in the local repository by itself.
fn reads_local_repository(project: &Project) -> bool {
    let marks = ["settings.localRepository", "maven.repo.local", ".m2/repository", "maven-invoker-plugin"];
    let mut values = project
        .modules
        .iter()
        .flat_map(|module| module.model.all("properties").chain(module.model.all("build")))
        .flat_map(|place| place.descendants());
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

fn show_goals(progress: Progress) -> impl FnMut(&[u8]) + Send + 'static {
    move |chunk| {
        if let Some((goal, module)) = String::from_utf8_lossy(chunk).lines().rev().find_map(log::goal_started) {
            progress.detail(format!("{module}: {goal}"));
        }
    }
}
