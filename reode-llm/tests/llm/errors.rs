//! How providers' errors are classed, and which of them are retried.

use std::time::{Duration, SystemTime};

use futures::{StreamExt, TryStreamExt};
use reode_llm::{FaultKind::*, *};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    server::{self, End, Response, decode},
    synthetic::*,
};

fn fault(error: Error) -> Fault {
    let Error::Provider(fault) = error else { panic!("{error:?}") };
    *fault
}

#[tokio::test]
async fn errors_are_classed_by_provider_and_body_and_only_transient_ones_are_retried() {
    let typed = |kind: &str, message: &str| json!({"type": "error", "error": {"type": kind, "message": message}});
    let coded = |code: Value, message: &str| json!({"error": {"code": code, "type": "invalid_request_error", "message": message}});
    let spend = json!({"error": {"type": "rate_limit_error", "message": "x", "details": {"error_code": "enforced_spend_limit_reached"}}});
    let gemini = |quota| json!([{"error": {"code": 429, "message": "input token count", "details": [{"violations": [{"quotaId": quota}]}]}}]);
    for (model, status, body, kind) in [
        (CLAUDE, 401, typed("authentication_error", "invalid x-api-key"), Auth),
        (CLAUDE, 400, typed("invalid_request_error", "messages: empty"), Invalid),
        (CLAUDE, 400, typed("invalid_request_error", "Your credit balance is too low"), Quota),
        (
            CLAUDE,
            400,
            typed("invalid_request_error", "prompt is too long: 1000001 tokens > 1000000 maximum"),
            ContextOverflow,
        ),
        (CLAUDE, 404, typed("not_found_error", "model: x"), NotFound),
        (CLAUDE, 413, typed("request_too_large", "x"), ContextOverflow),
        (CLAUDE, 429, typed("rate_limit_error", "x"), RateLimit),
        (CLAUDE, 429, spend, Quota),
        (CLAUDE, 529, typed("overloaded_error", "x"), Server),
        (GPT, 401, coded(Value::Null, "x"), Auth),
        (GPT, 400, coded("context_length_exceeded".into(), "x"), ContextOverflow),
        (GPT, 429, coded("project_spend_limit_exceeded".into(), "x"), Quota),
        (GPT, 429, coded("rate_limit_exceeded".into(), "x"), RateLimit),
        (GPT, 408, Value::Null, Server),
        (GLM, 429, coded("1302".into(), "x"), RateLimit),
        (GLM, 429, coded(1310.into(), "x"), Quota),
        (GLM, 400, coded("1261".into(), "x"), ContextOverflow),
        (GLM, 400, coded("1301".into(), "x"), Filtered),
        (GLM, 400, coded("1234".into(), "x"), Server),
        (GLM, 405, "<html>Not allowed</html>".into(), Invalid),
        (GLM, 502, "<html>Bad gateway</html>".into(), Server),
        ("qwen4-max", 400, coded("Arrearage".into(), "x"), Quota),
        (
            "qwen4-max",
            400,
            coded("invalid_parameter_error".into(), "Range of input length should be [1, 9]"),
            ContextOverflow,
        ),
        ("kimi-k3", 429, typed("exceeded_current_quota_error", "x"), Quota),
        ("kimi-k3", 429, typed("engine_overloaded_error", "x"), Server),
        ("MiniMax-M3", 500, typed("api_error", "insufficient balance (1008)"), Quota),
        ("MiniMax-M3", 400, typed("invalid_request_error", "context window exceeds limit (2013)"), ContextOverflow),
        ("deepseek-flash", 402, coded("invalid_request_error".into(), "Insufficient Balance"), Quota),
        ("gemini-4-neon", 429, gemini("RequestsPerDayPerProject"), Quota),
        ("gemini-4-neon", 429, gemini("TokensPerMinute"), RateLimit),
        (BEDROCK, 429, json!({"message": "Too many tokens, please wait"}), RateLimit),
        (BEDROCK, 400, json!({"message": "Input is too long for requested model."}), ContextOverflow),
        ("llamacpp/any", 500, typed("server_error", "tools param requires --jinja flag"), Invalid),
    ] {
        let server = server::Server::start([Response::new(status, &body)]).await;
        let fault = fault(server.model(model).complete("Hi").await.unwrap_err());
        assert_eq!((fault.kind, fault.status), (kind, Some(status)), "{model}: {body}");
        assert_eq!(server.seen().len(), if matches!(kind, RateLimit | Server) { 4 } else { 1 }, "{model}: {body}");
    }
}

