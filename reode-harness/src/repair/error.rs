//! Why a repair broke off.

use std::{io, path::PathBuf};

use reode_graph::RunError;
use reode_tools::BoxError;

use crate::BuildError;

/// What broke a repair off.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RepairError {
    /// A method of the [`Project`](crate::Project) failed.
    #[error(transparent)]
    Project(#[from] BoxError),
    /// A model cannot be used, or failed in a way that another attempt would meet again.
    #[error(transparent)]
    Model(#[from] reode_llm::Error),
    /// The project's tools do not make an agent.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// A tool's infrastructure failed.
    #[error(transparent)]
    Agent(Box<crate::Error>),
    /// The reviewer gave no verdict.
    #[error("the edits could not be reviewed: {0}")]
    Unreviewed(String),
    /// The learnings could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
    /// A method of the project panicked. The files are as it left them.
    #[error(transparent)]
    Graph(#[from] RunError),
    /// The repair was cancelled.
    #[error("the repair was cancelled")]
    Cancelled,
}
