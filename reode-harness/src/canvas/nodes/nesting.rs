//! Nodes that run other workflows.

use std::{num::NonZeroUsize, sync::Arc};

use reode_graph::{Builder, NodeResult};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::ends::RESULT;
use crate::canvas::{
    Check, NodeType, Port, PortType, ProblemKind, Workflow,
    flow::{Change, Flow, RESULTS, Values},
    names,
    node_type::Role,
    plan::{Node, Plan, SESSION_ID},
};

/// The setting that names the sub-workflow.
pub const WORKFLOW: &str = "workflow";
const TYPES: [&str; 2] = ["foreach", "sub_workflow"];
const ITEMS: &str = "items";
/// The sub-workflow's input that takes the item's place in the list.
const INDEX: &str = "index";

pub fn nests(kind: &str) -> bool {
    TYPES.contains(&kind)
}

#[derive(Deserialize, JsonSchema)]
struct SubWorkflow {
    /// The id of the workflow to run.
    #[expect(dead_code, reason = "the compiler and the library read it by its name")]
    workflow: String,
}

#[derive(Deserialize, JsonSchema)]
struct Foreach {
    /// The id of the workflow to run for each item.
    workflow: String,
    /// The most items or batches that run at once.
    #[serde(default = "usual_concurrency")]
    concurrency: NonZeroUsize,
    /// Runs the workflow once for each list of up to this many items, instead of once for each item.
    #[expect(dead_code, reason = "an edge may give it, so a run reads it by its name")]
    batch_size: Option<NonZeroUsize>,
    /// The workflow's input that takes the item or batch. By default `item`, `items` or `text`, whichever it reads.
    #[serde(rename = "as")]
    item: Option<String>,
}

fn usual_concurrency() -> NonZeroUsize {
    NonZeroUsize::MIN.saturating_add(3)
}

pub(super) fn sub_workflow() -> NodeType {
    let description = "Runs another workflow. Its ports are that workflow's inputs and outputs.";
    NodeType::with_role::<SubWorkflow>(TYPES[1], description, Role::Workflow)
        .fixed(&[WORKFLOW])
        .does_work()
        .open()
        .check(|check| {
            let Some(child) = adopt_inputs(check) else { return };
            child.plan.outputs.values().for_each(|port| check.output(port.clone()));
        })
}

pub(super) fn foreach() -> NodeType {
    let description = "Runs another workflow for each item. Its further inputs go to each of those runs.";
    NodeType::with_role::<Foreach>(TYPES[0], description, Role::Foreach)
        .fixed(&[WORKFLOW, "concurrency", "as"])
        .input(Port::new(ITEMS, PortType::List).required())
        .output(Port::new(RESULTS, PortType::List))
        .does_work()
        .open()
        .check(|check| {
            if let (Some(child), Some(Foreach { workflow, item, .. })) = (check.node.child.clone(), check.settings()) {
                let inputs = &child.plan.inputs;
                let is_free = |name: &&str| inputs.contains_key(*name) && (*name == ITEMS || !check.is_given(name));
                let item = item
                    .unwrap_or_else(|| ["item", ITEMS, "text"].into_iter().find(is_free).unwrap_or("item").to_owned());
                if !inputs.contains_key(&item) && item != SESSION_ID {
                    let hint = names::hint(&item, inputs.keys());
                    check.problem(
                        ProblemKind::Unread,
                        ITEMS,
                        format!("`{workflow}` reads no input `{item}`; name one with `as`: {hint}"),
                    );
                }
                check.node.item = item;
            }
            adopt_inputs(check);
        })
}

