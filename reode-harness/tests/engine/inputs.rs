//! What reaches the first request: images, history and passages.

use std::sync::Arc;

use reode_tools::MemoryConversations;

use crate::support::*;

#[tokio::test]
async fn history_keeps_calls_and_results_and_needs_a_session() {
    let script = Script::new([Turn::call("read", "{}"), "First".into(), "Second".into(), "Other".into()]);
    let agent = Harness::builder(script.model()).tool(Log::default().tool("read"));
    let agent = agent.memory(Arc::new(MemoryConversations::new())).build().unwrap();
    let first = agent.run(Input::new("One").session("a")).await.unwrap();
    let second = agent.run(Input::new("Two").session("a")).await.unwrap();
    drop(agent.run(Input::new("Three").session("b")).await.unwrap());
    let requests = script.requests();
    assert_eq!(requests[2].messages, [first.transcript, vec![Message::user("Two")]].concat());
    assert_eq!((second.transcript.len(), shown(&requests[3])), (2, "Three".into()));
    assert!(matches!(*agent.run("Four").await.unwrap_err().cause, Error::NoSession));
}

#[tokio::test]
async fn a_long_history_is_compacted_before_the_first_call() {
    let (script, scout) = (always("x".repeat(1_000).as_str().into()), always("They talked.".into()));
    let agent = Harness::builder(script.model()).memory(Arc::new(MemoryConversations::new()));
    let agent = agent.retriever(Arc::new(Shelf(vec!["Clause 9".into()]))).summary_model(scout.model());
    let agent = agent.context_window(1_000).build().unwrap();
    for turn in 0..4 {
        let outcome = agent.run(Input::new(format!("Turn {turn}")).session("a")).await.unwrap();
        assert_eq!(outcome.transcript.len(), 2);
    }
    let last = last_shown(&script);
    assert!(["Clause 9", "Turn 3", "They talked."].iter().all(|text| last.contains(text)) && !last.contains("xxx"));
}

#[tokio::test]
async fn whole_passages_are_in_the_first_request() {
    let passage =
        |at| format!("{} Pilling {at} passes at grade 3 or higher. {}", "Scope. ".repeat(900), "Notes. ".repeat(90));
    let (passages, script) = (Vec::from_iter((0..10).map(passage)), Script::new(["Pass"]));
    let agent = Harness::builder(script.model()).retriever(Arc::new(Shelf(passages.clone()))).build().unwrap();
    drop(agent.run("Judge the pilling").await.unwrap());
    assert!(passages.iter().all(|passage| shown(&script.requests()[0]).contains(passage)));
}

#[tokio::test]
async fn an_input_that_cannot_be_read_calls_no_model() {
    let script = Script::new(["Never"]);
    let agent = Harness::builder(script.model()).build().unwrap();
    assert!(matches!(*agent.run(" ").await.unwrap_err().cause, Error::NoInput));
    let failure = agent.run(Input::new("Look").image(*b"not an image")).await.unwrap_err();
    assert!(matches!(*failure.cause, Error::Slot { stage: Stage::Input, .. }), "{failure}");
    assert!(script.requests().is_empty());
}
