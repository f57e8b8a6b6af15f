//! `max_tokens`, and settings that a model cannot honour.

use reode_llm::*;
use serde_json::json;

use crate::{
    server::{Response, Server},
    synthetic::*,
};

fn million() -> Request<'static> {
    Request::user("Hi").max_tokens(1_000_000)
}

fn refusal(message: &str) -> Response {
    Response::new(400, json!({"error": {"type": "invalid_request_error", "message": message}}))
}

/// The cap of each request, in any dialect.
fn caps(server: &Server) -> Vec<Option<u64>> {
    server
        .seen()
        .iter()
        .map(|seen| seen.json["max_tokens"].as_u64().or(seen.json["max_output_tokens"].as_u64()))
        .collect()
}

#[tokio::test]
async fn max_tokens_is_clamped_to_the_catalogue_and_the_reply_says_so() {
    for (model, response, limit) in [
        (CLAUDE, claude_text("Hello"), 128_000),
        ("claude-haiku-4-5-20251001", claude_text("Hello"), 64_000),
        ("global.anthropic.claude-sonnet-4-6", bedrock_text("Hello"), 64_000),
        (GPT, gpt_text("Hello"), 128_000),
        (GLM, chat_text("Hello"), 131_072),
    ] {
        let server = Server::start([response]).await;
        let model = server.model(model);
        assert_eq!(
            model.complete(million()).await.unwrap().adjustments,
            [Adjustment::Clamped { asked: 1_000_000, limit }]
        );
        assert_eq!(model.complete(million().max_tokens(limit)).await.unwrap().adjustments, []);
        assert_eq!(caps(&server), [Some(limit.into()); 2]);
    }
}

#[tokio::test]
async fn the_limit_of_an_unlisted_model_is_learned_from_one_error_and_remembered() {
    for (model, hello, message) in [
        (
            "claude-next",
            claude_text("Hello"),
            "max_tokens: 1000000 > 8192, which is the maximum allowed number of output tokens",
        ),
        (
            "anthropic.claude-next",
            bedrock_text("Hello"),
            "The maximum tokens you requested exceeds the model limit of 8192. Try again.",
        ),
        (
            "gpt-next",
            gpt_text("Hello"),
            "max_tokens is too large: 1000000. This model supports at most 8192 completion tokens",
        ),
        ("qwen-next", chat_text("Hello"), "Range of max_tokens should be [1, 8192]"),
        ("deepseek-next", chat_text("Hello"), "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"),
        ("glm-next", chat_text("Hello"), "max_tokens参数非法：限制数值范围[1,8192]"),
    ] {
        let server = Server::start([refusal(message), hello]).await;
        let model = server.model(model).with_retry(Retry::never());
        for _ in 0..3 {
            let reply = model.clone().with_name("a clone").complete(million()).await.unwrap();
            assert_eq!(reply.adjustments, [Adjustment::Clamped { asked: 1_000_000, limit: 8_192 }]);
        }
        assert_eq!(caps(&server), [1_000_000, 8_192, 8_192, 8_192].map(Some), "{message}");
    }
}

#[tokio::test]
async fn a_limit_is_learned_only_once_in_a_call() {
    let server =
        Server::start([8_192, 4_096].map(|limit| refusal(&format!("Range of max_tokens should be [1, {limit}]"))))
            .await;
    assert_eq!(server.model("qwen-next").complete(million()).await.unwrap_err().fault_kind(), Some(FaultKind::Invalid));
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test]
async fn a_window_shared_with_the_input_leaves_room_for_it() {
    let too_long = refusal("This model's maximum context length is 32768 tokens. However, you requested more.");
    let server = Server::start([too_long.clone(), chat_text("Hello"), chat_text("Hello"), too_long]).await;
    let long = Request::user("word ".repeat(1_000)).max_tokens(1_000_000);
    server.model("vllm/any").complete(long.clone()).await.unwrap();
    server.model("kimi-k2.6").complete(long.clone()).await.unwrap();
    assert!(
        matches!(caps(&server)[..], [Some(1_000_000), Some(27_000..27_768), Some(257_000..257_144)]),
        "{:?}",
        caps(&server)
    );

    let overflow = server.model("vllm/any").complete(long.max_tokens(1_000)).await.unwrap_err();
    assert_eq!((overflow.fault_kind(), server.seen().len()), (Some(FaultKind::ContextOverflow), 4));
}

