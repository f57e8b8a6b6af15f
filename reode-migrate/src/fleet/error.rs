use reode_graph::RunError;

/// Why a batch or a worker stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// What could stop a batch on one machine too, cancellation included.
    #[error(transparent)]
    Local(#[from] crate::Error),
    /// The server cannot be used.
    #[error(transparent)]
    Temporal(RunError),
    /// The server was lost while projects were under way.
    #[error("{0}; the workers go on, and the same command joins them again")]
    Lost(RunError),
    /// The store cannot be read or written.
    #[error("{store} cannot be used: {cause}")]
    Store {
        /// Its path or URL.
        store: String,
        /// What it said.
        cause: String,
    },
    /// A worker has no such store, or another of the same name.
    #[error("a worker cannot see the batch's {0}; name a shared folder or a bucket with --store")]
    Unseen(String),
}
