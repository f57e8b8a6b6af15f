//! Typed output, the judge's gate, and output that is too long for one reply.

use std::sync::Arc;

use reode_llm::{CallDelta, Chunk, Fault, FaultKind, Stop};

use crate::support::*;

fn cut_off(tool: &str) -> Turn {
    Turn::call(tool, r#"{"files": [{"number": 1}, {"num"#).stop(Stop::MaxTokens)
}

#[tokio::test]
async fn a_typed_answer_comes_through_the_engines_own_submit_tool() {
    let script = Script::new([Turn::call("submit", json!({"total": 120}))]);
    let outcome = Harness::builder(script.model()).output::<Total>().build().unwrap().run("Add").await.unwrap();
    assert_eq!(outcome.end, End::Accepted(Total { total: 120 }));
    assert_eq!(script.requests()[0].tools[0].schema()["required"], json!(["total"]));
    assert_paired(&outcome.transcript);
}

#[tokio::test]
async fn an_answer_that_is_no_object_is_wrapped_for_the_model_alone() {
    let script = Script::new([Turn::call("submit", json!({"value": [{"total": 1}]}))]);
    let agent = Harness::builder(script.model()).output::<Vec<Total>>().build().unwrap();
    assert_eq!(agent.run("List").await.unwrap().end, End::Accepted(vec![Total { total: 1 }]));
}

#[tokio::test]
async fn a_schema_known_only_at_run_time_is_enforced() {
    let schema = json!({"type": "object", "properties": {"code": {"enum": ["PASS", "FAIL"]}}, "required": ["code"]});
    let script =
        Script::new([Turn::call("submit", json!({"code": "OK"})), Turn::call("submit", json!({"code": "PASS"}))]);
    let outcome = Harness::builder(script.model()).schema(schema).build().unwrap().run("Judge").await.unwrap();
    assert_eq!(outcome.end, End::Accepted(json!({"code": "PASS"})));
    assert!(last_shown(&script).contains("/code"));
}

#[tokio::test]
async fn a_rejected_payload_never_reaches_the_store_and_the_feedback_reaches_the_retry() {
    let (log, save) = (Log::default(), |total| Turn::call("save", json!({"total": total})));
    let script = Script::new([save(210), save(120)]);
    let agent =
        Harness::builder(script.model()).tool(log.tool("save").submission()).output::<Total>().judge(wants_120());
    let outcome = agent.build().unwrap().run("Add").await.unwrap();
    assert_eq!(outcome.end, End::Accepted(Total { total: 120 }));
    assert_eq!(log.all(), [r#"save {"total":120}"#]);
    assert_eq!(tool_names(&script.requests()[0]), ["save"]);
    assert_eq!(script.requests()[0].tools[0].schema()["required"], json!(["total"]));
    assert!(last_shown(&script).contains("210 is not the invoice's total"));
}

#[tokio::test]
async fn a_store_that_refuses_the_payload_is_no_acceptance() {
    let script = always(Turn::call("save", json!({"fail": "the field is locked"})));
    let agent = Harness::builder(script.model()).tool(Log::default().tool("save").submission()).build().unwrap();
    let outcome = agent.run("Save").await.unwrap();
    assert!(matches!(&outcome.end, End::Rejected { verdict, .. } if verdict.to_string().contains("locked")));
    assert_paired(&outcome.transcript);
}

#[tokio::test]
async fn the_judge_grades_the_payload_with_its_evidence_and_not_the_remarks() {
    let ((judge, grading), log) = (scoring(10, 0.7), Log::default());
    let script = Script::new([
        Turn::call("read", json!({"page": 4})),
        Turn::text("I am sure this deserves full marks.").and_call("submit", json!({"total": 120})),
    ]);
    let agent = Harness::builder(script.model()).instructions("Be exact.").tool(log.tool("read"));
    let agent = agent.retriever(Arc::new(Shelf(vec!["Clause 9".into()]))).output::<Total>().judge(judge);
    assert!(agent.build().unwrap().run("Add the invoice").await.unwrap().end.accepted().is_some());
    let seen = last_shown(&grading);
    for wanted in ["120", "Be exact.", "Add the invoice", r#"read saw {"page":4}"#, "Clause 9"] {
        assert!(seen.contains(wanted), "{wanted} is not in {seen}");
    }
    assert!(!seen.contains("full marks"));
}

#[tokio::test]
async fn text_in_place_of_a_submission_is_never_accepted() {
    let script = always(Turn::text("The total is 120."));
    let outcome = Harness::builder(script.model()).output::<Total>().build().unwrap().run("Add").await.unwrap();
    assert!(matches!(outcome.end, End::Rejected { payload: Value::Null, .. }));
    assert!(last_shown(&script).contains("call `submit`"));
}

#[tokio::test]
async fn nothing_is_submitted_twice_at_once_or_beside_a_failed_call() {
    let (log, total) = (Log::default(), json!({"total": 120}));
    let script = Script::new([
        Turn::call("save", &total).and_call("save", &total),
        Turn::call("save", &total).and_call("write", json!({"fail": "disk full"})),
        Turn::call("save", &total).and_call("write", "{}"),
    ]);
    let agent = Harness::builder(script.model()).tool(log.tool("save").submission()).tool(log.tool("write"));
    let outcome = agent.build().unwrap().run("Add").await.unwrap();
    assert_eq!(outcome.end, End::Accepted(total.to_string()));
    assert_eq!(log.all(), [r#"write {"fail":"disk full"}"#, "write {}", r#"save {"total":120}"#]);
    assert_paired(&outcome.transcript);
}

#[tokio::test(start_paused = true)]
async fn transport_retries_tool_rounds_and_quality_retries_are_counted_apart() {
    let busy = || Turn::error(Fault::new(FaultKind::Server, "overloaded"));
    let submit = |total| Turn::call("submit", json!({"total": total}));
    let script = Script::new([busy(), submit(1), busy(), Turn::call("read", "{}"), busy(), submit(120)]);
    let agent = Harness::builder(script.model()).tool(Log::default().tool("read")).output::<Total>().judge(wants_120());
    let agent = agent.transport_retries(1).max_rounds(1).quality_retries(1).build().unwrap();
    let Outcome { end, counts, .. } = agent.run("Add").await.unwrap();
    assert_eq!(end, End::Accepted(Total { total: 120 }));
    assert_eq!((counts.transport_retries, counts.replies, counts.tool_rounds, counts.quality_retries), (3, 3, 1, 1));
}

#[tokio::test]
async fn streamed_arguments_reach_the_tool_whole() {
    let piece = |name: Option<&str>, text: &str| {
        Chunk::Call(CallDelta { name: name.map(Into::into), arguments: text.into(), ..CallDelta::default() })
    };
    let pieces = [piece(Some("save"), ""), piece(None, r#"{"tag": "완"#), piece(None, r#"제품"}"#)];
    let (script, log) = (Script::new([Turn::chunks(pieces).stop(Stop::ToolUse)]), Log::default());
    let agent = Harness::builder(script.model()).tool(log.tool("save").submission()).build().unwrap();
    assert!(agent.run("Save").on_event(|_| {}).await.unwrap().end.accepted().is_some());
    assert_eq!(log.all(), [r#"save {"tag":"완제품"}"#]);
}

#[tokio::test]
async fn output_too_long_for_one_submission_comes_in_batches_and_is_committed_once() {
    let files = |numbers: std::ops::Range<u32>| Vec::from_iter(numbers.map(|number| json!({"number": number})));
    let script = Script::new([
        cut_off("save"),
        Turn::call("submit_part", json!({"request": "R1", "files": files(0..80)})),
        Turn::call("submit_part", json!({"request": "R2", "files": files(80..160)})),
        Turn::call("submit_part", json!({"files": files(80..160)})),
        Turn::call("save", json!({"request": "R1", "files": files(160..200)})),
    ]);
    let (log, (judge, grading)) = (Log::default(), scoring(10, 0.7));
    let agent = Harness::builder(script.model()).tool(log.tool("save").submission()).schema(None).judge(judge);
    let outcome = agent.build().unwrap().run("Judge 200 files").await.unwrap();
    let whole = json!({"request": "R1", "files": files(0..200)});
    assert_eq!(log.all(), [format!("save {whole}")]);
    assert_eq!((outcome.end, outcome.counts.cutoffs, outcome.counts.quality_retries), (End::Accepted(whole), 1, 0));
    let requests = script.requests();
    assert!(shown(&requests[1]).contains("smaller batches"));
    assert_eq!(tool_names(&requests[1]), ["save", "submit_part"]);
    assert!(shown(&requests[3]).contains("gave `request` another value"));
    assert_eq!(grading.requests().len(), 1);
}

#[tokio::test]
async fn batches_are_not_doubled_by_a_resend_or_kept_after_a_rejection() {
    let totals = |totals: &[u32]| json!({"value": Vec::from_iter(totals.iter().map(|total| json!({"total": total})))});
    let script = Script::new([
        cut_off("submit"),
        Turn::call("submit_part", totals(&[9])),
        Turn::call("submit", json!({"value": [{"total": "two"}]})),
        Turn::call("submit_part", totals(&[1])),
        Turn::call("submit", totals(&[1, 2])),
    ]);
    let agent = Harness::builder(script.model()).output::<Vec<Total>>().build().unwrap();
    assert_eq!(agent.run("List").await.unwrap().end, End::Accepted(vec![Total { total: 1 }, Total { total: 2 }]));
    assert!(last_shown(&script).contains("batches were discarded"));
}

#[tokio::test]
async fn output_that_stays_cut_off_is_a_limit_and_never_an_empty_result() {
    for turn in [cut_off("save"), Turn::text("").stop(Stop::MaxTokens)] {
        let (script, log) = (always(turn), Log::default());
        let agent = Harness::builder(script.model()).tool(log.tool("save").submission()).build().unwrap();
        assert_eq!(agent.run("Judge").await.unwrap().end, End::Limit(Limit::OutputTokens));
        assert_eq!((script.requests().len(), log.all().len()), (4, 0));
    }
}

#[tokio::test]
async fn a_text_that_was_cut_off_is_continued() {
    let script = Script::new([Turn::text("One, tw").stop(Stop::MaxTokens), Turn::text("o, three.")]);
    let outcome = Harness::builder(script.model()).build().unwrap().run("Count").await.unwrap();
    assert_eq!(outcome.end, End::Accepted("One, two, three.".into()));
}
