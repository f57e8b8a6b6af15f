//! Drawing a workflow.

use super::plan::Plan;

/// Data goes along plain arrows, live objects along thick ones and order along dotted ones.
pub(super) fn draw(plan: &Plan) -> String {
    let mut lines = vec!["flowchart LR".to_owned()];
    for (index, node) in plan.nodes.iter().enumerate() {
        lines.push(match &node.child {
            Some(child) => {
                format!("    n{index}[[\"{}: {} {}\"]]", inert(&node.id), inert(&node.kind.name), inert(child.id()))
            }
            None => format!("    n{index}[\"{}: {}\"]", inert(&node.id), inert(&node.kind.name)),
        });
    }
    for (index, node) in plan.nodes.iter().enumerate() {
        for (port, feed) in &node.feeds {
            let arrow = if feed.port.kind.is_live() { "==>" } else { "-->" };
            for wire in &feed.wires {
                let label =
                    if wire.port == *port { inert(port) } else { format!("{} → {}", inert(&wire.port), inert(port)) };
                lines.push(format!("    n{} {arrow}|\"{label}\"| n{index}", wire.node));
            }
        }
        lines.extend(
            node.gates.iter().map(|gate| format!("    n{} -.->|\"{}\"| n{index}", gate.node, inert(&gate.port))),
        );
        lines.extend(node.after.iter().map(|before| format!("    n{before} -.-> n{index}")));
    }
    lines.join("\n") + "\n"
}

/// A name that Mermaid shows as it is.
fn inert(name: &str) -> String {
    let is_plain = |it: char| it.is_alphanumeric() || " -_.".contains(it);
    name.chars().map(|it| if is_plain(it) { it.to_string() } else { format!("#{};", it as u32) }).collect()
}
