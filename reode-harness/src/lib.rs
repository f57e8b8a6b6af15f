//! An engine for agents that must prove their work, a loop that repairs a project until its verifier passes, and
//! workflows drawn on a canvas. The crates that it builds on are here as [`llm`], [`tools`], [`judge`] and [`graph`].
//!
//! # Get an answer that a judge has passed
//!
//! A [`Harness`] runs a model with tools until it has an answer that the judge passes. The answer is judged before
//! anything is committed, and every way that a run can [`End`] keeps its transcript and its cost.
//!
//! ```
//! use reode_harness::judge::{Finding, Grader};
//! use reode_harness::llm::{Budget, Script, Turn};
//! use reode_harness::{End, Harness, tools::FnTool};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Order { id: u32 }
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Refund { cents: u32 }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // let model = reode_harness::llm::Model::from_env("glm-5")?;
//! let model = Script::new([
//!     Turn::call("order", r#"{"id": 7}"#),
//!     Turn::call("submit", r#"{"cents": 99000}"#),
//!     Turn::call("submit", r#"{"cents": 990}"#),
//! ]).model();
//!
//! let order = FnTool::new("order", "Looks up an order", async |Order { id }| Ok(format!("{id} cost $9.90")));
//! let judge = Grader::new().check_payload(|refund: &Refund| {
//!     Ok(Vec::from_iter((refund.cents > 5_000).then(|| Finding::new("cap", "refunds end at $50"))))
//! });
//! let agent = Harness::builder(model)
//!     .instructions("You settle refunds.")
//!     .tool(order.read_only())
//!     .output::<Refund>()
//!     .judge(judge)
//!     .budget(Budget::tokens(100_000))
//!     .build()?;
//!
//! let outcome = agent.run("Refund order 7").await?;
//! assert!(matches!(outcome.end, End::Accepted(Refund { cents: 990 })));
//! assert_eq!((outcome.counts.tool_rounds, outcome.counts.quality_retries), (1, 1));
//! # Ok(()) }
//! ```
//!
//! # Other tasks
//!
//! | To | Use |
//! |---|---|
//! | Let it read, edit and run a project | [`Builder::tools`] with [`Sandbox::tools`](tools::Sandbox::tools) |
//! | Give it documents, images or earlier turns | [`Builder::retriever`], [`Input::image`], [`Builder::memory`] |
//! | Deny a call, or have a person approve it | [`Builder::policy`], [`Approver`], [`Run::answer`] |
//! | Stream a run, or cancel it | [`Run::on_event`], [`Run::events`], [`Run::cancel_on`] |
//! | Survive a restart | [`Run::durable`], [`Harness::resume`], [`Harness::log`] |
//! | Take settings from a file, and see what is in force | [`Settings::open`], [`Harness::configure`], [`Harness::explain`] |
//! | Use an agent in another, or in your own graph | [`Harness::tool`], [`Harness::node`] |
//! | Run a workflow that an editor saved as JSON | [`canvas`] |
//! | Repair a project until a command passes | [`Repairer`], [`CommandProject`] |
//! | Repair with a verifier or a loop of your own | [`Project`], [`Repairer::attempt`], [`next_move`] |
//!
//! # Replace a stage
//!
//! The engine is a graph of ten [`Stage`]s. Each has slots that take an implementation of your own, written
//! under [`macro@async_trait`]:
//!
//! | Stage | [`Builder`] methods | Traits |
//! |---|---|---|
//! | model | [`Harness::builder`], `budget` | [`Backend`](reode_llm::Backend) |
//! | input | `intake` | [`Intake`] |
//! | history | `memory` | [`ConversationStore`](reode_tools::ConversationStore) |
//! | prompt | `prompter` | [`Prompter`] |
//! | tool | `tool`, `tools` | [`Tool`](reode_tools::Tool) |
//! | policy | `policy`, `guard`, `approver` | [`Permissions`](reode_tools::Permissions), [`Guard`], [`Approver`] |
//! | context | `retriever`, `summary_model`, `compactor` | [`Retriever`](reode_tools::Retriever), [`Compactor`] |
//! | act | `actor` | [`Actor`] |
//! | decide | `output`, `schema`, `judge`, `decider` | [`Check`](reode_judge::Check), [`Decider`] |
//! | finalize | `finalizer` | [`Finalizer`] |
//!
//! # Features
//!
//! - `http` (default): calls to real providers.
//! - `images` (default): prepares the images of an [`Input`]. Without it they need an [`Intake`].
//! - `install` (default): installs a program that the sandbox or a PDF needs, if the machine lacks it.
//! - `mcp`, `redis`: MCP servers and stores on Redis, in [`tools`] and on a canvas.
//! - `sqlite`: journals in a file. For Postgres or Temporal, add `reode-graph` with that feature.
#![cfg_attr(docsrs, feature(doc_cfg))]

pub mod canvas;
mod engine;
mod file;
mod repair;

// What the API is spelled in, so that this crate is the only one to add.
pub use async_trait::async_trait;
pub use reode_graph as graph;
pub use reode_judge as judge;
pub use reode_llm as llm;
pub use reode_tools::{self as tools, BoxError};

pub use engine::{
    Actor, Advice, Answer, Approval, Approver, BuildError, Builder, Compactor, Counts, Decider, Effective, End, Error,
    Event, Explanation, Failure, Finalizer, Guard, Harness, Input, Intake, Limit, Origin, Outcome, Prompter, Run,
    Settings, Stage,
};
pub use repair::{
    Attempt, CommandProject, Edit, Fixer, LEARNINGS, Means, Move, Project, Repair, RepairError, Repairer, Snapshot,
    Stop, Trial, Verification, learnings, next_move,
};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
