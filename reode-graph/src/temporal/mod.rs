//! Durable runs on [Temporal](https://temporal.io), which spreads their nodes over many machines.
//!
//! The graph is the one that runs in-process. A [`TaskQueue`] serves one graph: each run is a workflow, and each node or
//! branch, in subgraphs too, is an activity on whichever [`Worker`] is free. The caller and all workers open the same
//! [`Journal`](crate::Journal), from which they take the state, so that only updates pass through Temporal.
//!
//! ```
//! use reode_graph::{CancellationToken, Graph, Journal, Outcome, RunError, temporal::TaskQueue};
//! # #[derive(serde::Serialize, serde::Deserialize)] struct Essay;
//! # impl reode_graph::State for Essay { type Update = (); fn apply(&mut self, (): ()) {} }
//!
//! // On each of many machines:
//! async fn work(graph: &Graph<Essay>, journal: &Journal, stop: &CancellationToken) -> Result<(), RunError> {
//!     let queue = TaskQueue::connect("localhost:7233", "essays").await?;
//!     queue.worker(graph, journal).run_until(stop).await
//! }
//!
//! // Anywhere:
//! async fn write(graph: &Graph<Essay>, journal: &Journal, start: Essay) -> Result<Outcome<Essay>, RunError> {
//!     let queue = TaskQueue::connect("localhost:7233", "essays").await?;
//!     graph.durable(journal, "essay-42").on(&queue).run(start).await
//! }
//! ```
//!
//! Pieces of work that share no state need no journal: [`TaskQueue::submit`] makes a [`Job`] of each.

mod activities;
mod attend;
mod client;
mod fault;
mod job;
mod level;
mod queue;
mod replica;
mod wire;
mod worker;
mod workflow;

/// The client crate of Temporal's SDK, for [`TaskQueue::new`].
pub use temporalio_client;

pub(crate) use self::level::Remote;
pub use self::{client::Workflow, job::Job, queue::TaskQueue, worker::Worker};
