//! What is graded, in which order, and the arithmetic.

use reode_judge::*;
use reode_llm::{Budget, Content, Effort, Image, Message, Price, Script, Stop, Usage};
use serde_json::{Value, json};

use crate::fixture::*;

async fn verdict(rubric: Rubric, scores: &'static [u8]) -> Verdict {
    let script = scripted(|name, _| (scores[name.parse::<usize>().unwrap()], format!("reason {name}")));
    Grader::new().rubric(rubric, script.model()).unwrap().grade(&submission()).await.verdict
}

fn weighted(weights: &[f64]) -> Rubric {
    Rubric::new(weights.iter().enumerate().map(|(name, weight)| Criterion::new(name.to_string(), "-").weight(*weight)))
}

#[tokio::test]
async fn the_whole_payload_the_task_and_the_evidence_reach_the_model() {
    let payload = json!({"files": Vec::from_iter((0..5_000).map(|number| format!("성적서 {number}")))});
    let (task, image) = ("Judge every file. ".repeat(500), Image::new(b"GIF89a").unwrap());
    let submission = Submission::new(&task, payload.clone()).evidence(["grade 3 or higher"]).evidence([image.clone()]);
    let script = scripted(|_, _| (10, "fine".into()));
    assert_eq!(grader(script.model()).grade(&submission).await.verdict, Verdict::Pass);

    let [request] = &script.requests()[..] else { panic!() };
    let text = request.messages[0].text();
    assert!([&task, &payload.to_string(), "grade 3 or higher"].iter().all(|part| text.contains(part)));
    assert!(matches!(&request.messages[..], [Message::User(content)] if content.contains(&Content::Image(image))));
}

#[tokio::test]
async fn checks_and_the_schema_fail_a_submission_without_a_call() {
    let script = scripted(|_, _| (10, "fine".into()));
    let cites = |it: &Submission| Ok(Vec::from_iter(it.evidence.is_empty().then(|| Finding::new("cites", "none"))));
    let schema = json!({"properties": {"total": {"type": "string"}}, "required": ["date"]});
    let grading = grader(script.model()).check(cites).schema(&schema).unwrap().grade(&submission()).await;
    let expected = [
        "none [cites]",
        r#""date" is a required property in the submission [schema]"#,
        r#"the value at /total is not of type "string" [schema]"#,
    ];
    let found: Vec<_> = grading.verdict.findings().iter().map(Finding::to_string).collect();
    assert!(found.len() == 3 && expected.iter().all(|line| found.contains(&line.to_string())), "{found:?}");
    assert!(script.requests().is_empty() && grading.votes.is_empty());
}

#[tokio::test]
async fn a_check_that_cannot_run_is_not_overruled_by_the_model() {
    let script = scripted(|_, _| (10, "fine".into()));
    let grader = grader(script.model()).check(|_: &Submission| Err(std::io::Error::other("disk").into()));
    assert_unjudged(&grader.grade(&submission()).await, Cause::Check, "disk");
    assert!(script.requests().is_empty());
    assert_unjudged(&Grader::new().grade(&submission()).await, Cause::Check, "no checks");
}

#[tokio::test]
async fn a_typed_judge_becomes_a_grader() {
    let even = |number: &u32| Ok(Vec::from_iter((number % 2 == 1).then(|| Finding::new("even", "odd"))));
    let grader = Grader::from(Judge::new().check(even));
    for (payload, rule) in [(json!(2), None), (json!(3), Some("even")), (json!("two"), Some("shape"))] {
        let verdict = grader.grade(&Submission::new("", payload)).await.verdict;
        assert_eq!((verdict.passed(), verdict.findings().first().map(|it| &*it.rule)), (rule.is_none(), rule));
    }
}

#[tokio::test]
async fn a_check_that_cannot_run_gives_a_grader_the_words_that_it_gives_a_judge() {
    let judge = Judge::new().check(|_: &u32| Err(CheckError::other("no disk")));
    let grading = Grader::from(judge.clone()).grade(&Submission::new("", 2)).await;
    assert_eq!(grading.verdict, Verdict::Unjudged("a check could not run: no disk".into()));
    assert_eq!((grading.verdict, grading.cause), (judge.judge(&2), Some(Cause::Check)));
}

#[test]
fn a_schema_checks_formats_keeps_feedback_short_and_reads_no_other_document() {
    let dates = Schema::new(&json!({"items": {"format": "date"}})).unwrap();
    let findings = dates.check(&Value::from(vec!["soon"; 1_000])).unwrap();
    assert_eq!((findings.len(), findings[50].message.as_str()), (51, "and 950 more"));
    assert!(Schema::new(&json!({"$ref": "file:///no/such/schema.json"})).unwrap_err().to_string().contains("$defs"));
    assert!(matches!(Schema::new(&json!({"type": 7})), Err(Error::Schema(_))));
}

#[tokio::test]
async fn weights_and_the_one_threshold_decide() {
    assert_eq!(verdict(weighted(&[3.0, 1.0]), &[10, 0]).await, Verdict::Pass);
    assert_eq!(verdict(weighted(&[1.0, 3.0]), &[10, 0]).await, Verdict::Fail(vec![Finding::new("1", "reason 1")]));
    assert_eq!(verdict(weighted(&[1.0]).threshold(0.8), &[8]).await, Verdict::Pass);
    assert_eq!(verdict(weighted(&[1.0]).threshold(0.95), &[8]).await.findings().len(), 1);
}

