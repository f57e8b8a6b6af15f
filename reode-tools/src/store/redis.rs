//! Sessions and conversations on Redis.

use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::{AsyncCommands, Client, Script};
use reode_llm::Message;

use super::{ConversationStore, SessionStore, StoreError, required};

const PATIENCE: Duration = Duration::from_secs(30);

/// Takes the lifetime in milliseconds or 0, the number of guards, the guards, and then names and values in turn.
static WRITE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local first = 3 + tonumber(ARGV[2])
         for i = 3, first - 1 do
             if redis.call('HEXISTS', KEYS[1], ARGV[i]) == 1 then return ARGV[i] end
         end
         for i = first, #ARGV, 2 do redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1]) end
         if ARGV[1] ~= '0' then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
         return false",
    )
});

/// A [`SessionStore`] and a [`ConversationStore`] on one Redis server, under keys that start with `reode:`.
///
/// Clones share one connection. A call that finds it lost fails, and the next one connects again.
#[derive(Clone)]
pub struct RedisStore {
    connection: ConnectionManager,
    lifetime_ms: Option<i64>,
}

impl RedisStore {
    /// Connects to a URL such as `redis://:password@host:6379/0` or `unix:///run/redis.sock`.
    pub async fn connect(url: &str) -> Result<Self, StoreError> {
        let unusable = |error| format!("the Redis URL is not of the form redis://[:password@]host[:port]: {error}");
        let client = Client::open(url).map_err(|error| StoreError::backend(unusable(error)))?;
        let address = client.get_connection_info().addr().to_string();
        let config = ConnectionManagerConfig::new()
            .set_number_of_retries(1)
            .set_connection_timeout(Some(PATIENCE))
            .set_response_timeout(Some(PATIENCE));
        let unreachable = |error| StoreError::backend(format!("cannot use Redis at {address}: {error}"));
        let mut connection = ConnectionManager::new_with_config(client, config).await.map_err(unreachable)?;
        // A missing password shows only with the first command.
        connection.ping::<()>().await.map_err(unreachable)?;
        Ok(Self { connection, lifetime_ms: None })
    }

    /// Lets Redis forget a session's fields, its submissions or a conversation this long after the last write to it.
    /// By default they stay.
    #[must_use]
    pub fn expire_after(self, lifetime: Duration) -> Self {
        // Redis adds the present time, and refuses a sum that overflows.
        let longest = i64::MAX / 2;
        Self { lifetime_ms: Some(lifetime.as_millis().try_into().unwrap_or(longest).clamp(1, longest)), ..self }
    }

    async fn push(&self, id: &str, messages: &[Message], replace: bool) -> Result<(), StoreError> {
        let key = conversation(id)?;
        let stored = messages.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>();
        let mut steps = redis::pipe();
        steps.atomic();
        if replace {
            steps.del(&key);
        }
        if !messages.is_empty() {
            steps.rpush(&key, stored.map_err(StoreError::backend)?);
        }
        if let Some(lifetime) = self.lifetime_ms {
            steps.pexpire(&key, lifetime);
        }
        if steps.is_empty() {
            return Ok(());
        }
        steps.exec_async(&mut self.connection.clone()).await.map_err(StoreError::backend)
    }
}

fn conversation(id: &str) -> Result<String, StoreError> {
    Ok(key(&format!("conversation:v1:{}", required(id)?)))
}

fn key(name: &str) -> String {
    format!("reode:{name}")
}

#[async_trait]
impl SessionStore for RedisStore {
    async fn read(&self, table: &str) -> Result<Vec<(String, String)>, StoreError> {
        self.connection.clone().hgetall(key(table)).await.map_err(StoreError::backend)
    }

    async fn write(
        &self,
        table: &str,
        cells: &[(String, String)],
        unless: &[&str],
    ) -> Result<Option<String>, StoreError> {
        let mut write = WRITE.key(key(table));
        write.arg(self.lifetime_ms.unwrap_or(0)).arg(unless.len()).arg(unless).arg(cells);
        write.invoke_async(&mut self.connection.clone()).await.map_err(StoreError::backend)
    }

    async fn remove(&self, table: &str) -> Result<(), StoreError> {
        self.connection.clone().del(key(table)).await.map_err(StoreError::backend)
    }
}

#[async_trait]
impl ConversationStore for RedisStore {
    async fn load(&self, id: &str) -> Result<Vec<Message>, StoreError> {
        let stored: Vec<String> =
            self.connection.clone().lrange(conversation(id)?, 0, -1).await.map_err(StoreError::backend)?;
        stored.iter().map(|message| serde_json::from_str(message).map_err(StoreError::backend)).collect()
    }

    async fn append(&self, id: &str, messages: &[Message]) -> Result<(), StoreError> {
        self.push(id, messages, false).await
    }

    async fn replace(&self, id: &str, messages: &[Message]) -> Result<(), StoreError> {
        self.push(id, messages, true).await
    }
}

// The connection knows the password.
impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisStore").field("lifetime_ms", &self.lifetime_ms).finish_non_exhaustive()
    }
}
