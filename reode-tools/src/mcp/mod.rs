//! The Model Context Protocol, in both directions.

mod client;
mod content;
mod server;

pub use client::McpClient;
pub use server::McpServer;

use crate::{CommandError, ToolboxError};

/// An MCP connection could not be made or kept.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum McpError {
    /// The server's program did not start.
    #[error(transparent)]
    Start(#[from] CommandError),
    /// The other side did not answer, or not in MCP.
    #[error("the MCP connection failed: {0}")]
    Connection(String),
    /// One of the server's tools cannot be offered to a model.
    #[error(transparent)]
    Tool(#[from] ToolboxError),
}

impl McpError {
    fn connection(cause: impl ToString) -> Self {
        Self::Connection(without_addresses(&cause.to_string()))
    }
}

/// The HTTP client quotes the endpoint's URL, whose path or query may hold a key.
fn without_addresses(message: &str) -> String {
    let shown = |word| if str::contains(word, "://") { "(the endpoint)" } else { word };
    message.split(' ').map(shown).collect::<Vec<_>>().join(" ")
}
