//! Asks for a rubric's grades, and reads them.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::json;

use crate::{
    Finding, Grade, Rubric, Submission,
    panel::Question,
    prompt::{Prompt, object},
    rubric::TOP,
};

/// One model's grades, and what the rubric makes of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scorecard {
    /// Whether the score reaches the threshold.
    pub passed: bool,
    /// The weighted mean, or the lowest hard criterion if that is lower.
    pub score: f64,
    /// One grade for each criterion, in the rubric's order.
    pub grades: Vec<Grade>,
}

impl Rubric {
    pub(crate) fn prompt(&self, submission: &Submission) -> Prompt {
        let criteria: String = self.criteria.iter().map(|it| format!("\n- {}: {}", it.name, it.description)).collect();
        let role = format!(
            "You grade a submission against its task and the evidence. For each criterion, first give your reason, \
             saying what must change if anything does. Then give a whole score from 0 (not met at all) to {TOP} \
             (fully met).\n\nCriteria:{criteria}\n\n{}",
            self.instructions
        );
        let score = json!({"type": "integer", "enum": Vec::from_iter(0..=TOP)});
        let grade = object([("reason", json!({"type": "string"})), ("score", score)]);
        let answer = object(self.criteria.iter().map(|criterion| (criterion.name.as_str(), grade.clone())));
        let Submission { task, payload, evidence } = submission;
        Prompt::new(role.trim_end(), answer, task, evidence, &[("submission", payload)])
    }

    /// For each criterion that a failing card has under the threshold, the lowest grade.
    pub(crate) fn findings(&self, failing: &[&Scorecard]) -> Vec<Finding> {
        let lowest = |index| {
            let grades = failing.iter().filter_map(|card| card.grades.get(index));
            grades.min_by(|a: &&Grade, b| a.score.total_cmp(&b.score)).filter(|grade| !self.passes(grade.score))
        };
        (0..self.criteria.len()).filter_map(lowest).map(|grade| Finding::new(&grade.criterion, &grade.reason)).collect()
    }
}

impl Question for Rubric {
    type Raw = Marks;
    type Answer = Scorecard;
    const TIE_IS_NO: bool = true;

    fn read(&self, Marks(marks): Marks) -> Result<Scorecard, String> {
        if let Some((name, _)) = marks.iter().find(|(name, _)| self.criteria.iter().all(|known| known.name != *name)) {
            return Err(format!("the answer grades `{name}`, which is not a criterion"));
        }
        let grade = |name: &String| {
            let mut given = marks.iter().filter(|(graded, _)| graded == name).map(|(_, mark)| mark);
            match (given.next(), given.next()) {
                (None, _) => Err(format!("the answer has no grade for `{name}`")),
                (_, Some(_)) => Err(format!("the answer grades `{name}` twice")),
                (Some(Mark { score, .. }), _) if *score > TOP => {
                    Err(format!("the score for `{name}` is {score}, outside 0 to {TOP}"))
                }
                (Some(Mark { reason, .. }), _) if reason.trim().is_empty() => {
                    Err(format!("the grade for `{name}` has no reason"))
                }
                (Some(Mark { reason, score }), _) => Ok(Grade {
                    criterion: name.clone(),
                    score: f64::from(*score) / f64::from(TOP),
                    reason: reason.clone(),
                }),
            }
        };
        let grades = self.criteria.iter().map(|criterion| grade(&criterion.name)).collect::<Result<Vec<_>, _>>()?;
        let score = self.score(&grades);
        Ok(Scorecard { passed: self.passes(score), score, grades })
    }

    fn is_aye(card: &Scorecard) -> bool {
        card.passed
    }
}

#[derive(Deserialize)]
struct Mark {
    reason: String,
    score: u8,
}

/// Every entry of the answer. A map would silently keep one of two grades for the same criterion.
pub(crate) struct Marks(Vec<(String, Mark)>);

impl<'de> Deserialize<'de> for Marks {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> de::Visitor<'de> for Marks {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with a grade for each criterion")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
