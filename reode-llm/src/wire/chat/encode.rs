//! Requests.

use crate::{
    Attempt, Content, Effort, Quirks, Request, Signature, Structured, ThinkingSwitch, ToolChoice,
    wire::{
        Protocol, Writer, effort_name,
        history::{Exchange, Step},
        result_text, system_prompt,
    },
};

pub(in crate::wire) fn encode(w: &mut Writer, protocol: &Protocol, attempt: &Attempt<'_>, steps: &[Step<'_>]) {
    let (Attempt { request, profile, .. }, quirks) = (*attempt, &protocol.quirks);
    w.field("model", &protocol.id).field("stream", true).raw("stream_options", r#"{"include_usage":true}"#);
    w.optional(quirks.max_tokens_field, request.max_tokens).optional("temperature", request.temperature);
    quirks.flags.iter().for_each(|flag| _ = w.field(flag, true));
    thinking(w, quirks.thinking, attempt);
    tools(w, quirks, request);
    if request.cache && profile.explicit_cache {
        w.raw("cache_control", r#"{"type":"ephemeral"}"#);
    }
    match (&request.output, profile.structured) {
        (None, _) | (_, Structured::Prompt) => {}
        (Some(_), Structured::Json) => _ = w.key("response_format").typed("json_object", |_| {}),
        (Some(output), Structured::Schema) => {
            w.key("response_format")
                .typed("json_schema", |w| _ = w.key("json_schema").object(|w| w.answer_schema(output)));
        }
    }
    w.array("messages", |w| {
        if let Some(system) = system_prompt(request) {
            w.object(|w| _ = w.field("role", "system").joined("content", system));
        }
        for step in steps {
            if step.spoke() {
                w.object(|w| said(w, step, quirks, !request.tools.is_empty()));
            }
            told(w, step);
        }
    });
}

fn thinking(w: &mut Writer, switch: ThinkingSwitch, attempt: &Attempt<'_>) {
    let Attempt { request, profile, .. } = *attempt;
    let thinks = profile.thinks_at(request.effort);
    let level = request.effort.filter(|effort| !matches!(effort, Effort::Off | Effort::On));
    // A model that always thinks may not know the switch.
    let switched = request.effort.is_some() && profile.takes(Effort::Off);
    match switch {
        ThinkingSwitch::Object if level.is_some() => w.key("reasoning").object(|w| _ = w.field("effort", level)),
        ThinkingSwitch::TypeKept if thinks => {
            w.key("thinking").typed("enabled", |w| _ = w.field("clear_thinking", false))
        }
        _ if !switched => w,
        ThinkingSwitch::Object => w.key("reasoning").object(|w| _ = w.field("enabled", thinks)),
        ThinkingSwitch::Type | ThinkingSwitch::TypeKept => {
            w.key("thinking").typed(if thinks { "enabled" } else { "disabled" }, |_| {})
        }
        ThinkingSwitch::Flag => w.field("enable_thinking", thinks),
        ThinkingSwitch::Effort => {
            w.optional("reasoning_effort", request.effort.filter(|_| level.is_none()).map(effort_name))
        }
    };
    w.optional("reasoning_effort", level.filter(|_| switch != ThinkingSwitch::Object));
}

fn tools(w: &mut Writer, quirks: &Quirks, request: &Request<'_>) {
    if request.tools.is_empty() {
        return;
    }
    quirks.tool_flags.iter().for_each(|flag| _ = w.field(flag, true));
    w.array("tools", |w| {
        for tool in request.tools.iter() {
            w.typed("function", |w| _ = w.key("function").object(|w| w.function(tool)));
        }
    });
    match &request.tool_choice {
        ToolChoice::Auto => w,
        ToolChoice::None => w.field("tool_choice", "none"),
        ToolChoice::Required => w.field("tool_choice", "required"),
        ToolChoice::Named(name) => {
            w.key("tool_choice").typed("function", |w| _ = w.key("function").object(|w| _ = w.field("name", name)))
        }
    };
}

fn said(w: &mut Writer, step: &Step<'_>, quirks: &Quirks, has_tools: bool) {
    w.field("role", "assistant");
    match step.texts().next() {
        Some(_) => w.joined("content", step.texts()),
        None => w.raw("content", "null"),
    };
    if let Some(field) = quirks.reasoning_field {
        let reasoning = step.reasoning().map(|reasoning| reasoning.text.as_str());
        match reasoning.clone().any(|text| !text.is_empty()) {
            true => w.joined(field, reasoning),
            false => {
                w.optional(field, quirks.reasoning_placeholder.filter(|_| has_tools || !step.exchanges.is_empty()))
            }
        };
    }
    let details = step.reasoning().find_map(|reasoning| match &reasoning.signature {
        Some(Signature::Details(details)) => Some(details),
        _ => None,
    });
    w.optional("reasoning_details", details);
    if step.exchanges.is_empty() {
        return;
    }
    w.array("tool_calls", |w| {
        for (index, Exchange { id, call, .. }) in step.exchanges.iter().enumerate() {
            // Of parallel calls, only the first is signed.
            let signature =
                call.signature.as_deref().filter(|_| step.own).or(quirks.signature_placeholder.filter(|_| index == 0));
            w.typed("function", |w| {
                w.field("id", id)
                    .key("function")
                    .object(|w| _ = w.field("name", &call.name).field("arguments", &call.arguments));
                if let Some(signature) = signature {
                    w.key("extra_content")
                        .object(|w| _ = w.key("google").object(|w| _ = w.field("thought_signature", signature)));
                }
            });
        }
    });
}

fn told(w: &mut Writer, step: &Step<'_>) {
    for Exchange { id, result, .. } in &step.exchanges {
        w.object(|w| _ = w.field("role", "tool").field("tool_call_id", id).joined("content", result_text(result)));
    }
    // A tool's message can hold only text, so its images go into the user's message after it.
    let shown = step.exchanges.iter().flat_map(|exchange| {
        exchange.result.content.iter().filter_map(Content::as_image).map(move |image| (exchange, image))
    });
    let has_images = shown.clone().next().is_some() || step.told.iter().any(|content| content.as_image().is_some());
    if !has_images && step.told.is_empty() {
        return;
    }
    w.object(|w| {
        w.field("role", "user");
        if !has_images {
            // Some servers take nothing but a string.
            w.joined(
                "content",
                step.told.iter().filter_map(|content| content.as_text()).flat_map(|text| ["\n\n", text]).skip(1),
            );
            return;
        }
        let show = |w: &mut Writer, image| {
            _ = w.typed("image_url", |w| _ = w.key("image_url").object(|w| _ = w.data_url("url", image)))
        };
        w.array("content", |w| {
            for (Exchange { id, call, .. }, image) in shown {
                w.typed("text", |w| _ = w.joined("text", ["An image from ", &call.name, " (", id, "):"]));
                show(w, image);
            }
            for content in &step.told {
                match content {
                    Content::Text(text) => _ = w.typed("text", |w| _ = w.field("text", text)),
                    Content::Image(image) => show(w, image),
                }
            }
        });
    });
}
