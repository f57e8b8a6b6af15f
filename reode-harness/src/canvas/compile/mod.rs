//! Checks a canvas, and makes a plan of it. Every pass goes on after a problem, so that all are found at once.

mod edges;
mod interface;
mod order;
mod settings;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{
    Canvas, Check, Error, Library, NodeType, Origin, Problem, ProblemKind, Registry, Workflow,
    document::DrawnNode,
    error::Report,
    names,
    node_type::Role,
    nodes::nesting,
    plan::{Node, Plan, Wire},
    steps,
};

const MOST_NODES: usize = 20_000;
/// With the nodes of a sub-workflow counted for each node that runs it.
const MOST_NODES_IN_ALL: usize = 200_000;
const DEEPEST: usize = 16;

pub(super) fn compile(canvas: &Canvas, library: &Library, registry: &Registry) -> Result<Workflow, Error> {
    let mut compiler = Compiler { library, registry, compiled: HashMap::new(), open: Vec::new(), problems: Vec::new() };
    let workflow = compiler.workflow(canvas);
    let is_sound = compiler.problems.iter().all(|problem| problem.kind == ProblemKind::Unavailable);
    workflow.filter(|_| is_sound).ok_or(Error::Invalid(compiler.problems))
}

struct Compiler<'a> {
    library: &'a Library,
    registry: &'a Registry,
    /// Each sub-workflow is compiled once, however many nodes run it.
    compiled: HashMap<String, Option<Workflow>>,
    /// The workflows that are being compiled, outermost first.
    open: Vec<String>,
    problems: Vec<Problem>,
}

/// One workflow between the passes.
struct Draft<'a> {
    canvas: &'a Canvas,
    registry: &'a Registry,
    nodes: Vec<Node>,
    places: BTreeMap<&'a str, usize>,
    /// For each node, the inputs that edges name and the settings that were refused.
    named: Vec<BTreeSet<String>>,
    report: Report,
}

