//! A task with a tool, done by a real model behind llama.cpp.

use reode_llm::Providers;

use crate::support::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Place {
    city: String,
}

#[tokio::test]
#[ignore = "needs a llama.cpp server at REODE_TEST_MODEL_URL"]
async fn a_real_model_completes_a_task_with_a_tool() {
    let url = std::env::var("REODE_TEST_MODEL_URL").expect("REODE_TEST_MODEL_URL is not set");
    let model = Providers::new().var("LLAMACPP_BASE_URL", url).model("llamacpp/smollm2").unwrap();
    let (log, asked) = (Log::default(), Log::default());
    let cities = asked.clone();
    let weather = FnTool::new("weather", "The temperature in a city", move |Place { city }| {
        cities.push(&city);
        async move { Ok(format!("It is 37 degrees in {city}.")) }
    });
    // The figure is only in the tool's result, so an accepted answer shows that the result reached the model.
    let judge = Grader::new().check_payload(|answer: &String| {
        let finding = Finding::new("figure", "Tell me the temperature in a short sentence.");
        Ok(Vec::from_iter((!answer.contains("37")).then_some(finding)))
    });
    let agent = Harness::builder(model).tool(weather.read_only()).judge(judge).temperature(0.0).max_tokens(80);
    let events = log.clone();
    let run = agent.max_rounds(3).build().unwrap().run("Call weather for Paris.");
    let outcome = run.on_event(move |event| events.push(format!("{event:?}"))).await.unwrap();
    assert!(matches!(&outcome.end, End::Accepted(answer) if answer.contains("37")), "{outcome:#?}");
    assert_eq!(asked.all()[0], "Paris");
    assert!(outcome.spent.usage.output_tokens > 0 && log.all().iter().any(|event| event.starts_with("Chunk(Text")));
}
