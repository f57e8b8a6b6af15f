//! Settings are checked before any call, and explained.

use std::{sync::Arc, time::Duration};

use reode_llm::{Allowed, Fault, FaultKind, Retry};

use crate::support::*;

fn builder() -> Builder {
    Harness::builder(Script::new(["Never"]).model())
}

fn refusal<T>(builder: Builder<T>) -> String {
    builder.build().unwrap_err().to_string()
}

#[test]
fn explain_lists_each_value_with_its_origin_and_its_reader() {
    let data = settings(json!({"model": "glm-5", "temperature": 0.2}));
    let agent = Harness::configure(data, |_| Ok(Script::new(["Never"]).model())).unwrap().max_rounds(7);
    let agent = agent.judge(scoring(9, 0.8).0).retriever(Arc::new(Shelf(vec![String::new(); 10]))).build().unwrap();
    let told = |name| agent.explain().get(name).map(|it| (it.value.clone(), it.origin, it.stage)).unwrap();
    assert_eq!(told("model"), (json!("glm-5"), Origin::Settings, Stage::Model));
    assert_eq!(told("temperature"), (json!(0.2), Origin::Settings, Stage::Model));
    assert_eq!(told("max_rounds"), (json!(7), Origin::Builder, Stage::Decide));
    assert_eq!(told("compact_at"), (json!(0.75), Origin::Default, Stage::Context));
    assert_eq!(told("threshold"), (json!(0.8), Origin::Judge, Stage::Decide));
    assert_eq!(told("retriever").0["top_k"], 10);
    let schema = schemars::schema_for!(Settings).to_value();
    for key in schema["properties"].as_object().unwrap().keys() {
        assert_eq!(agent.explain().0.iter().filter(|value| value.name == *key).count(), 1, "{key}");
    }
    assert!(agent.explain().to_string().contains("decide    max_rounds            builder    7\n"));
}

#[tokio::test]
async fn max_tokens_past_the_models_limit_is_lowered_to_it() {
    let script = Script::new(["Done"]);
    let model = script.model().with_profile(Profile { max_output: Some(64_000), ..Profile::default() });
    let agent = Harness::builder(model).max_tokens(1_000_000).build().unwrap();
    drop(agent.run("Go").await.unwrap());
    assert_eq!(Vec::from_iter(script.requests().iter().map(|request| request.max_tokens)), [Some(64_000)]);
    let told = agent.explain().get("max_tokens").unwrap();
    assert_eq!((&told.value, told.origin), (&json!(64_000), Origin::Model));
}

#[test]
fn two_explicit_values_for_one_setting_are_an_error() {
    let both = builder().settings(settings(json!({"max_tokens": 8000}))).max_tokens(4000);
    assert_eq!(refusal(both), "`max_tokens` is set to both 8000 and 4000; keep one");
    assert!(refusal(builder().settings(settings(json!({"model": "glm-5"})))).contains("`model` is set to both"));
    assert_eq!(refusal(builder().judge(wants_120()).judge(wants_120())), "`judge` was given twice; keep one");
    assert!(builder().settings(settings(json!({"max_tokens": 8000}))).max_tokens(8000).build().is_ok());
}

#[test]
fn a_setting_that_nothing_would_read_is_an_error() {
    assert!(refusal(builder().history_turns(3)).contains("`history_turns` without a memory"));
    assert!(refusal(builder().mode("plan")).contains("`mode` without a policy"));
    assert!(refusal(builder().output::<Total>().tool_timeout_seconds(3.0)).contains("without a tool"));
}

#[test]
fn what_cannot_work_is_refused_before_any_call() {
    let tool = || Log::default().tool("read");
    assert!(refusal(builder().compact_at(f64::NAN)).contains("`compact_at` must be"));
    assert!(refusal(builder().tool(tool()).tool_timeout_seconds(-1.0)).contains("`tool_timeout_seconds` must be"));
    assert!(refusal(builder().tool(tool()).tool(tool())).contains("two tools are named `read`"));
    assert!(refusal(builder().tool(tool()).only_tools(vec!["raed".into()])).contains("`raed`"));
    assert!(refusal(builder().schema(json!({"type": "objekt"}))).contains("JSON Schema"));
    assert!(refusal(builder().tool(tool().submission()).output::<Vec<Total>>()).contains("must be an object"));
    assert!(refusal(builder().budget_usd(5.0)).contains("price of `script` is unknown"));
    let strict =
        Script::new(["Never"]).model().with_profile(Profile { temperature: Allowed::Never, ..Profile::default() });
    assert!(refusal(Harness::builder(strict).temperature(0.2)).contains("cannot take this temperature"));
    assert!(matches!(Harness::configure(Settings::default(), Model::from_env), Err(BuildError::NoModel)));
}

#[test]
fn a_file_of_settings_reads_the_same_however_it_was_saved() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let open = |bytes: &[u8]| std::fs::write(&file, bytes).map(|()| Settings::open(&file)).unwrap();
    let windows = "\u{feff}{\r\n\r\n  \"instructions\": \"판정\"\r\n}\r\n";
    for saved in [windows.into(), Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes))] {
        assert_eq!(open(&saved).unwrap(), settings(json!({"instructions": "판정"})));
    }
    let refusal = |bytes: &[u8]| open(bytes).unwrap_err().to_string();
    assert!(refusal(b"{\"mode\": \"\xc7\xd1\"}").contains("not UTF-8"));
    assert!(
        refusal(b"{\n\"max_token\": 1}").contains("line 2") && refusal(b"{\"max_tokens\": 0}").contains("at least 1")
    );
}

#[tokio::test(start_paused = true)]
async fn transport_retries_keeps_the_models_own_pauses() {
    let pause = Duration::from_secs(100);
    let script = Script::new([Turn::error(Fault::new(FaultKind::Server, "overloaded")), "Done".into()]);
    let model = script.model().with_retry(Retry { retries: 0, first_pause: pause, longest_pause: pause });
    let (agent, start) = (Harness::builder(model).transport_retries(1).build().unwrap(), tokio::time::Instant::now());
    assert_eq!(agent.run("Go").await.unwrap().counts.transport_retries, 1);
    assert!(start.elapsed() >= pause / 2);
}
