//! A run before it is awaited.

use std::{fmt, sync::Arc, time::Duration};

use futures::{Stream, future::BoxFuture};

use crate::{CancellationToken, Event, RunError, cancel::Cancel, event::Observer};

type Running<T> = BoxFuture<'static, Result<T, RunError>>;

/// A run that is about to start. Awaiting it gives the final state, or the [`Outcome`](crate::Outcome) of a durable
/// run. Dropping its future stops it.
#[must_use = "a run does nothing until it is awaited"]
pub struct Run<T> {
    launch: Box<dyn FnOnce(Options) -> Running<T> + Send>,
    options: Options,
}

pub(crate) struct Options {
    pub cancel: Cancel,
    pub grace: Duration,
    pub observers: Vec<Observer>,
}

impl<T> Run<T> {
    pub(crate) fn new(launch: impl FnOnce(Options) -> Running<T> + Send + 'static) -> Self {
        let options = Options { cancel: Cancel::default(), grace: Duration::from_secs(5), observers: Vec::new() };
        Self { launch: Box::new(launch), options }
    }

    /// Ends the run with [`RunError::Cancelled`] when `token` fires.
    ///
    /// No node starts after that. Running nodes see it in [`Context::cancellation`](crate::Context::cancellation) and
    /// have the [`grace`](Self::grace) to clean up before they are dropped. What they return by then is discarded,
    /// since it may be cut short.
    pub fn cancel_on(mut self, token: &CancellationToken) -> Self {
        self.options.cancel = Cancel::under(token);
        self
    }

    /// Sets how long running nodes have to return after a cancellation. The default is 5 s.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.options.grace = grace;
        self
    }

    /// Calls `observe` with each event as it happens.
    pub fn on_event(mut self, observe: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.options.observers.push(Arc::new(observe));
        self
    }

    /// Streams the events, to be read while the run is awaited. The stream ends with the run.
    pub fn events(&mut self) -> impl Stream<Item = Event> + Send + Unpin + use<T> {
        let (sender, receiver) = futures::channel::mpsc::unbounded();
        self.options.observers.push(Arc::new(move |event| drop(sender.unbounded_send(event.clone()))));
        receiver
    }
}

impl<T> IntoFuture for Run<T> {
    type Output = Result<T, RunError>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        (self.launch)(self.options)
    }
}

impl<T> fmt::Debug for Run<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").finish_non_exhaustive()
    }
}
