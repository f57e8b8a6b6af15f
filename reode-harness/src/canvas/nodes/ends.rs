//! Where a workflow begins and ends.

use std::{collections::BTreeMap, sync::Arc};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::canvas::{Check, NodeType, Port, PortType, ProblemKind, names, node_type::Role, plan::SESSION_ID};

/// The usual port of an output node.
pub(super) const RESULT: &str = "result";

#[derive(Default, Deserialize, JsonSchema)]
struct InputSettings {
    /// Further inputs, by name. Without this, any port that an edge names is an input of any type.
    fields: Option<BTreeMap<String, Field>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Field {
    /// Its type.
    #[serde(rename = "type")]
    kind: Option<PortType>,
    /// Its value in a run that gives none. Without one it is required.
    default: Option<Value>,
}

pub(super) fn input() -> NodeType {
    NodeType::with_role::<InputSettings>("input", "The inputs of a run.", Role::Input)
        .fixed(&["fields"])
        .output(Port::new("text", PortType::Text).required())
        .output(Port::new(SESSION_ID, PortType::Text).required())
        .output(Port::new("images", PortType::Files))
        .check(declare)
}

fn declare(check: &mut Check<'_>) {
    let InputSettings { fields } = check.settings().unwrap_or_default();
    check.node.unknown = fields.is_none() && check.is_given("fields");
    if check.node.read.contains("images") {
        check.node.defaults.insert("images".into(), Arc::new(json!([])));
    }
    let Some(fields) = fields else {
        // A near miss of a usual port is far more often a slip than a new input.
        let usual = Vec::from_iter(check.node.outputs.keys().cloned());
        for name in check.node.read.clone().into_iter().filter(|name| names::within(name, 1, &usual).is_none()) {
            check.output(Port::new(name, PortType::Json).required());
        }
        return;
    };
    for (name, Field { kind, default }) in fields {
        let kind = kind.or(check.node.outputs.get(&name).map(|usual| usual.kind)).unwrap_or_default();
        check.output(Port { required: default.is_none(), ..Port::new(&name, kind) });
        check.node.defaults.remove(&name);
        match default.map(|value| kind.fit(Arc::new(value))) {
            _ if !check.node.read.contains(&name) && name != SESSION_ID => {
                check.problem(ProblemKind::Unread, &name, "nothing reads this input; connect it, or remove it");
            }
            Some(Ok(value)) => drop(check.node.defaults.insert(name, value)),
            Some(Err(fault)) => {
                check.problem(ProblemKind::TypeMismatch, &name, format!("its default does not fit: {fault}"))
            }
            None => {}
        }
    }
}

pub(super) fn output() -> NodeType {
    NodeType::with_role::<()>(
        "output",
        "The output of a run: an object with a key for each port that an edge names.",
        Role::Output,
    )
    .input(Port::new(RESULT, PortType::Json))
    .check(|check| {
        check.connected.iter().for_each(|name| check.input(Port::new(name, PortType::Json)));
        if check.connected.is_empty() {
            check.input(Port::new(RESULT, PortType::Json).required());
        }
    })
}
