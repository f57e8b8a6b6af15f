//! What a run tells its observers.

use std::{any::Any, sync::Arc, time::Duration};

/// Something that happened to a node, or to one branch of a map.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// The node's name. A node in a subgraph is named `outer/inner`, or `outer[2]/inner` under a map.
    pub node: String,
    /// The step of the node's own graph, counted from 1.
    pub step: u64,
    /// The item's place in a map's list.
    pub branch: Option<usize>,
    /// What happened.
    pub kind: EventKind,
}

/// What happened to a node.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum EventKind {
    /// It began.
    Started,
    /// It returned its update. In a durable run, the update is saved.
    Finished,
    /// It waits for an answer, or a node in its subgraph does.
    Paused,
    /// An attempt failed, and another follows.
    Retrying {
        /// The attempt's error.
        error: String,
        /// The wait before the next one.
        delay: Duration,
    },
    /// It failed for good.
    Failed {
        /// The error.
        error: String,
    },
    /// It called [`Context::emit`](crate::Context::emit).
    Custom(Arc<dyn Any + Send + Sync>),
}

impl Event {
    /// The value that the node emitted, if it is a `T`.
    pub fn custom<T: Any>(&self) -> Option<&T> {
        match &self.kind {
            EventKind::Custom(value) => value.downcast_ref(),
            _ => None,
        }
    }
}

pub(crate) type Observer = Arc<dyn Fn(&Event) + Send + Sync>;