/// Gives the node a port for each input of its sub-workflow that it does not fill by itself.
fn adopt_inputs(check: &mut Check<'_>) -> Option<Workflow> {
    check.node.unknown = check.node.child.is_none();
    let child = check.node.child.clone()?;
    let (item, has_items) = (check.node.item.clone(), check.node.inputs.contains_key(ITEMS));
    let is_filled = |name: &str| has_items && (name == item || name == INDEX);
    for (name, entry) in child.plan.inputs.iter().filter(|(name, _)| !is_filled(name)) {
        if check.node.port(name).is_some() {
            check.problem(
                ProblemKind::Conflict,
                name,
                format!("`{}` has an input of this name too; rename that", child.id()),
            );
        } else {
            check.input(entry.port.clone());
        }
    }
    if !is_filled(SESSION_ID) {
        let has_default = child.plan.nodes.iter().any(|node| node.defaults.contains_key(SESSION_ID));
        let required =
            !has_default && (child.plan.needs_session.is_some() || child.plan.inputs.contains_key(SESSION_ID));
        check.input(Port { required, ..Port::new(SESSION_ID, PortType::Text) });
    }
    Some(child)
}

/// The step before the sub-workflow, which fails if the node's inputs do not fit. The later ones cannot.
pub fn prepare(flow: &Flow, plan: &Plan, index: usize) -> NodeResult<Flow> {
    let node = &plan.nodes[index];
    if !flow.reaches(plan, node) {
        return Ok(Change::Nothing);
    }
    flow.values(plan, node, |_| true)?;
    let results = is_foreach(node).then(|| (RESULTS.to_owned(), Arc::new(json!([]))));
    Ok(Change::Gave { node: node.id.clone(), ports: results.into_iter().collect() })
}

/// Adds the node as a map, with one branch for each run of the sub-workflow.
pub fn add(g: &mut Builder<Flow>, plan: &Arc<Plan>, index: usize, child: &Workflow) -> reode_graph::Node<Flow> {
    let [listing, entering, leaving] = [(); 3].map(|()| (Arc::clone(plan), Arc::clone(&child.plan)));
    let node = &plan.nodes[index];
    let handle = g.map_subgraph(
        &node.id,
        move |flow| items(flow, &listing.0, index).into_iter().enumerate().collect(),
        &child.graph,
        move |flow, item| enter(flow, &entering.0, index, &entering.1, item),
        move |flow| leave(flow, &leaving.0.nodes[index], &leaving.1),
    );
    if let Ok(Foreach { concurrency, .. }) = Foreach::deserialize(node.settings()) {
        g.configure(handle).concurrency(concurrency.get());
    }
    handle
}

fn is_foreach(node: &Node) -> bool {
    matches!(node.kind.role, Role::Foreach)
}

fn items(flow: &Flow, plan: &Plan, index: usize) -> Vec<Value> {
    let node = &plan.nodes[index];
    let value = |name| flow.value(plan, node, name).ok().flatten().unwrap_or_default();
    match (&*value(ITEMS), value("batch_size").as_f64()) {
        _ if !flow.has_run(node) => Vec::new(),
        (Value::Array(items), None) if is_foreach(node) => items.clone(),
        (Value::Array(items), Some(size)) if is_foreach(node) => {
            items.chunks((size as usize).max(1)).map(Value::from).collect()
        }
        _ => vec![Value::Null],
    }
}

fn enter(flow: &Flow, plan: &Plan, index: usize, child: &Plan, (place, item): (usize, Value)) -> Flow {
    let node = &plan.nodes[index];
    let mut inputs = flow.values(plan, node, |name| !node.kind.takes(name)).unwrap_or_default();
    if is_foreach(node) {
        inputs.extend(child.inputs.contains_key(INDEX).then(|| (INDEX.to_owned(), Arc::new(place.into()))));
        inputs.insert(node.item.clone(), Arc::new(item));
    }
    Flow::new(child, inputs, flow.session.as_ref())
}

fn leave(flow: Flow, node: &Node, child: &Plan) -> Change {
    let (id, mut output) = (node.id.clone(), flow.into_output(child));
    if !is_foreach(node) {
        let read = output.into_iter().filter(|(port, _)| node.read.contains(port));
        return Change::Gave { node: id, ports: Values::from_iter(read.map(|(port, value)| (port, Arc::new(value)))) };
    }
    let value = match child.outputs.keys().eq([RESULT]) {
        _ if node.read.is_empty() => return Change::Nothing,
        true => output.remove(RESULT).unwrap_or_default(),
        false => output.into(),
    };
    Change::Result { node: id, value }
}
