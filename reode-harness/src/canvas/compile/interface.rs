//! What a workflow takes and gives, as a run or a parent sees it.

use std::collections::BTreeMap;

use crate::canvas::{
    Port, PortType, ProblemKind,
    error::Report,
    plan::{Entry, Node},
};

pub(super) fn inputs(nodes: &[Node]) -> BTreeMap<String, Entry> {
    let mut inputs = BTreeMap::<_, Entry>::new();
    for (index, node) in nodes.iter().enumerate() {
        for (name, feed) in &node.feeds {
            let from_inputs = feed.wires.iter().filter(|wire| nodes[wire.node].is_input());
            for port in from_inputs.filter_map(|wire| nodes[wire.node].outputs.get(&wire.port)) {
                let entry = inputs
                    .entry(port.name.clone())
                    .or_insert_with(|| Entry { port: port.clone(), readers: Vec::new() });
                entry.readers.push((index, name.clone()));
                // So that its paths are made absolute, and it may be given several times.
                if (port.kind, feed.port.kind) == (PortType::Json, PortType::Files) {
                    entry.port.kind = PortType::Files;
                }
            }
        }
    }
    inputs
}

pub(super) fn outputs(nodes: &[Node], report: &mut Report) -> BTreeMap<String, Port> {
    let mut outputs = BTreeMap::<_, Port>::new();
    for node in nodes.iter().filter(|node| node.is_output()) {
        let is_gated = !node.gates.is_empty() || node.after.iter().any(|&before| nodes[before].conditional);
        for name in node.inputs.keys().filter(|name| node.is_given(name)) {
            let feed = node.feeds.get(name);
            let conditional =
                is_gated || feed.is_some_and(|feed| feed.wires.iter().all(|wire| wire.is_conditional(nodes)));
            let other = outputs.insert(name.clone(), Port { conditional, ..Port::new(name, PortType::Json) });
            if other.is_some_and(|other| !(other.conditional && conditional)) {
                report.add(ProblemKind::Conflict, &node.id, name, "another output node gives it too; keep one");
            }
        }
    }
    outputs
}
