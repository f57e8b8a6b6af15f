//! A typed state-graph runtime.
//!
//! A node reads the [`State`] through its [`Context`] and returns an update. A run goes in steps: the nodes that are
//! ready run together, then [`State::apply`] folds in their updates in a fixed order, then the edges pick the next
//! nodes. The state is never cloned.
//!
//! | To | Use |
//! |---|---|
//! | Add a node, or one branch for each item of a list | [`Builder::node`], [`Builder::map`] |
//! | Choose, loop, fork and join | [`Builder::from`], [`Edges`] |
//! | Nest a graph in another | [`Builder::subgraph`], [`Builder::map_subgraph`] |
//! | Retry a node, or limit its time or its branches | [`Builder::configure`], [`Retry`] |
//! | Watch or cancel a run | [`Run::on_event`], [`Run::events`], [`Run::cancel_on`] |
//! | Survive a crash | [`Graph::durable`], [`Journal`] |
//! | Wait for a person | [`Builder::pause`], [`Durable::answer`] |
//! | Look back, or go on from an earlier step | [`Durable::history`], [`Durable::state_at`], [`Durable::fork`] |
//! | Resume a run that older code saved | [`Durable::migrate`] |
//! | Keep runs in another database | [`journal::Store`] |
//! | Spread the nodes over many machines | the module `temporal` |
//! | Draw the graph | [`Graph::mermaid`] |
//!
//! # Building and running
//!
//! ```
//! use std::sync::Arc;
//! use reode_graph::{CancellationToken, Context, END, EventKind, Graph, NodeResult, START, State};
//!
//! #[derive(Default)]
//! struct Essay { topics: Vec<String>, notes: Vec<String>, drafts: Vec<String> }
//!
//! enum Edit { Note(String), Draft(String) }
//!
//! impl State for Essay {
//!     type Update = Edit;
//!
//!     fn apply(&mut self, edit: Edit) {
//!         match edit {
//!             Edit::Note(note) => self.notes.push(note),
//!             Edit::Draft(text) => self.drafts.push(text),
//!         }
//!     }
//! }
//!
//! // A context dereferences to the state. Any error type will do: `RunError::downcast` gives it back.
//! async fn research(cx: Context<Essay>, topic: String) -> std::io::Result<Edit> {
//!     cx.emit(format!("{topic} is one of {}", cx.topics.len()));
//!     Ok(Edit::Note(format!("on {topic}")))
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let author = Arc::new(String::from("Ada"));
//!
//! let mut g = Graph::<Essay>::builder();
//! let research = g.map("research", |e| e.topics.clone(), research);
//! // A closure is cloned for each call, so it captures anything large in an `Arc`.
//! let draft = g.node("draft", async move |cx| -> NodeResult<Essay> {
//!     Ok(Edit::Draft(format!("{author} {}", cx.notes.join(" and "))))
//! });
//! g.from(START).to(research);
//! g.from(research).to(draft);
//! g.from(draft).when("polished", |e| e.drafts.len() == 2, END).otherwise(draft);
//! g.step_limit(10);
//! let graph = g.build()?;
//!
//! let stop = CancellationToken::new(); // Nodes see it as `cx.cancellation()`.
//! let essay = graph
//!     .run(Essay { topics: vec!["looms".into(), "engines".into()], ..Essay::default() })
//!     .cancel_on(&stop)
//!     .on_event(|event| match &event.kind {
//!         EventKind::Started => println!("{} started", event.node),
//!         EventKind::Custom(value) => println!("{:?}", value.downcast_ref::<String>()),
//!         _ => {}
//!     })
//!     .await?;
//!
//! assert_eq!(essay.drafts[1], "Ada on looms and on engines");
//! assert!(graph.mermaid().starts_with("flowchart TD"));
//! # Ok(())
//! # }
//! ```
//!
//! # Durable runs
//!
//! [`Graph::durable`] saves each update in a [`Journal`] as its node finishes. The same call resumes the run after a
//! crash, an error or a pause, and only unfinished nodes run again. [`Durable`] also has the run's history, and forks.
//!
//! ```
//! use reode_graph::{END, Graph, Journal, NodeResult, Outcome, Question, START, State};
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Serialize, Deserialize)]
//! struct Total(u32);
//!
//! impl State for Total {
//!     type Update = u32;
//!
//!     fn apply(&mut self, amount: u32) {
//!         self.0 += amount;
//!     }
//! }
//!
//! #[derive(Serialize, Deserialize)]
//! struct Tip { on: u32 }
//!
//! impl Question for Tip {
//!     type Answer = u32;
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut g = Graph::<Total>::builder();
//! let bill = g.node("bill", async |_| -> NodeResult<Total> { Ok(40) });
//! let tip = g.pause("tip", |total| Tip { on: total.0 }, |_, amount| amount);
//! g.from(START).to(bill);
//! g.from(bill).to(tip);
//! g.from(tip).to(END);
//!
//! let journal = Journal::memory(); // Or `Journal::sqlite("runs.db").await?`.
//! let table = g.build()?.durable(&journal, "table-7");
//! let Outcome::Paused(open) = table.run(Total(0)).await? else { unreachable!() };
//! assert_eq!(open[0].read::<Tip>()?.on, 40);
//! assert_eq!(table.state().await?.map(|total| total.0), Some(40));
//!
//! let outcome = table.answer::<Tip>(&open[0].id, 6).await?;
//! assert!(matches!(outcome, Outcome::Finished(Total(46))));
//! # Ok(())
//! # }
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `sqlite` | `Journal::sqlite`, with SQLite compiled in |
//! | `postgres` | `Journal::postgres` |
//! | `temporal` | The `temporal` module, which spreads the nodes of a durable run over many machines |
//! | `temporal-tls` | The same, with TLS to the Temporal server |

#![cfg_attr(docsrs, feature(doc_cfg))]

mod attempt;
mod builder;
mod cancel;
mod context;
mod driver;
mod durable;
mod edge;
mod error;
mod event;
mod graph;
pub mod journal;
mod mermaid;
mod node;
mod pause;
mod policy;
mod run;
mod scheduler;
mod subgraph;
#[cfg(feature = "temporal")]
pub mod temporal;
mod topology;

pub use builder::Builder;
pub use context::Context;
pub use durable::{Durable, Migration, Outcome, Saved, Step};
pub use edge::{Choice, END, Edges, End, START, Source, Start, Targets};
pub use error::{BoxError, BuildError, RunError};
pub use event::{Event, EventKind};
pub use graph::{Data, Graph, State};
pub use journal::{Journal, JournalError};
pub use node::{Node, NodeResult};
pub use pause::{Pending, Question};
pub use policy::{Retry, Settings};
pub use run::Run;
pub use tokio_util::sync::CancellationToken;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
