//! Finding the passages that bear on a task.

mod bm25;
mod index;
mod proximity;
mod split;
mod terms;

use std::fmt::{self, Debug};
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

pub use bm25::Bm25Retriever;
pub use proximity::ProximityReranker;

use crate::{BoxError, FileError, Toolbox};

/// Finds passages for a query. How many, in what order and how much of each are its own settings: a caller passes
/// none, and shows the model all that it gets.
#[async_trait]
pub trait Retriever: Debug + Send + Sync {
    /// The best passages, best first, as the model should see them.
    async fn retrieve(&self, query: &str) -> Result<Vec<Passage>, RetrievalError>;

    /// The settings in force, for a caller that explains its configuration.
    fn settings(&self) -> RetrieverSettings;

    /// The tools that a model needs beside the passages, such as one that fetches the rest of a snippet.
    fn tools(&self) -> Toolbox {
        Toolbox::new()
    }
}

#[async_trait]
impl<T: Retriever + ?Sized> Retriever for Arc<T> {
    async fn retrieve(&self, query: &str) -> Result<Vec<Passage>, RetrievalError> {
        T::retrieve(self, query).await
    }

    fn settings(&self) -> RetrieverSettings {
        T::settings(self)
    }

    fn tools(&self) -> Toolbox {
        T::tools(self)
    }
}

/// Puts a retriever's candidates in a better order.
#[async_trait]
pub trait Reranker: Debug + Send + Sync {
    /// The name that [`RetrieverSettings`] gives for it.
    fn name(&self) -> &str;

    /// The candidates, best first. They are whole passages in every mode.
    async fn rerank(&self, query: &str, candidates: Vec<Passage>) -> Result<Vec<Passage>, RetrievalError>;
}

/// What a [`Retriever`] is set to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RetrieverSettings {
    /// The most passages that it returns.
    pub top_k: usize,
    /// The name of its reranker.
    pub reranker: Option<String>,
    /// How much of each passage it returns.
    pub mode: RetrievalMode,
}

/// How much of each passage a [`Retriever`] returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RetrievalMode {
    /// All of it.
    #[default]
    Passages,
    /// A snippet, and a tool that fetches the rest.
    Snippets,
}

/// A piece of a document. It displays as a model should see it: a heading with its id, then the text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    /// What names it within its retriever, such as `pilling.md#2`.
    pub id: String,
    /// The document that it is from.
    pub source: String,
    /// Its text, or the snippet.
    pub text: String,
    /// How well it matches. Comparable only within one answer.
    pub score: f32,
}

impl fmt::Display for Passage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}]\n{}", self.id, self.text)
    }
}

/// Why passages could not be found.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RetrievalError {
    /// A document cannot be read. Leaving it out would give wrong answers.
    #[error("cannot index {0} (a glob or a .ignore file can leave a document out)")]
    Document(#[from] FileError),
    /// The folder holds no text.
    #[error("found no text to index; check the folder and the glob")]
    NoDocuments,
    /// The index or the reranker failed.
    #[error("retrieval failed: {0}")]
    Backend(BoxError),
}
