//! The start-up check: an application that started before must start now, and answer as it did.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::early::Early;
use super::session::Session;
use crate::database::{self, Database};
use crate::error::Error;
use crate::maven::{Built, Conditions, Diagnostic};
use crate::progress::count;
use crate::project::Project;
use crate::rules::Step;
use crate::startup::{self, Launch, Route, Start, Startup};
use crate::{hosts, report};

/// The longest that an application may take to start, unless it took over a quarter of that before.
const PATIENCE: Duration = Duration::from_secs(120);

/// An application of the untouched project.
#[derive(Clone, Serialize, Deserialize)]
pub struct Started {
    pub module: String,
    pub start: Start,
    /// The servers that it was given.
    databases: Vec<Database>,
}

impl Session {
    /// What the applications print is added to the log of `built`.
    pub async fn start_untouched(
        &self,
        project: &Project,
        built: &mut Built,
        conditions: &Conditions,
        early: &Early,
    ) -> Result<Vec<Started>, Error> {
        let (mut all, jvm_flags) = (Vec::new(), report::production_flags(project, &[]));
        for application in &startup::applications(project)? {
            // Alone on the machine, it does not fail for want of a core, and its time can be told from the builds'.
            early.ended().await;
            self.options.progress.detail(format!("starting {}", application.module));
            let routes = application.routes(project)?;
            // Without its servers, a pool keeps the application or its routes waiting, so they are there from the start.
            let mut databases = database::named(project, &conditions.databases)?;
            databases.retain(|server| !hosts::is_granted(&self.options, server.port));
            let (start, log) = loop {
                let launch = Launch {
                    application,
                    databases: &databases,
                    routes: &routes,
                    jvm_flags: &jvm_flags,
                    patience: PATIENCE,
                };
                match self.maven.start_up(project, project, &built.scratch, launch).await {
                    Err(Error::Database { server, cause }) if databases.iter().any(|it| it.to_string() == server) => {
                        databases.retain(|other| other.to_string() != server);
                        self.options.progress.say(Error::Database { server, cause }.to_string());
                    }
                    result => break result?,
                }
            };
            self.tell(&application.module, &start, &log, built);
            all.push(Started { module: application.module.clone(), start, databases });
        }
        Ok(all)
    }

    /// Starts again each application that started `before`.
    pub async fn start_upgraded(
        &self,
        before: &[Started],
        [original, project]: [&Project; 2],
        steps: &[Step],
        built: &mut Built,
    ) -> Result<(Vec<Startup>, Vec<Diagnostic>), Error> {
        let (mut checks, mut problems) = (Vec::new(), Vec::new());
        for Started { module, start: before, databases } in before.iter().filter(|it| it.start.started) {
            self.options.progress.detail(format!("starting {module}"));
            let (after, log) = match startup::application(project, module)? {
                Some(application) => {
                    let launch = Launch {
                        application: &application,
                        databases,
                        routes: &before.routes.keys().cloned().map(Route::Known).collect::<Vec<_>>(),
                        jvm_flags: &report::production_flags(project, steps),
                        patience: PATIENCE.max(Duration::from_secs_f64(4.0 * before.seconds)),
                    };
                    self.maven.start_up(original, project, &built.scratch, launch).await?
                }
                None => (Start::default(), "it is neither a Boot application nor a war with Spring any more".into()),
            };
            self.tell(module, &after, &log, built);
            let check = Startup { module: module.clone(), before: before.clone(), after: Some(after) };
            problems.extend(check.problems(&log));
            checks.push(check);
        }
        Ok((checks, problems))
    }

    fn tell(&self, module: &str, start: &Start, log: &str, built: &mut Built) {
        built.log += &format!("\n--- start-up check of {module} ---\n{log}");
        self.options.progress.say(match start.started {
            true => {
                format!("{module} starts in {:.0} s; {} answering", start.seconds, count(start.routes.len(), "route"))
            }
            false => format!("{module} does not start on JDK {}", built.build.jdk),
        });
    }
}
