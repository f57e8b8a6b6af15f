use std::time::Duration;

use reode_judge::*;
use reode_llm::{Fault, FaultKind, Model, Request, Script, Turn};
use serde_json::json;

pub fn rubric() -> Rubric {
    Rubric::new([Criterion::new("accurate", "Every figure is in the evidence")])
}

pub fn submission() -> Submission {
    Submission::new("Read the invoice", json!({"total": 120}))
}

pub fn grader(panel: impl Into<Panel>) -> Grader {
    Grader::new().rubric(rubric(), panel).unwrap()
}

pub fn mark(request: &Request<'_>, score: u8) -> Turn {
    scripted_answer(request, json!({"accurate": {"reason": format!("worth {score}"), "score": score}}))
}

pub fn outage() -> Turn {
    Turn::error(Fault::new(FaultKind::Auth, "no key"))
}

/// A model that gives this score, or fails, after so many seconds.
pub fn seat(score: Option<u8>, seconds: u64) -> Model {
    let answer = move |request: &Request<'_>| score.map_or_else(outage, |score| mark(request, score));
    Script::from_fn(move |_, request| answer(request).after(Duration::from_secs(seconds))).model()
}

/// Grades the usual submission with a model that always answers like this.
pub async fn answered(answer: impl Fn(&Request<'_>) -> Turn + Send + Sync + 'static) -> Grading {
    grader(Script::from_fn(move |_, request| answer(request)).model()).grade(&submission()).await
}

/// Grades the usual submission with a model that always gives these grades, under the right seal.
pub async fn graded(grades: &'static str) -> Grading {
    answered(move |request| scripted_answer(request, grades)).await
}

#[track_caller]
pub fn assert_unjudged(grading: &Grading, cause: Cause, words: &str) {
    assert!(matches!(&grading.verdict, Verdict::Unjudged(why) if why.contains(words)), "{grading:?}");
    assert_eq!((grading.cause, grading.passed(), grading.agreement()), (Some(cause), None, None));
}
