//! Runs that are saved as they go.

use reode_graph::Journal;
use reode_harness::{Answer, End, Harness};

use crate::support::*;

fn outage() -> Turn {
    Turn::error(reode_llm::Error::Config("an outage".into()))
}

#[tokio::test]
async fn a_resumed_run_builds_its_live_objects_again_and_repeats_nothing_else() {
    let (notes, file) = (Notes::default(), tempfile::tempdir().unwrap());
    let nodes = || json!({"first": "harness", "qa": "harness", "probe": "probe"});
    let edges = "start.text>first.input, first.output>qa.input, first.output>probe.name, probe.tools>qa.tools, qa.output>end.result";
    let journal = async || Journal::sqlite(file.path().join("runs.db")).await.unwrap();
    let before = Site::new(Script::new(["Draft".into(), Turn::call("poke", "{}"), outage()])).register(notes.probe());
    assert!(before.open(nodes(), edges).run().input("text", "Go").durable(&journal().await, "r").await.is_err());

    let after =
        Site::new(Script::new([Turn::call("poke", r#"{"again": true}"#), "Final".into()])).register(notes.probe());
    let workflow = after.open(nodes(), edges);
    for _ in 0..2 {
        assert_eq!(workflow.run().durable(&journal().await, "r").await.unwrap()["result"], "Final");
    }
    assert_eq!(notes.all(), ["built Draft", "poked", "built Draft", "poked"]);
    assert_eq!((shown(&after.first_request()).as_str(), after.agent.requests().len()), ("Draft\n\nPoked.", 2));
}

#[tokio::test]
async fn a_resumed_foreach_runs_only_the_unfinished_items_in_their_session() {
    let submit = |no: u8| Turn::call("submit", json!({"files": [{"id": no}]}));
    let (site, journal) = (Site::new(Script::new([submit(1), outage(), submit(2), submit(3)])), Journal::memory());
    site.save("one", json!({"qa": "harness", "store": "session_store"}), &format!("{ASK}, store.tools>qa.tools"));
    let workflow = site.open(
        json!({"each": ["foreach", {"workflow": "one", "concurrency": 1, "items": [1, 2, 3]}]}),
        "each.results>end.all",
    );
    assert!(workflow.run().input("session_id", "s").durable(&journal, "r").await.is_err());
    assert_eq!(workflow.run().durable(&journal, "r").await.unwrap()["all"].as_array().unwrap().len(), 3);
    assert_eq!(Vec::from_iter(site.agent.requests().iter().map(task)), ["1", "2", "2", "3"]);
    assert_eq!(site.submitted("s").await, json!({"files": [{"id": 1}, {"id": 2}, {"id": 3}]}));
}

#[tokio::test]
async fn a_run_records_its_plans_hash_and_resumes_under_no_other_plan_or_inputs() {
    let (site, journal) = (Site::echo(), Journal::memory());
    let workflow = site.open(json!({"qa": "harness"}), ASK);
    workflow.run().input("text", "Hi").durable(&journal, "r").await.unwrap();
    let reshaped = site.open(json!({"qa": "harness", "more": ["harness", {"input": "Hi"}]}), ASK);
    assert_eq!(reshaped.log(&journal, "r").await.unwrap().plan.as_deref(), Some(workflow.hash()));
    let retuned = site.open(json!({"qa": ["harness", {"max_tokens": 9}]}), ASK);
    for run in [retuned.run(), reshaped.run(), workflow.run().input("text", "Other")] {
        assert!(matches!(run.durable(&journal, "r").await, Err(Error::Changed { .. })));
    }
    let own = journal.runs().await.unwrap().into_iter().find(|id| id.starts_with("r/qa/")).unwrap();
    assert!(!Harness::log(&journal, &own).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_held_call_waits_for_its_answer() {
    let (notes, journal) = (Notes::default(), Journal::memory());
    let site = Site::new(Script::new([Turn::call("poke", "{}"), "Done".into()])).register(notes.probe());
    let nodes = json!({"qa": ["harness", {"rules": [{"name": "careful", "effect": "ask"}]}], "probe": "probe"});
    let workflow = site.open(nodes, &format!("{ASK}, probe.tools>qa.tools"));
    let Err(Error::Ended { outcome, .. }) = workflow.run().input("text", "Go").durable(&journal, "r").await else {
        panic!()
    };
    let End::Waiting(approval) = outcome.end else { panic!() };
    assert_eq!(notes.all(), ["built"]);
    assert_eq!(
        workflow.run().durable(&journal, "r").answer(approval.id, Answer::Allow).await.unwrap()["result"],
        "Done"
    );
    assert_eq!(notes.all(), ["built", "built", "poked"]);
}

#[tokio::test]
async fn resuming_after_a_rejection_makes_another_attempt() {
    let (site, journal) = (Site::new(Script::new([" ", " ", "Done"])), Journal::memory());
    let workflow = site.open(json!({"qa": ["harness", {"quality_retries": 0}]}), ASK);
    let run = || workflow.run().input("text", "Go").durable(&journal, "r");
    for attempts in 1..=2 {
        assert!(matches!(run().await, Err(Error::Ended { .. })) && site.agent.requests().len() == attempts);
    }
    assert_eq!(run().await.unwrap()["result"], "Done");
}
