//! What a factory is given, and what it gives.

use std::{
    any::Any,
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use reode_graph::{BoxError, CancellationToken, Context};
use reode_llm::Model;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Live,
    flow::{Flow, Values},
    plan::{Node, Plan},
};

/// A live object, with the name of its port type.
pub(super) type Object = (&'static str, Arc<dyn Any + Send + Sync>);

/// The inputs of one node in one run. It must not outlive the factory's future.
pub struct Call {
    pub(super) cx: Context<Flow>,
    pub(super) plan: Arc<Plan>,
    pub(super) index: usize,
    pub(super) data: Values,
    pub(super) objects: Vec<(String, Object)>,
}

impl Call {
    /// The data at an input port. Ask for an `Option` if the port is not required.
    pub fn input<T: DeserializeOwned>(&self, port: &str) -> Result<T, BoxError> {
        let value = self.data.get(port).map_or(&Value::Null, |value| value);
        T::deserialize(value).map_err(|error| format!("port `{port}`: {error}").into())
    }

    /// The live objects at an input port, in the order of their edges.
    pub fn live<T: Live>(&self, port: &str) -> Vec<T> {
        let objects = self.objects.iter().filter(|(name, _)| name == port);
        objects.filter_map(|(_, (_, object))| object.downcast_ref().cloned()).collect()
    }

    /// Whether an edge reads this output, so that one that is costly can be left out.
    pub fn is_read(&self, port: &str) -> bool {
        self.node().read.contains(port)
    }

    /// A path that is relative to the canvas's file, made absolute.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.plan.folder.join(path)
    }

    /// The [registry](super::Registry::new)'s model of this name, or its default model.
    pub fn model(&self, name: Option<&str>) -> reode_llm::Result<Model> {
        self.plan.host.model(name)
    }

    /// The run's session id, which a sub-workflow inherits.
    pub fn session_id(&self) -> Option<&str> {
        self.cx.session.as_deref()
    }

    /// Fires when the run is cancelled.
    pub fn cancellation(&self) -> &CancellationToken {
        self.cx.cancellation()
    }

    pub(super) fn node(&self) -> &Node {
        &self.plan.nodes[self.index]
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("node", &self.node().id).finish_non_exhaustive()
    }
}

/// What a node gives at its output ports.
#[derive(Debug, Default)]
#[must_use]
pub struct Outputs {
    pub(super) data: Values,
    pub(super) objects: BTreeMap<String, Object>,
}

impl Outputs {
    /// Nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives data, which is journalled.
    pub fn data(mut self, port: impl Into<String>, value: impl Into<Value>) -> Self {
        self.data.insert(port.into(), Arc::new(value.into()));
        self
    }

    /// Gives a live object.
    pub fn live<T: Live>(mut self, port: impl Into<String>, object: T) -> Self {
        self.objects.insert(port.into(), (T::NAME, Arc::new(object)));
        self
    }
}
