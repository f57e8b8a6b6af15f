//! Branches by rule.

use minijinja::value::Serde;
use reode_graph::BoxError;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::jinja::{self, Variables, key};
use crate::{
    canvas::{Call, Check, NodeType, Outputs, Port, PortType, ProblemKind, port::brief},
    engine::text,
};

const OTHERWISE: &str = "otherwise";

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
        .check(check)
}

fn check(check: &mut Check<'_>) {
    let Some(RouterSettings { routes }) = check.settings() else { return check.node.unknown = true };
    for route in &routes {
        if check.node.outputs.contains_key(route.name()) {
            let message = format!("two routes are named `{}`; rename one", route.name());
            check.problem(ProblemKind::Conflict, "routes", message);
        }
        check.output(Port::new(route.name(), PortType::Json).conditional());
        if let Route::When { when, .. } = route {
            let mut found = Variables::default();
            let read = found.add_condition(when);
            found.declare(check, "routes", read);
        }
    }
}

async fn route(RouterSettings { routes }: RouterSettings, call: Call) -> Result<Outputs, BoxError> {
    let (input, variables) = (call.input::<Value>("input")?, Serde(&call.data).into());
    for route in &routes {
        let holds = match route {
            Route::Named(name) => key(name) == key(&text::of(input.clone())),
            Route::When { name, when } => {
                jinja::holds(when, &variables).map_err(|error| format!("route `{name}`: {error}"))?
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
