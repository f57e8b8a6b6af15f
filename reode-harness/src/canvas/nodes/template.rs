//! Values by rule.

use minijinja::value::Serde;
use reode_graph::BoxError;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::jinja::{self, Variables};
use crate::{
    canvas::{Call, Check, NodeType, Outputs, Port, PortType, port::brief},
    engine::text,
};

#[derive(Deserialize, JsonSchema)]
struct TemplateSettings {
    /// A text, or any JSON with texts in it. A text that is one `{{ expression }}` gives the expression's value.
    template: Value,
}

pub(super) fn template() -> NodeType {
    NodeType::new("template", "Fills a Jinja template. Each of its variables is an input.", build)
        .output(Port::new("text", PortType::Text))
        .output(Port::new("value", PortType::Json))
        .open()
        .check(check)
}

async fn build(TemplateSettings { template }: TemplateSettings, call: Call) -> Result<Outputs, BoxError> {
    let value = fill(&template, &Serde(&call.data).into())?;
    Ok(Outputs::new().data("text", text::of(value.clone())).data("value", value))
}

fn fill(template: &Value, variables: &minijinja::Value) -> Result<Value, String> {
    match template {
        Value::String(text) => {
            jinja::fill(text, variables).map_err(|error| format!("{error} in the template {}", brief(template)))
        }
        Value::Array(items) => items.iter().map(|item| fill(item, variables)).collect(),
        Value::Object(fields) => fields.iter().map(|(name, it)| Ok((name, fill(it, variables)?))).collect(),
        other => Ok(other.clone()),
    }
}

fn check(check: &mut Check<'_>) {
    let (mut found, template) = (Variables::default(), check.setting("template"));
    let read = template.as_ref().map_or(Ok(()), |template| find_variables(template, &mut found));
    if template.is_none() {
        // An edge gives the template, so any other input may be a variable of it.
        check.node.unknown = !check.is_given("template");
        let given = check.connected.iter().chain(check.node.data.keys().filter(|_| !check.node.unknown));
        found.certain.extend(given.filter(|name| *name != "template").cloned());
    }
    found.declare(check, "template", read);
}

fn find_variables(template: &Value, found: &mut Variables) -> Result<(), minijinja::Error> {
    match template {
        Value::String(text) => found.add_template(text),
        Value::Array(items) => items.iter().try_for_each(|item| find_variables(item, found)),
        Value::Object(fields) => fields.values().try_for_each(|field| find_variables(field, found)),
        _ => Ok(()),
    }
}
