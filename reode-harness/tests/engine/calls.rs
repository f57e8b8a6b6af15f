//! Binding and running tools.

use futures::StreamExt;
use reode_llm::Chunk;

use crate::support::*;

#[tokio::test]
async fn every_sub_tool_is_bound_from_the_first_call() {
    let log = Log::default();
    let names = ["get", "set", "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o"];
    let node = names.into_iter().try_fold(Toolbox::new(), |tools, name| tools.with(log.tool(name))).unwrap();
    let script = Script::new(["Done"]);
    let agent = Harness::builder(script.model()).tools(node).tool(log.tool("ocr")).build().unwrap();
    drop(agent.run("Go").await.unwrap());
    assert_eq!(tool_names(&script.requests()[0]), [&names[..], &["ocr"]].concat());
}

#[tokio::test(start_paused = true)]
async fn reads_run_in_parallel_and_writes_alone_in_their_order() {
    let (log, wait) = (Log::default(), |seconds| json!({"seconds": seconds}));
    let turn = Turn::call("read", wait(5)).and_call("read", wait(2));
    let turn = turn.and_call("write", wait(4)).and_call("write", wait(3)).and_call("read", wait(1));
    let agent = Harness::builder(Script::new([turn, "Done".into()]).model());
    let agent = agent.tool(log.tool("read").read_only()).tool(log.tool("write")).build().unwrap();
    let start = tokio::time::Instant::now();
    let outcome = agent.run("Go").await.unwrap();
    assert_eq!(start.elapsed().as_secs(), 5 + 4 + 3 + 1);
    let ends = log.all().into_iter().filter_map(|entry| entry.split_once("after ").map(|(_, time)| time.to_owned()));
    assert_eq!(Vec::from_iter(ends), ["2", "5", "4", "3", "1"]);
    assert_paired(&outcome.transcript);
}

#[tokio::test]
async fn a_call_that_cannot_run_gets_a_result_that_the_model_can_act_on() {
    let script = Script::new([
        Turn::call("wrok", "{}").and_call("work", json!({"fail": "no such file"})),
        Turn::call("work", "{broken"),
        Turn::text("Done"),
    ]);
    let agent = Harness::builder(script.model()).tool(Log::default().tool("work")).build().unwrap();
    assert_eq!(agent.run("Go").await.unwrap().end, End::Accepted("Done".into()));
    for told in ["no tool `wrok`", "no such file", "not a JSON object"] {
        assert!(last_shown(&script).contains(told), "{told}");
    }
}

#[tokio::test]
async fn repeated_calls_are_noticed_and_end_a_run_that_gets_nowhere() {
    for period in [1, 2] {
        let script = Script::from_fn(move |turn, _| Turn::call("read", json!({"page": turn % period})));
        let agent = Harness::builder(script.model()).tool(Log::default().tool("read")).build().unwrap();
        assert_eq!(agent.run("Go").await.unwrap().end, End::Limit(Limit::Repeats));
        let noticed = script.requests().iter().position(|request| shown(request).contains("made these calls before"));
        assert_eq!((noticed, script.requests().len()), (Some(period + 1), period + 6));
    }
}

#[tokio::test]
async fn identical_calls_with_new_results_are_noticed_and_go_on() {
    let log = Log::default();
    let next = FnTool::with_spec(ToolSpec::new("next", "", json!({"type": "object"})), move |_: Value| {
        log.push("");
        std::future::ready(Ok(log.all().len().to_string()))
    });
    let script = Script::from_fn(|turn, _| if turn < 20 { Turn::call("next", "{}") } else { "Done".into() });
    let outcome = Harness::builder(script.model()).tool(next).build().unwrap().run("Go").await.unwrap();
    assert_eq!(outcome.end, End::Accepted("Done".into()));
    assert_eq!(last_shown(&script).matches("very same calls").count(), 1);
}

#[tokio::test]
async fn a_streamed_run_is_the_plain_run_with_a_listener() {
    let agent = || {
        let script = Script::new([Turn::text("Looking").and_call("read", "{}"), Turn::text("Done")]);
        (Harness::builder(script.model()).tool(Log::default().tool("read")).build().unwrap(), script)
    };
    let ((plain, plain_script), (streamed, streamed_script)) = (agent(), agent());
    let mut run = streamed.run("Go");
    let events = run.events().collect::<Vec<_>>();
    let (outcome, events) = tokio::join!(run, events);
    assert_eq!(outcome.unwrap(), plain.run("Go").await.unwrap());
    assert_eq!(streamed_script.requests(), plain_script.requests());
    let told = events.iter().filter_map(|event| match event {
        Event::Stage(stage) => Some(stage.to_string()),
        Event::Chunk(Chunk::Text(text)) => Some(text.clone()),
        Event::Call(call) => Some(format!("{}()", call.name)),
        Event::Result(_) => Some("->".into()),
        _ => None,
    });
    assert_eq!(
        Vec::from_iter(told).join(" "),
        "input history prompt tool context model Looking policy act read() -> decide context model Done policy decide finalize"
    );
}
