//! Values and branches by rule, in Jinja's syntax.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
    sync::LazyLock,
};

use minijinja::{Environment, ErrorKind, UndefinedBehavior, value::ValueKind};
use reode_graph::BoxError;
use reode_tools::normalize_key;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::canvas::{Call, Check, NodeType, Outputs, Port, PortType, ProblemKind, port::brief};

type Jinja<T> = Result<T, minijinja::Error>;

const OTHERWISE: &str = "otherwise";

static JINJA: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut jinja = Environment::new();
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    jinja.set_keep_trailing_newline(true);
    jinja.set_formatter(|out, _, value| Ok(out.write_str(&as_text(data(value)?))?));
    jinja.add_filter("key", |value: minijinja::Value| key(&value));
    jinja.add_filter("without", |items: Vec<minijinja::Value>, others: Vec<minijinja::Value>| {
        let others = HashSet::<_>::from_iter(others.iter().map(key));
        Vec::from_iter(items.into_iter().filter(|item| !others.contains(&key(item))))
    });
    jinja.add_filter("file_name", |path: &str| Path::new(path).file_name().unwrap_or_default().display().to_string());
    jinja.add_filter("file_stem", |path: &str| Path::new(path).file_stem().unwrap_or_default().display().to_string());
    jinja
});

fn key(value: &minijinja::Value) -> String {
    normalize_key(&value.to_string()).to_lowercase()
}

fn data(value: &minijinja::Value) -> Jinja<Value> {
    match value.kind() {
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        _ => serde_json::to_value(value)
            .map_err(|error| minijinja::Error::new(ErrorKind::BadSerialization, error.to_string())),
    }
}

fn as_text(value: Value) -> String {
    if let Value::String(text) = value { text } else { value.to_string() }
}

/// What is inside a text that is one `{{ expression }}` and nothing else.
fn lone_expression(text: &str) -> Option<minijinja::Expression<'_, '_>> {
    let inside = text.strip_prefix("{{")?.strip_suffix("}}")?;
    JINJA.compile_expression(Some(inside).filter(|it| !it.contains("}}") && !it.starts_with(['-', '+']))?).ok()
}

fn fill(template: &Value, variables: &minijinja::Value) -> Result<Value, String> {
    Ok(match template {
        Value::String(text) => match lone_expression(text) {
            Some(expression) => expression.eval(variables).and_then(|value| data(&value)),
            None => JINJA.render_str(text, variables).map(Value::from),
        }
        .map_err(|error| format!("{error} in the template {}", brief(template)))?,
        Value::Array(items) => items.iter().map(|item| fill(item, variables)).collect::<Result<_, _>>()?,
        Value::Object(fields) => {
            fields.iter().map(|(name, it)| Ok((name, fill(it, variables)?))).collect::<Result<_, String>>()?
        }
        other => other.clone(),
    })
}

fn find_variables(template: &Value, found: &mut BTreeSet<String>) -> Jinja<()> {
    match template {
        Value::String(text) => found.extend(JINJA.template_from_str(text)?.undeclared_variables(false)),
        Value::Array(items) => items.iter().try_for_each(|item| find_variables(item, found))?,
        Value::Object(fields) => fields.values().try_for_each(|field| find_variables(field, found))?,
        _ => {}
    }
    Ok(())
}

/// Makes an input of each variable that the `setting` uses.
fn declare(check: &mut Check<'_>, setting: &str, variables: Jinja<BTreeSet<String>>) {
    check.node.unknown |= variables.is_err();
    for name in variables.map_err(|error| check.problem(ProblemKind::Invalid, setting, error)).unwrap_or_default() {
        if name == setting {
            check.problem(
                ProblemKind::Conflict,
                setting,
                "a variable has the name of this setting; rename the variable",
            );
        } else if check.is_given(&name) || JINJA.globals().all(|(global, _)| global != name) {
            check.input(Port::new(name, PortType::Json).required());
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct TemplateSettings {
    /// A text, or any JSON with texts in it. A text that is one `{{ expression }}` gives the expression's value.
    template: Value,
}

pub(super) fn template() -> NodeType {
    async fn build(TemplateSettings { template }: TemplateSettings, call: Call) -> Result<Outputs, BoxError> {
        let value = fill(&template, &minijinja::Value::from_serialize(&call.data))?;
        Ok(Outputs::new().data("text", as_text(value.clone())).data("value", value))
    }
    NodeType::new("template", "Fills a Jinja template. Each of its variables is an input.", build)
        .output(Port::new("text", PortType::Text))
        .output(Port::new("value", PortType::Json))
        .open()
        .check(|check| {
            let (mut found, template) = (BTreeSet::new(), check.setting("template"));
            let read = template.as_ref().map_or(Ok(()), |template| find_variables(template, &mut found));
            if template.is_none() {
                // An edge gives the template, so any other input may be a variable of it.
                check.node.unknown = !check.is_given("template");
                let given = check.connected.iter().chain(check.node.data.keys().filter(|_| !check.node.unknown));
                found.extend(given.filter(|name| *name != "template").cloned());
            }
            declare(check, "template", read.map(|()| found));
        })
}

#[derive(Deserialize, JsonSchema)]
struct RouterSettings {
    /// The branches, each an output. The first that holds gets the input.
    #[schemars(length(min = 1))]
    routes: Vec<Route>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
enum Route {
    /// Holds if the input is this name, whatever its case and spacing.
    Named(String),
    /// Holds if the expression does.
    When {
        /// The output's name.
        name: String,
        /// A Jinja expression, such as `input.score > 3`. Each of its variables is an input.
        when: String,
    },
}

impl Route {
    fn name(&self) -> &str {
        let (Self::Named(name) | Self::When { name, .. }) = self;
        name
    }
}

pub(super) fn router() -> NodeType {
    NodeType::new("router", "Sends its input down one branch. The nodes on the others are skipped.", route)
        .fixed(&["routes"])
        .input(Port::new("input", PortType::Json).required())
        .output(Port::new(OTHERWISE, PortType::Json).conditional())
        .open()
        .check(|check| {
            let Some(RouterSettings { routes }) = check.settings() else { return check.node.unknown = true };
            for route in &routes {
                if check.node.outputs.contains_key(route.name()) {
                    check.problem(
                        ProblemKind::Conflict,
                        "routes",
                        format!("two routes are named `{}`; rename one", route.name()),
                    );
                }
                check.output(Port::new(route.name(), PortType::Json).conditional());
                if let Route::When { when, .. } = route {
                    declare(
                        check,
                        "routes",
                        JINJA.compile_expression(when).map(|it| it.undeclared_variables(false).into_iter().collect()),
                    );
                }
            }
        })
}

async fn route(RouterSettings { routes }: RouterSettings, call: Call) -> Result<Outputs, BoxError> {
    let (input, variables) = (call.input::<Value>("input")?, minijinja::Value::from_serialize(&call.data));
    for route in &routes {
        let holds = match route {
            Route::Named(name) => key(&name.as_str().into()) == key(&as_text(input.clone()).into()),
            Route::When { name, when } => {
                let value = JINJA.compile_expression(when).and_then(|it| it.eval(&variables));
                value
                    .and_then(|value| data(&value).map(|_| value.is_true()))
                    .map_err(|error| format!("route `{name}`: {error}"))?
            }
        };
        if holds {
            return Ok(Outputs::new().data(route.name(), input));
        }
    }
    match call.is_read(OTHERWISE) {
        true => Ok(Outputs::new().data(OTHERWISE, input)),
        false => Err(format!("no route takes {}; add one, or connect `{OTHERWISE}`", brief(&input)).into()),
    }
}
