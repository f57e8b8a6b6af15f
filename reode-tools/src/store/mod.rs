//! What agents keep between runs.

mod conversation;

pub use conversation::{ConversationStore, MemoryConversations};

use crate::BoxError;

/// Why a store could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The id is empty, and strangers would share whatever was stored under it.
    #[error("the session id is empty; pass the id that the runs of one session share")]
    NoId,
    /// The store is out of reach, or holds something that cannot be read.
    #[error("the store failed: {0}")]
    Backend(BoxError),
}

fn required(id: &str) -> Result<&str, StoreError> {
    if id.trim().is_empty() { Err(StoreError::NoId) } else { Ok(id) }
}
