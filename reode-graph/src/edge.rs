//! The words in which edges are written.

use crate::{
    Builder, Node, State,
    scheduler::{Arm, Route},
    topology::NodeId,
};

/// Where a run begins.
pub const START: Start = Start;

/// Ends a branch. The run ends when all its branches have.
pub const END: End = End;

/// The type of [`START`].
#[derive(Clone, Copy, Debug)]
pub struct Start;

/// The type of [`END`].
#[derive(Clone, Copy, Debug)]
pub struct End;

/// Where an edge begins: a node or [`START`].
#[derive(Debug)]
pub struct Source<S>(pub(crate) Option<Node<S>>);

impl<S> From<Start> for Source<S> {
    fn from(_: Start) -> Self {
        Self(None)
    }
}

impl<S> From<Node<S>> for Source<S> {
    fn from(node: Node<S>) -> Self {
        Self(Some(node))
    }
}

/// Where an edge leads: a node, [`END`], or an array or vector of nodes, which is a fork. An empty one is [`END`].
#[derive(Debug)]
pub struct Targets<S>(Vec<Node<S>>);

impl<S> From<End> for Targets<S> {
    fn from(_: End) -> Self {
        Self(Vec::new())
    }
}

impl<S> From<Node<S>> for Targets<S> {
    fn from(node: Node<S>) -> Self {
        Self(vec![node])
    }
}

impl<S, const N: usize> From<[Node<S>; N]> for Targets<S> {
    fn from(nodes: [Node<S>; N]) -> Self {
        Self(nodes.into())
    }
}

impl<S> From<Vec<Node<S>>> for Targets<S> {
    fn from(nodes: Vec<Node<S>>) -> Self {
        Self(nodes)
    }
}

/// The edges that leave one node. Several calls of [`Builder::from`] for one node make a fork.
///
/// A node that several branches lead to is a join: it runs once, when no running branch can still reach it.
#[derive(Debug)]
#[must_use = "finish the edge with `to`, or with `when` and `otherwise`"]
pub struct Edges<'a, S: State> {
    pub(crate) builder: &'a mut Builder<S>,
    pub(crate) source: Option<NodeId>,
}

impl<'a, S: State> Edges<'a, S> {
    /// Always goes to `targets`.
    pub fn to(self, targets: impl Into<Targets<S>>) {
        self.choice().otherwise(targets);
    }

    /// Goes to `targets` if `test` holds once the step's updates are applied. The label names the edge in drawings.
    pub fn when(
        self,
        label: impl Into<String>,
        test: impl Fn(&S) -> bool + Send + Sync + 'static,
        targets: impl Into<Targets<S>>,
    ) -> Choice<'a, S> {
        self.choice().when(label, test, targets)
    }

    fn choice(self) -> Choice<'a, S> {
        let index = self.builder.routes.len();
        self.builder.routes.push((self.source, Route { arms: Vec::new(), otherwise: None }));
        Choice { builder: self.builder, index }
    }
}

/// A conditional edge. The first test that holds wins.
#[derive(Debug)]
#[must_use = "finish the choice with `otherwise`"]
pub struct Choice<'a, S: State> {
    builder: &'a mut Builder<S>,
    index: usize,
}

impl<S: State> Choice<'_, S> {
    /// Goes to `targets` if `test` holds and no earlier test did.
    pub fn when(
        mut self,
        label: impl Into<String>,
        test: impl Fn(&S) -> bool + Send + Sync + 'static,
        targets: impl Into<Targets<S>>,
    ) -> Self {
        let targets = self.resolve(targets.into());
        self.route().arms.push(Arm { label: label.into(), test: Box::new(test), targets });
        self
    }

    /// Goes to `targets` if no test held.
    pub fn otherwise(mut self, targets: impl Into<Targets<S>>) {
        self.route().otherwise = Some(self.resolve(targets.into()));
    }

    fn resolve(&mut self, targets: Targets<S>) -> Vec<NodeId> {
        targets.0.into_iter().filter_map(|node| self.builder.resolve(node)).collect()
    }

    fn route(&mut self) -> &mut Route<S> {
        &mut self.builder.routes[self.index].1
    }
}
