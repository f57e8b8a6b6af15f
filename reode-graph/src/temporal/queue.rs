//! The connection to a server, and a task queue on it.

use std::{fmt, time::Duration};

use temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, TlsOptions, WorkflowIdConflictPolicy, WorkflowStartOptions,
    envconfig::LoadClientConfigProfileOptions,
};
use temporalio_common::envconfig::load_client_config_profile;

use super::{
    attend::{FOREVER, HEARTBEAT},
    fault::{describe, trouble},
};
use crate::RunError;

/// A task queue on a Temporal server. It serves one graph, or one kind of [`Job`](super::Job). Clones share the
/// connection, which has room for one worker at a time.
#[derive(Clone)]
pub struct TaskQueue {
    pub(super) client: Client,
    pub(super) name: String,
    pub(super) patience: Duration,
}

impl TaskQueue {
    /// Connects to the server at `address`, which is `HOST:PORT` or a URL.
    ///
    /// The namespace, an API key and certificates come from Temporal's own variables: `TEMPORAL_NAMESPACE`,
    /// `TEMPORAL_API_KEY`, `TEMPORAL_TLS` and so on. A key or an `https` URL turns TLS on, which needs the feature
    /// `temporal-tls`.
    pub async fn connect(address: &str, name: impl Into<String>) -> Result<Self, RunError> {
        let variables = LoadClientConfigProfileOptions::builder().disable_file(true).build();
        let mut profile = load_client_config_profile(variables, None).map_err(trouble)?;
        profile.address = Some(address.to_owned());
        let namespace = profile.namespace.clone().unwrap_or_else(|| "default".into());
        let mut options = ConnectionOptions::try_from(profile).map_err(trouble)?;
        options.connect_timeout = Some(Duration::from_secs(30));
        if options.target.scheme() == "https" {
            options.tls_options.get_or_insert_with(TlsOptions::default);
        }
        if options.tls_options.is_some() {
            if !cfg!(feature = "temporal-tls") {
                return Err(RunError::Temporal("TLS needs the feature `temporal-tls` of reode-graph".into()));
            } else if options.target.scheme() != "https" {
                return Err(RunError::Temporal(format!("a key or TLS is set, but `{address}` is in plain text")));
            }
        }
        let connection = Connection::connect(options).await.map_err(|error| {
            let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), describe);
            RunError::Temporal(format!(
                "the server at `{address}` cannot be reached ({cause}); check that it runs there"
            ))
        })?;
        Ok(Self::new(Client::new(connection, ClientOptions::new(namespace).build()).map_err(trouble)?, name))
    }

    /// A queue on a client that you have set up yourself.
    pub fn new(client: Client, name: impl Into<String>) -> Self {
        Self { client, name: name.into(), patience: Duration::from_secs(30) }
    }

    /// Sets how long a worker may send no heartbeat before its work goes to another, for the runs and jobs that are
    /// started through this value. The default is 30 s, and the least is 3 s.
    #[must_use]
    pub fn patience(self, time: Duration) -> Self {
        Self { patience: time.clamp(3 * HEARTBEAT, FOREVER), ..self }
    }

    /// Starts the workflow `id`, or joins it if it is running.
    pub(super) fn start(&self, id: impl Into<String>) -> WorkflowStartOptions {
        let options = WorkflowStartOptions::new(&self.name, id).task_timeout(Duration::from_secs(30));
        options.id_conflict_policy(WorkflowIdConflictPolicy::UseExisting).build()
    }
}

impl fmt::Debug for TaskQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskQueue").field("name", &self.name).finish_non_exhaustive()
    }
}
