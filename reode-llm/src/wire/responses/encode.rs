//! Requests.

use crate::{
    Attempt, Content, Effort, Part, Reasoning, Request, Signature, Structured, ToolChoice,
    wire::{
        Protocol, Writer, effort_name,
        history::{Exchange, Step, is_blank},
        result_text, system_prompt,
    },
};

pub(in crate::wire) fn encode(w: &mut Writer, protocol: &Protocol, attempt: &Attempt<'_>, steps: &[Step<'_>]) {
    let Attempt { request, profile, .. } = *attempt;
    w.field("model", &protocol.id).field("stream", true).field("store", false);
    w.optional("max_output_tokens", request.max_tokens).optional("temperature", request.temperature);
    if profile.thinks_at(request.effort) {
        w.field("include", ["reasoning.encrypted_content"]);
    }
    // A model that never reasons refuses the field.
    if let Some(effort) = request.effort.filter(|_| profile.efforts.as_deref() != Some(&[Effort::Off])) {
        w.key("reasoning").object(|w| _ = w.field("effort", effort_name(effort)));
    }
    tools(w, request);
    match (&request.output, profile.structured) {
        (None, _) | (_, Structured::Prompt) => {}
        (Some(_), Structured::Json) => _ = w.raw("text", r#"{"format":{"type":"json_object"}}"#),
        (Some(output), Structured::Schema) => {
            w.key("text").object(|w| _ = w.key("format").typed("json_schema", |w| w.answer_schema(output)));
        }
    }
    if let Some(system) = system_prompt(request) {
        w.joined("instructions", system);
    }
    w.array("input", |w| {
        for step in steps {
            said(w, step);
            told(w, step);
        }
    });
}

fn tools(w: &mut Writer, request: &Request<'_>) {
    if request.tools.is_empty() {
        return;
    }
    // An omitted `strict` is taken as true, which would make every optional argument required.
    w.array("tools", |w| {
        request.tools.iter().for_each(|tool| _ = w.typed("function", |w| w.field("strict", false).function(tool)))
    });
    match &request.tool_choice {
        ToolChoice::Auto => w,
        ToolChoice::None => w.field("tool_choice", "none"),
        ToolChoice::Required => w.field("tool_choice", "required"),
        ToolChoice::Named(name) => w.key("tool_choice").typed("function", |w| _ = w.field("name", name)),
    };
}

fn said(w: &mut Writer, step: &Step<'_>) {
    // Reasoning is refused unless the item that it led to follows it.
    let leads = |part: &Part| part.as_call().is_some() || part.as_text().is_some_and(|text| !is_blank(text));
    let Some(last) = step.parts.iter().rposition(leads) else { return };
    let (mut exchanges, mut phase) = (step.exchanges.iter(), None);
    for part in &step.parts[..=last] {
        match part {
            Part::Phase(label) if step.own => phase = Some(label),
            Part::Text(text) if !is_blank(text) => {
                w.typed("message", |w| {
                    w.field("role", "assistant").optional("phase", phase);
                    w.array("content", |w| _ = w.typed("output_text", |w| _ = w.field("text", text)));
                });
            }
            Part::Reasoning(Reasoning { signature: Some(Signature::Encrypted { id, summary, content }), .. })
                if step.own =>
            {
                w.typed("reasoning", |w| {
                    w.field("id", id).field("encrypted_content", content);
                    w.array("summary", |w| {
                        summary.iter().for_each(|text| _ = w.typed("summary_text", |w| _ = w.field("text", text)))
                    });
                });
            }
            Part::ToolCall(_) => {
                if let Some(Exchange { id, call, .. }) = exchanges.next() {
                    w.typed("function_call", |w| {
                        _ = w.field("call_id", id).field("name", &call.name).field("arguments", &call.arguments)
                    });
                }
            }
            _ => {}
        }
    }
}

fn told(w: &mut Writer, step: &Step<'_>) {
    for Exchange { id, result, .. } in &step.exchanges {
        w.typed("function_call_output", |w| {
            w.field("call_id", id);
            match result.content.iter().any(|each| each.as_image().is_some()) {
                false => w.joined("output", result_text(result)),
                true => w.array("output", |w| {
                    let failed = result.is_error.then(|| Content::from("Error:"));
                    failed.iter().chain(&result.content).for_each(|each| content(w, each));
                }),
            };
        });
    }
    if !step.told.is_empty() {
        w.typed("message", |w| {
            _ = w.field("role", "user").array("content", |w| step.told.iter().for_each(|each| content(w, each)))
        });
    }
}

fn content(w: &mut Writer, content: &Content) {
    match content {
        Content::Text(text) => w.typed("input_text", |w| _ = w.field("text", text)),
        Content::Image(image) => w.typed("input_image", |w| _ = w.data_url("image_url", image)),
    };
}
