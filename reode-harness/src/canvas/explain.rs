//! What a workflow is set to, and why.

use std::{collections::HashSet, fmt};

use serde::Serialize;
use serde_json::Value;

use super::{
    PortType, Problem,
    plan::{Node, Plan, SESSION_ID},
};

/// From [`Workflow::explain`](super::Workflow::explain). It displays as tables.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The plan's [hash](super::Workflow::hash).
    pub plan: String,
    /// The nodes of the workflow, and then of each sub-workflow.
    pub nodes: Vec<ExplainedNode>,
    /// What keeps it from running on this machine. The limits of a model that is unavailable are not applied.
    pub unavailable: Vec<Problem>,
}

/// One node of an [`Explanation`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExplainedNode {
    /// Its workflow's id.
    pub workflow: String,
    /// Its id.
    pub id: String,
    /// Its type.
    pub kind: String,
    /// Each edge into an input port.
    pub ports: Vec<Mapping>,
    /// Each setting, and each input that no edge gives.
    pub settings: Vec<Effective>,
}

/// An edge, and the slot that it fills.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Mapping {
    /// Where it begins, as `node.port`.
    pub source: String,
    /// The port where it ends.
    pub port: String,
    /// That port's type.
    pub kind: PortType,
    /// The engine's stages that read it, or else the node's type.
    pub reader: String,
}

/// A setting as it is in force.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Effective {
    /// Its key.
    pub name: String,
    /// Its value; null if it is unset, or known only in a run.
    pub value: Value,
    /// Where the value comes from.
    pub origin: Origin,
    /// The engine's stage that reads it, or else the node's type.
    pub reader: String,
}

/// Where a setting's value comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// Nobody set it.
    Default,
    /// The node's `data`.
    Canvas,
    /// The edges from these ports.
    Edge(String),
    /// The run's session.
    Session,
    /// The [`Registry`](super::Registry).
    Registry,
    /// What the model is known to take.
    Model,
}

impl Explanation {
    /// The first node of this id.
    pub fn node(&self, id: &str) -> Option<&ExplainedNode> {
        self.nodes.iter().find(|node| node.id == id)
    }
}

impl ExplainedNode {
    /// The setting of this name.
    pub fn setting(&self, name: &str) -> Option<&Effective> {
        self.settings.iter().find(|setting| setting.name == name)
    }
}

pub(super) fn explain(root: &Plan) -> Explanation {
    let (mut plans, mut seen, mut nodes) = (vec![root], HashSet::new(), Vec::new());
    while let Some(plan) = plans.pop() {
        nodes.extend(plan.nodes.iter().map(|node| explain_node(plan, node)));
        let children = plan.nodes.iter().rev().filter_map(|node| Some(&*node.child.as_ref()?.plan));
        plans.extend(children.filter(|child| seen.insert(&child.id)));
    }
    Explanation { plan: root.hash.clone(), nodes, unavailable: root.unavailable.clone() }
}

fn explain_node(plan: &Plan, node: &Node) -> ExplainedNode {
    let (mut ports, mut settings) = (Vec::new(), Vec::new());
    for port in node.ports() {
        let (name, setting) = (&port.name, node.kind.settings.get(&port.name));
        let known = node.effective.iter().find(|known| known.name == *name);
        let reader = match (known, port.slots) {
            (Some(known), _) => known.reader.clone(),
            (None, []) => node.kind.name.clone(),
            (None, slots) => Vec::from_iter(slots.iter().map(ToString::to_string)).join(", "),
        };
        let sources =
            node.feeds.get(name).map(|feed| Vec::from_iter(feed.wires.iter().map(|wire| wire.name(&plan.nodes))));
        let (value, origin) = match (sources, known, node.data.get(name), setting) {
            (Some(sources), _, _, None) => {
                let map = |source| Mapping { source, port: name.clone(), kind: port.kind, reader: reader.clone() };
                ports.extend(sources.into_iter().map(map));
                continue;
            }
            (Some(sources), ..) => (Value::Null, Origin::Edge(sources.join(", "))),
            (_, Some(known), ..) => (known.value.clone(), known.origin.clone()),
            (_, _, Some(_), Some(setting)) if setting.is_secret() => ("(secret)".into(), Origin::Canvas),
            (_, _, Some(value), _) => ((**value).clone(), Origin::Canvas),
            _ if name == SESSION_ID && node.inherits_session() => (Value::Null, Origin::Session),
            (.., Some(setting)) => (setting.schema["default"].clone(), Origin::Default),
            _ => continue,
        };
        settings.push(Effective { name: name.clone(), value, origin, reader });
    }
    ExplainedNode { workflow: plan.id.clone(), id: node.id.clone(), kind: node.kind.name.clone(), ports, settings }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Edge(source) => f.pad(&format!("edge {source}")),
            other => other.serialize(f),
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "plan {}", self.plan)?;
        for ExplainedNode { workflow, id, kind, ports, settings } in &self.nodes {
            writeln!(f, "\n{workflow}/{id} ({kind})")?;
            if !ports.is_empty() {
                writeln!(f, "  {:22} {:18} {:18} TYPE", "PORT", "SLOT", "FROM")?;
            }
            for Mapping { source, port, kind, reader } in ports {
                writeln!(f, "  {port:22} {reader:18} {source:18} {kind}")?;
            }
            if !settings.is_empty() {
                writeln!(f, "  {:22} {:18} {:18} VALUE", "SETTING", "READER", "ORIGIN")?;
            }
            for Effective { name, value, origin, reader } in settings {
                writeln!(f, "  {name:22} {reader:18} {origin:18} {value}")?;
            }
        }
        self.unavailable.iter().try_for_each(|problem| writeln!(f, "\nCannot run here: {problem}"))
    }
}
