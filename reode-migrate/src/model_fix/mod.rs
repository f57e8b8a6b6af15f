//! Models, for what the rules leave: the repair loop of `reode-harness` on a copy of the project.

mod causes;
mod evidence;
mod models;
mod questions;
mod tools;
mod workshop;

use std::cmp::Reverse;
use std::sync::Arc;

use reode_harness::{Attempt, Fixer, LEARNINGS, Means, Move, RepairError, Stop, Trial, learnings, next_move};
use reode_judge::Finding;
use reode_llm::Usage;
use serde::{Deserialize, Serialize};

pub use self::models::{Models, Roles};
pub use self::questions::Question;
use self::workshop::Workshop;
use crate::error::Error;
use crate::pipeline::{Migration, Session, Update, Validation};
use crate::progress::count;
use crate::project::Project;
use crate::rules::{Draft, Step};
use crate::{disk, integrity, maven};

/// The name of the steps that models make.
pub const RULE: &str = "model";
/// The most attempts by models, and the most by rules between them.
pub const MAX_ATTEMPTS: usize = 8;

/// A model's attempt that is yet to be validated.
#[derive(Serialize, Deserialize)]
pub struct Tried {
    pub trial: Trial,
    /// The earlier attempt that it started from.
    pub base: usize,
    /// What came of its steps, if the model's own last build was of them.
    pub built: Option<Validation>,
}

impl Session {
    /// The next move once the rules have done their best, which is the attempt `start`.
    pub async fn fix_with_models(
        self: &Arc<Self>,
        models: &Models,
        migration: &Migration,
        start: usize,
    ) -> Result<Update, Error> {
        let attempts = &migration.attempts;
        let since = migration.first_by_model().unwrap_or(attempts.len());
        let line: Vec<_> = [start].into_iter().chain(since..attempts.len()).collect();
        let base = line[line.len() - 1];
        let seen = |&at: &usize| Attempt {
            fixer: attempts[at].trial.as_ref().map_or(Fixer::Rules, |trial| trial.fixer),
            errors: Some(maven::fingerprint(&attempts[at].diagnostics)),
        };
        let past: Vec<_> = line.iter().map(seen).collect();
        let by_rules = past.iter().filter(|attempt| attempt.fixer == Fixer::Rules).count();
        let give_up = |why| {
            // Only a better result is worth a model's edits.
            let rank = |&at: &usize| (Reverse(attempts[at].merit()), attempts[at].diagnostics.len());
            self.give_up(migration, why, line.iter().copied().min_by_key(rank).unwrap_or(start))
        };

        // A model's edit can lay bare what a rule knows. No rule is withdrawn any more, as the edits may rest on it.
        let original = self.original(&migration.assessment()?.analysis)?;
        let mut draft = Draft::new(&self.book, &original, &attempts[base].steps, &migration.withdrawn)?;
        let rule_applies = base != start && by_rules <= MAX_ATTEMPTS && draft.treat(&attempts[base].diagnostics)?;
        let stronger_model = models.has_architect();
        let fixer = match next_move(
            &past,
            Means { rule_applies, model: true, stronger_model, max_attempts: by_rules + MAX_ATTEMPTS },
        ) {
            Move::Fix(Fixer::Rules) => {
                self.transform(&draft.steps, &migration.steps)?;
                return Ok(Update::Fixed { steps: draft.steps, withdrawn: migration.withdrawn.clone() });
            }
            _ if attempts[since..].iter().flat_map(|it| &it.trial).any(|trial| trial.out_of_budget) => {
                return give_up(Stop::OutOfBudget);
            }
            Move::Fix(fixer) => fixer,
            Move::GiveUp(why) => return give_up(why),
            Move::Done => return Err(Error::Bug("fix ran after a build that passes".into())),
        };

        let (repairer, failure) = (models.repairer(&self.options), causes::verification(&attempts[base]));
        self.options.progress.say(format!("{}: {}", repairer.model(fixer).name(), introduction(fixer)));
        let workshop = Arc::new(Workshop::open(self, migration, base).await?);
        let tried = repairer.attempt(&workshop, fixer, &failure, &learned(attempts)).await;
        models.save()?;
        let (trial, _) = tried?;
        if trial.out_of_budget && trial.edits.is_empty() && trial.spent.usage == Usage::default() {
            return give_up(Stop::OutOfBudget);
        }
        self.options.progress.say(told(&trial));
        let (mut steps, mut built) = (attempts[base].steps.clone(), None);
        if trial.changed() {
            let reason = format!("{}, in attempt {}. {}", trial.model, attempts.len() + 1, trial.hypothesis);
            let (edits, validation) = workshop.result()?;
            steps.push(Step::new(RULE, reason, edits));
            built = validation.map(|validation| Validation { steps: steps.clone(), ..validation });
        }
        self.transform(&steps, &steps)?;
        Ok(Update::Tried { steps, tried: Box::new(Tried { trial, base, built }) })
    }

