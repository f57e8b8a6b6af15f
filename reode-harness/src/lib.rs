//! The decisions of a repair loop: verify, fix, verify again.
//!
//! [`next_move`] is a pure function from the past [`Attempt`]s to the next [`Move`], for any verifier. What counts is
//! what the verifier saw, never what a fixer said.
//!
//! ```
//! use reode_harness::{Attempt, Fixer, Means, Move, Stop, next_move};
//!
//! let means = Means { rule_applies: false, model: true, stronger_model: true, max_attempts: 10 };
//! let mut past = vec![Attempt { fixer: Fixer::Rules, errors: Some("E1") }];
//! assert_eq!(next_move(&past, means), Move::Fix(Fixer::Model));
//!
//! past.push(Attempt { fixer: Fixer::Model, errors: Some("E2") });
//! past.push(Attempt { fixer: Fixer::Model, errors: Some("E3") });
//! assert_eq!(next_move(&past, means), Move::Fix(Fixer::StrongerModel));
//!
//! let rules_only = Means { model: false, stronger_model: false, ..means };
//! assert_eq!(next_move(&past, rules_only), Move::GiveUp(Stop::NoRuleApplies));
//! ```

mod repair;

pub use repair::{Attempt, Fixer, Means, Move, Stop, next_move};
