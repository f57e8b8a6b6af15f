//! What outlasts a run.

use std::sync::Arc;

use reode_graph::BoxError;
use reode_tools::{ConversationStore, Session, SessionStore, Toolbox};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::canvas::{Call, Check, Memory, NodeType, Outputs, Port, PortType, plan::SESSION_ID};

#[derive(Deserialize, JsonSchema)]
struct SessionSettings {
    /// The property by which the items of a list are merged, such as a file's number.
    #[serde(default = "usual_key")]
    merge_by: String,
    /// A Redis server, as in `redis://host:6379`. By default, the program's store.
    #[schemars(extend("writeOnly" = true))]
    url: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct MemorySettings {
    /// A Redis server, as in `redis://host:6379`. By default, the program's store.
    #[schemars(extend("writeOnly" = true))]
    url: Option<String>,
}

fn usual_key() -> String {
    "id".into()
}

pub(super) fn session_store() -> NodeType {
    async fn build(SessionSettings { merge_by, url }: SessionSettings, call: Call) -> Result<Outputs, BoxError> {
        let session = Session::new(stores(url, &call).await?.0, &call.input::<String>(SESSION_ID)?)?.merge_by(merge_by);
        let mut outputs = Outputs::new().live("tools", session.tools());
        if call.is_read("fields") {
            outputs = outputs.data("fields", session.fields().await?);
        }
        if call.is_read("submitted") {
            outputs = outputs.data("submitted", session.submitted().await?);
        }
        Ok(outputs)
    }
    NodeType::new(
        "session_store",
        "The session's tools `get`, `set` and `submit`, and what it holds when the node runs.",
        build,
    )
    .input(Port::new(SESSION_ID, PortType::Text).required())
    .output(Port::live::<Toolbox>("tools"))
    .output(Port::new("fields", PortType::Object))
    .output(Port::new("submitted", PortType::Object))
    .check(check)
}

pub(super) fn memory() -> NodeType {
    async fn build(MemorySettings { url }: MemorySettings, call: Call) -> Result<Outputs, BoxError> {
        Ok(Outputs::new()
            .live("memory", Memory { store: stores(url, &call).await?.1, session: call.input(SESSION_ID)? }))
    }
    NodeType::new("memory", "The session's earlier turns.", build)
        .input(Port::new(SESSION_ID, PortType::Text).required())
        .output(Port::live::<Memory>("memory"))
        .check(check)
}

fn check(check: &mut Check<'_>) {
    check.feature("url", "redis", cfg!(feature = "redis"));
}

async fn stores(
    url: Option<String>,
    call: &Call,
) -> Result<(Arc<dyn SessionStore>, Arc<dyn ConversationStore>), BoxError> {
    match url {
        None => Ok((call.plan.host.sessions.clone(), call.plan.host.conversations.clone())),
        #[cfg(feature = "redis")]
        Some(url) => {
            let store = Arc::new(reode_tools::RedisStore::connect(&url).await?);
            Ok((store.clone(), store))
        }
        #[cfg(not(feature = "redis"))]
        Some(_) => Err(crate::canvas::check::turn_on("redis").into()),
    }
}
