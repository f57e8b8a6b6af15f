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

#[cfg(feature = "images")]
#[tokio::test]
async fn images_reach_the_model_and_the_judge_and_a_long_one_is_split() {
    use base64::Engine;
    let png = |width, height| {
        let mut file = std::io::Cursor::new(Vec::new());
        image::GrayImage::new(width, height).write_to(&mut file, image::ImageFormat::Png).unwrap();
        file.into_inner()
    };
    let heights = |script: &Script| {
        let Message::User(content) = &script.requests()[0].messages[0] else { panic!() };
        let files =
            content.iter().filter_map(|it| base64::prelude::BASE64_STANDARD.decode(it.as_image()?.base64()).ok());
        Vec::from_iter(files.map(|file| image::load_from_memory(&file).unwrap().height()))
    };
    let (script, (judge, grading)) = (Script::new(["Read"]), scoring(10, 0.7));
    let agent = Harness::builder(script.model()).judge(judge).build().unwrap();
    drop(agent.run(Input::new("Read these").image(png(100, 5_000)).image(png(64, 64))).await.unwrap());
    let sent = heights(&script);
    assert!(sent.len() == 4 && sent.iter().all(|height| *height <= 2_000), "{sent:?}");
    assert!(sent[..3].iter().sum::<u32>() > 5_000, "the pieces overlap: {sent:?}");
    assert!(last_shown(&script).contains("Image 1, in 3 pages or overlapping pieces:\nImage 2:"));
    assert_eq!(heights(&grading), sent);
}
