//! Nodes that wait for an answer from outside the run.

use std::sync::Arc;

use serde_json::Value;

use crate::{Builder, Data, Node, RunError, State, node::Passed};

/// What a [`pause`](Builder::pause) asks.
pub trait Question: Data {
    /// What [`Durable::answer`](crate::Durable::answer) takes.
    type Answer: Data;
}

/// A question that waits for its answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pending {
    /// What [`Durable::answer`](crate::Durable::answer) knows it by. It stays the same across restarts.
    pub id: String,
    /// The node that asks. One in a subgraph is named `outer/inner`.
    pub node: String,
    /// The question as JSON.
    pub question: Value,
}

impl Pending {
    /// The question as its own type.
    pub fn read<Q: Question>(&self) -> Result<Q, RunError> {
        Q::deserialize(&self.question)
            .map_err(|error| RunError::Encoding { what: format!("the question of `{}`", self.node), error })
    }
}

impl<S: State> Builder<S> {
    /// Adds a node that pauses a durable run with the question that `ask` makes. Once it is answered, in this process
    /// or another, `accept` turns the answer into the node's update.
    ///
    /// The step's other nodes run on and are saved. A pause is a node of its own so that no work comes before it that
    /// a resume would repeat.
    pub fn pause<Q: Question>(
        &mut self,
        name: impl Into<String>,
        ask: impl Fn(&S) -> Q + Send + Sync + 'static,
        accept: impl Fn(&S, Q::Answer) -> S::Update + Send + Sync + 'static,
    ) -> Node<S> {
        let parts = Arc::new((ask, accept));
        let node = self.node(name, async move |cx| {
            let (ask, accept) = &*parts;
            if let Some(recorder) = &cx.shared.recorder {
                match recorder.answer(cx.task)? {
                    Some(answer) => return Ok(accept(&cx, answer)),
                    None => recorder.ask(cx.task, &ask(&cx))?,
                }
            }
            Err(Passed(RunError::Pause { node: cx.shared.scope.name(cx.task.node) }))
        });
        self.nodes[node.id].is_pause = true;
        node
    }
}
