//! What agents keep between runs.

mod cells;
mod conversation;
#[cfg(feature = "redis")]
mod redis;
mod session;
mod session_tools;
mod tables;

#[cfg(feature = "redis")]
pub use self::redis::RedisStore;
pub use cells::normalize_key;
pub use conversation::{ConversationStore, MemoryConversations};
pub use session::Session;
pub use tables::{MemorySessions, SessionStore};

use crate::BoxError;

/// Why a store could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The id is empty, and strangers would share whatever was stored under it.
    #[error("the session id is empty; pass the id that the runs of one session share")]
    NoId,
    /// Storing the value would lose something, so nothing was stored.
    #[error("nothing was stored: {0}")]
    Refused(String),
    /// The store is out of reach, or holds something that cannot be read.
    #[error("the store failed: {0}")]
    Backend(BoxError),
}

impl StoreError {
    fn backend(cause: impl Into<BoxError>) -> Self {
        Self::Backend(cause.into())
    }
}

fn required(id: &str) -> Result<&str, StoreError> {
    if id.trim().is_empty() { Err(StoreError::NoId) } else { Ok(id) }
}
