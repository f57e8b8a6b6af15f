//! Tools for agents, and the sandbox that they run in.
//!
//! | Type | Job |
//! |---|---|
//! | [`Tool`], [`FnTool`], [`Toolbox`] | Something that a model can call, one from a closure, and a list of them |
//! | [`PolicyChain`] | Allows, denies or asks about a call |
//! | [`Sandbox`] | Runs a [`Command`] that you do not trust, confined to one project, and gives the standard tools |
//! | [`Files`] | Reads, edits and searches one folder, and nothing outside it |
//! | [`Session`], [`ConversationStore`] | Keep shared fields and histories, in memory or on Redis |
//! | [`Retriever`], [`Bm25Retriever`] | Find the passages that bear on a task |
//! | [`Program`] | Finds an executable on the machine, or installs it from conda-forge |
//!
//! ```
//! use reode_llm::{Message, ToolCall};
//! use reode_tools::{Command, Sandbox};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let (project, elsewhere) = (tempfile::tempdir()?, tempfile::NamedTempFile::new()?);
//! let sandbox = Sandbox::builder(project.path()).build().await?;
//!
//! // Show a model `tools.specs()`, and answer its calls.
//! let tools = sandbox.tools();
//! let call = ToolCall::new("1", "run_bash", r#"{"command": "echo built | tee result"}"#.parse()?);
//! assert_eq!(Message::from(tools.call(&call).await?).text(), "built\n");
//! assert!(project.path().join("result").exists());
//!
//! assert!(!sandbox.run(Command::new("cat").arg(elsewhere.path())).await?.success());
//! # Ok(())
//! # }
//! ```
//!
//! The crate needs Linux or macOS, and a tokio runtime with I/O and time enabled. The macOS backend has never been run.
//!
//! # Features
//!
//! - `install` (default): [`Program`] installs what is missing. Without it, programs (bubblewrap among them) must
//!   already be on the machine or in the [cache](cache_dir).
//! - `images`: `Images` prepares images and PDF pages for a model, and reads their text.
//! - `mcp`: `McpClient` uses a server's tools, and `McpServer` serves a toolbox.
//! - `redis`: `RedisStore` keeps sessions and conversations.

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
