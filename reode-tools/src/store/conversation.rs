//! The history of conversations.

use std::{collections::HashMap, fmt::Debug, sync::Arc};

use async_trait::async_trait;
use reode_llm::Message;
use tokio::sync::Mutex;

use super::{StoreError, required};

/// Keeps the messages of conversations, each under an id that must not be empty.
#[async_trait]
pub trait ConversationStore: Debug + Send + Sync {
    /// The messages so far, oldest first. A new conversation has none.
    async fn load(&self, id: &str) -> Result<Vec<Message>, StoreError>;

    /// Adds messages at the end, all or none, with no other writer's between them.
    async fn append(&self, id: &str, messages: &[Message]) -> Result<(), StoreError>;

    /// Puts these messages in place of all the others, in one step. With none, it forgets the conversation.
    async fn replace(&self, id: &str, messages: &[Message]) -> Result<(), StoreError>;
}

#[async_trait]
impl<T: ConversationStore + ?Sized> ConversationStore for Arc<T> {
    async fn load(&self, id: &str) -> Result<Vec<Message>, StoreError> {
        T::load(self, id).await
    }

    async fn append(&self, id: &str, messages: &[Message]) -> Result<(), StoreError> {
        T::append(self, id, messages).await
    }

    async fn replace(&self, id: &str, messages: &[Message]) -> Result<(), StoreError> {
        T::replace(self, id, messages).await
    }
}

/// Conversations that last as long as the process. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct MemoryConversations(Arc<Mutex<HashMap<String, Vec<Message>>>>);

impl MemoryConversations {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }
}

#[async_trait]
impl ConversationStore for MemoryConversations {
    async fn load(&self, id: &str) -> Result<Vec<Message>, StoreError> {
        Ok(self.0.lock().await.get(required(id)?).cloned().unwrap_or_default())
    }

    async fn append(&self, id: &str, messages: &[Message]) -> Result<(), StoreError> {
        self.0.lock().await.entry(required(id)?.into()).or_default().extend_from_slice(messages);
        Ok(())
    }

    async fn replace(&self, id: &str, messages: &[Message]) -> Result<(), StoreError> {
        let mut conversations = self.0.lock().await;
        conversations.remove(required(id)?);
        if !messages.is_empty() {
            conversations.insert(id.into(), messages.to_vec());
        }
        Ok(())
    }
}
