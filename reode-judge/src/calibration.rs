//! How well verdicts agree with labels, and with each other.

use std::{collections::HashMap, hash::Hash};

use serde::{Deserialize, Serialize};

/// A judge's record on labelled cases. Shares run from 0 to 1.
///
/// Each case has a label and one verdict for each time that it was judged: repeated runs of a grader, or the two
/// [`orders`](crate::Comparison::orders) of a comparison. `None` is no verdict, which is never right.
///
/// ```
/// use reode_judge::{Calibration, Side::{First, Second}};
///
/// let cases = [(First, [Some(First), Some(First)]), (Second, [Some(First), Some(Second)])];
/// let calibration = Calibration::of(cases).unwrap();
/// assert_eq!((calibration.accuracy, calibration.consistency, calibration.kappa), (0.75, 0.5, Some(0.5)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Calibration {
    /// The number of cases that were judged at least once.
    pub cases: usize,
    /// The share of runs whose verdict is the label.
    pub accuracy: f64,
    /// The share of runs without a verdict.
    pub unjudged: f64,
    /// Cohen's kappa between verdicts and labels; `None` if chance alone would always agree.
    pub kappa: Option<f64>,
    /// The share of cases that are right in every run.
    pub always_right: f64,
    /// The share of cases with the same outcome in every run, be it no verdict. For pairs, the order consistency.
    pub consistency: f64,
    /// The chance that two verdicts on one case differ; `None` if no case has two.
    pub flip_rate: Option<f64>,
}

impl Calibration {
    /// Measures `(label, verdicts)` cases; `None` if there is no run at all.
    pub fn of<L, V>(cases: impl IntoIterator<Item = (L, V)>) -> Option<Self>
    where
        L: Clone + Eq + Hash,
        V: IntoIterator<Item = Option<L>>,
    {
        let pairs_among = |count: u64| count * count.saturating_sub(1) / 2;
        let (mut labelled, mut judged) = (HashMap::<L, u64>::new(), HashMap::<Option<L>, u64>::new());
        let (mut counted, mut right, mut always_right, mut steady, mut pairs, mut flips) = (0, 0, 0, 0, 0, 0);
        for (label, verdicts) in cases {
            let mut outcomes = HashMap::new();
            verdicts.into_iter().for_each(|verdict| *outcomes.entry(verdict).or_insert(0) += 1);
            let runs: u64 = outcomes.values().sum();
            if runs == 0 {
                continue;
            }
            let hits = outcomes.get(&Some(label.clone())).copied().unwrap_or(0);
            let given = || outcomes.iter().filter(|(verdict, _)| verdict.is_some()).map(|(_, count)| *count);
            counted += 1;
            right += hits;
            always_right += u64::from(hits == runs);
            steady += u64::from(outcomes.len() == 1);
            pairs += pairs_among(given().sum());
            flips += pairs_among(given().sum()) - given().map(pairs_among).sum::<u64>();
            *labelled.entry(label).or_default() += runs;
            outcomes.into_iter().for_each(|(verdict, count)| *judged.entry(verdict).or_default() += count);
        }
        let runs: u64 = labelled.values().sum();
        let times = |verdict| judged.get(&verdict).copied().unwrap_or(0);
        let chance = share(labelled.into_iter().map(|(label, count)| count * times(Some(label))).sum(), runs * runs)?;
        let accuracy = share(right, runs)?;
        Some(Self {
            cases: counted as usize,
            accuracy,
            unjudged: share(times(None), runs)?,
            kappa: (chance < 1.0).then(|| (accuracy - chance) / (1.0 - chance)),
            always_right: share(always_right, counted)?,
            consistency: share(steady, counted)?,
            flip_rate: share(flips, pairs),
        })
    }
}

fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// A threshold that was fitted to labels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Threshold {
    /// What to give to [`Rubric::threshold`](crate::Rubric::threshold).
    pub value: f64,
    /// Its accuracy on the cases that it was fitted to, which flatters it.
    pub accuracy: f64,
}

impl Threshold {
    /// The threshold that sorts most `(should pass, score)` cases rightly, and the strictest of those that tie. It lies
    /// midway between two scores. `None` unless there are cases of both kinds with a score from 0 to 1.
    ///
    /// ```
    /// let best = reode_judge::Threshold::best([(false, 0.25), (false, 0.75), (true, 1.0)]).unwrap();
    /// assert_eq!((best.value, best.accuracy), (0.875, 1.0));
    /// ```
    pub fn best(cases: impl IntoIterator<Item = (bool, f64)>) -> Option<Self> {
        let mut cases: Vec<_> = cases.into_iter().filter(|(_, score)| (0.0..=1.0).contains(score)).collect();
        cases.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut right = cases.iter().filter(|(label, _)| *label).count();
        if right == 0 || right == cases.len() {
            return None;
        }
        // Raises the threshold from 0 past one score after another, so that each in turn fails.
        let (mut candidates, mut below) = (Vec::new(), 0.0);
        for equal in cases.chunk_by(|a, b| a.1 == b.1) {
            let score = equal.first()?.1;
            candidates.extend((score > 0.0).then(|| (right, f64::midpoint(below, score))));
            let good = equal.iter().filter(|(label, _)| *label).count();
            (right, below) = (right - good + (equal.len() - good), score);
        }
        candidates.extend((below < 1.0).then(|| (right, f64::midpoint(below, 1.0))));
        let (right, value) = candidates.into_iter().max_by_key(|(right, _)| *right)?;
        Some(Self { value, accuracy: right as f64 / cases.len() as f64 })
    }
}
