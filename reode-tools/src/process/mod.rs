//! Running a process: what to run, how it is watched, and what it leaves.

mod command;
mod output;
mod running;
mod search;
#[cfg(feature = "mcp")]
mod service;
mod tree;

pub use command::{Command, CommandError};
pub use output::{Exit, Output};

pub(crate) use command::Invocation;
pub(crate) use running::Running;
pub(crate) use search::{executables, host_path};
#[cfg(feature = "mcp")]
pub(crate) use service::Service;
#[cfg(target_os = "linux")]
pub(crate) use tree::Tree;
