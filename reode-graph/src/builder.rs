//! Putting a graph together and checking it.

use std::{
    fmt,
    marker::PhantomData,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use crate::{
    BoxError, BuildError, Context, Data, Edges, Graph, Node, Settings, Source, State,
    graph::Plan,
    node::{Body, Branches, Definition, Work},
    scheduler::{Route, Routes},
    topology::NodeId,
};

const DEFAULT_STEP_LIMIT: u64 = 1000;

/// Collects nodes and edges. [`Graph::builder`] makes one.
pub struct Builder<S: State> {
    id: u64,
    pub(crate) nodes: Vec<Definition<S>>,
    pub(crate) routes: Vec<(Option<NodeId>, Route<S>)>,
    step_limit: Option<u64>,
    /// Takes the settings of a foreign handle, which `build` then refuses.
    foreign: Option<Settings>,
}

impl<S: State> Builder<S> {
    pub(crate) fn new() -> Self {
        static BUILDERS: AtomicU64 = AtomicU64::new(0);
        let id = BUILDERS.fetch_add(1, Ordering::Relaxed);
        Self { id, nodes: Vec::new(), routes: Vec::new(), step_limit: None, foreign: None }
    }

    /// Adds a node: an `async fn` or a closure, which is cloned for each call.
    ///
    /// Any error type will do, so a closure has to name one: `async |cx| -> NodeResult<MyState> { .. }`.
    pub fn node<F, Fut, E>(&mut self, name: impl Into<String>, run: F) -> Node<S>
    where
        F: FnOnce(Context<S>) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<S::Update, E>> + Send + 'static,
        E: Into<BoxError> + 'static, // A closure names it with `-> NodeResult<MyState>`.
    {
        let call = move |cx| -> Work<S> {
            let run = run.clone();
            Box::pin(async move { run(cx).await.map_err(Into::into) })
        };
        self.add(name.into(), Body::Single(Box::new(call)))
    }

    /// Adds a node that runs one branch for each item of a list. [`Settings::concurrency`] caps how many run at once.
    ///
    /// Items are data, because a durable run saves the list.
    pub fn map<T, L, F, Fut, E>(&mut self, name: impl Into<String>, list: L, run: F) -> Node<S>
    where
        T: Data + Clone + Sync,
        L: Fn(&S) -> Vec<T> + Send + Sync + 'static,
        F: FnOnce(Context<S>, T) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<S::Update, E>> + Send + 'static,
        E: Into<BoxError> + 'static, // A closure names it with `-> NodeResult<MyState>`.
    {
        let split = move |cx: &Context<S>| {
            let items = match &cx.shared.recorder {
                Some(recorder) => recorder.list(cx.task, || list(cx))?,
                None => list(cx),
            };
            let run = run.clone();
            Ok(Branches {
                count: items.len(),
                call: Box::new(move |cx: Context<S>| {
                    let (run, item) = (run.clone(), items[cx.branch().unwrap_or_default()].clone());
                    Box::pin(async move { run(cx, item).await.map_err(Into::into) })
                }),
            })
        };
        let node = self.add(name.into(), Body::Map(Box::new(split)));
        self.nodes[node.id].fits_list = Some(|json| serde_json::from_str::<Vec<T>>(json).map(drop));
        node
    }

    /// Starts the edges that leave a node or [`START`](crate::START).
    pub fn from(&mut self, source: impl Into<Source<S>>) -> Edges<'_, S> {
        let source = source.into().0.and_then(|node| self.resolve(node));
        Edges { builder: self, source }
    }

    /// Opens a node's settings: retry, time-out and concurrency.
    pub fn configure(&mut self, node: Node<S>) -> &mut Settings {
        match self.resolve(node) {
            Some(id) => &mut self.nodes[id].settings,
            None => self.foreign.get_or_insert_default(),
        }
    }

    /// Fails a run that needs more steps than this. The default is 1,000 plus the number of nodes.
    pub fn step_limit(&mut self, steps: u64) -> &mut Self {
        self.step_limit = Some(steps);
        self
    }

    /// Checks the graph: names are unique, every node can be reached, and every node can reach [`END`](crate::END).
    pub fn build(self) -> Result<Graph<S>, BuildError> {
        if self.foreign.is_some() {
            return Err(BuildError::ForeignNode);
        }
        if let Some(node) = self.nodes.iter().find(|node| node.settings.concurrency == 0) {
            return Err(BuildError::ZeroConcurrency(node.name.to_string()));
        }
        let routes = Routes::new(self.nodes.iter().map(|node| Arc::clone(&node.name)).collect(), self.routes)?;
        let step_limit = self.step_limit.unwrap_or(DEFAULT_STEP_LIMIT + self.nodes.len() as u64);
        Ok(Graph(Arc::new(Plan { nodes: self.nodes, routes, step_limit })))
    }

    fn add(&mut self, name: String, body: Body<S>) -> Node<S> {
        self.nodes.push(Definition {
            name: name.into(),
            body,
            settings: Settings::default(),
            fits_list: None,
            subgraph: None,
            is_pause: false,
        });
        Node { builder: self.id, id: self.nodes.len() - 1, state: PhantomData }
    }

    pub(crate) fn resolve(&mut self, node: Node<S>) -> Option<NodeId> {
        if node.builder != self.id {
            self.foreign.get_or_insert_default();
            return None;
        }
        Some(node.id)
    }
}

impl<S: State> fmt::Debug for Builder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("nodes", &self.nodes.len()).finish_non_exhaustive()
    }
}
