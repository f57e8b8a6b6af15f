//! Which nodes run next. This is a pure state machine: no I/O, no clock and no runtime.

use std::{collections::HashMap, sync::Arc};

use crate::{
    BuildError,
    topology::{Link, NodeId, Topology},
};

pub(crate) struct Arm<S> {
    pub label: String,
    pub test: Box<dyn Fn(&S) -> bool + Send + Sync>,
    pub targets: Vec<NodeId>,
}

/// One `from(..)` of the builder. A plain edge has no arms, and no targets means END.
pub(crate) struct Route<S> {
    pub arms: Vec<Arm<S>>,
    pub otherwise: Option<Vec<NodeId>>,
}

impl<S> Route<S> {
    #[inline]
    fn follow(&self, state: &S) -> &[NodeId] {
        let arm = self.arms.iter().find(|arm| (arm.test)(state));
        arm.map_or(self.otherwise.as_deref().unwrap_or_default(), |arm| &arm.targets)
    }

    /// Each edge as its label, if it is conditional, and its target, unless that is END.
    fn edges(&self) -> impl Iterator<Item = (Option<&str>, Option<NodeId>)> {
        let arms = self.arms.iter().map(|arm| (Some(arm.label.as_str()), &arm.targets));
        let otherwise = self.otherwise.iter().map(|targets| ((!self.arms.is_empty()).then_some("otherwise"), targets));
        arms.chain(otherwise).flat_map(|(label, targets)| {
            targets.iter().copied().map(Some).chain(targets.is_empty().then_some(None)).map(move |to| (label, to))
        })
    }
}

/// The checked edges of a graph.
pub(crate) struct Routes<S> {
    pub names: Arc<[Arc<str>]>,
    ids: HashMap<Arc<str>, NodeId>,
    entry: Vec<Route<S>>,
    exits: Vec<Vec<Route<S>>>,
    topology: Topology,
}

impl<S> Routes<S> {
    pub fn new(names: Arc<[Arc<str>]>, routes: Vec<(Option<NodeId>, Route<S>)>) -> Result<Self, BuildError> {
        let mut ids = HashMap::new();
        if let Some((name, _)) = names.iter().zip(0..).find(|&(name, id)| ids.insert(Arc::clone(name), id).is_some()) {
            return Err(BuildError::DuplicateName(name.to_string()));
        }
        let links = routes.iter().flat_map(|&(source, ref route)| {
            route.edges().map(move |(label, target)| Link { source, target, conditional: label.is_some() })
        });
        let topology = Topology::new(names.len(), links);
        let (mut entry, mut exits) = (Vec::new(), Vec::from_iter(names.iter().map(|_| Vec::new())));
        for (source, route) in routes {
            if route.otherwise.is_none() {
                return Err(BuildError::NoOtherwise(source.map_or("START", |id| &names[id]).to_owned()));
            }
            source.map_or(&mut entry, |id| &mut exits[id]).push(route);
        }
        if entry.is_empty() {
            return Err(BuildError::NoStart);
        }
        if let Some(id) = (0..names.len()).find(|&id| topology.rank(id).is_none()) {
            return Err(BuildError::Unreachable(names[id].to_string()));
        }
        // A node without edges is the cause; those before it only suffer from it.
        if let Some(id) = topology.dead_ends().min_by_key(|&id| !exits[id].is_empty()) {
            return Err(BuildError::DeadEnd(names[id].to_string()));
        }
        Ok(Self { names, ids, entry, exits, topology })
    }

    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.ids.get(name).copied()
    }

    /// Every edge as source, label and target. A missing source is START, and a missing target is END.
    pub fn edges(&self) -> impl Iterator<Item = (Option<NodeId>, Option<&str>, Option<NodeId>)> {
        let exits = self.exits.iter().enumerate().map(|(id, routes)| (Some(id), routes));
        [(None, &self.entry)].into_iter().chain(exits).flat_map(|(source, routes)| {
            routes.iter().flat_map(Route::edges).map(move |(label, target)| (source, label, target))
        })
    }
}

/// Where a run stands between two steps.
#[derive(Default)]
pub(crate) struct Schedule {
    /// The number of finished steps.
    pub step: u64,
    /// The nodes of the next step, in the order in which their updates apply. The run is over when there are none.
    pub ready: Vec<NodeId>,
    /// Joins that one branch has reached and another still can.
    pub waiting: Vec<NodeId>,
}

impl Schedule {
    pub fn start<S>(routes: &Routes<S>, state: &S) -> Self {
        let waiting = routes.entry.iter().flat_map(|route| route.follow(state)).copied().collect();
        let mut schedule = Self { waiting, ..Self::default() };
        schedule.release(&routes.topology);
        schedule
    }

    /// Moves past the ready nodes, whose updates `state` now holds.
    #[inline]
    pub fn advance<S>(&mut self, routes: &Routes<S>, state: &S) {
        for &id in &self.ready {
            for route in &routes.exits[id] {
                route.follow(state).iter().for_each(|&target| self.waiting.push(target));
            }
        }
        self.step += 1;
        self.release(&routes.topology);
    }

    #[inline]
    fn release(&mut self, topology: &Topology) {
        self.ready.clear();
        if self.waiting.len() <= 1 { self.ready.extend(self.waiting.pop()) } else { self.release_several(topology) }
    }

    fn release_several(&mut self, topology: &Topology) {
        self.waiting.sort_unstable();
        self.waiting.dedup();
        self.ready.extend(self.waiting.iter().filter(|&&id| !topology.waits(id, &self.waiting)));
        if self.ready.is_empty() {
            // Joins in one loop wait for each other. The one nearest to START goes first.
            self.ready.extend(self.waiting.iter().min_by_key(|&&id| topology.rank(id)));
        }
        self.waiting.retain(|id| self.ready.binary_search(id).is_err());
    }
}
