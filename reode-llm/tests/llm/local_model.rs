//! Round trips with a real model behind llama.cpp, which speaks all three dialects.

use futures::TryStreamExt;
use reode_llm::*;

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
struct Place {
    city: String,
}

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
struct Reading {
    degrees: i32,
}

async fn round_trip(provider: &str, path: &str) {
    let url = std::env::var("REODE_TEST_MODEL_URL").expect("REODE_TEST_MODEL_URL is not set");
    let variable = |suffix| format!("{}_{suffix}", provider.to_uppercase());
    let providers = Providers::new().var(variable("BASE_URL"), url + path).var(variable("API_KEY"), "none");
    let model = providers.model(&format!("{provider}/smollm2")).unwrap();
    let tools = [ToolSpec::of::<Place>("weather", "The temperature in a city")];
    let mut history = vec![Message::user("Call weather for Paris.")];

    let request =
        Request::new(&history).tools(&tools).tool_choice(ToolChoice::Required).temperature(0.0).max_tokens(60);
    let mut stream = model.stream(request);
    let mut fragments = 0;
    while let Some(chunk) = stream.try_next().await.unwrap() {
        fragments += usize::from(matches!(chunk, Chunk::Call(call) if !call.arguments.is_empty()));
    }
    let reply = stream.reply().await.unwrap();
    let call = reply.tool_calls().next().unwrap_or_else(|| panic!("{reply:?}")).clone();
    assert_eq!((call.name.as_str(), call.arguments.parse::<Place>().unwrap().city.as_str()), ("weather", "Paris"));
    assert!(fragments > 1 && reply.stop == Stop::ToolUse, "{fragments} fragments in {reply:?}");
    assert!(reply.usage.prompt_tokens() > 0 && reply.usage.output_tokens > 0, "{reply:?}");

    // The figure is only in the result, so the answer shows that the result reached the model.
    let question = Message::user("Tell me the temperature in a short sentence.");
    history.extend([reply.into(), call.result("It is 37 degrees.").into(), question]);
    let text = model.complete(Request::new(&history).temperature(0.0).max_tokens(30)).await.unwrap().text();
    assert!(text.contains("37"), "{text}");

    // A new conversation: llama.cpp enforces a schema only in Chat, and a small model copies the tags of results.
    let request = Request::user("The temperature in Paris is currently 37 degrees.").temperature(0.0).max_tokens(30);
    let answer = model.extract::<Reading>(request).await.unwrap();
    assert_eq!(answer.value.degrees, 37);
}

#[tokio::test]
#[ignore = "needs a llama.cpp server at REODE_TEST_MODEL_URL"]
async fn chat() {
    round_trip("llamacpp", "").await;
}

#[tokio::test]
#[ignore = "needs a llama.cpp server at REODE_TEST_MODEL_URL"]
async fn messages() {
    round_trip("anthropic", "").await;
}

#[tokio::test]
#[ignore = "needs a llama.cpp server at REODE_TEST_MODEL_URL"]
async fn responses() {
    round_trip("openai", "/v1").await;
}
