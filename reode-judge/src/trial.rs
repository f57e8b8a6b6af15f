//! Runs a grader on labelled cases.

use futures::{StreamExt, future, stream};
use serde::{Deserialize, Serialize};

use crate::{Calibration, Grader, Grading, Submission, Threshold};

/// The cases that are graded at the same time.
const CONCURRENCY: usize = 4;

/// What [`Grader::calibrate`] found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct Trial {
    /// The record at the rubric's own threshold; `None` if nothing was graded.
    pub calibration: Option<Calibration>,
    /// The threshold that would have done best; `None` without a rubric, or without cases of both kinds.
    pub best_threshold: Option<Threshold>,
    /// The gradings of each case.
    pub gradings: Vec<Vec<Grading>>,
}

impl Grader {
    /// Grades each `(submission, should pass)` case `repeats` times, four cases at a time. Every seat is heard, since a
    /// vote that is settled at one threshold may be open at another.
    ///
    /// ```
    /// use reode_judge::{Criterion, Grader, Rubric, Submission, scripted};
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), reode_judge::Error> {
    /// let lenient = scripted(|_, asked| (if asked.messages[0].text().contains("Oslo") { 10 } else { 8 }, "Fine.".into()));
    /// let grader = Grader::new().rubric(Rubric::new([Criterion::new("true", "It is true")]), lenient.model())?;
    /// let case = |answer, label| (Submission::new("Name Norway's capital", answer), label);
    /// let trial = grader.calibrate(&[case("Oslo", true), case("Bergen", false)], 3).await;
    /// assert_eq!(trial.calibration.unwrap().accuracy, 0.5);
    /// assert_eq!(trial.best_threshold.unwrap().value, 0.9);
    /// # Ok(()) }
    /// ```
    pub async fn calibrate(&self, cases: &[(Submission, bool)], repeats: usize) -> Trial {
        let grader = self.clone().hearing_all();
        let runs = |case| future::join_all((0..repeats).map(|_| grader.grade(case)));
        let runs: Vec<_> = cases.iter().map(|(case, _)| async move { runs(case).await }).collect();
        let gradings: Vec<_> = stream::iter(runs).buffered(CONCURRENCY).collect().await;
        let labelled = || cases.iter().map(|(_, label)| *label).zip(&gradings);
        let scores = labelled().flat_map(|(label, runs)| runs.iter().filter_map(move |run| Some((label, score(run)?))));
        Trial {
            calibration: Calibration::of(labelled().map(|(label, runs)| (label, runs.iter().map(Grading::passed)))),
            best_threshold: self.settings().and_then(|_| Threshold::best(scores)),
            gradings,
        }
    }
}

/// The highest threshold at which a full vote would have passed. What a check failed passes at none.
fn score(grading: &Grading) -> Option<f64> {
    if grading.votes.is_empty() {
        return (grading.passed() == Some(false)).then_some(0.0);
    }
    let mut scores: Vec<_> = grading.cards().map(|card| card.score).collect();
    scores.sort_by(|a, b| b.total_cmp(a));
    scores.get(grading.votes.len() / 2).copied()
}
