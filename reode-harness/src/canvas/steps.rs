//! A plan as a graph.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::BoxFuture;
use reode_graph::{BoxError, BuildError, Context, END, Graph, NodeResult, START};
use serde_json::Value;

use super::{
    Call, Outputs, PortType,
    flow::{Change, Flow, Values},
    node_type::Role,
    nodes::nesting,
    plan::{Node, Plan},
};

/// When a node runs: in which phase, and after how many other steps of it. Each phase ends with one step in which all
/// nodes that do work run together, however many builders stand before each.
type Time = (usize, usize);
const WORK: usize = usize::MAX;

/// `order` has each node after all its sources.
pub(super) fn graph(plan: &Arc<Plan>, order: &[usize]) -> Result<Graph<Flow>, BuildError> {
    let mut g = Graph::<Flow>::builder();
    let (mut steps, mut done_at) = (BTreeMap::<Time, Vec<_>>::new(), vec![(0, 0); plan.nodes.len()]);
    for &index in order {
        let node = &plan.nodes[index];
        let ready @ (phase, step) = node.sources().map(|source| done_at[source]).max().unwrap_or_default();
        let own = Arc::clone(plan);
        let handle = match (&node.kind.role, &node.child) {
            (Role::Factory(_), _) => g.node(&node.id, move |cx| run(cx, own, index)),
            (_, Some(child)) => {
                let prepare = async move |cx: Context<Flow>| nesting::prepare(&cx, &own, index);
                steps.entry(ready).or_default().push(g.node(format!("{} (inputs)", node.id), prepare));
                nesting::add(&mut g, plan, index, child)
            }
            _ => continue,
        };
        let (time, done) =
            if node.kind.does_work { ((phase, WORK), (phase + 1, 0)) } else { (ready, (phase, step + 1)) };
        steps.entry(time).or_default().push(handle);
        done_at[index] = done;
    }
    let (first, last) = (Arc::clone(plan), Arc::clone(plan));
    let mut lead = g.node("(inputs)", async move |cx| cx.check(&first).map(|()| Change::Plan(first.hash.clone())));
    let end = g.node("(output)", async move |cx| cx.output(&last).map(|_| Change::Nothing));
    g.from(START).to(lead);
    // A graph runs in steps, so one edge to each node from the step before is enough, and no join has to wait.
    for nodes in steps.into_values().chain([vec![end]]) {
        nodes[1..].iter().for_each(|&node| g.from(node).to(END));
        let next = nodes[0];
        g.from(lead).to(nodes);
        lead = next;
    }
    g.from(end).to(END);
    g.build()
}

async fn run(cx: Context<Flow>, plan: Arc<Plan>, index: usize) -> NodeResult<Flow> {
    let node = &plan.nodes[index];
    if !cx.reaches(&plan, node) {
        return Ok(Change::Nothing);
    }
    let Outputs { mut data, objects } = build(&cx, &plan, index).await?;
    data.extend(objects.keys().map(|port| (port.clone(), Arc::default())));
    data.retain(|port, _| node.read.contains(port));
    if !objects.is_empty() {
        cx.objects(index).get_or_init(async || objects).await;
    }
    Ok(Change::Gave { node: node.id.clone(), ports: data })
}

/// Calls a node's factory, with the live objects of its sources. Those that a resume has lost are built again first.
fn build<'a>(cx: &'a Context<Flow>, plan: &'a Arc<Plan>, index: usize) -> BoxFuture<'a, Result<Outputs, BoxError>> {
    Box::pin(async move {
        let node = &plan.nodes[index];
        let Role::Factory(factory) = &node.kind.role else { return Ok(Outputs::new()) };
        let mut objects = Vec::new();
        for (name, feed) in node.feeds.iter().filter(|(_, feed)| feed.port.kind.is_live()) {
            let arrived = Vec::from_iter(feed.wires.iter().filter(|wire| cx.along(plan, wire).is_some()));
            if let ([one, other, ..], false) = (&arrived[..], feed.port.many) {
                return Err(format!(
                    "port `{name}` got both `{}` and `{}`",
                    one.name(&plan.nodes),
                    other.name(&plan.nodes)
                )
                .into());
            }
            for wire in arrived {
                let (source, cell) = (&plan.nodes[wire.node].id, cx.objects(wire.node));
                let built = cell
                    .get_or_try_init(|| async { build(cx, plan, wire.node).await.map(|built| built.objects) })
                    .await;
                let built = built.map_err(|cause| format!("node `{source}` cannot be built again: {cause}"))?;
                let object =
                    built.get(&wire.port).ok_or_else(|| format!("node `{source}` no longer gives `{}`", wire.port))?;
                objects.push((name.clone(), object.clone()));
            }
        }
        let (settings, data): (Values, Values) =
            cx.values(plan, node, |_| true)?.into_iter().partition(|(name, _)| node.kind.settings.contains_key(name));
        let settings = Value::from_iter(settings.into_iter().map(|(name, value)| (name, Arc::unwrap_or_clone(value))));
        let mut outputs =
            factory(settings, Call { cx: cx.clone(), plan: Arc::clone(plan), index, data, objects }).await?;
        hold_to_its_ports(node, &mut outputs)?;
        Ok(outputs)
    })
}

/// An output that is left out by mistake would silently skip all that follows it.
fn hold_to_its_ports(node: &Node, Outputs { data, objects }: &mut Outputs) -> Result<(), String> {
    let declared =
        |port: &String| node.outputs.get(port).ok_or_else(|| format!("it gave `{port}`, which is none of its outputs"));
    for (port, value) in &mut *data {
        *value = declared(port)?.kind.fit(value.clone()).map_err(|fault| format!("output `{port}`: {fault}"))?;
    }
    for (port, (name, _)) in &*objects {
        let kind = declared(port)?.kind;
        if kind != PortType::Live(name) {
            return Err(format!("output `{port}`: it takes the type {kind}, and got {name}"));
        }
    }
    let is_due = |port: &&String| node.outputs.get(*port).is_some_and(|port| !port.conditional);
    let missing =
        node.read.iter().filter(is_due).find(|port| !data.contains_key(*port) && !objects.contains_key(*port));
    missing.map_or(Ok(()), |port| Err(format!("it gave nothing at its output `{port}`")))
}
