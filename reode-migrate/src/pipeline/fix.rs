//! Applies the rule book to what the last build showed, and then hands over to a model or gives up.

use std::cmp::Reverse;
use std::sync::Arc;

use reode_harness::{Attempt, Fixer, Means, Move, Stop, next_move};

use super::session::Session;
use super::state::{Migration, Update};
use super::validate::{Validation, deserves_another_build};
use crate::error::Error;
use crate::maven::{Diagnostic, DiagnosticKind};
use crate::project::Project;
use crate::rules::{self, Draft, Step};
use crate::{openrewrite, pins};

/// The most builds on the target JDK before any model is asked.
pub const MAX_ATTEMPTS: usize = 15;

/// The most ways in a row that may turn out to have been built already.
const MAX_DETOURS: usize = 100;

/// What to build next.
pub struct Way {
    pub steps: Vec<Step>,
    /// The rules that are withdrawn by then.
    pub withdrawn: Vec<String>,
}

impl Session {
    pub async fn fix(self: &Arc<Self>, migration: &Migration) -> Result<Update, Error> {
        let by_rules = &migration.attempts[..migration.first_by_model().unwrap_or(migration.attempts.len())];
        let (best, _) = best(by_rules).ok_or_else(|| Error::Bug("fix ran before validate".into()))?;
        if let Some(models) = self.models.as_ref().filter(|_| by_rules.len() < migration.attempts.len()) {
            return self.fix_with_models(models, migration, best).await;
        }
        let way = self.next_way(migration)?.or_else(|| self.best_way_again(migration));
        // Rules cannot go in circles, since each step and each withdrawal happens once. So their errors are always news.
        let past: Vec<_> =
            (0..migration.attempts.len()).map(|at| Attempt { fixer: Fixer::Rules, errors: Some(at) }).collect();
        let means =
            Means { rule_applies: way.is_some(), model: false, stronger_model: false, max_attempts: MAX_ATTEMPTS };
        match (next_move(&past, means), way) {
            (Move::Fix(Fixer::Rules), Some(way)) => {
                let Way { steps, withdrawn } = self.rehearse(migration, way).await?;
                self.transform(&steps, &migration.steps)?;
                Ok(Update::Fixed { steps, withdrawn })
            }
            (Move::GiveUp(why), _) => match &self.models {
                Some(models) => self.fix_with_models(models, migration, best).await,
                None => self.give_up(migration, why, best),
            },
            (other, _) => Err(Error::Bug(format!("the repair loop chose {other:?}"))),
        }
    }

    /// Goes back to `attempt`, and ends there.
    pub fn give_up(&self, migration: &Migration, why: Stop, attempt: usize) -> Result<Update, Error> {
        let steps = &migration.attempts[attempt].steps;
        self.options.progress.say(format!("stopping, because {why}"));
        self.transform(steps, steps).map(|()| Update::GaveUp { why, attempt })
    }

    /// What to build next, if the book has anything left to try.
    fn next_way(&self, migration: &Migration) -> Result<Option<Way>, Error> {
        let original = self.original(&migration.assessment()?.analysis)?;
        let mut way = Way { steps: migration.steps.clone(), withdrawn: migration.withdrawn.clone() };
        let mut result = migration.current()?;
        for _ in 0..MAX_DETOURS {
            way = match self.treat_or_withdraw(migration, &original, &way, result)? {
                Some(next) => next,
                None => {
                    let Some(earlier) = roll_back(&migration.attempts, &way, result) else { return Ok(None) };
                    let rule = earlier.withdrawn.last().map_or("", String::as_str);
                    self.options.progress.say(format!("{rule}: rolled back, since the result is worse"));
                    earlier
                }
            };
            // What has been built already is not built again.
            let (tree, mut known) = (self.tree_after(&way.steps)?, None);
            for attempt in &migration.attempts {
                known = self.tree_after(&attempt.steps)?.edited().eq(tree.edited()).then_some(attempt).or(known);
            }
            let Some(known) = known else { return Ok(Some(way)) };
            result = known;
        }
        Ok(None)
    }

    /// Before the best attempt is reported as failed, it gets the chance to show that it was only flaky.
    fn best_way_again(&self, Migration { attempts, withdrawn, .. }: &Migration) -> Option<Way> {
        let (_, best) = best(attempts).filter(|(_, best)| deserves_another_build(&best.steps, attempts))?;
        self.options.progress.say("building once more, in case the failure is flaky");
        Some(Way { steps: best.steps.clone(), withdrawn: withdrawn.clone() })
    }

