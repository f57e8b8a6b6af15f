//! Requests.

use crate::{
    Attempt, Content, Effort, OutputSpec, Part, Profile, Request, Signature, Structured, Thinking, ToolChoice,
    profile::LEAST_THINKING,
    providers::Host,
    schema,
    wire::{
        Protocol, Writer,
        history::{Exchange, Step, is_blank},
        system_prompt,
    },
};

/// Lets the server drop a thinking block whose prefix has changed, as after compaction, in place of refusing the call.
const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";
/// The most places of several types that a schema may have and still be enforced.
const MOST_UNIONS: usize = 16;

fn binds(attempt: &Attempt<'_>) -> bool {
    attempt.profile.bound_thinking && attempt.profile.thinks_at(attempt.request.effort)
}

pub(in crate::wire) fn headers(host: Host, attempt: &Attempt<'_>) -> Vec<(&'static str, &'static str)> {
    let version = (host != Host::Vertex).then_some(("anthropic-version", "2023-06-01"));
    let beta = binds(attempt).then_some(("anthropic-beta", BINDING_BETA));
    if host == Host::Bedrock { Vec::new() } else { version.into_iter().chain(beta).collect() }
}

pub(in crate::wire) fn encode(w: &mut Writer, protocol: &Protocol, attempt: &Attempt<'_>, steps: &[Step<'_>]) {
    let Attempt { request, profile, .. } = *attempt;
    match protocol.host {
        Host::Bedrock => w
            .field("anthropic_version", "bedrock-2023-05-31")
            .optional("anthropic_beta", binds(attempt).then_some([BINDING_BETA])),
        Host::Vertex => w.field("anthropic_version", "vertex-2023-10-16").field("stream", true),
        _ => w.field("model", &protocol.id).field("stream", true),
    };
    w.optional("max_tokens", request.max_tokens).optional("temperature", request.temperature);
    thinking(w, attempt);
    output_config(w, request, profile);
    tools(w, request);
    if let Some(system) = system_prompt(request) {
        w.array("system", |w| {
            w.typed("text", |w| _ = w.joined("text", system));
            if request.cache {
                w.cache_up_to_here();
            }
        });
    }
    // Without the beta, a bound block would be refused once its prefix has changed.
    let replay = binds(attempt) || !profile.bound_thinking;
    w.array("messages", |w| {
        for (index, step) in steps.iter().enumerate() {
            if step.spoke() {
                w.object(|w| _ = w.field("role", "assistant").array("content", |w| said(w, step, replay)));
            }
            if !step.exchanges.is_empty() || !step.told.is_empty() {
                // The last mark writes the cache. The one before it reads what the previous call wrote.
                let mark = request.cache && index + 2 >= steps.len();
                w.object(|w| _ = w.field("role", "user").array("content", |w| told(w, step, mark)));
            }
        }
    });
}

