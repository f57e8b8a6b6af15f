//! A task with a tool, done by a real model behind llama.cpp.

use reode_llm::Providers;

use crate::support::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Place {
    city: String,
}

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Reading {
    degrees: i32,
}

/// So small a model calls a tool in every reply, so it needs one to answer with, and to be told each step.
struct Coach;

#[async_trait]
impl Decider for Coach {
    async fn decide(&self, _: &[Message], _: Counts) -> Result<Advice, BoxError> {
        Ok(Advice::Tell("Now call submit with the degrees.".into()))
    }
}

#[tokio::test]
#[ignore = "needs a llama.cpp server at REODE_TEST_MODEL_URL"]
async fn a_real_model_completes_a_task_with_a_tool() {
    let url = std::env::var("REODE_TEST_MODEL_URL").expect("REODE_TEST_MODEL_URL is not set");
    let model = Providers::new().var("LLAMACPP_BASE_URL", url).model("llamacpp/smollm2").unwrap();
    let asked = Log::default();
    let cities = asked.clone();
    let weather = FnTool::new("weather", "The temperature in a city", move |Place { city }| {
        cities.push(&city);
        async move { Ok(format!("It is 37 degrees in {city}.")) }
    });
    // The figure is only in the tool's result, so an accepted answer shows that the result reached the model.
    let judge = Grader::new().check_payload(|reading: &Reading| {
        let finding = Finding::new("figure", "Call submit with the degrees that weather gave.");
        Ok(Vec::from_iter((reading.degrees != 37).then_some(finding)))
    });
    let agent = Harness::builder(model).tool(weather.read_only()).output::<Reading>().judge(judge).decider(Coach);
    let agent = agent.temperature(0.0).max_tokens(80).max_rounds(2).build().unwrap();
    let outcome = agent.run("Call weather for Paris.").await.unwrap();
    assert_eq!(outcome.end, End::Accepted(Reading { degrees: 37 }), "{:?}", outcome.transcript);
    assert!(asked.all()[0] == "Paris" && outcome.spent.usage.output_tokens > 0);
}
