//! Spans, and where keys must not show.

use std::{
    fmt::Debug,
    sync::{
        Mutex, Once,
        atomic::{AtomicU64, Ordering},
    },
    thread::{self, ThreadId},
};

use reode_llm::*;
use serde_json::json;
use tracing::{Event, Metadata, Subscriber, field::Field, span};

use crate::{
    server::{KEY, Response, Server, decode, hasty},
    synthetic::*,
};

/// Every field of every span and event, by thread. It is global because tracing caches its interest in each call site.
struct Recorder;

static FIELDS: Mutex<Vec<(ThreadId, String)>> = Mutex::new(Vec::new());

fn note(field: &Field, value: &dyn Debug) {
    FIELDS.lock().unwrap().push((thread::current().id(), format!("{field} = {value:?}\n")));
}

impl Subscriber for Recorder {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &span::Attributes<'_>) -> span::Id {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        span.record(&mut note);
        span::Id::from_u64(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    fn record(&self, _: &span::Id, values: &span::Record<'_>) {
        values.record(&mut note);
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut note);
    }

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}

pub async fn traced<T>(work: impl Future<Output = T>) -> (T, String) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| tracing::subscriber::set_global_default(Recorder).unwrap());
    let mine = |(thread, _): &mut (ThreadId, String)| *thread == thread::current().id();
    FIELDS.lock().unwrap().retain_mut(|field| !mine(field));
    let outcome = work.await;
    (outcome, FIELDS.lock().unwrap().extract_if(.., mine).map(|(_, field)| field).collect())
}

#[tokio::test]
async fn a_call_has_a_span_after_the_genai_conventions() {
    let server = Server::start([bedrock_text("Private answer"), Response::new(403, "{}")]).await;
    let model = server.model(BEDROCK);
    let (_, success) = traced(model.complete(Request::user("Private question").max_tokens(99).temperature(0.5))).await;
    let (_, failure) = traced(model.extract::<Weather>("Private question")).await;
    assert!(!success.contains("Private"));
    let conventional = |line: &&str| ["gen_ai.", "otel.", "error."].iter().any(|prefix| line.starts_with(prefix));
    let spans = [success, failure].map(|fields| fields.lines().filter(conventional).collect::<Vec<_>>().join("\n"));
    insta::assert_snapshot!(spans.join("\n\n"));
}

#[tokio::test]
async fn a_key_shows_in_no_debug_output_error_or_span() {
    let echo = format!("Wrong key {KEY}; 密钥{KEY}无效 (Bearer {}…), masked sk-Zq***81Yh.", &KEY[..14]);
    let error = json!({"error": {"message": echo, "code": KEY}});
    for response in [
        Response::new(401, &error),
        Response::new(503, &echo),
        sse([error.clone()]),
        Response::new(200, format!("<p>{echo}")),
    ] {
        for name in [CLAUDE, GPT, GLM, BEDROCK] {
            let server = Server::start([response.clone()]).await;
            let (providers, model) = (server.providers(), server.model(name));
            let (outcome, fields) = traced(model.complete("Hi")).await;
            let error = outcome.unwrap_err();
            let all = format!("{providers:?} {model:?} {:?} {error} {error:?} {fields}", model.stream("Hi"));
            assert!(!all.contains("Zq") && !all.contains("81Yh"), "{all}");
            assert!(name == BEDROCK || error.to_string().contains("Wrong key [key]; 密钥[key]无效"), "{error}");
        }
    }
}

#[tokio::test]
async fn a_secret_in_the_address_or_a_broken_key_is_not_shown() {
    let server = Server::start([Response::default().end(crate::server::End::Break)]).await;
    let url = format!("{}/v4?token=Zq", server.url.replace("//", "//user:Zq@"));
    let model = hasty(server.providers().var("ZAI_BASE_URL", url).model(GLM).unwrap());
    let error = model.complete("Hi").await.unwrap_err();
    assert_eq!(server.seen()[0].path, "/v4/chat/completions?token=Zq");
    let broken = server.providers().var("ZAI_API_KEY", "Zq\nZq").model(GLM).unwrap_err();
    let misplaced = server.providers().var("ZAI_BASE_URL", KEY).model(GLM).unwrap_err();
    let all = format!("{model:?} {error:?} {broken:?} {misplaced:?}");
    assert!(!all.contains("Zq") && broken.to_string().contains("ZAI_API_KEY"), "{all}");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::start([claude_text("Hello")]).await;
    let error = decode(CLAUDE, Response::new(307, "").header("location", &elsewhere.url)).await.unwrap_err();
    assert!(error.to_string().contains("redirects") && elsewhere.seen().is_empty(), "{error}");
}