fn thinking(w: &mut Writer, attempt: &Attempt<'_>) {
    let Attempt { request, profile, .. } = *attempt;
    let Some(effort) = request.effort.or(binds(attempt).then_some(Effort::On)) else { return };
    let w = w.key("thinking");
    match (effort, profile.thinking) {
        (Effort::Off, Thinking::BetweenTools) => w.typed("between_tools", |_| {}),
        (Effort::Off, _) => w.typed("disabled", |_| {}),
        (_, Thinking::Budget) => {
            let wanted = match effort {
                Effort::Off | Effort::Minimal => LEAST_THINKING,
                Effort::Low => 2_048,
                Effort::On | Effort::Medium => 8_192,
                Effort::High => 16_384,
                Effort::XHigh => 24_576,
                Effort::Max => u32::MAX,
            };
            // A quarter of the cap is left for the answer.
            let budget = wanted.min(request.max_tokens.unwrap_or_default() / 4 * 3).max(LEAST_THINKING);
            w.typed("enabled", |w| _ = w.field("budget_tokens", budget))
        }
        _ => w.typed("adaptive", |w| {
            if binds(attempt) {
                w.raw("block_binding", r#"{"prefix_mismatch_behavior":"drop_block"}"#);
            }
        }),
    };
}

fn output_config(w: &mut Writer, request: &Request<'_>, profile: &Profile) {
    let effort = request
        .effort
        .filter(|effort| !matches!(effort, Effort::Off | Effort::On) && profile.thinking != Thinking::Budget);
    let strict = request.output.as_ref().and_then(OutputSpec::strict_schema);
    let strict =
        strict.filter(|strict| profile.structured == Structured::Schema && schema::unions(strict) <= MOST_UNIONS);
    if effort.is_some() || strict.is_some() {
        w.key("output_config").object(|w| {
            w.optional("effort", effort);
            if let Some(strict) = strict {
                w.key("format").typed("json_schema", |w| _ = w.field("schema", strict));
            }
        });
    }
}

fn tools(w: &mut Writer, request: &Request<'_>) {
    if request.tools.is_empty() {
        return;
    }
    w.array("tools", |w| {
        for tool in request.tools.iter() {
            w.object(|w| {
                _ = w
                    .field("name", tool.name())
                    .field("description", tool.description())
                    .raw("input_schema", tool.json())
            });
        }
        if request.cache {
            w.cache_up_to_here();
        }
    });
    match &request.tool_choice {
        ToolChoice::Auto => w,
        ToolChoice::None => w.key("tool_choice").typed("none", |_| {}),
        ToolChoice::Required => w.key("tool_choice").typed("any", |_| {}),
        ToolChoice::Named(name) => w.key("tool_choice").typed("tool", |w| _ = w.field("name", name)),
    };
}

fn said(w: &mut Writer, step: &Step<'_>, replay: bool) {
    let mut exchanges = step.exchanges.iter();
    for part in step.parts {
        match part {
            Part::Text(text) if !is_blank(text) => _ = w.typed("text", |w| _ = w.field("text", text)),
            Part::Reasoning(reasoning) if step.own && replay => match &reasoning.signature {
                Some(Signature::Thinking(signature)) => {
                    w.typed("thinking", |w| _ = w.field("thinking", &reasoning.text).field("signature", signature));
                }
                Some(Signature::Redacted(data)) => _ = w.typed("redacted_thinking", |w| _ = w.field("data", data)),
                _ => {}
            },
            Part::ToolCall(_) => {
                if let Some(Exchange { id, call, .. }) = exchanges.next() {
                    w.typed("tool_use", |w| {
                        _ = w.field("id", id).field("name", &call.name).raw("input", call.arguments.as_str())
                    });
                }
            }
            _ => {}
        }
    }
}

fn told(w: &mut Writer, step: &Step<'_>, mark: bool) {
    for Exchange { id, result, .. } in &step.exchanges {
        w.typed("tool_result", |w| {
            w.field("tool_use_id", id).optional("is_error", result.is_error.then_some(true));
            match result.content.as_slice() {
                [Content::Text(text)] if !is_blank(text) => w.field("content", text),
                all => {
                    let mut kept = all
                        .iter()
                        .filter(|each| each.as_text().map_or(!result.is_error, |text| !is_blank(text)))
                        .peekable();
                    match kept.peek() {
                        Some(_) => w.array("content", |w| kept.for_each(|each| content(w, each))),
                        None => w.field("content", "(no text)"),
                    }
                }
            };
        });
    }
    // The result of a failure may hold no image, so its images follow the results.
    let failures = step.exchanges.iter().filter(|exchange| exchange.result.is_error);
    let images = failures.flat_map(|exchange| &exchange.result.content).filter(|each| each.as_image().is_some());
    images.chain(step.told.iter().copied()).for_each(|each| content(w, each));
    if mark {
        w.cache_up_to_here();
    }
}

fn content(w: &mut Writer, content: &Content) {
    match content {
        Content::Text(text) => w.typed("text", |w| _ = w.field("text", text)),
        Content::Image(image) => w.typed("image", |w| {
            w.key("source")
                .typed("base64", |w| _ = w.field("media_type", image.media_type()).field("data", image.base64()));
        }),
    };
}