#[tokio::test]
async fn a_score_at_the_threshold_passes_whatever_the_weights() {
    for weights in [[0.1, 0.2, 0.3], [1.0, 1.0, 1.0], [0.3, 0.3, 0.2], [1e-9, 7.0, 1e9]] {
        assert_eq!(verdict(weighted(&weights), &[7, 7, 7]).await, Verdict::Pass, "{weights:?}");
    }
}

#[tokio::test]
async fn nothing_makes_up_for_a_hard_criterion_and_each_shortfall_has_feedback() {
    let mut rubric = weighted(&[100.0, 1.0, 1.0]);
    assert_eq!(verdict(rubric.clone(), &[10, 6, 2]).await, Verdict::Pass);
    rubric.criteria[1].hard = true;
    assert_eq!(verdict(rubric, &[10, 6, 2]).await.to_string(), "failed:\n- reason 1 [1]\n- reason 2 [2]");
}

#[test]
fn settings_that_cannot_work_are_refused_at_the_start() {
    let twice = Rubric::new([Criterion::new("a", "-"), Criterion::new("a", "-")]);
    let rubrics = [
        (Rubric::new([]), "0 criteria"),
        (twice, "named `a`"),
        (Rubric::new([Criterion::new("a", " ")]), "description"),
        (weighted(&[0.0]), "weight"),
        (weighted(&[f64::NAN]), "weight"),
        (weighted(&[f64::MAX, f64::MAX]), "weight"),
        (rubric().threshold(0.0), "threshold"),
        (rubric().threshold(7.0), "threshold"),
    ];
    for (rubric, words) in rubrics {
        assert!(Grader::new().rubric(rubric, seat(None, 0)).unwrap_err().to_string().contains(words), "{words}");
    }
    for panel in [Panel::new([]), Panel::from(seat(None, 0)).samples(0), Panel::from(seat(None, 0)).samples(!0)] {
        assert!(matches!(Grader::new().rubric(rubric(), panel), Err(Error::Panel(_))));
    }
    assert!(matches!(grader(seat(None, 0)).rubric(rubric(), seat(None, 0)), Err(Error::Rubric(_))));
    assert!(matches!(grader(seat(None, 0)).with_budget(&Budget::dollars(1)), Err(Error::Model(_))));
}

#[test]
fn a_rubric_in_json_refuses_unknown_keys() {
    let criterion = json!({"name": "a", "description": "-"});
    let misspelt = json!({"criteria": [{"name": "a", "description": "-", "wieght": 2}]});
    for (rubric, key) in [(json!({"criteria": [criterion], "treshold": 1}), "treshold"), (misspelt, "wieght")] {
        assert!(serde_json::from_value::<Rubric>(rubric).unwrap_err().to_string().contains(key));
    }
    let schema = Schema::new(schemars::schema_for!(Rubric).as_value()).unwrap();
    assert_eq!(schema.check(&json!(rubric().instructions("Be strict"))).unwrap(), []);
    assert_eq!(schema.check(&json!({"criteria": [criterion], "threshold": 0, "model": "x"})).unwrap().len(), 2);
}

#[tokio::test]
async fn the_panels_settings_reach_the_request() {
    let script = scripted(|_, _| (10, "fine".into()));
    let panel = Panel::from(script.model()).max_tokens(900).temperature(0.5).effort(Effort::Low);
    assert!(grader(panel).grade(&submission()).await.verdict.passed());
    let request = &script.requests()[0];
    assert_eq!((request.max_tokens, request.temperature, request.effort), (Some(900), Some(0.5), Some(Effort::Low)));
}

#[tokio::test]
async fn calls_are_charged_once_to_the_shared_budget_whenever_it_was_set() {
    let script = Script::from_fn(|_, request| mark(request, 9).usage(Usage::new(1_000, 100)));
    let (model, budget) = (script.model().with_price(Price::dollars(1, 10).unwrap()), Budget::dollars(5));
    let before = Grader::new().with_budget(&budget).unwrap().rubric(rubric(), model.clone()).unwrap();
    let twice = grader(model.with_budget(&budget).unwrap()).with_budget(&budget).unwrap();
    for grader in [before, twice] {
        let grading = tokio::spawn(async move { grader.grade(&submission()).await }).await.unwrap();
        assert_eq!(grading.spent.cost, Some("0.002".parse().unwrap()));
        assert_eq!(serde_json::from_value::<Grading>(json!(grading)).unwrap(), grading);
    }
    assert_eq!(budget.spent().cost, Some("0.004".parse().unwrap()));
}

#[tokio::test]
async fn a_spent_budget_is_its_own_cause() {
    let script = Script::from_fn(|_, request| mark(request, 9).stop(Stop::MaxTokens));
    // The first pays for no call, the second for only part of an answer.
    for (tokens, calls) in [(10, 0), (5_000, 1)] {
        let grader = grader(script.model()).with_budget(&Budget::tokens(tokens)).unwrap();
        assert_unjudged(&grader.grade(&submission()).await, Cause::Budget, "raise it");
        assert_eq!(script.requests().len(), calls);
    }
}
