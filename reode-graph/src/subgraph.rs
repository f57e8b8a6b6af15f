//! Graphs as nodes of other graphs.

use std::sync::Arc;

use crate::{
    Builder, Context, Data, Graph, Node, RunError, State, context::Shared, driver, node::Passed, scheduler::Schedule,
};

impl<S: State> Builder<S> {
    /// Adds a node that runs another graph. `enter` makes its start state from this one, and `leave` turns its final
    /// state into this node's update.
    ///
    /// The subgraph shares the run's events, cancellation and journal, so it resumes and pauses at its own nodes. Only
    /// its updates are saved: a resume calls `enter` again.
    pub fn subgraph<C: State<Update: Data>>(
        &mut self,
        name: impl Into<String>,
        graph: &Graph<C>,
        enter: impl Fn(&S) -> C + Send + Sync + 'static,
        leave: impl Fn(C) -> S::Update + Send + Sync + 'static,
    ) -> Node<S> {
        let parts = Arc::new((graph.clone(), enter, leave));
        let node = self.node(name, async move |cx| {
            let (graph, enter, leave) = &*parts;
            descend(&cx, graph, enter(&cx)).await.map(leave).map_err(Passed)
        });
        self.nodes[node.id].subgraph = Some(Box::new(graph.clone()));
        node
    }

    /// Adds a [`map`](Self::map) whose branches each run a [`subgraph`](Self::subgraph), at their own pace.
    pub fn map_subgraph<T: Data + Clone + Sync, C: State<Update: Data>>(
        &mut self,
        name: impl Into<String>,
        list: impl Fn(&S) -> Vec<T> + Send + Sync + 'static,
        graph: &Graph<C>,
        enter: impl Fn(&S, T) -> C + Send + Sync + 'static,
        leave: impl Fn(C) -> S::Update + Send + Sync + 'static,
    ) -> Node<S> {
        let parts = Arc::new((graph.clone(), enter, leave));
        let node = self.map(name, list, async move |cx, item| {
            let (graph, enter, leave) = &*parts;
            descend(&cx, graph, enter(&cx, item)).await.map(leave).map_err(Passed)
        });
        self.nodes[node.id].subgraph = Some(Box::new(graph.clone()));
        node
    }
}

async fn descend<S: State, C: State<Update: Data>>(
    cx: &Context<S>,
    graph: &Graph<C>,
    mut state: C,
) -> Result<C, RunError> {
    let plan = &graph.0;
    let recorder = cx.shared.recorder.as_ref().map(|parent| parent.enter(cx.task, plan));
    let schedule = match &recorder {
        Some(recorder) => recorder.catch_up(&plan.routes, &mut state)?,
        None => Schedule::start(&plan.routes, &state),
    };
    let shared = Shared::new(state, cx.shared.scope.enter(cx.task, plan), recorder);
    #[cfg(feature = "temporal")]
    if let Some(remote) = &cx.remote {
        return remote.lend(graph.clone(), shared, schedule).await;
    }
    driver::run(graph.clone(), shared, schedule, None).await
}
