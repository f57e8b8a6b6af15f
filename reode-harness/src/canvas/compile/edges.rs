//! The edges, and what they leave unconnected.

use std::collections::HashSet;

use super::{Draft, settings::Owners};
use crate::canvas::{
    PortType, ProblemKind,
    document::DrawnEdge,
    names,
    plan::{Feed, SESSION_ID, Wire},
};

impl Draft<'_> {
    pub(super) fn connect(&mut self) {
        let (owners, mut seen) = (self.owners(), HashSet::new());
        // An editor may save one edge twice.
        for edge in
            self.canvas.drawing.edges.iter().filter(|edge| seen.insert((&edge.source, &edge.target, edge.ports())))
        {
            let (from, to) = edge.ports();
            let source = self.find(&edge.source, "comes from", &edge.target, to);
            if let (Some(source), Some(target)) = (source, self.find(&edge.target, "goes to", &edge.source, from)) {
                self.join(edge, source, target, &owners);
            }
        }
    }

    /// One end of an edge. If it is not there, the problem is shown at the `other` end.
    fn find(&mut self, id: &str, way: &str, other: &str, port: Option<&str>) -> Option<usize> {
        let place = self.places.get(id).copied();
        if place.is_none() {
            let message = format!("an edge {way} `{id}`, which is no node; {}", names::hint(id, self.places.keys()));
            self.report.add(ProblemKind::DanglingEdge, other, port.unwrap_or_default(), message);
        }
        place
    }

    fn join(&mut self, edge: &DrawnEdge, source: usize, target: usize, owners: &Owners<'_>) {
        let ((from, to), giver, taker) = (edge.ports(), &self.nodes[source], &self.nodes[target]);
        let (output, input) = (from.and_then(|port| giver.outputs.get(port)), to.and_then(|port| taker.port(port)));
        if let (Some(port), None, false) = (from, output, giver.unknown) {
            let message = format!(
                "this {} node has no output `{port}`; {}",
                giver.kind.name,
                names::hint(port, giver.outputs.keys())
            );
            self.report.add(ProblemKind::UnknownPort, &giver.id, port, message);
        }
        let here = format!("{}.{}", giver.id, from.unwrap_or_default());
        let problem = match (from, to, output, input) {
            _ if giver.is_output() && from.is_none() || taker.is_input() && to.is_none() => {
                Some((ProblemKind::Unread, format!("the edge from `{}` can order nothing; remove it", giver.id)))
            }
            (_, Some(_), _, None) if taker.unknown => None,
            (_, Some(port), _, None) => {
                let advice = self.advise(owners, taker, port);
                Some(match taker.kind.open {
                    true => (
                        ProblemKind::Unread,
                        format!("nothing in this {} node reads the edge from `{here}`; {advice}", taker.kind.name),
                    ),
                    false => (
                        ProblemKind::UnknownPort,
                        format!("this {} node has no input `{port}`; {advice}", taker.kind.name),
                    ),
                })
            }
            (None, Some(_), ..) => Some((
                ProblemKind::MissingInput,
                format!("the edge from `{}` brings nothing; give it a `sourceHandle`", giver.id),
            )),
            (Some(_), None, Some(output), _) if !output.conditional => {
                let remedy = "give it a `targetHandle`, or remove its `sourceHandle` to keep only the order";
                Some((ProblemKind::Unread, format!("nothing reads the edge from `{here}`; {remedy}")))
            }
            (_, Some(port), ..) if taker.kind.settings.get(port).is_some_and(|setting| setting.fixed) => {
                Some((ProblemKind::Invalid, "it shapes the plan, so no edge can give it; set it in `data`".to_owned()))
            }
            (_, Some(port), ..) if taker.kind.settings.get(port).is_some_and(|setting| setting.is_secret()) => Some((
                ProblemKind::Invalid,
                "it may hold a secret, and edges are journalled; set it in `data`".to_owned(),
            )),
            (.., Some(output), Some(input)) if !input.kind.takes(output.kind) => {
                let fitting =
                    taker.inputs.values().find(|port| port.kind == output.kind && port.kind != PortType::Json);
                let remedy = fitting.map(|port| format!("; connect it to `{}`", port.name)).unwrap_or_default();
                Some((
                    ProblemKind::TypeMismatch,
                    format!("it takes the type {}, but `{here}` gives {}{remedy}", input.kind, output.kind),
                ))
            }
            _ => None,
        };
        let is_sound = problem.is_none();
        if let Some((kind, message)) = problem {
            self.report.add(kind, &taker.id, to.unwrap_or_default(), message);
        }
        let (input, taker) = (input.cloned(), &mut self.nodes[target]);
        match (from.filter(|_| is_sound).map(|port| Wire { node: source, port: port.to_owned() }), to, input) {
            (Some(wire), None, _) => taker.gates.push(wire),
            (Some(wire), _, Some(port)) => {
                taker.feeds.entry(port.name.clone()).or_insert(Feed { port, wires: Vec::new() }).wires.push(wire);
            }
            // An edge with a problem still counts in the search for cycles.
            _ => taker.after.push(source),
        }
    }

    /// Finds inputs with no value or with two, and nodes that nothing reads.
    pub(super) fn check_ports(&mut self, order: &[usize]) {
        for &index in order {
            let node = &self.nodes[index];
            let skippable = node.wires().any(|wire| wire.is_conditional(&self.nodes));
            self.nodes[index].conditional =
                skippable || node.after.iter().any(|&before| self.nodes[before].conditional);
        }
        let first_input = self.nodes.iter().position(|node| node.is_input());
        for (index, (node, named)) in self.nodes.iter().zip(&self.named).enumerate() {
            let mut refuse = |kind, port: &str, message: String| self.report.add(kind, &node.id, port, message);
            if node.is_input() && first_input != Some(index) {
                refuse(ProblemKind::Conflict, "", "a workflow has one input node; merge them".into());
            }
            for port in node.ports().filter(|port| port.required && port.name != SESSION_ID) {
                if !node.data.contains_key(&port.name) && !named.contains(&port.name) {
                    let remedy = match node.kind.settings.get(&port.name) {
                        Some(setting) if setting.fixed => "set it in `data`",
                        _ if port.kind.is_live() => "connect an edge",
                        _ => "connect an edge, or set it in `data`",
                    };
                    refuse(ProblemKind::MissingInput, &port.name, format!("it has no value; {remedy}"));
                }
            }
            for (name, Feed { port, wires }) in &node.feeds {
                let sources =
                    || Vec::from_iter(wires.iter().take(2).map(|wire| wire.name(&self.nodes))).join("` and `");
                if node.data.contains_key(name) {
                    refuse(
                        ProblemKind::Conflict,
                        name,
                        format!("it has a value in `data` and another from `{}`; keep one", sources()),
                    );
                } else if wires.len() > 1 && !port.many && !wires.iter().all(|wire| wire.is_conditional(&self.nodes)) {
                    refuse(
                        ProblemKind::Conflict,
                        name,
                        format!("it takes one value, and gets those of `{}`; keep one", sources()),
                    );
                }
            }
            let is_only_a_source = !node.kind.does_work && !node.is_input() && node.read.is_empty();
            if let Some(port) = node.kind.outputs.first().filter(|_| is_only_a_source) {
                refuse(
                    ProblemKind::Unread,
                    &port.name,
                    "nothing reads this node or the edges into it; connect an output, or remove it".into(),
                );
            }
        }
    }
}
