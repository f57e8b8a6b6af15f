//! What follows from the edges alone: reachability, and whom a join waits for.

use std::{collections::HashSet, sync::OnceLock};

use petgraph::{
    Direction::{self, Incoming, Outgoing},
    algo::dominators::{Dominators, simple_fast},
    graph::{DiGraph, NodeIndex},
    visit::{Bfs, EdgeRef, Walker},
};

/// A node's place in the order in which the nodes were added.
pub(crate) type NodeId = usize;

/// An edge. A missing source is START, and a missing target is END.
pub(crate) struct Link {
    pub source: Option<NodeId>,
    pub target: Option<NodeId>,
    pub conditional: bool,
}

pub(crate) struct Topology {
    /// The nodes, then START, then END. A weight says whether the edge is conditional.
    edges: DiGraph<(), bool, usize>,
    dominators: Dominators<NodeIndex<usize>>,
    /// The order of a breadth-first walk from START.
    rank: Vec<Option<usize>>,
    /// Filled when a join first waits, so that building stays linear.
    feeders: Vec<OnceLock<HashSet<NodeId>>>,
}

impl Topology {
    pub fn new(nodes: usize, links: impl Iterator<Item = Link>) -> Self {
        let (start, end) = (nodes, nodes + 1);
        let mut edges = DiGraph::default();
        for _ in 0..=end {
            edges.add_node(());
        }
        edges.extend_with_edges(links.map(|l| (l.source.unwrap_or(start), l.target.unwrap_or(end), l.conditional)));
        let mut rank = vec![None; end + 1];
        for (place, node) in Bfs::new(&edges, start.into()).iter(&edges).enumerate() {
            rank[node.index()] = Some(place);
        }
        let dominators = simple_fast(&edges, start.into());
        Self { edges, dominators, rank, feeders: vec![OnceLock::new(); nodes] }
    }

    /// A node's place by distance from START, if it can be reached.
    pub fn rank(&self, node: NodeId) -> Option<usize> {
        self.rank[node]
    }

    /// The nodes from which no path leads to END.
    pub fn dead_ends(&self) -> impl Iterator<Item = NodeId> {
        let nodes = self.feeders.len();
        let alive = self.walk(nodes + 1, Incoming, |_, _| true);
        (0..nodes).filter(move |node| !alive.contains(node))
    }

    /// Whether `node` is a join that one of the sorted `pending` nodes can still reach.
    pub fn waits(&self, node: NodeId, pending: &[NodeId]) -> bool {
        if self.edges.neighbors_directed(node.into(), Incoming).nth(1).is_none() {
            return false;
        }
        let feeders = self.feeders[node].get_or_init(|| self.find_feeders(node));
        if feeders.len() < pending.len() {
            feeders.iter().any(|feeder| pending.binary_search(feeder).is_ok())
        } else {
            pending.iter().any(|other| feeders.contains(other))
        }
    }

    /// The nodes that reach `join` in the same round of any loop around it. A path through its fork (the immediate
    /// dominator), or through a node that always follows it, belongs to the next round.
    fn find_feeders(&self, join: NodeId) -> HashSet<NodeId> {
        let fork = self.dominators.immediate_dominator(join.into()).map(NodeIndex::index);
        let followers = self.walk(join, Outgoing, |node, conditional| !conditional && Some(node) != fork);
        self.walk(join, Incoming, |node, _| Some(node) != fork && !followers.contains(&node))
    }

    /// The other nodes found from `origin` by the edges that `enter` allows.
    fn walk(&self, origin: NodeId, direction: Direction, enter: impl Fn(NodeId, bool) -> bool) -> HashSet<NodeId> {
        let (mut found, mut stack) = (HashSet::new(), vec![origin]);
        while let Some(node) = stack.pop() {
            for edge in self.edges.edges_directed(node.into(), direction) {
                let next = if direction == Outgoing { edge.target() } else { edge.source() }.index();
                if next != origin && enter(next, *edge.weight()) && found.insert(next) {
                    stack.push(next);
                }
            }
        }
        found
    }
}
