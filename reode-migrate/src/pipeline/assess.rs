//! What the project is, what puts its upgrade at risk, and which of its tests pass today.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::session::Session;
use crate::error::Error;
use crate::level::Level;
use crate::maven::{Build, DiagnosticKind};
use crate::progress::count;
use crate::project::{Project, Reported};
use crate::rules::{self, Risk};

/// The JDKs that build untouched projects.
const OWN_JDKS: [Level; 4] = [8, 11, 17, 21];
/// Under this clarity, Maven is asked.
const CLEAR_ENOUGH: f64 = 0.3;
/// What a build says when its JDK is too old.
const JDK_TOO_OLD: [&str; 6] = [
    "has been compiled by a more recent version",
    "class file has wrong version",
    "invalid flag: --",
    "invalid target release",
    "RequireJavaVersion failed",
    "Unrecognized option: --add-",
];

#[derive(Serialize, Deserialize)]
pub struct Analysis {
    pub level: Level,
    pub jdk: Level,
    /// The share of the project that could be resolved.
    pub clarity: f64,
    pub risks: Vec<Risk>,
    pub reported: Reported,
}

#[derive(Serialize, Deserialize)]
pub struct Assessment {
    pub analysis: Analysis,
    pub baseline: Build,
}

impl Session {
    pub async fn analyse(&self) -> Result<Analysis, Error> {
        let open = |jdk, reported: &Reported| {
            Project::open(self.snapshot.clone(), jdk, self.catalog.clone(), Arc::new(reported.clone()))
        };
        let mut reported = Reported::new();
        let jdk = self.own_jdk(&open(OWN_JDKS[0], &reported)?)?;
        let mut project = open(jdk, &reported)?;
        if clarity(&project)? < CLEAR_ENOUGH {
            self.options.progress.say(format!(
                "clarity is {:.2}; asking Maven for its effective POMs and dependency trees",
                clarity(&project)?
            ));
            reported = self.maven.inspect(&project, jdk, &self.workspace).await?;
            project = open(jdk, &reported)?;
        }
        let (level, jdk) = (project.level(), self.own_jdk(&project)?);
        let analysis =
            Analysis { level, jdk, clarity: clarity(&project)?, risks: rules::risks(&self.book, &project)?, reported };
        let (modules, risks) = (project.built().count(), analysis.risks.len());
        self.options.progress.say(format!(
            "Java {level}, {}, {}, clarity {:.2}",
            count(modules, "module"),
            count(risks, "risk"),
            analysis.clarity
        ));
        Ok(analysis)
    }

    /// Also refuses a project whose level does not allow the upgrade.
    fn own_jdk(&self, project: &Project) -> Result<Level, Error> {
        let (level, target) = (project.level(), self.options.target.level());
        if level > target {
            return Err(Error::TargetBelowLevel { level, target });
        }
        let jdk = OWN_JDKS.into_iter().find(|jdk| *jdk >= level).ok_or(Error::UnsupportedLevel(level))?;
        Ok(self.options.from.unwrap_or(jdk))
    }

    pub async fn assess(&self) -> Result<Assessment, Error> {
        let mut analysis = self.analyse().await?;
        loop {
            let baseline = self
                .maven
                .build(&self.original(&analysis)?, analysis.jdk, &self.workspace, "baseline.log", Duration::MAX)
                .await?;
            if baseline.succeeded {
                let failing = baseline.failed().count();
                let already = if failing > 0 { format!(", {failing} already failing") } else { String::new() };
                self.options.progress.say(format!(
                    "builds on JDK {} in {:.0} s; {} passing{already}",
                    baseline.jdk,
                    baseline.seconds,
                    count(baseline.passed(), "test")
                ));
                return Ok(Assessment { analysis, baseline });
            }
            let is_too_old = baseline
                .diagnostics
                .iter()
                .any(|diagnostic| JDK_TOO_OLD.iter().any(|sign| diagnostic.text().contains(sign)));
            match OWN_JDKS
                .into_iter()
                .find(|jdk| *jdk > analysis.jdk)
                .filter(|_| is_too_old && self.options.from.is_none())
            {
                Some(newer) => analysis.jdk = newer,
                None => return Err(self.broken(&baseline)),
            }
            self.options.progress.say(format!("needs a newer JDK than {}; trying {}", baseline.jdk, analysis.jdk));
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

/// Counts each module's ancestry, its level, and each BOM and dependency that it declares.
fn clarity(project: &Project) -> Result<f64, Error> {
    let (mut all, mut unresolved) = (0, 0);
    for module in project.built() {
        let resolution = project.resolution(module)?;
        let level_is_unknown = ["release", "target"].iter().any(|name| module.compiler_setting(name).is_some())
            && ["release", "target"].iter().all(|name| module.compiler_level(name).is_none());
        all +=
            2 + resolution.missing_boms + resolution.libraries.iter().filter(|library| library.via.is_none()).count();
        unresolved += usize::from(!module.model.complete)
            + usize::from(level_is_unknown)
            + resolution.missing_boms
            + resolution.unresolved.len();
    }
    Ok(1.0 - unresolved as f64 / all.max(1) as f64)
}
