//! Builds the untouched project, to have something to compare with.

use std::fs;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::assess::{Analysis, OWN_JDKS};
use super::session::Session;
use crate::error::{At, Error};
use crate::maven::{Build, DiagnosticKind};
use crate::progress::count;

const LOG: &str = "baseline.log";
/// What a build says when its JDK is too old.
const JDK_TOO_OLD: [&str; 6] = [
    "has been compiled by a more recent version",
    "class file has wrong version",
    "invalid flag: --",
    "invalid target release",
    "RequireJavaVersion failed",
    "Unrecognized option: --add-",
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Baseline {
    pub build: Build,
    /// Whether an earlier run took it.
    pub reused: bool,
}

impl Session {
    pub async fn baseline(&self, analysis: &Analysis) -> Result<Baseline, Error> {
        let shelf = self.shelf(analysis.jdk).await?;
        let baseline = match shelf.as_ref().and_then(|shelf| shelf.take()) {
            Some((baseline, log)) => {
                self.workspace.write_log(LOG, &log)?;
                Baseline { reused: true, ..baseline }
            }
            None => {
                let (baseline, log) = (self.take_baseline(analysis).await?, self.workspace.out().join(LOG));
                shelf.map_or(Ok(()), |shelf| shelf.put(&baseline, &fs::read_to_string(&log).at(&log)?))?;
                baseline
            }
        };
        let Baseline { build, reused, .. } = &baseline;
        let failing = build.failed().count();
        let already = if failing > 0 { format!(", {failing} already failing") } else { String::new() };
        let when = if *reused { "(an earlier run's baseline)".into() } else { format!("in {:.0} s", build.seconds) };
        let passing = count(build.passed(), "test");
        self.options.progress.say(format!("builds on JDK {} {when}; {passing} passing{already}", build.jdk));
        Ok(baseline)
    }

    async fn take_baseline(&self, analysis: &Analysis) -> Result<Baseline, Error> {
        let mut jdk = analysis.jdk;
        loop {
            let project = self.untouched(jdk, &analysis.reported)?;
            let build = self.maven.build(&project, jdk, &self.workspace, LOG, Duration::MAX).await?;
            if build.succeeded {
                return Ok(Baseline { build, reused: false });
            }
            let is_too_old = build
                .diagnostics
                .iter()
                .any(|diagnostic| JDK_TOO_OLD.iter().any(|sign| diagnostic.text().contains(sign)));
            match OWN_JDKS.into_iter().find(|newer| *newer > jdk).filter(|_| is_too_old && self.options.from.is_none())
            {
                Some(newer) => jdk = newer,
                None => return Err(self.broken(&build)),
            }
            self.options.progress.say(format!("needs a newer JDK than {}; trying {jdk}", build.jdk));
        }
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
        let cause = causes.iter().map(|cause| format!("  {cause}")).collect::<Vec<_>>().join("\n");
        Error::Baseline { jdk: baseline.jdk, cause, log: self.workspace.out().join(&baseline.log) }
    }
}
