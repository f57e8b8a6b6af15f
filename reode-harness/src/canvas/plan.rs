//! A canvas once it is checked.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

use serde_json::Value;

use super::{Effective, NodeType, Port, Problem, Workflow, flow::Values, node_type::Role, registry::Host};

/// The input that names a run's session, and the port that falls back on it.
pub(super) const SESSION_ID: &str = "session_id";

pub(super) struct Plan {
    pub id: String,
    pub hash: String,
    pub folder: PathBuf,
    pub host: Host,
    /// In the order of their ids, since an editor saves them in any.
    pub nodes: Vec<Node>,
    /// The inputs that something reads.
    pub inputs: BTreeMap<String, Entry>,
    /// The ports of all its output nodes.
    pub outputs: BTreeMap<String, Port>,
    /// A node that falls back on the run's session id.
    pub needs_session: Option<String>,
    /// Of the outermost workflow, what this machine lacks for it and for its sub-workflows.
    pub unavailable: Vec<Problem>,
    /// How many nodes it has with those of its sub-workflows, and how deep those nest.
    pub size: usize,
    pub depth: usize,
}

/// An input of a workflow.
pub(super) struct Entry {
    /// Required unless it has a default.
    pub port: Port,
    /// The nodes that it goes to, each with its port.
    pub readers: Vec<(usize, String)>,
}

pub(super) struct Node {
    pub id: String,
    pub kind: Arc<NodeType>,
    /// The settings and inputs that its `data` gives.
    pub data: Values,
    pub inputs: BTreeMap<String, Port>,
    pub outputs: BTreeMap<String, Port>,
    /// Whether a problem that is reported already keeps its ports from being known.
    pub unknown: bool,
    /// The edges that bring it values, by its port or setting.
    pub feeds: BTreeMap<String, Feed>,
    /// The nodes that it only follows.
    pub after: Vec<usize>,
    /// The branches of which one must be taken for it to run.
    pub gates: Vec<Wire>,
    /// The outputs that edges read.
    pub read: BTreeSet<String>,
    /// Whether a branch before it may skip it.
    pub conditional: bool,
    pub child: Option<Workflow>,
    /// Of a foreach, the child's input that takes the item.
    pub item: String,
    /// Of an input node, the values of the inputs that a run leaves out.
    pub defaults: Values,
    /// What its type knows better about its settings than their schema does.
    pub effective: Vec<Effective>,
}

pub(super) struct Feed {
    pub port: Port,
    pub wires: Vec<Wire>,
}

/// Where an edge begins.
#[derive(Clone)]
pub(super) struct Wire {
    pub node: usize,
    pub port: String,
}

impl Node {
    pub fn new(id: &str, kind: &Arc<NodeType>) -> Self {
        let by_name = |ports: &[Port]| ports.iter().map(|port| (port.name.clone(), port.clone())).collect();
        Self {
            id: id.to_owned(),
            kind: Arc::clone(kind),
            data: Values::new(),
            inputs: by_name(&kind.inputs),
            outputs: by_name(&kind.outputs),
            unknown: false,
            feeds: BTreeMap::new(),
            after: Vec::new(),
            gates: Vec::new(),
            read: BTreeSet::new(),
            conditional: false,
            child: None,
            item: String::new(),
            defaults: Values::new(),
            effective: Vec::new(),
        }
    }

    pub fn is_input(&self) -> bool {
        matches!(self.kind.role, Role::Input)
    }

    pub fn is_output(&self) -> bool {
        matches!(self.kind.role, Role::Output)
    }

    /// Its inputs, and its settings as ports.
    pub fn ports(&self) -> impl Iterator<Item = &Port> + Clone {
        self.inputs.values().chain(self.kind.settings.values().map(|setting| &setting.port))
    }

    pub fn port(&self, name: &str) -> Option<&Port> {
        self.inputs.get(name).or_else(|| Some(&self.kind.settings.get(name)?.port))
    }

    /// The settings in its `data`, as one object.
    pub fn settings(&self) -> Value {
        let settings = self.data.iter().filter(|(name, _)| self.kind.settings.contains_key(*name));
        settings.map(|(name, value)| (name, (**value).clone())).collect()
    }

    pub fn is_given(&self, name: &str) -> bool {
        self.data.contains_key(name) || self.feeds.contains_key(name)
    }

    /// Whether it takes the run's session id.
    pub fn inherits_session(&self) -> bool {
        self.port(SESSION_ID).is_some_and(|port| port.required) && !self.is_given(SESSION_ID)
    }

    pub fn wires(&self) -> impl Iterator<Item = &Wire> {
        self.feeds.values().flat_map(|feed| &feed.wires).chain(&self.gates)
    }

    /// The node at the start of each edge that ends here.
    pub fn sources(&self) -> impl Iterator<Item = usize> {
        self.wires().map(|wire| wire.node).chain(self.after.iter().copied())
    }
}

impl Wire {
    /// Whether a run may bring nothing along it.
    pub fn is_conditional(&self, nodes: &[Node]) -> bool {
        let source = &nodes[self.node];
        source.conditional || source.outputs.get(&self.port).is_none_or(|port| port.conditional)
    }

    pub fn name(&self, nodes: &[Node]) -> String {
        format!("{}.{}", nodes[self.node].id, self.port)
    }
}
