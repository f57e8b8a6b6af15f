//! A sandbox for commands, and the programs that they need.
//!
//! | Type | Job |
//! |---|---|
//! | [`Command`] | Says what to run, for how long, and how much of its [`Output`] to keep |
//! | [`Sandbox`] | Runs code that you do not trust, confined to one project, and names its [`Guarantee`]s |
//! | [`Program`] | Finds an executable on the machine, or installs it from conda-forge |
//!
//! ```
//! use reode_tools::{Command, Sandbox};
//! use std::time::Duration;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let (project, elsewhere) = (tempfile::tempdir()?, tempfile::NamedTempFile::new()?);
//! let sandbox = Sandbox::builder(project.path()).build().await?;
//!
//! let build = Command::new("sh").args(["-c", "echo built | tee result"]).timeout(Duration::from_secs(60));
//! assert_eq!(sandbox.run(build).await?.text(), "built\n");
//! assert!(project.path().join("result").exists());
//!
//! assert!(!sandbox.run(Command::new("cat").arg(elsewhere.path())).await?.success());
//! # Ok(())
//! # }
//! ```
//!
//! The crate needs Linux or macOS, and a tokio runtime with I/O and time enabled. The macOS backend has never been run.
//!
//! The feature `install`, on by default, lets [`Program`] install what is missing. Without it, programs (bubblewrap
//! among them) must already be on the machine or in the [cache](cache_dir).

#[cfg(not(unix))]
compile_error!("reode-tools needs Linux or macOS; on Windows, use WSL 2");

mod cache;
mod policy;
mod process;
mod program;
mod retrieval;
mod sandbox;
mod store;
mod tool;

pub use cache::{CacheError, cache_dir};
pub use policy::{Access, Decision, Effect, Permissions, PolicyChain, PolicyError, Rule};
pub use process::{Command, CommandError, Exit, Output};
pub use program::{Installed, Program, ProgramError};
pub use retrieval::{Passage, Reranker, RetrievalError, RetrievalMode, Retriever, RetrieverSettings};
pub use sandbox::{Guarantee, Isolation, Sandbox, SandboxBuilder, SandboxError, UnknownIsolation};
pub use store::{ConversationStore, MemoryConversations, StoreError};
pub use tool::{BrokenTool, FnTool, Tool, ToolError, ToolOutput, Toolbox, ToolboxError};

/// The cause of a failure in code that the caller supplied.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