    /// `result` is what came of `way`.
    fn treat_or_withdraw(
        &self,
        migration: &Migration,
        original: &Project,
        way: &Way,
        result: &Validation,
    ) -> Result<Option<Way>, Error> {
        let mut draft = Draft::new(&self.book, original, &way.steps, &way.withdrawn)?;
        // What the build newly printed can explain a test whose own trace does not.
        let old_clues = &migration.assessment()?.baseline.build.clues;
        let news = result.build.clues.iter().filter(|clue| !old_clues.contains(clue));
        let lost_test = result.diagnostics.iter().find(|diagnostic| diagnostic.kind == DiagnosticKind::Test);
        let clues: Vec<_> = lost_test
            .iter()
            .flat_map(|test| news.clone().map(|clue| Diagnostic::new(DiagnosticKind::Test, test.file.clone(), clue)))
            .collect();
        if draft.treat(&result.diagnostics)? || draft.treat(&clues)? {
            return Ok(Some(Way { steps: draft.steps, withdrawn: way.withdrawn.clone() }));
        }
        let foundation = way.steps.iter().take_while(|step| [pins::RULE, openrewrite::RULE].contains(&&*step.rule));
        let foundation: Vec<_> = foundation.cloned().collect();
        for suspect in draft.suspects(&result.diagnostics) {
            let without = [&way.withdrawn[..], std::slice::from_ref(&suspect.rule)].concat();
            let mut again = Draft::new(&self.book, original, &foundation, &without)?;
            again.retake(&way.steps[foundation.len()..])?;
            if rules::incompatibilities(&self.book, &again.project, original)?.is_empty() {
                self.options.progress.say(format!("{}: withdrawn, to try another way", suspect.rule));
                return Ok(Some(Way { steps: again.steps, withdrawn: without }));
            }
        }
        Ok(None)
    }
}

/// Goes back to where `way` did better, without the rule that it took from there.
fn roll_back(attempts: &[Validation], way: &Way, result: &Validation) -> Option<Way> {
    let is_on_the_way = |earlier: &Validation| way.steps.starts_with(&earlier.steps) && way.steps != earlier.steps;
    let better = attempts.iter().rfind(|earlier| is_on_the_way(earlier) && earlier.merit() > result.merit())?;
    let blamed = &way.steps[better.steps.len()..].iter().find(|step| !step.edits.is_empty())?.rule;
    let withdrawn = [&way.withdrawn[..], std::slice::from_ref(blamed)].concat();
    (!way.withdrawn.contains(blamed)).then(|| Way { steps: better.steps.clone(), withdrawn })
}

/// The attempt with the most merit. Among equals, the end of a way, then the one with the fewest problems, then the first.
fn best(attempts: &[Validation]) -> Option<(usize, &Validation)> {
    attempts.iter().enumerate().min_by_key(|(at, attempt)| {
        let goes_on = attempts.get(at + 1).is_some_and(|next| next.steps.starts_with(&attempt.steps));
        (Reverse(attempt.merit()), goes_on, attempt.diagnostics.len())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maven::Build;
    use crate::tree::FileEdit;

    fn attempt(rules: &str, succeeded: bool) -> Validation {
        let step =
            |rule| Step::new(rule, String::new(), vec![FileEdit { path: "pom.xml".into(), splices: Vec::new() }]);
        let build = Build { succeeded, ..Build::default() };
        Validation { steps: rules.split(' ').map(step).collect(), build, ..Validation::default() }
    }

    #[test]
    fn a_rule_whose_result_is_worse_is_rolled_back_and_never_kept() {
        let back_from = |attempts: &[Validation]| {
            let last = attempts.last().unwrap();
            let way = roll_back(attempts, &Way { steps: last.steps.clone(), withdrawn: Vec::new() }, last)?;
            Some((way.steps.len(), way.withdrawn))
        };
        let worse = [attempt("level", true), attempt("level raise", false), attempt("level raise mend", false)];
        assert_eq!(back_from(&worse), Some((1, vec!["raise".to_owned()])));
        assert_eq!(best(&worse).unwrap().0, 0);

        let further = [attempt("level", false), attempt("level raise", false)];
        assert_eq!((back_from(&further), best(&further).unwrap().0), (None, 1));
    }
}
