//! A call in progress.

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use futures::{Stream, StreamExt, stream::BoxStream};
use tokio::time::{Sleep, sleep};
use tracing::Span;

use crate::{
    Chunk, Error, Model, Reply, Request, Result, TimeoutKind,
    call::{self, Event},
    telemetry,
};

/// The chunks of a reply. The stream ends cleanly only if the reply is whole; otherwise its last item is the error.
#[must_use = "nothing is sent until the stream is polled"]
pub struct ReplyStream<'a> {
    state: State<'a>,
    total: Duration,
    deadline: Option<Pin<Box<Sleep>>>,
}

enum State<'a> {
    Running(BoxStream<'a, Result<Event>>, Span),
    Ended(Result<Box<Reply>>),
}

impl<'a> ReplyStream<'a> {
    pub(crate) fn new(model: &Model, request: Request<'a>, restarts: bool) -> Self {
        let span = telemetry::span(model, &request);
        let events = call::run(model.clone(), request, restarts).boxed();
        Self { state: State::Running(events, span), total: model.0.timeouts.total, deadline: None }
    }

    /// The next chunk, or `None` at the end. This is the [`Stream`] for a caller without its extension traits.
    pub async fn chunk(&mut self) -> Result<Option<Chunk>> {
        self.next().await.transpose()
    }

    /// Reads the chunks that are left, and returns all of them folded.
    pub async fn reply(mut self) -> Result<Reply> {
        loop {
            if let State::Ended(outcome) = self.state {
                return outcome.map(|reply| *reply);
            }
            self.next().await;
        }
    }
}

impl Stream for ReplyStream<'_> {
    type Item = Result<Chunk>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { state, total, deadline } = self.get_mut();
        let State::Running(events, span) = state else { return Poll::Ready(None) };
        let deadline = deadline.get_or_insert_with(|| Box::pin(sleep(*total)));
        let outcome = match span.in_scope(|| events.poll_next_unpin(cx)) {
            Poll::Ready(Some(Ok(Event::Chunk(chunk)))) => return Poll::Ready(Some(Ok(chunk))),
            Poll::Ready(Some(Ok(Event::Done(reply)))) => Ok(reply),
            Poll::Ready(Some(Err(error))) => Err(error),
            Poll::Ready(None) => Err(Error::Incomplete),
            Poll::Pending => {
                ready!(deadline.as_mut().poll(cx));
                Err(Error::Timeout { kind: TimeoutKind::Total, after: *total })
            }
        };
        telemetry::record(span, outcome.as_deref());
        let last = outcome.as_ref().err().cloned().map(Err);
        *state = State::Ended(outcome);
        Poll::Ready(last)
    }
}

impl fmt::Debug for ReplyStream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReplyStream").field("ended", &matches!(self.state, State::Ended(_))).finish_non_exhaustive()
    }
}