impl Compiler<'_> {
    /// A workflow with problems is still given if it can be, so that its parent's ports are checked.
    fn workflow(&mut self, canvas: &Canvas) -> Option<Workflow> {
        let mut report = Report::new(canvas.id());
        if !(1..=MOST_NODES).contains(&canvas.drawing.nodes.len()) {
            let count = canvas.drawing.nodes.len();
            report.add(ProblemKind::Invalid, "", "", format!("it has {count} nodes, and needs 1 to {MOST_NODES}"));
            self.problems.extend(report.problems);
            return None;
        }
        self.open.push(canvas.id().to_owned());
        let mut draft = Draft {
            canvas,
            registry: self.registry,
            nodes: Vec::new(),
            places: BTreeMap::new(),
            named: Vec::new(),
            report,
        };
        self.nodes(&mut draft);
        self.open.pop();
        draft.check_data();
        draft.connect();
        let order = draft.order();
        draft.check_ports(&order);
        let Draft { nodes, mut report, .. } = draft;
        let plan = Arc::new(self.plan(canvas, nodes, &mut report));
        let graph = steps::graph(&plan, &order).map_err(|error| report.add(ProblemKind::Conflict, "", "", error));
        self.problems.extend(report.problems);
        graph.ok().filter(|_| plan.size <= MOST_NODES_IN_ALL).map(|graph| Workflow { plan, graph })
    }

    fn nodes<'a>(&mut self, draft: &mut Draft<'a>) {
        let mut drawn = BTreeMap::<&str, &DrawnNode>::new();
        for node in &draft.canvas.drawing.nodes {
            if drawn.insert(&node.id, node).is_some() {
                draft.report.add(ProblemKind::Conflict, &node.id, "", "two nodes have this id; rename one");
            }
        }
        draft.places = drawn.keys().copied().zip(0..).collect();
        let (mut connected, mut read) = (vec![BTreeSet::new(); drawn.len()], vec![BTreeSet::new(); drawn.len()]);
        for edge in &draft.canvas.drawing.edges {
            let (from, to) = edge.ports();
            for (id, port, sets) in [(&edge.source, from, &mut read), (&edge.target, to, &mut connected)] {
                if let (Some(&place), Some(port)) = (draft.places.get(id.as_str()), port) {
                    sets[place].insert(port.to_owned());
                }
            }
        }
        for ((drawn, mut connected), read) in drawn.into_values().zip(connected).zip(read) {
            let mut node = Node { read, ..self.typed(drawn, &mut draft.report) };
            let mut refused = settings::take(drawn, &mut node, &mut draft.report);
            if matches!(node.kind.role, Role::Workflow | Role::Foreach) {
                node.child = self.child(&node, &mut draft.report);
            }
            let (kind, host, folder) = (Arc::clone(&node.kind), &self.registry.host, &draft.canvas.folder);
            if let Some(check) = &kind.check {
                check(&mut Check {
                    node: &mut node,
                    connected: &connected,
                    refused: &refused,
                    host,
                    folder,
                    report: &mut draft.report,
                });
            }
            connected.append(&mut refused);
            draft.named.push(connected);
            draft.nodes.push(node);
        }
    }

    fn typed(&self, drawn: &DrawnNode, report: &mut Report) -> Node {
        let (id, name) = (&drawn.id, &drawn.kind);
        let Some(kind) = self.registry.types.get(name) else {
            let hint = names::hint(name, self.registry.types.keys());
            report.add(ProblemKind::UnknownType, id, "", format!("there is no node type `{name}`; {hint}"));
            let stand_in = NodeType::with_role::<()>(name, "", Role::Workflow).does_work();
            return Node { unknown: true, ..Node::new(id, &Arc::new(stand_in)) };
        };
        if let Some(remedy) = self.registry.remedy(kind) {
            report.add(
                ProblemKind::Disabled,
                id,
                "",
                format!("the type `{name}` is registered but disabled; {remedy}"),
            );
        }
        Node::new(id, kind)
    }

    fn child(&mut self, node: &Node, report: &mut Report) -> Option<Workflow> {
        let id = node.data.get(nesting::WORKFLOW).filter(|_| !node.unknown)?.as_str()?;
        let mut refuse = |kind, message: String| report.add(kind, &node.id, nesting::WORKFLOW, message);
        if let Some(first) = self.open.iter().position(|open| open == id) {
            refuse(
                ProblemKind::Cycle,
                format!("workflows run each other in a cycle: {} → {id}", self.open[first..].join(" → ")),
            );
            return None;
        }
        let canvas =
            self.library.get(id).map_err(|error| refuse(ProblemKind::UnknownWorkflow, error.to_string())).ok()?;
        let depth = self.compiled.get(id).and_then(Option::as_ref).map_or(1, |child| child.plan.depth);
        if self.open.len() + depth > DEEPEST {
            refuse(ProblemKind::Invalid, format!("workflows nest more than {DEEPEST} deep"));
            return None;
        }
        if !self.compiled.contains_key(id) {
            let child = self.workflow(canvas);
            self.compiled.insert(id.to_owned(), child);
        }
        self.compiled[id].clone()
    }

    fn plan(&self, canvas: &Canvas, nodes: Vec<Node>, report: &mut Report) -> Plan {
        let outputs = interface::outputs(&nodes, report);
        let children = || nodes.iter().filter_map(|node| Some(&node.child.as_ref()?.plan));
        let size = nodes.len() + children().map(|child| child.size).sum::<usize>();
        if size > MOST_NODES_IN_ALL {
            report.add(
                ProblemKind::Invalid,
                "",
                "",
                format!("with its sub-workflows it has more than {MOST_NODES_IN_ALL} nodes"),
            );
        }
        // Those of its sub-workflows are among the earlier problems.
        let unavailable = self
            .problems
            .iter()
            .chain(&report.problems)
            .filter(|it| self.open.is_empty() && it.kind == ProblemKind::Unavailable);
        Plan {
            id: canvas.id().to_owned(),
            hash: hash(canvas.id(), &nodes),
            folder: canvas.folder.clone(),
            host: self.registry.host.clone(),
            inputs: interface::inputs(&nodes),
            outputs,
            needs_session: nodes.iter().find(|node| node.inherits_session()).map(|node| node.id.clone()),
            unavailable: unavailable.cloned().collect(),
            size,
            depth: 1 + children().map(|child| child.depth).max().unwrap_or_default(),
            nodes,
        }
    }
}

fn hash(id: &str, nodes: &[Node]) -> String {
    let mut hasher = Sha256::new_with_prefix(json!(["canvas plan 1", id]).to_string());
    let named = |wires: &[Wire]| Value::from_iter(wires.iter().map(|wire| json!([nodes[wire.node].id, wire.port])));
    for node in nodes {
        let feeds = Value::from_iter(node.feeds.iter().map(|(port, feed)| (port, named(&feed.wires))));
        let after = BTreeSet::from_iter(node.after.iter().map(|&before| &nodes[before].id));
        let lent = Vec::from_iter(node.effective.iter().filter(|it| it.origin == Origin::Registry).map(|it| &it.value));
        let child = node.child.as_ref().map(Workflow::hash);
        let is_secret = |name: &String| node.kind.settings.get(name).is_some_and(|setting| setting.is_secret());
        let data = Vec::from_iter(node.data.iter().filter(|(name, _)| !is_secret(name)));
        hasher
            .update(json!([node.id, node.kind.name, data, feeds, named(&node.gates), after, lent, child]).to_string());
    }
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
