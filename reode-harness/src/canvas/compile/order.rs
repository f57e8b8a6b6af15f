//! Which node comes before which.

use super::Draft;
use crate::canvas::ProblemKind;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    New,
    /// On the walk's path, at this depth.
    Open(usize),
    Done,
}

/// Of a longer cycle, only the start is named.
const MOST_NAMED: usize = 20;

impl Draft<'_> {
    /// Each node after its sources, but for the edges that close cycles, which are reported.
    pub(super) fn order(&mut self) -> Vec<usize> {
        let nodes = &self.nodes;
        let (mut marks, mut order) = (vec![Mark::New; nodes.len()], Vec::with_capacity(nodes.len()));
        // Not recursive, since a chain may be thousands long.
        let mut path = Vec::new();
        for root in 0..nodes.len() {
            let mut next = Some(root).filter(|&root| marks[root] == Mark::New);
            loop {
                if let Some(node) = next.take() {
                    marks[node] = Mark::Open(path.len());
                    path.push((node, nodes[node].sources()));
                }
                let Some((node, sources)) = path.last_mut() else { break };
                let node = *node;
                match sources.next().map(|source| (source, marks[source])) {
                    Some((source, Mark::New)) => next = Some(source),
                    Some((source, Mark::Open(depth))) => {
                        let around =
                            path[depth..].iter().rev().take(MOST_NAMED).map(|(node, _)| nodes[*node].id.as_str());
                        let cycle = Vec::from_iter([nodes[source].id.as_str()].into_iter().chain(around)).join(" → ");
                        let feed = nodes[node]
                            .feeds
                            .iter()
                            .find(|(_, feed)| feed.wires.iter().any(|wire| wire.node == source));
                        let message = format!("the edges form a cycle: {cycle}; remove one");
                        self.report.add(
                            ProblemKind::Cycle,
                            &nodes[node].id,
                            feed.map_or("", |(port, _)| port),
                            message,
                        );
                    }
                    Some((_, Mark::Done)) => {}
                    None => {
                        marks[node] = Mark::Done;
                        order.push(node);
                        path.pop();
                    }
                }
            }
        }
        order
    }
}