#[tokio::test]
async fn no_cap_is_sent_unless_the_dialect_needs_one() {
    let server = Server::start([chat_text("Hello"), claude_text("Hello")]).await;
    for model in ["kimi-k3", CLAUDE] {
        assert_eq!(server.model(model).complete("Hi").await.unwrap().adjustments, []);
    }
    assert_eq!(caps(&server), [None, Some(32_000)]);
}

#[tokio::test]
async fn a_setting_that_the_model_cannot_honour_fails_before_the_first_call() {
    let server = Server::start([chat_text("Hello")]).await;
    let (hi, tools) = (|| Request::user("Hi"), tools());
    let forced = || hi().tools(&tools).tool_choice(ToolChoice::Named("weather".into()));
    for (model, request, refused) in [
        ("claude-opus-4-7", hi().temperature(0.5), "temperature"),
        (CLAUDE, hi().temperature(1.5), "temperature"),
        (CLAUDE, hi().temperature(f64::NAN), "temperature"),
        (CLAUDE, hi().temperature(0.5).effort(Effort::High), "temperature"),
        (GPT, hi().temperature(0.5), "temperature"),
        ("deepseek-flash", hi().temperature(0.5), "temperature"),
        (CLAUDE, hi().effort(Effort::XHigh), "effort"),
        ("claude-opus-5-5", hi().effort(Effort::Off), "effort"),
        ("gpt-6.2-sol", hi().effort(Effort::Off), "effort"),
        ("gpt-4o", hi().effort(Effort::Low), "effort"),
        ("glm-5.3", hi().effort(Effort::Off), "effort"),
        ("claude-sonnet-5-5", forced(), "tool_choice"),
        ("us.anthropic.claude-opus-5-5", forced(), "tool_choice"),
        (GLM, forced(), "tool_choice"),
        ("kimi-k2.7-code", forced(), "tool_choice"),
        ("claude-haiku-4-5", hi().effort(Effort::Low).max_tokens(1_024), "max_tokens"),
        (GLM, hi().max_tokens(0), "max_tokens"),
        ("glm-5.3", Request::user(image()), "image"),
    ] {
        let model = server.model(model);
        let error = model.check(&request).unwrap_err();
        assert!(matches!(error, Error::Unsupported { setting, .. } if setting == refused), "{error}");
        assert_eq!(model.complete(request).await, Err(error));
    }
    assert!(server.seen().is_empty());
}

#[tokio::test]
async fn a_request_that_no_model_could_take_is_not_sent() {
    let server = Server::start([chat_text("Hello")]).await;
    let hi = || Request::user("Hi");
    let (twice, spaced, scalar) =
        ([tools(), tools()].concat(), [ToolSpec::of::<Weather>("a b", "")], [ToolSpec::of::<u8>("n", "")]);
    let orphan = ToolCall::new("gone", "weather", Arguments::default()).result("sunny");
    for (request, cause) in [
        (Request::new(&[]), "no message"),
        (Request::user(" \n"), "empty"),
        (hi().tools(&twice), "twice"),
        (hi().tools(&spaced), "`a b` needs a name"),
        (hi().tools(&scalar), "must take an object"),
        (hi().tool_choice(ToolChoice::Required), "none is offered"),
        (hi().tool_choice(ToolChoice::Named("other".into())), "`other` is forced"),
        (vec![Message::user("Hi"), orphan.into()].into(), "`gone`"),
    ] {
        let error = server.model("vllm/any").complete(request).await.unwrap_err();
        assert!(matches!(&error, Error::Request(text) if text.contains(cause)), "{error}");
    }
    assert!(server.seen().is_empty() && Image::new(b"%PDF-1.7").is_err());
}