#[tokio::test]
async fn bedrock_names_its_errors_in_a_header_or_a_frame() {
    let quota = Response::new(400, json!({"message": "x"}))
        .header("x-amzn-ErrorType", "ServiceQuotaExceededException:http://x/");
    assert_eq!(decode(BEDROCK, quota).await.unwrap_err().fault_kind(), Some(Quota));
    for (name, kind) in
        [("throttlingException", RateLimit), ("validationException", Invalid), ("internalServerException", Server)]
    {
        let frame = frame(&[(":message-type", "exception"), (":exception-type", name)], &json!({"message": "Because"}));
        let fault = fault(decode(BEDROCK, Response::bytes(frame)).await.unwrap_err());
        assert_eq!((fault.kind, fault.message.as_str()), (kind, "Because"));
    }
}

#[tokio::test]
async fn the_wait_is_read_from_every_place_that_providers_put_it() {
    let busy = || Response::new(429, "{}");
    let in_body = json!({"error": {"message": "x", "details": [{"retryDelay": "2.5s"}]}});
    for (response, millis) in [
        (busy().header("retry-after", "7"), Some(7_000)),
        (busy().header("retry-after", "7").header("retry-after-ms", "250"), Some(250)),
        (busy().header("retry-after", httpdate::fmt_http_date(SystemTime::UNIX_EPOCH)), Some(0)),
        (Response::new(429, in_body), Some(2_500)),
        (busy().header("retry-after", "-1"), None),
        (busy().header("retry-after", "1e300"), None),
    ] {
        assert_eq!(fault(decode(GLM, response).await.unwrap_err()).retry_after, millis.map(Duration::from_millis));
    }
    assert!(
        !decode(CLAUDE, Response::new(500, "{}").header("x-should-retry", "false")).await.unwrap_err().is_transient()
    );
}

fn busy(seconds: Option<u64>) -> Turn {
    let mut fault = Fault::new(RateLimit, "slow down");
    fault.retry_after = seconds.map(Duration::from_secs);
    Turn::error(fault)
}

#[tokio::test(start_paused = true)]
async fn pauses_double_and_have_jitter() {
    let mut totals = std::collections::HashSet::new();
    for _ in 0..20 {
        let start = Instant::now();
        Script::new([busy(None), busy(None), busy(None), "Hello".into()]).model().complete("Hi").await.unwrap();
        assert!((3_500..=7_010).contains(&start.elapsed().as_millis()), "{:?}", start.elapsed());
        totals.insert(start.elapsed());
    }
    assert!(totals.len() > 1);
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_obeyed_unless_it_is_too_long_to_wait() {
    let start = Instant::now();
    Script::new([busy(Some(30)), "Hello".into()]).model().complete("Hi").await.unwrap();
    assert!((30..=33).contains(&start.elapsed().as_secs()));

    let start = Instant::now();
    let error = Script::new([busy(Some(1_800)), "Hello".into()]).model().complete("Hi").await.unwrap_err();
    assert!(error.to_string().contains("retry after 1800s"), "{error}");
    assert_eq!(start.elapsed(), Duration::ZERO);
}

#[tokio::test]
async fn output_is_never_repeated_unnoticed() {
    let start = || server::Server::start([sse([delta(json!({"content": "Hel"}))]).end(End::Break), chat_text("Hello")]);

    let server = start().await;
    let last = server.model(GLM).stream("Hi").collect::<Vec<_>>().await.pop().unwrap();
    assert!(matches!(last, Err(Error::Transport(_))) && server.seen().len() == 1, "{last:?}");

    let mut chunks: Vec<_> = start().await.model(GLM).stream_with_restarts("Hi").try_collect().await.unwrap();
    chunks.retain(|chunk| matches!(chunk, Chunk::Text(_) | Chunk::Restart));
    assert_eq!(chunks, [Chunk::Text("Hel".into()), Chunk::Restart, Chunk::Text("Hello".into())]);

    assert_eq!(start().await.model(GLM).complete("Hi").await.unwrap().text(), "Hello");
}

#[tokio::test]
async fn a_script_that_runs_out_says_so() {
    let model = Script::new(["Hello"]).model();
    model.complete("Hi").await.unwrap();
    assert_eq!(model.complete("Hi").await, Err(Error::ScriptEnded(2)));
}
