//! A run before it is awaited.

use std::{fmt, sync::Arc, time::Duration};

use futures::{Stream, future::BoxFuture};

use crate::{
    CancellationToken, Event, Graph, RunError, State,
    context::{Scope, Shared},
    driver,
    event::Observer,
};

/// A run in memory. Awaiting it gives the final state, and dropping its future stops it.
#[must_use = "a run does nothing until it is awaited"]
pub struct Run<S: State> {
    graph: Graph<S>,
    start: S,
    cancel: Option<CancellationToken>,
    grace: Duration,
    observers: Vec<Observer>,
}

impl<S: State> Run<S> {
    pub(crate) fn new(graph: Graph<S>, start: S) -> Self {
        Self { graph, start, cancel: None, grace: Duration::from_secs(5), observers: Vec::new() }
    }

    /// Ends the run with [`RunError::Cancelled`] when `token` fires.
    ///
    /// No node starts after that. Running nodes see it in [`Context::cancellation`](crate::Context::cancellation) and
    /// have the [`grace`](Self::grace) to clean up before they are dropped. What they return by then is discarded,
    /// since it may be cut short.
    pub fn cancel_on(mut self, token: &CancellationToken) -> Self {
        self.cancel = Some(token.child_token());
        self
    }

    /// Sets how long running nodes have to return after a cancellation. The default is 5 s.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.grace = grace;
        self
    }

    /// Calls `observe` with each event as it happens.
    pub fn on_event(mut self, observe: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.observers.push(Arc::new(observe));
        self
    }

    /// Streams the events, to be read while the run is awaited. The stream ends with the run.
    pub fn events(&mut self) -> impl Stream<Item = Event> + Send + Unpin + use<S> {
        let (sender, receiver) = futures::channel::mpsc::unbounded();
        self.observers.push(Arc::new(move |event| drop(sender.unbounded_send(event.clone()))));
        receiver
    }
}

impl<S: State> IntoFuture for Run<S> {
    type Output = Result<S, RunError>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { graph, start, cancel, grace, observers } = self;
        let scope = Scope { names: Arc::clone(&graph.0.routes.names), cancel: cancel.unwrap_or_default(), observers };
        Box::pin(driver::run(graph, Arc::new(Shared { state: start, scope }), grace))
    }
}

impl<S: State> fmt::Debug for Run<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("graph", &self.graph).finish_non_exhaustive()
    }
}
