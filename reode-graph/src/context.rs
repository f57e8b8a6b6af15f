//! What a running node sees.

use std::{
    any::Any,
    fmt,
    ops::Deref,
    sync::{Arc, OnceLock},
};

use uuid::Uuid;

use crate::{
    CancellationToken, Event, EventKind, State,
    cancel::Cancel,
    durable::{Place, Recorder},
    event::Observer,
    graph::Plan,
    topology::NodeId,
};

/// A node's view of its run. It dereferences to the state, which does not change while the node runs.
///
/// The state changes only when every context of the step is gone, so one must not outlive its node.
pub struct Context<S: State> {
    pub(crate) shared: Arc<Shared<S>>,
    pub(crate) task: Task,
    #[cfg(feature = "temporal")]
    pub(crate) remote: Option<Arc<crate::temporal::Remote>>,
}

/// One node, or one branch of a map, in one step.
#[derive(Clone, Copy)]
pub(crate) struct Task {
    pub step: u64,
    pub node: NodeId,
    pub branch: Option<usize>,
}

pub(crate) struct Shared<S: State> {
    pub state: S,
    pub scope: Scope,
    pub recorder: Option<Box<Recorder<S>>>,
}

impl<S: State> Shared<S> {
    pub fn new(state: S, scope: Scope, recorder: Option<Recorder<S>>) -> Arc<Self> {
        Arc::new(Self { state, scope, recorder: recorder.map(Box::new) })
    }
}

/// The part of a run, or of one call of a subgraph, that is the same in every step.
pub(crate) struct Scope {
    names: Arc<[Arc<str>]>,
    /// The subgraph nodes around this scope, as in `outer[2]/`.
    prefix: String,
    observers: Vec<Observer>,
    pub cancel: Cancel,
    /// What idempotency keys derive from. A run in memory draws it on first use.
    pub seed: OnceLock<Uuid>,
}

impl Scope {
    pub fn root<S: State>(plan: &Plan<S>, cancel: Cancel, observers: Vec<Observer>) -> Self {
        Self { names: Arc::clone(&plan.routes.names), prefix: String::new(), observers, cancel, seed: OnceLock::new() }
    }

    /// The scope of the subgraph that `task` runs.
    pub fn enter<C: State>(&self, task: Task, plan: &Plan<C>) -> Self {
        let branch = task.branch.map(|branch| format!("[{branch}]")).unwrap_or_default();
        Self {
            prefix: format!("{}{branch}/", self.name(task.node)),
            seed: self.key(task).into(),
            ..Self::root(plan, Cancel::under(self.cancel.token()), self.observers.clone())
        }
    }

    pub fn name(&self, node: NodeId) -> String {
        format!("{}{}", self.prefix, self.names[node])
    }

    fn key(&self, task: Task) -> Uuid {
        Place::of(task, &self.names).key(*self.seed.get_or_init(Uuid::new_v4))
    }

    /// Builds the event only if somebody listens.
    #[inline]
    pub fn emit(&self, task: Task, kind: impl FnOnce() -> EventKind) {
        if !self.observers.is_empty() {
            self.tell(task, kind());
        }
    }

    fn tell(&self, task: Task, kind: EventKind) {
        let event = Event { node: self.name(task.node), step: task.step, branch: task.branch, kind };
        self.observers.iter().for_each(|observe| observe(&event));
    }
}

impl<S: State> Context<S> {
    #[inline]
    pub(crate) fn new(shared: &Arc<Shared<S>>, task: Task) -> Self {
        Self {
            shared: Arc::clone(shared),
            task,
            #[cfg(feature = "temporal")]
            remote: None,
        }
    }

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
        #[cfg(feature = "temporal")]
        if let Some(remote) = &self.remote {
            return &remote.cancel;
        }
        self.shared.scope.cancel.token()
    }

    /// A UUID for this node, step and branch of this run. It stays the same across retries and restarts, so a service
    /// that is given it can tell a repeat from a new request.
    pub fn idempotency_key(&self) -> String {
        self.shared.scope.key(self.task).to_string()
    }

    /// In a durable run, a number that rises each time a worker takes the run. A service that remembers the highest
    /// one can refuse a worker that was replaced. On Temporal, where many workers share a run, there is none.
    pub fn fencing_token(&self) -> Option<u64> {
        #[cfg(feature = "temporal")]
        if self.remote.is_some() {
            return None;
        }
        self.shared.recorder.as_ref().map(|recorder| recorder.log.token)
    }

    /// Sends a value to the run's observers at once. They read it with [`Event::custom`].
    pub fn emit(&self, value: impl Any + Send + Sync) {
        self.shared.scope.emit(self.task, || EventKind::Custom(Arc::new(value)));
    }
}

impl<S: State> Deref for Context<S> {
    type Target = S;

    fn deref(&self) -> &S {
        self.state()
    }
}

impl<S: State> Clone for Context<S> {
    fn clone(&self) -> Self {
        Self {
            shared: Arc::clone(&self.shared),
            task: self.task,
            #[cfg(feature = "temporal")]
            remote: self.remote.clone(),
        }
    }
}

impl<S: State> fmt::Debug for Context<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Task { step, node, branch } = self.task;
        let node = self.shared.scope.name(node);
        f.debug_struct("Context").field("node", &node).field("step", &step).field("branch", &branch).finish()
    }
}
