//! What the project is, what puts its upgrade at risk, and which of its tests pass today.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use super::baseline::Baseline;
use super::early::Early;
use super::session::Session;
use super::validate::LEAST_PATIENCE;
use crate::error::Error;
use crate::level::Level;
use crate::maven::Order;
use crate::model_fix::Question;
use crate::openrewrite;
use crate::progress::count;
use crate::project::{Project, Reported};
use crate::rules::{self, Risk};
use crate::tree::Tree;

/// The JDKs that build untouched projects.
pub const OWN_JDKS: [Level; 4] = [8, 11, 17, 21];
/// Under this clarity, Maven is asked, and then a model.
const CLEAR_ENOUGH: f64 = 0.3;

#[derive(Clone, Serialize, Deserialize)]
pub struct Analysis {
    pub level: Level,
    pub jdk: Level,
    /// The share of the project that could be resolved.
    pub clarity: f64,
    pub risks: Vec<Risk>,
    pub reported: Reported,
    pub questions: Vec<Question>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Assessment {
    pub analysis: Analysis,
    pub baseline: Baseline,
}

impl Session {
    pub async fn analyse(&self) -> Result<Analysis, Error> {
        let mut reported = Reported::new();
        let jdk = self.own_jdk(&*self.untouched(OWN_JDKS[0], &reported)?)?;
        let mut project = self.untouched(jdk, &reported)?;
        if clarity(&project)? < CLEAR_ENOUGH {
            self.options.progress.say(format!(
                "clarity is {:.2}; asking Maven for its effective POMs and dependency trees",
                clarity(&project)?
            ));
            reported = self.maven.inspect(&project, &self.workspace).await?;
            project = self.untouched(jdk, &reported)?;
        }
        let (level, jdk) = (project.level(), self.own_jdk(&project)?);
        let analysis = Analysis {
            level,
            jdk,
            clarity: clarity(&project)?,
            risks: rules::risks(&self.book, &project)?,
            reported,
            questions: Vec::new(),
        };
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

    /// `upgraded` is what `verify` judges. Without it, the early build is of what the plan makes.
    pub async fn assess(self: &Arc<Self>, early: &Early, upgraded: Option<Tree>) -> Result<Assessment, Error> {
        let mut analysis = self.analyse().await?;
        if let Some(models) = self.models.as_ref().filter(|_| analysis.clarity < CLEAR_ENOUGH && upgraded.is_none()) {
            analysis.questions = self.question(models, &*self.original(&analysis)?, &analysis.risks).await?;
        }
        let is_foreseeable = upgraded.is_some() || openrewrite::chain(&self.options).is_empty();
        let (session, original) = (self.clone(), self.original(&analysis)?);
        let proof = async move {
            let planned = || session.tree_after(&session.predict(&original, &[])?);
            let project =
                block_in_place(|| original.reopen(upgraded.map_or_else(planned, Ok)?, session.options.target.level()))?;
            session
                .maven
                .build(&project, &session.workspace, Order { patience: LEAST_PATIENCE, ..Order::crowded() })
                .await
        };
        let baseline = self.baseline(&analysis, early, is_foreseeable.then_some(proof)).await?;
        Ok(Assessment { analysis: Analysis { jdk: baseline.build.jdk, ..analysis }, baseline })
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
