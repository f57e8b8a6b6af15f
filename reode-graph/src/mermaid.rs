//! Drawing a graph.

use crate::{State, graph::Plan, node::Body, topology::NodeId};

pub(crate) fn draw<S: State>(plan: &Plan<S>) -> String {
    let nodes = plan.nodes.iter().enumerate().map(|(id, node)| match node.body {
        Body::Single(_) => format!("    n{id}[{}]\n", quote(&node.name)),
        Body::Map(_) => format!("    n{id}[[{}]]\n", quote(&node.name)),
    });
    let name = |id: Option<NodeId>, terminal: &str| id.map_or(terminal.to_owned(), |id| format!("n{id}"));
    let edges = plan.routes.edges().map(|(source, label, target)| {
        let arrow = label.map_or("-->".to_owned(), |label| format!("-.->|{}|", quote(label)));
        format!("    {} {arrow} {}\n", name(source, "START"), name(target, "END"))
    });
    ["flowchart TD\n    START([START])\n    END([END])\n".to_owned()].into_iter().chain(nodes).chain(edges).collect()
}

/// Writes whatever could be Mermaid, Markdown or HTML as an entity code.
fn quote(text: &str) -> String {
    let escape = |c: char| match c {
        c if c.is_alphanumeric() || " -_.,?!/".contains(c) => c.to_string(),
        c => format!("#{};", u32::from(c)),
    };
    format!("\"{}\"", if text.is_empty() { " ".to_owned() } else { text.chars().map(escape).collect() })
}
