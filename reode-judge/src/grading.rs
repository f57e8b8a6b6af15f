use reode_llm::Spent;
use serde::{Deserialize, Serialize};

use crate::{Cause, Scorecard, Verdict, Vote};

/// What a [`Grader`](crate::Grader) decided, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct Grading {
    /// The decision. A failure has a finding for each broken check or, after those, each criterion that fell short.
    pub verdict: Verdict,
    /// The kind of cause, if the verdict is [`Verdict::Unjudged`].
    pub cause: Option<Cause>,
    /// The votes that settled it; none if no model was needed.
    pub votes: Vec<Vote<Scorecard>>,
    /// What the calls used. The budgets of the grader have already been charged with it.
    pub spent: Spent,
}

impl Grading {
    /// The share of the votes that agree with the verdict; `None` without votes or a verdict.
    pub fn agreement(&self) -> Option<f64> {
        let agreeing = self.cards().filter(|card| card.passed == self.verdict.passed()).count();
        (agreeing > 0 && self.cause.is_none()).then(|| agreeing as f64 / self.votes.len() as f64)
    }

    /// Whether it passed; `None` if it could not be judged.
    pub fn passed(&self) -> Option<bool> {
        self.cause.is_none().then(|| self.verdict.passed())
    }

    pub(crate) fn cards(&self) -> impl Iterator<Item = &Scorecard> {
        self.votes.iter().filter_map(|vote| vote.answer.as_ref().ok())
    }
}
