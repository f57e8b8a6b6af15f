//! Typed answers, and judging them.

use reode_harness::judge::{Calibration, Criterion, Grader, Panel, Rubric, Submission, Threshold, scripted};
use reode_harness::llm::Chunk;
use serde_json::{Value, json};

use crate::support::{Timed, model, prose, timed};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Order {
    lines: Vec<Line>,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Line {
    id: usize,
    text: String,
}

fn order(lines: usize) -> Value {
    json!({"lines": (0..lines).map(|id| json!({"id": id, "text": prose(id, 10)})).collect::<Vec<_>>()})
}

pub async fn extract(lines: usize) -> Timed {
    let answer = order(lines).to_string();
    let model = model(move |_| Chunk::Text(answer.clone()));
    timed(async {
        let order: Order = model.extract("List the lines.").await?.value;
        Ok(order.lines.last().is_some_and(|last| last.id + 1 == lines && !last.text.is_empty()))
    })
    .await
}

pub async fn grade(cases: usize) -> Timed {
    let rubric = Rubric::new((0..5).map(|at| Criterion::new(format!("c{at}"), prose(at, 20))));
    let grader = Grader::new().rubric(rubric, Panel::new([scripted(|_, _| (9, "Good.".into())).model()]).samples(3))?;
    let case = |at| (Submission::new("Read the order", order(10)).evidence([prose(at, 500)]), true);
    let cases: Vec<_> = (0..cases).map(case).collect();
    timed(async { Ok(grader.calibrate(&cases, 1).await.calibration.is_some_and(|found| found.accuracy == 1.0)) }).await
}

pub async fn schema(lines: usize) -> Timed {
    let (schema, submission) = (json!(schemars::schema_for!(Order)), Submission::new("List the lines", order(lines)));
    timed(async { Ok(Grader::new().schema(&schema)?.grade(&submission).await.verdict.passed()) }).await
}

pub async fn threshold(cases: usize) -> Timed {
    let scores = (0..cases).map(|at| (at * 7919 % cases) as f64 / cases as f64).map(|score| (score > 0.6, score));
    let verdicts = scores.clone().map(|(label, score)| (label, [Some(score > 0.5), Some(score > 0.7)]));
    timed(async { Ok(Threshold::best(scores).is_some() && Calibration::of(verdicts).is_some()) }).await
}
