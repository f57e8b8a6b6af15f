//! What a running node sees.

use std::{any::Any, fmt, ops::Deref, sync::Arc};

use crate::{CancellationToken, Event, EventKind, event::Observer, topology::NodeId};

/// A node's view of its run. It dereferences to the state, which does not change while the node runs.
///
/// The state changes only when every context of the step is gone, so one must not outlive its node.
pub struct Context<S> {
    pub(crate) shared: Arc<Shared<S>>,
    pub(crate) task: Task,
}

/// One node, or one branch of a map, in one step.
#[derive(Clone, Copy)]
pub(crate) struct Task {
    pub step: u64,
    pub node: NodeId,
    pub branch: Option<usize>,
}

pub(crate) struct Shared<S> {
    pub state: S,
    pub scope: Scope,
}

/// The part of a run that is the same in every step.
pub(crate) struct Scope {
    pub names: Arc<[Arc<str>]>,
    pub cancel: CancellationToken,
    pub observers: Vec<Observer>,
}

impl Scope {
    pub fn name(&self, node: NodeId) -> String {
        self.names[node].to_string()
    }

    /// Builds the event only if somebody listens.
    pub fn emit(&self, task: Task, kind: impl FnOnce() -> EventKind) {
        if !self.observers.is_empty() {
            let event = Event { node: self.name(task.node), step: task.step, branch: task.branch, kind: kind() };
            self.observers.iter().for_each(|observe| observe(&event));
        }
    }
}

impl<S> Context<S> {
    /// The state, for a field or method that shares its name with a method of the context.
    pub fn state(&self) -> &S {
        &self.shared.state
    }

    /// The step, counted from 1.
    pub fn step(&self) -> u64 {
        self.task.step
    }

    /// The item's place in the list, in a map.
    pub fn branch(&self) -> Option<usize> {
        self.task.branch
    }

    /// Fires when the run is cancelled, fails or is dropped. See [`Run::cancel_on`](crate::Run::cancel_on).
    pub fn cancellation(&self) -> &CancellationToken {
        &self.shared.scope.cancel
    }

    /// Sends a value to the run's observers at once. They read it with [`Event::custom`].
    pub fn emit(&self, value: impl Any + Send + Sync) {
        self.shared.scope.emit(self.task, || EventKind::Custom(Arc::new(value)));
    }
}

impl<S> Deref for Context<S> {
    type Target = S;

    fn deref(&self) -> &S {
        self.state()
    }
}

impl<S> Clone for Context<S> {
    fn clone(&self) -> Self {
        Self { shared: Arc::clone(&self.shared), task: self.task }
    }
}

impl<S> fmt::Debug for Context<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Task { step, node, branch } = self.task;
        let node = self.shared.scope.name(node);
        f.debug_struct("Context").field("node", &node).field("step", &step).field("branch", &branch).finish()
    }
}
