//! Builds the untouched project, to have something to compare with, and finds out what it needs for that today.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::assess::{Analysis, OWN_JDKS};
use super::early::Early;
use super::session::Session;
use super::startup::Started;
use crate::error::Error;
use crate::maven::{Build, Built, Conditions, DiagnosticKind, Goal, Order, fingerprint};
use crate::progress::count;
use crate::project::Project;
use crate::rules::Step;
use crate::{database, hosts, pins};

const LOG: &str = "baseline.log";
/// What a build says when its JDK is too old. The first can also mean that a plugin is too new.
const JDK_TOO_OLD: [&str; 6] = [
    "has been compiled by a more recent version",
    "class file has wrong version",
    "invalid flag: --",
    "invalid target release",
    "RequireJavaVersion failed",
    "Unrecognized option: --add-",
];
/// What a test says that ran out of time.
const TOO_SLOW: [&str; 3] = ["timed out after", "didn't finish within", "exceeded timeout"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Baseline {
    pub build: Build,
    /// The plugins that had to be pinned for it. An upgrade starts with these steps.
    pub pins: Vec<Step>,
    /// What every later build gets too.
    pub conditions: Conditions,
    pub applications: Vec<Started>,
    /// Why servers that its tests need could not be had.
    pub missing_servers: Vec<String>,
    /// Whether an earlier run took it.
    pub reused: bool,
}

/// The untouched project, with what it has turned out to need.
struct Search {
    project: Arc<Project>,
    pins: Vec<Step>,
    conditions: Conditions,
    /// The plugins, the servers and the failures that have had their try.
    tried: BTreeSet<String>,
    missing_servers: Vec<String>,
}

impl Session {
    /// Unless an earlier run's baseline serves, `proof` starts beside it if the cores allow.
    pub async fn baseline(
        &self,
        analysis: &Analysis,
        early: &Early,
        proof: Option<impl Future<Output = Result<Built, Error>> + Send + 'static>,
    ) -> Result<Baseline, Error> {
        let shelf = self.shelf(analysis.jdk).await?;
        let (baseline, log) = match shelf.as_ref().and_then(|shelf| shelf.take()) {
            Some((baseline, log)) => (Baseline { reused: true, ..baseline }, log),
            None => {
                let proof = proof.filter(|_| self.can_overlap());
                let is_crowded = proof.is_some();
                if let Some(proof) = proof {
                    early.start(proof).await;
                }
                let (baseline, log) = self.take_baseline(analysis, early, is_crowded).await?;
                let shelf = shelf.filter(|_| baseline.missing_servers.is_empty());
                shelf.map_or(Ok(()), |shelf| shelf.put(&baseline, &log))?;
                (baseline, log)
            }
        };
        self.workspace.write_log(LOG, &log)?;
        let Baseline { build, reused, .. } = &baseline;
        let failing = build.failed().count();
        let already = if failing > 0 { format!(", {failing} already failing") } else { String::new() };
        let when = if *reused { "(an earlier run's baseline)".into() } else { format!("in {:.0} s", build.seconds) };
        let passing = count(build.passed(), "test");
        self.options.progress.say(format!("builds on JDK {} {when}; {passing} passing{already}", build.jdk));
        Ok(baseline)
    }

    async fn take_baseline(
        &self,
        analysis: &Analysis,
        early: &Early,
        is_crowded: bool,
    ) -> Result<(Baseline, String), Error> {
        let (original, conditions) = (self.original(analysis)?, Conditions::default());
        let order = if is_crowded { Order::crowded() } else { Order::default() };
        let mut built = self.maven.build(&original, &self.workspace, order).await?;
        let mut search = Search {
            project: original,
            pins: Vec::new(),
            conditions,
            tried: BTreeSet::new(),
            missing_servers: Vec::new(),
        };
        // A test that fails here is not held against the upgrade, so it must not fail for want of a core.
        if is_crowded && built.build.failed().any(|test| TOO_SLOW.iter().any(|sign| test.trace.contains(sign))) {
            early.discard().await;
            self.options.progress.say("a test ran out of time beside another build; building alone");
            built = self.build_untouched(&search.project, &search.conditions).await?;
        }
        while let Some(better) = self.improve(&mut search, &built, early).await? {
            built = better;
        }
        let Search { project, pins, conditions, missing_servers, .. } = search;
        if !built.build.succeeded {
            return Err(self.broken(&built.save(&self.workspace, LOG)?));
        }
        let applications = self.start_untouched(&project, &mut built, &conditions, early).await?;
        let build = Build { log: LOG.into(), ..built.build };
        Ok((Baseline { build, pins, conditions, applications, missing_servers, reused: false }, built.log))
    }

    async fn build_untouched(&self, project: &Project, conditions: &Conditions) -> Result<Built, Error> {
        self.maven.build(project, &self.workspace, Order::new(conditions)).await
    }

    /// Builds again with one more thing that `last` shows a need for. `None` if nothing is left that helps.
    async fn improve(&self, search: &mut Search, last: &Built, early: &Early) -> Result<Option<Built>, Error> {
        if let Some(built) = self.with_older_maven(search, &last.build, early).await? {
            return Ok(Some(built));
        }
        if let Some(built) = self.with_pin(search, &last.build, early).await? {
            return Ok(Some(built));
        }
        if let Some(built) = self.with_servers(search, &last.build, early).await? {
            return Ok(Some(built));
        }
        let (build, project) = (&last.build, &search.project);
        let late = |diagnostic| Goal::of(diagnostic).filter(|goal| goal.comes_after_tests(project, &last.log));
        let late: Vec<_> = build.diagnostics.iter().filter_map(late).collect();
        let newer = OWN_JDKS.into_iter().find(|jdk| *jdk > build.jdk).filter(|_| self.options.from.is_none());
        match newer.filter(|_| says(build, &JDK_TOO_OLD)) {
            Some(jdk) => {
                self.options.progress.say(format!("needs a newer JDK than {}; trying {jdk}", build.jdk));
                search.project = Arc::new(project.reopen(project.tree().clone(), jdk)?);
            }
            None if !late.is_empty() && late.len() == build.diagnostics.len() => {
                self.options
                    .progress
                    .say(format!("{} after the tests; building past that", count(late.len(), "goal") + " failing"));
                search.conditions.failing_goals.extend(late);
            }
            None => return Ok(None),
        }
        early.discard().await;
        self.build_untouched(&search.project, &search.conditions).await.map(Some)
    }

    /// Maven 3.9 is kept if more tests pass on it, or if it gets past what stopped 3.10.
    async fn with_older_maven(&self, search: &mut Search, last: &Build, early: &Early) -> Result<Option<Built>, Error> {
        let fails =
            last.failed().next().is_some() || last.diagnostics.iter().any(|it| it.kind != DiagnosticKind::Timeout);
        let failure = fingerprint(&last.diagnostics);
        if !fails || !self.maven.is_current || search.conditions.older_maven || !search.tried.insert(failure.clone()) {
            return Ok(None);
        }
        early.discard().await;
        self.options.progress.say("something fails on Maven 3.10; trying 3.9");
        let conditions = Conditions { older_maven: true, ..search.conditions.clone() };
        let built = self.build_untouched(&search.project, &conditions).await?;
        let is_better = match last.succeeded {
            true => built.build.succeeded && built.build.passed() > last.passed(),
            false => fingerprint(&built.build.diagnostics) != failure,
        };
        if is_better {
            search.conditions = conditions;
        }
        Ok(is_better.then_some(built))
    }

    /// A pin is kept if its plugin then works.
    async fn with_pin(&self, search: &mut Search, last: &Build, early: &Early) -> Result<Option<Built>, Error> {
        let diagnostics = last.diagnostics.iter().filter(|_| !says(last, &JDK_TOO_OLD[1..]));
        let suspects: Vec<_> = diagnostics.filter_map(|failure| pins::suspect(&search.project, failure)).collect();
        for plugin in suspects.into_iter().filter(|plugin| search.tried.insert(plugin.id.clone())) {
            let Some(pin) = pins::step(&search.project, &plugin)? else { continue };
            early.discard().await;
            self.options.progress.say(format!("{} fails and has no version; trying an earlier release", plugin.name()));
            let project = search.project.reopen(search.project.tree().with(&pin.edits)?, last.jdk)?;
            let built = self.build_untouched(&project, &search.conditions).await?;
            if !built.build.diagnostics.iter().any(|failure| failure.message.contains(&plugin.id)) {
                search.project = Arc::new(project);
                search.pins.push(pin);
                return Ok(Some(built));
            }
        }
        Ok(None)
    }

    /// Servers are kept if the build does better with them.
    async fn with_servers(&self, search: &mut Search, last: &Build, early: &Early) -> Result<Option<Built>, Error> {
        let mut needed = database::needed(&search.project, last.failures())?;
        needed
            .retain(|server| !hosts::is_granted(&self.options, server.port) && search.tried.insert(server.to_string()));
        while !needed.is_empty() {
            early.discard().await;
            let names: Vec<_> = needed.iter().map(ToString::to_string).collect();
            self.options.progress.say(format!("nothing listens; building again with {}", names.join(" and ")));
            let mut conditions = search.conditions.clone();
            conditions.databases.extend(&needed);
            match self.build_untouched(&search.project, &conditions).await {
                Err(Error::Database { server, cause }) if names.contains(&server) => {
                    needed.retain(|other| other.to_string() != server);
                    let problem = Error::Database { server, cause }.to_string();
                    self.options.progress.say(&problem);
                    search.missing_servers.push(problem);
                }
                Ok(built) if (built.build.succeeded, built.build.passed()) > (last.succeeded, last.passed()) => {
                    search.conditions = conditions;
                    return Ok(Some(built));
                }
                other => return other.map(|_| None),
            }
        }
        Ok(None)
    }

    fn broken(&self, baseline: &Build) -> Error {
        const SHOWN: usize = 5;
        let mut causes: Vec<_> = baseline.diagnostics.iter().take(SHOWN).map(ToString::to_string).collect();
        if baseline
            .diagnostics
            .iter()
            .any(|diagnostic| diagnostic.kind != DiagnosticKind::Compile && diagnostic.text().contains("resolve"))
        {
            causes.extend(self.maven.unreachable_repositories());
        }
        let hosts = baseline.needed_hosts.iter().take(SHOWN);
        causes.extend(hosts.map(|host| format!("it needs {host}; to let it go there, pass --allow-host {host}")));
        let cause = causes.iter().map(|cause| format!("  {cause}")).collect::<Vec<_>>().join("\n");
        Error::Baseline { jdk: baseline.jdk, cause, log: self.workspace.out().join(&baseline.log) }
    }
}

fn says(build: &Build, signs: &[&str]) -> bool {
    build.diagnostics.iter().any(|diagnostic| signs.iter().any(|sign| diagnostic.text().contains(sign)))
}
