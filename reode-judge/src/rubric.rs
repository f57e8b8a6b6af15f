//! Criteria, and the arithmetic from their scores to a pass.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The best score that a model can give for a criterion.
pub(crate) const TOP: u8 = 10;
const MOST_CRITERIA: usize = 200;

/// Weighted criteria and the one threshold.
///
/// ```
/// use reode_judge::{Criterion, Rubric};
///
/// let rubric = Rubric::new([Criterion::new("accurate", "Every figure is in the evidence").weight(3.0).hard()]);
/// let json = r#"{"criteria": [
///     {"name": "accurate", "description": "Every figure is in the evidence", "weight": 3, "hard": true}]}"#;
/// assert_eq!(serde_json::from_str::<Rubric>(json)?, rubric);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "Weighted criteria and the threshold for a pass.")]
#[non_exhaustive]
pub struct Rubric {
    /// What the submission is graded on.
    #[schemars(length(min = 1, max = MOST_CRITERIA))]
    pub criteria: Vec<Criterion>,
    /// What the weighted mean, and each hard criterion by itself, must reach: above 0 and at most 1.
    #[serde(default = "usual_threshold")]
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    pub threshold: f64,
    /// Guidance for the grading model, beside the criteria.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub instructions: String,
}

fn usual_threshold() -> f64 {
    0.7
}

/// One thing on which a submission is graded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Criterion {
    /// Its name, unique in the rubric.
    pub name: String,
    /// What a submission that meets it is like.
    pub description: String,
    /// Its share of the mean, relative to the other criteria.
    #[serde(default = "usual_weight")]
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub weight: f64,
    /// Whether a score under the threshold fails the submission, whatever the mean.
    #[serde(default)]
    pub hard: bool,
}

fn usual_weight() -> f64 {
    1.0
}

impl Criterion {
    /// A criterion of weight 1 that is not hard.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self { name: name.into(), description: description.into(), weight: usual_weight(), hard: false }
    }

    /// Sets the weight.
    #[must_use]
    pub fn weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// Makes the criterion one that no other can make up for.
    #[must_use]
    pub fn hard(self) -> Self {
        Self { hard: true, ..self }
    }
}

/// What one model made of one criterion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grade {
    /// The criterion's name.
    pub criterion: String,
    /// The score, from 0 to 1.
    pub score: f64,
    /// The model's reason.
    pub reason: String,
}

impl Rubric {
    /// A rubric with a threshold of 0.7.
    pub fn new(criteria: impl IntoIterator<Item = Criterion>) -> Self {
        Self { criteria: criteria.into_iter().collect(), threshold: usual_threshold(), instructions: String::new() }
    }

    /// Sets the threshold.
    #[must_use]
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold, ..self }
    }

    /// Sets guidance for the grading model.
    #[must_use]
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: instructions.into(), ..self }
    }

    /// Fails if the rubric cannot be scored. [`Grader::rubric`](crate::Grader::rubric) does this itself.
    pub fn validate(&self) -> Result<(), Error> {
        let refuse = |problem| Err(Error::Rubric(problem));
        if !(1..=MOST_CRITERIA).contains(&self.criteria.len()) {
            return refuse(format!("it has {} criteria, and needs 1 to {MOST_CRITERIA}", self.criteria.len()));
        }
        if !(self.threshold > 0.0 && self.threshold <= 1.0) {
            return refuse(format!("its threshold is {}, and must be above 0 and at most 1", self.threshold));
        }
        let (mut names, mut total) = (HashSet::new(), 0.0);
        for Criterion { name, description, weight, hard: _ } in &self.criteria {
            total += weight;
            if name.trim().is_empty() || description.trim().is_empty() {
                return refuse(format!("the criterion `{name}` needs both a name and a description"));
            } else if !names.insert(name) {
                return refuse(format!("two criteria are named `{name}`; rename one"));
            } else if !(*weight > 0.0 && total.is_finite()) {
                return refuse(format!("the weight of `{name}` is {weight}, and must be a finite number above 0"));
            }
        }
        Ok(())
    }

    /// The highest threshold that `grades`, one for each criterion in order, would pass.
    pub(crate) fn score(&self, grades: &[Grade]) -> f64 {
        let graded = || self.criteria.iter().zip(grades);
        let total: f64 = self.criteria.iter().map(|criterion| criterion.weight).sum();
        let mean: f64 = graded().map(|(criterion, grade)| criterion.weight / total * grade.score).sum();
        // Rounded, or straight sevens could come to 0.6999999999999998 and miss 0.7.
        let mean = (mean * 1e12).round() / 1e12;
        graded().filter(|(criterion, _)| criterion.hard).map(|(_, grade)| grade.score).fold(mean, f64::min)
    }

    pub(crate) fn passes(&self, score: f64) -> bool {
        score >= self.threshold
    }
}
