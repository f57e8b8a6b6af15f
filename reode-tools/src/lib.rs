//! Tools for agents, and the sandbox that they run in. They work with any agent loop.
//!
//! # Give a model tools
//!
//! Show it [`Toolbox::specs`], and answer each of its calls with [`Toolbox::call`]. A tool's schema is derived from its
//! argument, and a call that does not fit it goes back to the model.
//!
//! ```
//! use reode_tools::{FnTool, Sandbox, llm::ToolCall};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Ticket { number: u32 }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let project = tempfile::tempdir()?;
//! let ticket = FnTool::new("ticket", "Reads a ticket", async |Ticket { number }| Ok(format!("{number} is open")));
//! let tools = Sandbox::builder(project.path()).build().await?.tools().with(ticket.read_only())?;
//!
//! let call = ToolCall::new("1", "run_bash", r#"{"command": "echo built | tee result"}"#.parse()?);
//! assert_eq!(tools.call(&call).await?.text(), "built\n");
//! assert!(project.path().join("result").exists());
//! # Ok(()) }
//! ```
//!
//! # Run code that you do not trust
//!
//! A [`Sandbox`] lets a [`Command`] write one project, read the system's folders, and reach no network.
//!
//! ```
//! use reode_tools::{Command, Sandbox};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let (project, elsewhere) = (tempfile::tempdir()?, tempfile::NamedTempFile::new()?);
//! let sandbox = Sandbox::builder(project.path()).build().await?;
//! assert!(sandbox.run(Command::new("touch").arg("mine")).await?.success());
//! assert!(!sandbox.run(Command::new("cat").arg(elsewhere.path())).await?.success());
//! # Ok(()) }
//! ```
//!
//! # Other tasks
//!
//! | To | Use | Feature |
//! |---|---|---|
//! | Give a tool a client or a pool | [`FnTool::with_state`] | |
//! | Write a tool as a type of your own | [`Tool`], [`macro@async_trait`] | |
//! | Read, edit and search one folder, without a sandbox | [`Files`] | |
//! | Allow, deny or hold a call | [`PolicyChain`], [`Rule`] | |
//! | Give commands a toolchain, a variable or a port | [`SandboxBuilder`] | |
//! | Say which promises a sandbox keeps | [`Sandbox::guarantees`] | |
//! | Run a program that you trust | [`Command::run_unconfined`] | |
//! | Find a program, or install it from conda-forge | [`Program`] | `install`, on by default |
//! | Share results between agents, or keep a conversation | [`Session`], [`ConversationStore`] | `redis` for `RedisStore` |
//! | Find the passages that bear on a task | [`Bm25Retriever`], [`Retriever`] | |
//! | Prepare images and PDFs for a model, or read their text | `Images` | `images` |
//! | Use an MCP server's tools, or serve a toolbox | `McpClient`, `McpServer` | `mcp` |
//!
//! The crate needs Linux or macOS, and a tokio runtime with I/O and time enabled. The macOS backend has never been run.
//! Without the feature `install`, programs (bubblewrap among them) must be on the machine or in the [cache](cache_dir).
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(not(unix))]
compile_error!("reode-tools needs Linux or macOS; on Windows, use WSL 2");

mod cache;
mod files;
#[cfg(feature = "images")]
mod images;
#[cfg(feature = "mcp")]
mod mcp;
mod policy;
mod process;
mod program;
mod retrieval;
mod sandbox;
mod store;
mod task;
mod tool;

// What the API is spelled in, so that this crate is the only one to add.
pub use async_trait::async_trait;
pub use reode_llm as llm;
pub use tokio_util::sync::CancellationToken;

pub use cache::{CacheError, cache_dir};
pub use files::{FileError, FileProblem, Files, UnknownEncoding};
#[cfg(feature = "images")]
pub use images::{ImageError, ImageLimits, Images};
#[cfg(feature = "mcp")]
pub use mcp::{McpClient, McpError, McpServer};
pub use policy::{Access, Decision, Effect, Permissions, PolicyChain, PolicyError, Rule};
pub use process::{Command, CommandError, Exit, Output};
pub use program::{Installed, Program, ProgramError};
pub use retrieval::{
    Bm25Retriever, Passage, ProximityReranker, Reranker, RetrievalError, RetrievalMode, Retriever, RetrieverSettings,
};
pub use sandbox::{Bash, Guarantee, Isolation, Sandbox, SandboxBuilder, SandboxError, UnknownIsolation};
#[cfg(feature = "redis")]
pub use store::RedisStore;
pub use store::{
    ConversationStore, MemoryConversations, MemorySessions, Session, SessionStore, StoreError, normalize_key,
};
pub use tool::{BrokenTool, FnTool, Tool, ToolError, ToolOutput, Toolbox, ToolboxError};

/// The cause of a failure in code that the caller supplied.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
