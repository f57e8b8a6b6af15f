//! An engine for agents that must prove their work, and a loop that repairs a project until its verifier passes.
//!
//! A [`Harness`] runs a model with tools until it has an answer that the judge passes. The answer is judged before
//! anything is committed, and every way that a run can [`End`] keeps its transcript and its cost.
//!
//! ```
//! use reode_harness::{End, Harness};
//! use reode_judge::{Finding, Grader};
//! use reode_llm::{Budget, Script, Turn};
//! use reode_tools::FnTool;
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Order { id: u32 }
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Refund { cents: u32 }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // let model = reode_llm::Model::from_env("glm-5")?;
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
//! The engine is a graph of ten [`Stage`]s. Each has slots that take an implementation of your own:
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
//! | To | Use |
//! |---|---|
//! | Stream a run, or cancel it | [`Run::on_event`], [`Run::events`], [`Run::cancel_on`] |
//! | Survive a restart, or pause for approval | [`Run::durable`], [`Harness::resume`], [`Harness::log`] |
//! | Take settings from a file, and see what is in force | [`Settings`], [`Harness::configure`], [`Harness::explain`] |
//! | Use an agent in another, or in your own graph | [`Harness::tool`], [`Harness::node`] |
//! | Run a workflow that an editor saved as JSON | [`canvas`] |
//! | Repair a project until a verifier passes | [`Repairer`], [`Project`], [`CommandProject`], [`next_move`] |
//!
//! # Features
//!
//! - `images` (default): prepares the images of an [`Input`]. Without it they need an [`Intake`].
//! - `install` (default): installs a program that the sandbox or a PDF needs, if the machine lacks it.
//! - `mcp`, `redis`: the canvas's node type for MCP servers, and its stores on Redis.

pub mod canvas;
mod engine;
mod repair;

pub use engine::{
    Actor, Advice, Answer, Approval, Approver, BuildError, Builder, Compactor, Counts, Decider, Effective, End, Error,
    Event, Explanation, Failure, Finalizer, Guard, Harness, Input, Intake, Limit, Origin, Outcome, Prompter, Run,
    Settings, Stage,
};
pub use repair::{
    Attempt, CommandProject, Edit, Fixer, LEARNINGS, Means, Move, Project, Repair, RepairError, Repairer, Snapshot,
    Stop, Trial, Verification, learnings, next_move,
};
