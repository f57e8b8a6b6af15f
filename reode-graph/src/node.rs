//! Nodes: the handle that users hold and the erased body that the driver calls.

use std::{fmt, marker::PhantomData, sync::Arc};

use futures::future::BoxFuture;

use crate::{BoxError, Context, RunError, State, durable::Nested, policy::Settings, topology::NodeId};

/// A return type for a node that has no error type of its own.
pub type NodeResult<S> = Result<<S as State>::Update, BoxError>;

/// A handle to a node, for use in the edges of the builder that made it.
pub struct Node<S> {
    pub(crate) builder: u64,
    pub(crate) id: NodeId,
    pub(crate) state: PhantomData<fn(S)>,
}

impl<S> Clone for Node<S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for Node<S> {}

impl<S> fmt::Debug for Node<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Node").field(&self.id).finish()
    }
}

pub(crate) type Work<S> = BoxFuture<'static, NodeResult<S>>;
pub(crate) type Call<S> = Box<dyn Fn(Context<S>) -> Work<S> + Send + Sync>;
pub(crate) type Split<S> = Box<dyn Fn(&Context<S>) -> Result<Branches<S>, RunError> + Send + Sync>;

/// A map's list for one step. The context's branch number picks the item.
pub(crate) struct Branches<S: State> {
    pub count: usize,
    pub call: Call<S>,
}

pub(crate) enum Body<S: State> {
    Single(Call<S>),
    Map(Split<S>),
}

pub(crate) struct Definition<S: State> {
    pub name: Arc<str>,
    pub body: Body<S>,
    pub settings: Settings,
    /// Reads a saved list as this map's items, only to see that it can.
    pub fits_list: Option<fn(&str) -> serde_json::Result<()>>,
    pub subgraph: Option<Box<dyn Nested>>,
    /// A pause only waits, so no worker is sent for it.
    #[cfg_attr(not(feature = "temporal"), allow(dead_code))]
    pub is_pause: bool,
}

/// Carries a pause, or a subgraph's error, through a node's result without naming the node again.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(crate) struct Passed(#[from] pub RunError);
