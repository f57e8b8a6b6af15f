use std::sync::Arc;

use reode_llm::{Budget, Spent};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    Cause, Check, Error, Finding, Grading, Judge, Panel, Rubric, Schema, Submission, Verdict, panel::deadlock,
};

/// Judges a [`Submission`]: first by checks, which are free, and only if they pass by a rubric that models grade.
/// Clones are cheap. The [crate's front page](crate) has an example.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Grader {
    checks: Judge<Submission>,
    rubric: Option<(Arc<Rubric>, Panel)>,
    budgets: Vec<Budget>,
}

impl Grader {
    /// A grader with no checks and no rubric yet, which passes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a check of the whole submission, with its task and evidence.
    pub fn check(self, check: impl Check<Submission> + 'static) -> Self {
        Self { checks: self.checks.check(check), ..self }
    }

    /// Adds a check of the payload as a `T`. A payload that is no `T` fails.
    pub fn check_payload<T: DeserializeOwned>(self, check: impl Check<T> + 'static) -> Self {
        self.check(move |submission: &Submission| match T::deserialize(&submission.payload) {
            Ok(payload) => check.check(&payload),
            Err(error) => Ok(vec![Finding::new("shape", error.to_string())]),
        })
    }

    /// Adds a check that the payload follows a JSON [`Schema`].
    pub fn schema(self, schema: &Value) -> Result<Self, Error> {
        let schema = Schema::new(schema)?;
        Ok(self.check(move |submission: &Submission| schema.check(&submission.payload)))
    }

    /// Sets the rubric, and the model or [`Panel`] that grades by it. A second rubric is an error.
    pub fn rubric(self, rubric: Rubric, panel: impl Into<Panel>) -> Result<Self, Error> {
        if self.rubric.is_some() {
            return Err(Error::Rubric("the grader already has one; put all criteria into one rubric".into()));
        }
        let panel = self.budgets.iter().try_fold(panel.into(), Panel::with_budget)?;
        rubric.validate()?;
        panel.validate()?;
        Ok(Self { rubric: Some((Arc::new(rubric), panel)), ..self })
    }

    /// Charges every call to `budget`, beside any that the models already have. Fails if the budget limits money and
    /// a model's price is unknown.
    pub fn with_budget(mut self, budget: &Budget) -> Result<Self, Error> {
        self.budgets.push(budget.clone());
        let rubric = self.rubric.map(|(rubric, panel)| panel.with_budget(budget).map(|panel| (rubric, panel)));
        Ok(Self { rubric: rubric.transpose()?, ..self })
    }

    /// The rubric and its panel, if they are set.
    pub fn settings(&self) -> Option<(&Rubric, &Panel)> {
        self.rubric.as_ref().map(|(rubric, panel)| (&**rubric, panel))
    }

    /// The same grader with a panel that always hears every seat.
    pub(crate) fn hearing_all(self) -> Self {
        Self { rubric: self.rubric.map(|(rubric, panel)| (rubric, panel.early_stop(false))), ..self }
    }

    /// Judges one submission. Whatever goes wrong is [`Verdict::Unjudged`], never a pass or a failure.
    /// Dropping the future cancels the calls.
    pub async fn grade(&self, submission: &Submission) -> Grading {
        let checked = match self.rubric {
            Some(_) if self.checks.is_empty() => Verdict::Pass,
            _ => self.checks.judge(submission),
        };
        let (Verdict::Pass, Some((rubric, panel))) = (&checked, self.settings()) else {
            let cause = matches!(checked, Verdict::Unjudged(_)).then_some(Cause::Check);
            return Grading { verdict: checked, cause, votes: Vec::new(), spent: Spent::default() };
        };
        let account = Budget::unlimited();
        let (outcome, votes) = panel.poll(rubric, &rubric.prompt(submission), &account).await;
        let mut grading = Grading { verdict: Verdict::Pass, cause: None, votes, spent: account.spent() };
        if let (None, Some(why)) = (outcome, deadlock(&grading.votes, panel.seats())) {
            (grading.verdict, grading.cause) = (Verdict::Unjudged(why.message), Some(why.cause));
        } else if outcome != Some(true) {
            let failing: Vec<_> = grading.cards().filter(|card| !card.passed).collect();
            grading.verdict = Verdict::Fail(rubric.findings(&failing));
        }
        grading
    }
}

/// A grader that runs the judge's checks on the payload.
impl<T: DeserializeOwned + 'static> From<Judge<T>> for Grader {
    fn from(judge: Judge<T>) -> Self {
        Self::new().check_payload(move |payload: &T| judge.findings(payload))
    }
}
