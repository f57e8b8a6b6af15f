//! One span for each call, after the OpenTelemetry conventions for generative AI. No prompt or reply is recorded.

use tracing::{Span, field::Empty, info_span};

use crate::{Error, FaultKind, Model, Reply, Request};

pub(crate) fn span(model: &Model, request: &Request<'_>) -> Span {
    let provider = match model.provider() {
        "bedrock" => "aws.bedrock",
        "vertex" => "gcp.vertex_ai",
        "gemini" => "gcp.gemini",
        other => other,
    };
    info_span!(
        "chat",
        otel.name = format_args!("chat {}", model.id()),
        otel.kind = "client",
        otel.status_code = Empty,
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = provider,
        gen_ai.request.model = model.id(),
        gen_ai.request.max_tokens = request.max_tokens.map(i64::from),
        gen_ai.request.temperature = request.temperature,
        "gen_ai.output.type" = request.output.as_ref().map(|_| "json"),
        gen_ai.response.id = Empty,
        gen_ai.response.model = Empty,
        gen_ai.response.finish_reasons = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_creation.input_tokens = Empty,
        "error.type" = Empty,
    )
}

pub(crate) fn record(span: &Span, outcome: Result<&Reply, &Error>) {
    if span.is_disabled() {
        return;
    }
    if let Err(error) = outcome {
        span.record("otel.status_code", "error").record("error.type", error_type(error));
    }
    let Some(reply) = outcome.map_or_else(Error::reply, Some) else { return };
    // OpenTelemetry has only signed integers.
    let count = |tokens: u64| i64::try_from(tokens).unwrap_or(i64::MAX);
    span.record("gen_ai.response.id", reply.id.as_deref())
        .record("gen_ai.response.model", reply.served_by.as_deref())
        .record("gen_ai.response.finish_reasons", format_args!("{:?}", [reply.stop.to_string()]))
        .record("gen_ai.usage.input_tokens", count(reply.usage.prompt_tokens()))
        .record("gen_ai.usage.output_tokens", count(reply.usage.output_tokens))
        .record("gen_ai.usage.cache_read.input_tokens", count(reply.usage.cache_read_tokens))
        .record("gen_ai.usage.cache_creation.input_tokens", count(reply.usage.cache_write_tokens));
}

fn error_type(error: &Error) -> &'static str {
    match error {
        Error::Provider(fault) => match fault.kind {
            FaultKind::Auth => "auth",
            FaultKind::Quota => "quota",
            FaultKind::Invalid => "invalid_request",
            FaultKind::NotFound => "not_found",
            FaultKind::ContextOverflow => "context_overflow",
            FaultKind::Filtered => "content_filter",
            FaultKind::RateLimit => "rate_limit",
            FaultKind::Server => "server",
        },
        Error::Unsupported { .. } | Error::Request(_) => "invalid_request",
        Error::Budget { .. } | Error::UnknownPrice { .. } => "budget",
        Error::Transport(_) | Error::Incomplete => "transport",
        Error::Timeout { .. } => "timeout",
        Error::Malformed(_) => "malformed_reply",
        Error::Arguments(_) => "tool_arguments",
        _ => "_OTHER",
    }
}
