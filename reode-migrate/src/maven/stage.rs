//! The sandbox around one copy of a project: its JDK, its database servers and the hosts that it may reach.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use futures::future::{join_all, try_join_all};
use reode_tools::{Bash, Command, Guarantee, Output, Sandbox, SandboxBuilder};
use tokio_util::sync::CancellationToken;

use super::{Conditions, Maven, toolchain};
use crate::database::Server;
use crate::error::{At, Error};
use crate::hosts::Grants;
use crate::project::Project;
use crate::workspace::Scratch;

/// How much of a command's output is kept, from its head and its tail, in bytes.
const LOG_LIMIT: usize = 8 << 20;

pub struct Stage {
    pub(super) maven_home: PathBuf,
    sandbox: Sandbox,
    variables: Vec<(&'static str, OsString)>,
    cancel: CancellationToken,
    grants: Grants,
    servers: Vec<Server>,
}

impl Maven {
    /// `scratch` is a copy of `project`, whose JDK it gets. Each database of `conditions` gets a new server.
    pub async fn stage(
        &self,
        project: &Project,
        scratch: &Scratch,
        conditions: &Conditions,
        readable: &[PathBuf],
    ) -> Result<Stage, Error> {
        let (options, jdk) = (&self.options, self.jdk(project.reactor.jdk()).await?);
        let (maven, databases) = (self.installation(conditions).await?, &conditions.databases);
        let grants = Grants::open(options).await?;
        let servers = try_join_all(databases.iter().map(|database| Server::start(*database, project, options))).await?;

        let sandbox = Sandbox::builder(&scratch.project).isolation(options.isolation).home(&scratch.home);
        let readable = readable.iter().chain(&jdk.mounts).chain(&maven.mounts).chain([&scratch.tools]);
        let sandbox = readable.fold(sandbox, SandboxBuilder::read_only);
        // They can hold passwords, and the Maven that is not in use can lie among the system's folders.
        let homes: BTreeSet<_> = toolchain::maven_homes().await.into_iter().chain([maven.home.clone()]).collect();
        let global_settings = homes.iter().map(|home| home.join("conf/settings.xml")).filter(|file| file.is_file());
        let sandbox = global_settings.fold(sandbox, SandboxBuilder::hide);
        let mirror = self.mirror.address();
        let served = databases.iter().zip(&servers).map(|(database, server)| (database.port, server.address));
        let ports = served.chain(grants.ports.iter().copied()).chain([(mirror.port(), mirror)]);
        let sandbox = ports.fold(sandbox, |sandbox, (inside, host)| sandbox.map_port(inside, host));
        let sandbox = sandbox.progress(options.progress.bars().clone()).build().await?;

        let path = [&jdk.home, &maven.home, Path::new("/usr/local"), Path::new("/usr"), Path::new("/")]
            .map(|home| home.join("bin"));
        let mut variables = vec![("JAVA_HOME", jdk.home.into()), ("PATH", joined("", &path, ":"))];
        variables.extend(grants.variables().into_iter().map(|(name, value)| (name, value.into())));
        // Seatbelt cannot give a JVM another home or /tmp, and does not know IPv4 addresses in their IPv6 form.
        let for_seatbelt =
            format!("-Duser.home='{0}' -Djava.io.tmpdir='{0}' -Djava.net.preferIPv4Stack=true", scratch.home.display());
        let for_jvms = [cfg!(target_os = "macos").then_some(for_seatbelt), grants.jvm_options()];
        let for_jvms: Vec<_> = for_jvms.into_iter().flatten().collect();
        variables.extend((!for_jvms.is_empty()).then(|| ("JAVA_TOOL_OPTIONS", for_jvms.join(" ").into())));
        Ok(Stage { maven_home: maven.home, sandbox, variables, cancel: options.cancel.clone(), grants, servers })
    }

    /// A stage for a shell, in which `mvn` finds the mirror.
    pub async fn shell_stage(
        &self,
        project: &Project,
        scratch: &Scratch,
        conditions: &Conditions,
    ) -> Result<Stage, Error> {
        const MVN: &str = r#"#!/bin/sh
exec "$MAVEN_HOME/bin/mvn" --batch-mode --no-transfer-progress --settings "$HOME/settings.xml" \
    --global-settings "$HOME/settings.xml" -Dmaven.repo.local="$HOME/.m2/repository" "$@"
"#;
        let (mvn, settings) = (scratch.tools.join("mvn"), scratch.home.join("settings.xml"));
        fs::write(&mvn, MVN).and_then(|()| fs::set_permissions(&mvn, Permissions::from_mode(0o755))).at(&mvn)?;
        fs::write(&settings, self.mirror.settings_xml()).at(&settings)?;
        let mut stage =
            self.stage(project, scratch, &Conditions { databases: Vec::new(), ..conditions.clone() }, &[]).await?;
        for (_, path) in stage.variables.iter_mut().filter(|(name, _)| *name == "PATH") {
            *path = joined("", &[scratch.tools.clone(), path.clone().into()], ":");
        }
        stage.variables.extend([("MAVEN_HOME", stage.maven_home.clone().into()), ("MAVEN_SKIP_RC", "true".into())]);
        Ok(stage)
    }
}

impl Stage {
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// The tool `run_bash`, whose commands find the JDK.
    pub fn bash(&self) -> Bash {
        self.variables.iter().fold(self.sandbox.bash(), |bash, (name, value)| bash.env(name, value))
    }

    /// A command that finds the JDK, and ends when the run is cancelled.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let command = Command::new(program).cancel_on(self.cancel.clone()).output_limit(LOG_LIMIT);
        self.variables.iter().fold(command, |command, (name, value)| command.env(name, value))
    }

    pub async fn run(&self, command: Command) -> Result<Output, Error> {
        let output = self.sandbox.run(command).await?;
        if self.cancel.is_cancelled() { Err(Error::Cancelled) } else { Ok(output) }
    }

    pub fn guarantees(&self) -> Vec<Guarantee> {
        self.sandbox.guarantees().to_vec()
    }

    /// Ends the servers. Gives the hosts that were asked for in vain.
    pub async fn close(self) -> BTreeSet<String> {
        join_all(self.servers.into_iter().map(Server::stop)).await;
        self.grants.refused()
    }
}

pub fn joined(prefix: &str, paths: &[PathBuf], separator: &str) -> OsString {
    let mut text = OsString::from(prefix);
    text.push(paths.iter().map(|path| path.as_os_str()).collect::<Vec<_>>().join(separator.as_ref()));
    text
}
