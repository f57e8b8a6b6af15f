//! A node's `data`.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use serde_json::json;

use super::Draft;
use crate::canvas::{
    NodeType, ProblemKind,
    document::DrawnNode,
    error::Report,
    names,
    plan::Node,
    port::{brief, whole},
};

/// Keys of React Flow's nodes that a node type might also have as settings.
const EDITORS_KEYS: [&str; 9] =
    ["width", "height", "position", "style", "hidden", "selected", "origin", "extent", "handles"];

/// Copies `data` into the node, and returns the settings whose values are refused.
pub(super) fn take(drawn: &DrawnNode, node: &mut Node, report: &mut Report) -> BTreeSet<String> {
    let (id, mut refused) = (&drawn.id, BTreeSet::new());
    for (name, value) in &drawn.data.0 {
        let (setting, value) = (node.kind.settings.get(name), &whole(value.clone()));
        let shown = |value| if setting.is_some_and(|it| it.is_secret()) { "a secret".to_owned() } else { brief(value) };
        if let Some(other) = node.data.get(name).filter(|other| ***other != *value) {
            report.add(
                ProblemKind::Conflict,
                id,
                name,
                format!("it is set to both {} and {}; keep one", shown(other), shown(value)),
            );
        } else if value.is_null() && node.kind.takes(name) {
            // An editor saves an empty form field as null.
        } else if let Some(Err(fault)) = setting.map(|setting| setting.validate(value)) {
            report.add(ProblemKind::Invalid, id, name, format!("{} cannot be used: {fault}", shown(value)));
            refused.insert(name.clone());
        } else {
            node.data.insert(name.clone(), Arc::new(value.clone()));
        }
    }
    for name in drawn.editor.keys().filter(|name| node.kind.takes(name) && !EDITORS_KEYS.contains(&name.as_str())) {
        report.add(ProblemKind::UnknownSetting, id, name, "nothing reads it beside `data`; move it into `data`");
    }
    refused
}

/// For each node type, a node that has it; and the same among the sources of each node.
pub(super) struct Owners<'a> {
    any: HashMap<&'a str, &'a str>,
    connected: HashMap<(&'a str, &'a str), &'a str>,
}

impl<'a> Draft<'a> {
    pub(super) fn owners(&self) -> Owners<'a> {
        let drawing = &self.canvas.drawing;
        let types = HashMap::<_, _>::from_iter(drawing.nodes.iter().map(|node| (&node.id, node.kind.as_str())));
        let connected = drawing
            .edges
            .iter()
            .filter_map(|edge| Some(((edge.target.as_str(), *types.get(&edge.source)?), edge.source.as_str())));
        Owners {
            any: drawing.nodes.iter().rev().map(|node| (node.kind.as_str(), node.id.as_str())).collect(),
            connected: connected.collect(),
        }
    }

    /// The right name for a setting or an input that `node` lacks, or the node where it belongs.
    pub(super) fn advise(&self, owners: &Owners<'_>, node: &Node, name: &str) -> String {
        let own = node.ports().map(|port| &port.name);
        // As in `rag_top_k` or `judge_threshold`.
        let tails = || std::iter::once(name).chain(name.match_indices('_').map(|(at, _)| &name[at + 1..]));
        let belongs = |kind: &NodeType| {
            kind.name != node.kind.name && tails().any(|tail| kind.takes(tail) && node.port(tail).is_none())
        };
        let kinds =
            Vec::from_iter(self.registry.types.values().filter(|kind| belongs(kind)).map(|kind| kind.name.as_str()));
        let connected = kinds.iter().find_map(|&kind| Some((kind, *owners.connected.get(&(node.id.as_str(), kind))?)));
        let owner = connected.or_else(|| kinds.iter().find_map(|&kind| Some((kind, *owners.any.get(kind)?))));
        match (names::within(name, 1, own.clone()), owner) {
            (Some(meant), _) => format!("did you mean `{meant}`?"),
            (None, Some((kind, id))) => format!("it belongs to the {kind} node `{id}`"),
            (None, None) if !kinds.is_empty() && names::nearest(name, own.clone()).is_none() => {
                format!("it belongs to a node of the type `{}`", kinds.join("` or `"))
            }
            (None, None) => names::hint(name, own),
        }
    }

    /// Now that each node's ports are known, whatever else is in its `data` must be one of them.
    pub(super) fn check_data(&mut self) {
        let owners = self.owners();
        for index in 0..self.nodes.len() {
            let node = &self.nodes[index];
            let mut fitted = Vec::new();
            for (name, value) in node.data.iter().filter(|(name, _)| !node.kind.settings.contains_key(*name)) {
                let (kind, message) = match node.inputs.get(name) {
                    None if node.unknown && names::nearest(name, node.kind.settings.keys()).is_none() => continue,
                    None => {
                        let advice = self.advise(&owners, node, name);
                        (
                            ProblemKind::UnknownSetting,
                            format!("this {} node has no setting `{name}`; {advice}", node.kind.name),
                        )
                    }
                    Some(port) if port.kind.is_live() => (
                        ProblemKind::TypeMismatch,
                        format!("it takes a live object; connect a node that gives {}", port.kind),
                    ),
                    Some(port) => match port.kind.fit(value.clone()) {
                        Ok(value) => {
                            fitted.push((name.clone(), if port.many { Arc::new(json!([value])) } else { value }));
                            continue;
                        }
                        Err(fault) => (ProblemKind::TypeMismatch, fault),
                    },
                };
                self.report.add(kind, &node.id, name, message);
            }
            // What no schema can say, such as that a number is too large for its type.
            let is_whole =
                node.kind.settings.iter().all(|(name, setting)| !setting.port.required || node.data.contains_key(name));
            if let (true, Err(error)) = (is_whole, (node.kind.fits)(node.settings())) {
                self.report.add(ProblemKind::Invalid, &node.id, "", format!("its settings cannot be used: {error}"));
            }
            self.nodes[index].data.extend(fitted);
        }
    }
}
