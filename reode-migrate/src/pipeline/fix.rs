//! Applies the rule book to what the last build showed, or gives up.

use reode_harness::{Attempt, Fixer, Means, Move, next_move};

use super::session::Session;
use super::state::{Migration, Update};
use super::validate::Validation;
use crate::error::Error;
use crate::maven::{Diagnostic, DiagnosticKind, fingerprint};
use crate::rules::{self, Draft, Step};

/// The most builds on the target JDK.
pub const MAX_ATTEMPTS: usize = 15;

/// The steps to build, and the rules that are withdrawn by then.
type Way = (Vec<Step>, Vec<String>);

/// More lost tests than this are no accident.
const FLAKY_AT_MOST: usize = 3;

impl Session {
    pub fn fix(&self, migration: &Migration) -> Result<Update, Error> {
        let fixed = self.next_steps(migration)?;
        let attempt = |past: &Validation| Attempt { fixer: Fixer::Rules, errors: Some(fingerprint(&past.diagnostics)) };
        let past: Vec<_> = migration.attempts.iter().map(attempt).collect();
        let means =
            Means { rule_applies: fixed.is_some(), model: false, stronger_model: false, max_attempts: MAX_ATTEMPTS };
        match (next_move(&past, means), fixed) {
            (Move::Fix(Fixer::Rules), Some((steps, withdrawn))) => {
                self.transform(&steps, &migration.steps)?;
                Ok(Update::Fixed { steps, withdrawn })
            }
            (Move::GiveUp(why), _) => {
                // The way that did best is kept: the one that builds, with the fewest problems, and else the first.
                let ends = migration.attempts.iter().enumerate().filter(|(at, attempt)| {
                    migration.attempts.get(at + 1).is_none_or(|next| !next.steps.starts_with(&attempt.steps))
                });
                let (attempt, best) = ends
                    .min_by_key(|(_, attempt)| (!attempt.build.succeeded, attempt.diagnostics.len()))
                    .ok_or_else(|| Error::Bug("fix ran before validate".into()))?;
                self.options.progress.say(format!("stopping, because {why}"));
                self.transform(&best.steps, &best.steps)?;
                Ok(Update::GaveUp { why, attempt })
            }
            (other, _) => Err(Error::Bug(format!("the repair loop chose {other:?}"))),
        }
    }

    /// What to build next, if the book has anything left to try.
    fn next_steps(&self, migration: &Migration) -> Result<Option<Way>, Error> {
        let (assessment, last) = (migration.assessment()?, migration.current()?);
        let original = self.original(&assessment.analysis)?;
        let withdrawn = migration.withdrawn.clone();
        let mut draft = Draft::new(&self.book, &original, &migration.steps, &migration.withdrawn)?;

        // What the build newly printed can explain a test whose own trace does not.
        let lost_tests = || last.diagnostics.iter().filter(|diagnostic| diagnostic.kind == DiagnosticKind::Test);
        let news = last.build.clues.iter().filter(|clue| !assessment.baseline.build.clues.contains(clue));
        let clues: Vec<_> = lost_tests()
            .take(1)
            .flat_map(|test| news.clone().map(|clue| Diagnostic::new(DiagnosticKind::Test, test.file.clone(), clue)))
            .collect();
        if draft.treat(&last.diagnostics)? || draft.treat(&clues)? {
            return Ok(Some((draft.steps, withdrawn)));
        }
        for suspect in draft.suspects(&last.diagnostics) {
            let without = [&withdrawn[..], std::slice::from_ref(&suspect.rule)].concat();
            let mut again = Draft::new(&self.book, &original, &[], &without)?;
            again.retake(&migration.steps)?;
            if rules::incompatibilities(&self.book, &again.project, &original)?.is_empty() {
                self.options.progress.say(format!("{}: withdrawn, to try another way", suspect.rule));
                return Ok(Some((again.steps, without)));
            }
        }
        // Tests that fail in turns are flaky for sure, and earn one more build.
        let same_steps = migration.attempts.iter().filter(|attempt| attempt.steps == migration.steps);
        let failures: Vec<_> = same_steps.map(|attempt| fingerprint(&attempt.diagnostics)).collect();
        let may_be_flaky = (failures.len() == 1 || matches!(&failures[..], [first, second] if first != second))
            && last.diagnostics.len() <= FLAKY_AT_MOST
            && lost_tests().count() == last.diagnostics.len();
        if may_be_flaky {
            self.options.progress.say("building once more, in case the tests are flaky");
        }
        Ok(may_be_flaky.then_some((draft.steps, withdrawn)))
    }
}
