//! Escalation and convergence, as a pure function.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Failed attempts of the first model after which the stronger one takes over.
const ESCALATE_AFTER: usize = 2;
/// Attempts in a row with the same errors that count as being stuck.
const STUCK_AFTER: usize = 3;

/// Who makes an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fixer {
    /// Known fixes, which cost nothing.
    Rules,
    /// The first model.
    Model,
    /// The model that takes over when the first one has failed twice.
    StrongerModel,
    /// The strongest model there is, told that the loop is stuck. It gets one attempt.
    Recovery,
}

/// A fix, and what the verifier saw after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt<F> {
    /// Who made it.
    pub fixer: Fixer,
    /// A fingerprint of the errors that were left, or `None` if the verifier passed.
    pub errors: Option<F>,
}

/// What the loop can still use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Means {
    /// Whether a rule has a fix for the latest errors.
    pub rule_applies: bool,
    /// Whether there is a first model.
    pub model: bool,
    /// Whether there is a model to escalate to.
    pub stronger_model: bool,
    /// The most attempts to make.
    pub max_attempts: usize,
}

/// What to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// The verifier passed.
    Done,
    /// Make another attempt.
    Fix(Fixer),
    /// End with the verifier failing.
    GiveUp(Stop),
}

/// Why a loop gave up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// No rule applies, and there is no model.
    NoRuleApplies,
    /// The same errors came three times in a row, or came back after others.
    ErrorsRepeat,
    /// [`Means::max_attempts`] is reached.
    AttemptLimit,
    /// The budget cannot pay for another call. The loop around [`next_move`] finds this.
    OutOfBudget,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoRuleApplies => "no rule applies",
            Self::ErrorsRepeat => "the errors repeat",
            Self::AttemptLimit => "the limit of attempts is reached",
            Self::OutOfBudget => "the budget is used up",
        })
    }
}

/// Picks the next move: rules before models, the stronger model after two failures of the first, and one recovery
/// attempt before giving up on errors that repeat. Rules that are stuck hand over to the first model.
///
/// ```
/// use reode_harness::{Attempt, Fixer, Means, Move, next_move};
///
/// let means = Means { rule_applies: false, model: true, stronger_model: true, max_attempts: 10 };
/// let mut past = vec![Attempt { fixer: Fixer::Rules, errors: Some("E1") }];
/// assert_eq!(next_move(&past, means), Move::Fix(Fixer::Model));
///
/// past.push(Attempt { fixer: Fixer::Model, errors: Some("E2") });
/// past.push(Attempt { fixer: Fixer::Model, errors: Some("E3") });
/// assert_eq!(next_move(&past, means), Move::Fix(Fixer::StrongerModel));
/// ```
pub fn next_move<F: PartialEq>(past: &[Attempt<F>], means: Means) -> Move {
    if past.last().is_some_and(|attempt| attempt.errors.is_none()) {
        return Move::Done;
    }
    if past.len() >= means.max_attempts {
        return Move::GiveUp(Stop::AttemptLimit);
    }
    let made_by = |fixer| past.iter().filter(|attempt| attempt.fixer == fixer).count();
    let stuck = errors_repeat(past);
    if means.rule_applies && !stuck {
        Move::Fix(Fixer::Rules)
    } else if !means.model && !means.stronger_model {
        Move::GiveUp(if stuck { Stop::ErrorsRepeat } else { Stop::NoRuleApplies })
    } else if stuck && made_by(Fixer::Recovery) > 0 {
        Move::GiveUp(Stop::ErrorsRepeat)
    } else if stuck && made_by(Fixer::Rules) < past.len() {
        Move::Fix(Fixer::Recovery)
    } else if means.stronger_model && (!means.model || made_by(Fixer::Model) >= ESCALATE_AFTER) {
        Move::Fix(Fixer::StrongerModel)
    } else {
        Move::Fix(Fixer::Model)
    }
}

/// Whether the latest errors are no news: A-A-A, or A-B-A with any number of others between.
fn errors_repeat<F: PartialEq>(past: &[Attempt<F>]) -> bool {
    let Some(last) = past.last() else { return false };
    let same = |attempt: &&Attempt<F>| attempt.errors == last.errors;
    let in_a_row = past.iter().rev().take_while(same).count();
    in_a_row >= STUCK_AFTER || past.iter().filter(same).count() > in_a_row
}

#[cfg(test)]
mod tests {
    use super::Fixer::{Model, Recovery, Rules, StrongerModel};
    use super::*;

    const RULES: Means = Means { rule_applies: true, model: false, stronger_model: false, max_attempts: 9 };
    const MODELS: Means = Means { rule_applies: false, model: true, stronger_model: true, max_attempts: 9 };

    fn after(past: &[(Fixer, char)], means: Means) -> Move {
        let attempt = |&(fixer, errors)| Attempt { fixer, errors: (errors != '.').then_some(errors) };
        next_move(&past.iter().map(attempt).collect::<Vec<_>>(), means)
    }

    #[test]
    fn only_the_verifier_ends_the_loop_well() {
        assert_eq!(after(&[(Rules, 'a'), (Model, '.')], Means { max_attempts: 2, ..MODELS }), Move::Done);
        assert_eq!(after(&[], RULES), Move::Fix(Rules));
    }

    #[test]
    fn rules_come_before_models() {
        assert_eq!(after(&[(Rules, 'a'), (Model, 'b')], Means { rule_applies: true, ..MODELS }), Move::Fix(Rules));
    }

    #[test]
    fn rules_stop_when_none_applies_or_errors_repeat() {
        let repeat = Move::GiveUp(Stop::ErrorsRepeat);
        assert_eq!(after(&[(Rules, 'a')], Means { rule_applies: false, ..RULES }), Move::GiveUp(Stop::NoRuleApplies));
        assert_eq!(after(&[(Rules, 'a'); 2], RULES), Move::Fix(Rules));
        assert_eq!(after(&[(Rules, 'a'); 3], RULES), repeat);
        assert_eq!(after(&[(Rules, 'a'), (Rules, 'b'), (Rules, 'a')], RULES), repeat);
    }

    #[test]
    fn stuck_rules_hand_over_to_the_first_model() {
        assert_eq!(after(&[(Rules, 'a'); 3], Means { rule_applies: true, ..MODELS }), Move::Fix(Model));
    }

    #[test]
    fn the_stronger_model_takes_over_after_two_failures() {
        let twice = [(Rules, 'a'), (Model, 'b'), (Model, 'c')];
        assert_eq!(after(&twice[..2], MODELS), Move::Fix(Model));
        assert_eq!(after(&twice, MODELS), Move::Fix(StrongerModel));
        assert_eq!(after(&twice, Means { stronger_model: false, ..MODELS }), Move::Fix(Model));
    }

    #[test]
    fn one_recovery_comes_before_giving_up() {
        let past = [(Rules, 'a'), (Model, 'a'), (Model, 'a'), (Recovery, 'a')];
        assert_eq!(after(&past[..3], MODELS), Move::Fix(Recovery));
        assert_eq!(after(&past, MODELS), Move::GiveUp(Stop::ErrorsRepeat));
    }

    #[test]
    fn attempts_are_limited() {
        let means = Means { max_attempts: 2, ..RULES };
        assert_eq!(after(&[(Rules, 'a'), (Rules, 'b')], means), Move::GiveUp(Stop::AttemptLimit));
    }
}
