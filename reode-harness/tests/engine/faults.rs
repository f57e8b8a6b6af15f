//! Thirteen faults that were reproduced in a published harness of the same ten stages. None can happen here.

use std::sync::Arc;

use crate::support::*;

async fn judged(judge: Grader) -> (Outcome<String>, Script) {
    let script = always("An answer".into());
    (Harness::builder(script.model()).judge(judge).build().unwrap().run("Go").await.unwrap(), script)
}

fn refused(data: Value) -> String {
    serde_json::from_value::<Settings>(data).unwrap_err().to_string()
}

fn answering(answer: Value) -> Grader {
    judged_by(Script::from_fn(move |_, request| reode_judge::scripted_answer(request, &answer)).model(), 0.7)
}

#[tokio::test]
async fn f01_the_retrieval_mode_has_one_home_and_is_never_rewritten() {
    assert!(refused(json!({"rag_pd_mode": "eager"})).contains("unknown field `rag_pd_mode`"));
    let (passage, script) = ("A long clause. ".repeat(200), Script::new(["Done"]));
    let agent = Harness::builder(script.model()).retriever(Arc::new(Shelf(vec![passage.clone()]))).build().unwrap();
    drop(agent.run("Go").await.unwrap());
    assert!(last_shown(&script).contains(&passage));
    assert_eq!(agent.explain().get("retriever").unwrap().value["mode"], "passages");
}

#[tokio::test]
async fn f02_custom_criteria_reach_the_judges_own_model() {
    let (judge, grading) = scoring(9, 0.7);
    let (_, script) = judged(judge).await;
    assert!(format!("{:?}", grading.requests()).contains("Names the clause that it rests on"));
    assert_eq!((grading.requests().len(), script.requests().len()), (1, 1));
}

#[tokio::test]
async fn f03_a_judge_that_answers_in_prose_passes_nothing() {
    let (outcome, _) = judged(judged_by(always("Looks good to me!".into()).model(), 0.7)).await;
    assert!(matches!(outcome.end, End::Unjudged { .. }));
}

#[tokio::test]
async fn f04_a_score_of_08_fails_a_threshold_of_095() {
    assert!(matches!(judged(scoring(8, 0.95).0).await.0.end, End::Rejected { .. }));
    assert!(matches!(judged(scoring(8, 0.8).0).await.0.end, End::Accepted(_)));
}

#[tokio::test]
async fn f05_events_and_the_loop_go_by_one_threshold() {
    assert!(refused(json!({"validation_threshold": 0.8})).contains("unknown field"));
    for (threshold, verdicts) in [(0.75, vec!["false"; 3]), (0.65, vec!["true"])] {
        let (seen, script) = (Log::default(), always("An answer".into()));
        let agent = Harness::builder(script.model()).judge(scoring(7, threshold).0).build().unwrap();
        let log = seen.clone();
        let run = agent.run("Go").on_event(move |event| {
            if let Event::Graded(grading) = event {
                log.push(grading.verdict.passed());
            }
        });
        assert_eq!(run.await.unwrap().end.accepted().is_some(), verdicts == ["true"]);
        assert_eq!(
            (seen.all(), script.requests().len()),
            (Vec::from_iter(verdicts.iter().map(|v| v.to_string())), verdicts.len())
        );
    }
}

#[tokio::test]
async fn f06_a_grade_without_parts_or_out_of_range_is_no_score() {
    for answer in [json!({"overall": 0}), json!({"overall": 7}), json!({"cites": {"reason": "Fine", "score": 70}})] {
        assert!(matches!(judged(answering(answer)).await.0.end, End::Unjudged { .. }));
    }
}

#[tokio::test]
async fn f07_three_low_scores_are_fed_back_and_end_as_rejected() {
    let (outcome, script) = judged(scoring(1, 0.7).0).await;
    assert!(matches!(outcome.end, End::Rejected { .. }));
    let feedback = script.requests().into_iter().map(|request| shown(&request).matches("the reason for cites").count());
    assert_eq!(Vec::from_iter(feedback), [0, 1, 2]);
}

#[tokio::test]
async fn f08_a_decide_stage_that_fails_is_no_success() {
    struct Broken;
    #[async_trait]
    impl Decider for Broken {
        async fn decide(&self, _: &[Message], _: Counts) -> Result<Advice, BoxError> {
            Err("no such strategy".into())
        }
    }
    assert!(refused(json!({"s08_decide": "judge_then_loop"})).contains("unknown field"));
    let script = Script::new([Turn::call("read", "{}"), "Done".into()]);
    let agent = Harness::builder(script.model()).tool(Log::default().tool("read")).decider(Broken).build().unwrap();
    assert_eq!(agent.run("Go").await.unwrap_err().to_string(), "the decide stage failed: no such strategy");
}

#[tokio::test]
async fn f09_the_judge_reads_a_long_answer_to_its_end() {
    let (answer, (judge, grading)) = (format!("{}THE END", "word ".repeat(50_000)), scoring(9, 0.7));
    let agent = Harness::builder(Script::new([answer.as_str()]).model()).judge(judge).build().unwrap();
    drop(agent.run("Go").await.unwrap());
    assert!(last_shown(&grading).contains(&answer));
}

#[test]
fn f10_a_misspelt_key_or_an_unknown_stage_is_refused() {
    assert!(refused(json!({"quality_retires": 3})).contains("`quality_retries`"));
    assert!(refused(json!({"s11_judge": {"enabled": true}})).contains("unknown field `s11_judge`"));
    assert!(
        refused(json!({"rules": [{"name": "a", "effect": "deny", "tool": ["x"]}]})).contains("unknown field `tool`")
    );
}

#[tokio::test]
async fn f11_no_tools_and_no_failures_are_honoured_as_written() {
    let run = async |data| {
        let script = Script::new([Turn::call("read", json!({"fail": "no"})), "Done".into()]);
        let agent = Harness::builder(script.model()).tool(Log::default().tool("read")).settings(settings(data));
        (agent.build().unwrap().run("Go").await.unwrap().end, tool_names(&script.requests()[0]))
    };
    assert!(run(json!({"only_tools": []})).await.1.is_empty());
    assert_eq!(run(json!({"max_tool_failures": 0})).await.0, End::Limit(Limit::ToolFailures));
}

#[test]
fn f12_settings_survive_being_saved_and_read() {
    let every = crate::effects::changes();
    assert_eq!(serde_json::to_value(settings(every.clone())).unwrap(), every);
}

#[tokio::test]
async fn f13_with_nothing_else_set_the_judges_model_is_asked_and_obeyed() {
    for (score, accepted) in [(10, true), (0, false)] {
        let (judge, grading) = scoring(score, 0.7);
        assert_eq!(judged(judge).await.0.end.accepted().is_some(), accepted);
        assert!(!grading.requests().is_empty());
    }
}