    /// Validates a model's attempt. The integrity rules that need a passing build can still have it rolled back.
    pub async fn validate_tried(&self, migration: &Migration, tried: &Tried) -> Result<Validation, Error> {
        let (assessment, base, mut trial) =
            (migration.assessment()?, &migration.attempts[tried.base], tried.trial.clone());
        let mut validation = base.clone();
        if trial.changed() {
            let tree = self.tree_after(&migration.steps)?;
            validation = match &tried.built {
                Some(built) => built.clone(),
                None => {
                    let (steps, past) = (migration.steps.clone(), &migration.attempts);
                    self.validate(assessment, tree.clone(), steps, past, &Default::default()).await?
                }
            };
            if validation.diagnostics.is_empty() {
                let (original, level) = (self.original(&assessment.analysis)?, self.options.target.level());
                let (found, _) = self.integrity(assessment, &validation, &original.reopen(tree, level)?, None).await?;
                trial.violations = self.newly_broken(found.violations, &original, &base.steps)?;
            }
            if !trial.changed() {
                self.options.progress.say(told(&trial));
                self.transform(&base.steps, &base.steps)?;
                validation = base.clone();
            }
        }
        let validation = Validation { trial: Some(trial), ..validation };
        disk::replace(&self.workspace.out().join(LEARNINGS), learned(migration.attempts.iter().chain([&validation])))?;
        Ok(validation)
    }

    /// Those of `violations` that `steps` had not caused already. What a recipe broke is not held against a model.
    fn newly_broken(
        &self,
        mut violations: Vec<Finding>,
        original: &Project,
        steps: &[Step],
    ) -> Result<Vec<Finding>, Error> {
        if !violations.is_empty() {
            let earlier = original.reopen(self.tree_after(steps)?, self.options.target.level())?;
            let old = integrity::judge(self.options.target, original, &earlier, None, Vec::new())?.violations;
            violations.retain(|new| {
                !old.iter().any(|old| (&old.rule, &old.file, &old.message) == (&new.rule, &new.file, &new.message))
            });
        }
        Ok(violations)
    }
}

fn introduction(fixer: Fixer) -> &'static str {
    match fixer {
        Fixer::Recovery => "the errors repeat; one attempt at recovery",
        Fixer::StrongerModel => "taking over",
        Fixer::Model | Fixer::Rules => "working on what is left",
    }
}

fn told(trial: &Trial) -> String {
    let what = match (trial.violations.first(), &trial.interrupted) {
        (Some(violation), _) => format!("rolled back: {violation}"),
        (None, Some(why)) => format!("{} edited, then stopped: {why}", count(trial.edits.len(), "file")),
        (None, None) => format!("{} edited. {}", count(trial.edits.len(), "file"), trial.hypothesis),
    };
    format!("{}: {}", trial.model, crate::text::head(&what, 400))
}

fn learned<'a>(attempts: impl IntoIterator<Item = &'a Validation>) -> String {
    let tried = attempts.into_iter().filter_map(|it| Some((it.trial.as_ref()?, causes::verification(it))));
    learnings(tried.collect::<Vec<_>>().iter().map(|(trial, result)| (*trial, result)))
}

impl From<RepairError> for Error {
    fn from(error: RepairError) -> Self {
        use reode_harness::Error as Agent;
        let cause = match error {
            RepairError::Cancelled => return Self::Cancelled,
            RepairError::Project(cause) => cause,
            RepairError::Agent(error) => match *error {
                Agent::Slot { cause, .. } | Agent::Tool(reode_tools::BrokenTool { cause, .. }) => cause,
                other => other.into(),
            },
            other => other.into(),
        };
        cause.downcast().map_or_else(|cause| Self::Model(cause.to_string()), |own| *own)
    }
}

impl From<reode_llm::Error> for Error {
    fn from(error: reode_llm::Error) -> Self {
        Self::Model(error.to_string())
    }
}
