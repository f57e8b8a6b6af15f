//! A run before it is awaited.

use std::{fmt, sync::Arc};

use futures::{Stream, future::BoxFuture};
use reode_graph::{CancellationToken, Durable, EventKind, Journal, RunError};
use reode_judge::Grading;
use reode_llm::{Chunk, ToolCall, ToolResult};
use serde_json::Value;

use super::{
    Answer, Approval, End, Error, Failure, Outcome, Stage,
    graph::{GRAPH, Suspended, graph},
    live::{Home, Live},
    state::Agent,
};

/// Something that a run has done. In a node of your own graph, it is the value of a custom event.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A stage has begun. Not in a node of your own graph, whose own events tell.
    Stage(Stage),
    /// The model has written more. After [`Chunk::Restart`] the reply begins again.
    Chunk(Chunk),
    /// A call begins.
    Call(ToolCall),
    /// A call has ended.
    Result(ToolResult),
    /// The judge has graded an answer.
    Graded(Grading),
}

type Observer = Arc<dyn Fn(&Event) + Send + Sync>;

/// A run that is about to start. Awaiting it gives its [`Outcome`], and dropping its future stops it.
#[must_use = "a run does nothing until it is awaited"]
pub struct Run<T> {
    pub(crate) live: Live,
    read: fn(Outcome<Value>) -> Outcome<T>,
    observers: Vec<Observer>,
    journal: Option<(Journal, String)>,
    answer: Option<(String, Answer)>,
    /// Whether the journal must have the run already.
    pub(crate) resumes: bool,
}

impl<T> Run<T> {
    pub(crate) fn new(live: Live, read: fn(Outcome<Value>) -> Outcome<T>) -> Self {
        Self { live, read, observers: Vec::new(), journal: None, answer: None, resumes: false }
    }

    /// Ends the run as [`End::Cancelled`] when `token` fires. Running calls are dropped, and each gets a result.
    pub fn cancel_on(mut self, token: &CancellationToken) -> Self {
        self.live.cancel = Some(token.clone());
        self
    }

    /// Calls `observe` with each event as it happens.
    pub fn on_event(mut self, observe: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.observers.push(Arc::new(observe));
        self
    }

    /// Streams the events, to be read while the run is awaited. None is dropped, and the stream ends with the run.
    pub fn events(&mut self) -> impl Stream<Item = Event> + Send + Unpin + use<T> {
        let (sender, receiver) = futures::channel::mpsc::unbounded();
        self.observers.push(Arc::new(move |event| drop(sender.unbounded_send(event.clone()))));
        receiver
    }

    /// Saves each stage and each call in `journal` as it finishes. If the journal has a run `id`, that one is resumed
    /// and the input is not used: after a crash, an error, a cancellation or a spent budget, nothing finished runs again.
    pub fn durable(mut self, journal: &Journal, id: impl Into<String>) -> Self {
        self.live.home = Home::Journal;
        self.journal = Some((journal.clone(), id.into()));
        self
    }

    /// Answers the [`Approval`] with this id, for which a durable run waits.
    pub fn answer(self, id: impl Into<String>, answer: Answer) -> Self {
        Self { answer: Some((id.into(), answer)), ..self }
    }
}

impl<T: 'static> IntoFuture for Run<T> {
    type Output = Result<Outcome<T>, Failure>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { mut live, read, observers, journal, answer, resumes } = self;
        live.observed = !observers.is_empty();
        let live = Arc::new(live);
        Box::pin(async move {
            let outcome = match (journal, answer) {
                (None, None) => observe(GRAPH.run(Agent::carrying(Arc::clone(&live))), observers).await.map(finished),
                (None, Some((id, _))) => Err(RunError::NoSuchQuestion(id)),
                (Some((journal, id)), answer) => {
                    let durable = graph(Some(Arc::clone(&live))).durable(&journal, id);
                    let run = match answer {
                        Some((id, answer)) => durable.answer::<Approval>(&id, answer),
                        None if resumes => durable.resume(),
                        None => durable.run(Agent::default()),
                    };
                    Box::pin(saved(&durable, observe(run, observers))).await
                }
            };
            let spent = live.spent();
            match outcome {
                Ok(outcome) => Ok(read(Outcome { spent: spent.unwrap_or(outcome.spent), ..outcome })),
                Err(error) => Err(error.downcast().unwrap_or_else(|error| Failure {
                    cause: Box::new(Error::Graph(error)),
                    transcript: Vec::new(),
                    spent: spent.unwrap_or_default(),
                })),
            }
        })
    }
}

pub(crate) fn finished(mut agent: Agent) -> Outcome<Value> {
    // The only edges to the last stage are those of a run that has its end.
    let end = agent.end.take().unwrap_or(End::Cancelled);
    agent.into_outcome(end)
}

/// The outcome of a durable run. One that is suspended or paused is read from its journal.
async fn saved(
    durable: &Durable<Agent>,
    run: reode_graph::Run<reode_graph::Outcome<Agent>>,
) -> Result<Outcome<Value>, RunError> {
    let end = match run.await {
        Ok(reode_graph::Outcome::Finished(agent)) => return Ok(finished(agent)),
        Ok(reode_graph::Outcome::Paused(open)) => {
            let open = open.first().ok_or_else(|| RunError::NoSuchQuestion(String::new()))?;
            End::Waiting(Approval { id: open.id.clone(), ..open.read()? })
        }
        Err(error) => error.downcast::<Suspended>()?.0,
    };
    Ok(durable.state().await?.unwrap_or_default().into_outcome(end))
}

fn observe<R>(run: reode_graph::Run<R>, observers: Vec<Observer>) -> reode_graph::Run<R> {
    if observers.is_empty() {
        return run;
    }
    let tell = move |event: &Event| observers.iter().for_each(|observe| observe(event));
    run.on_event(move |event| match event.kind {
        EventKind::Started => {
            let stage = Stage::ALL.into_iter().find(|stage| stage.to_string() == event.node);
            stage.into_iter().for_each(|stage| tell(&Event::Stage(stage)));
        }
        _ => event.custom().into_iter().for_each(&tell),
    })
}

impl<T> fmt::Debug for Run<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("input", &self.live.input).finish_non_exhaustive()
    }
}
