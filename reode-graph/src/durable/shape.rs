//! What must stay the same for a saved run to resume.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    record::{Agenda, Kind, Record, decode, parse, the},
    tape::Tape,
};
use crate::{Data, Graph, RunError, State, graph::Plan, node::Body, topology::NodeId};

/// A line for each node and edge, so that a difference can be put into words.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Shape(BTreeSet<String>);

impl Shape {
    pub fn of<S: State>(plan: &Plan<S>) -> Self {
        let mut lines = BTreeSet::new();
        for node in &plan.nodes {
            let kind = if matches!(node.body, Body::Map(_)) { "map" } else { "node" };
            lines.insert(format!("{kind} `{}`", node.name));
            let inner = node.subgraph.iter().flat_map(|graph| graph.shape().0);
            lines.extend(inner.map(|line| format!("{line} in `{}`", node.name)));
        }
        let name = |id: Option<NodeId>, end: &str| id.map_or(end.to_owned(), |id| format!("`{}`", plan.nodes[id].name));
        lines.extend(plan.routes.edges().map(|(source, label, target)| {
            let label = label.map(|label| format!(" ({label})")).unwrap_or_default();
            format!("edge {} -> {}{label}", name(source, "START"), name(target, "END"))
        }));
        Self(lines)
    }

    pub fn changes_since<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = String> {
        let added = self.0.difference(&old.0).map(|line| format!("{line} is new"));
        added.chain(old.0.difference(&self.0).map(|line| format!("{line} is gone")))
    }
}

/// A graph as the one around it sees it, without the type of its state.
pub(crate) trait Nested: Send + Sync {
    /// Its shape, with the version of its state.
    fn shape(&self) -> Shape;

    /// Fails if the graph, which lies `depth` subgraphs down the record's path, could not resume from the record.
    fn check(&self, tape: &Tape, depth: usize, record: &Record) -> Result<(), RunError>;
}

impl<S: State<Update: Data>> Nested for Graph<S> {
    fn shape(&self) -> Shape {
        let mut shape = Shape::of(&self.0);
        shape.0.insert(format!("state version {}", S::VERSION));
        shape
    }

    fn check(&self, tape: &Tape, depth: usize, record: &Record) -> Result<(), RunError> {
        let Record { kind, at, value } = record;
        let Some(place) = at.get(depth) else { return Ok(()) };
        let node = self.0.routes.find(&place.1).map(|id| &self.0.nodes[id]);
        match kind {
            _ if at.len() > depth + 1 => node
                .and_then(|node| node.subgraph.as_ref())
                .map_or(Ok(()), |inner| inner.check(tape, depth + 1, record)),
            Kind::Update => decode::<S::Update>(value, the("update", at)).map(drop),
            Kind::List => (node.and_then(|node| node.fits_list).map_or(Ok(()), |fits| fits(value.get())))
                .map_err(|error| RunError::Encoding { what: the("list", at)(), error }),
            Kind::Step if tape.agenda(&at[..depth], place.0.saturating_add(1))?.is_none() => {
                parse::<Agenda>(value.get())?.schedule(0, &self.0.routes).map(drop)
            }
            _ => Ok(()),
        }
    }
}
