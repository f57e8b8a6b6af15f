//! A retriever over a folder of text files.

use std::cmp::Reverse;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::index::Index;
use super::proximity::most_together;
use super::{Passage, Reranker, RetrievalError, RetrievalMode, Retriever, RetrieverSettings, split, terms};
use crate::files::{Selection, clip};
use crate::task::{blocking, lock};
use crate::{Files, FnTool, ToolError, Toolbox};

/// How many more passages than `top_k` a reranker gets to choose from.
const SPARE_CANDIDATES: usize = 50;
/// In characters.
const SNIPPET: usize = 200;

/// Finds passages of a folder's text files by BM25, also in Korean, Chinese and Japanese.
///
/// A passage is a section under a Markdown heading, or up to 4,000 characters of it. The folder is read once, and
/// clones share the index.
///
/// ```
/// use reode_tools::{Bm25Retriever, ProximityReranker, Retriever};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let folder = tempfile::tempdir()?;
/// std::fs::write(folder.path().join("rules.md"), "# 필링\n필링은 3급 이상 합격\n# 수축\n수축률은 3% 이내")?;
///
/// let rules = Bm25Retriever::open(folder.path()).await?.top_k(1).reranker(ProximityReranker);
/// assert_eq!(rules.retrieve("필링 기준").await?[0].text, "# 필링\n필링은 3급 이상 합격");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Bm25Retriever {
    index: Arc<Index>,
    top_k: usize,
    reranker: Option<Arc<dyn Reranker>>,
    mode: RetrievalMode,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Fetch {
    /// The id in brackets above the snippet.
    id: String,
}

impl Bm25Retriever {
    /// Indexes the files under `folder`, which must all be UTF-8 text. Those that start with a dot or that a
    /// `.gitignore` in the folder names are left out.
    pub async fn open(folder: impl AsRef<Path>) -> Result<Self, RetrievalError> {
        Self::from_files(Files::open(folder).map_err(|error| RetrievalError::Backend(error.into()))?, None).await
    }

    /// Indexes `files` in their [encoding](Files::encoding): all, or those that match a glob such as `*.md`.
    pub async fn from_files(files: Files, glob: Option<&str>) -> Result<Self, RetrievalError> {
        let selection = Selection::new(glob).map_err(|error| RetrievalError::Backend(error.into()))?;
        let index = Arc::new(blocking(move || index(&files, &selection)).await?);
        Ok(Self { index, top_k: 5, reranker: None, mode: RetrievalMode::default() })
    }

    /// The most passages to return. The default is 5.
    #[must_use]
    pub fn top_k(self, top_k: usize) -> Self {
        Self { top_k, ..self }
    }

    /// Lets `reranker` choose among the best `top_k` + 50 passages. By default there is none.
    #[must_use]
    pub fn reranker(self, reranker: impl Reranker + 'static) -> Self {
        Self { reranker: Some(Arc::new(reranker)), ..self }
    }

    /// Whole passages, which is the default, or snippets and the tool `fetch_passage`.
    #[must_use]
    pub fn mode(self, mode: RetrievalMode) -> Self {
        Self { mode, ..self }
    }
}

fn index(files: &Files, selection: &Selection) -> Result<Index, RetrievalError> {
    let paths = Mutex::new(Vec::new());
    let faults = files.walk("".as_ref(), selection, &|found| {
        if !found.path.iter().any(|name| name.as_encoded_bytes().starts_with(b".")) {
            lock(&paths).push(found.path.to_owned());
        }
        Ok(())
    })?;
    if let Some(fault) = faults.into_iter().next() {
        return Err(fault.into());
    }
    let (mut paths, mut index) = (lock(&paths), Index::default());
    paths.sort();
    for path in paths.iter() {
        let source = path.display().to_string();
        for (number, text) in (1..).zip(split::passages(&files.read_text(path)?.replace('\r', "\n"))) {
            index.add(Passage { id: format!("{source}#{number}"), source: source.clone(), text, score: 0.0 });
        }
    }
    if index.passages.is_empty() { Err(RetrievalError::NoDocuments) } else { Ok(index) }
}

/// The start of the sentence or line that bears most on the query.
fn snippet(text: &str, query: &str) -> String {
    let wanted = terms::distinct(query);
    let sentences = text.split_inclusive(['\n', '。']).flat_map(|line| line.split_inclusive(". "));
    clip(sentences.min_by_key(|it| Reverse(most_together(&wanted, it))).unwrap_or(text).trim(), SNIPPET)
}

#[async_trait]
impl Retriever for Bm25Retriever {
    async fn retrieve(&self, query: &str) -> Result<Vec<Passage>, RetrievalError> {
        let mut passages = match &self.reranker {
            Some(reranker) => {
                reranker.rerank(query, self.index.search(query, self.top_k.saturating_add(SPARE_CANDIDATES))).await?
            }
            None => self.index.search(query, self.top_k),
        };
        passages.truncate(self.top_k);
        if self.mode == RetrievalMode::Snippets {
            passages.iter_mut().for_each(|passage| passage.text = snippet(&passage.text, query));
        }
        Ok(passages)
    }

    fn settings(&self) -> RetrieverSettings {
        let reranker = self.reranker.as_ref().map(|reranker| reranker.name().into());
        RetrieverSettings { top_k: self.top_k, reranker, mode: self.mode }
    }

    fn tools(&self) -> Toolbox {
        if self.mode == RetrievalMode::Passages {
            return Toolbox::new();
        }
        let index = self.index.clone();
        let description = "Gives the whole passage of which you were shown a snippet.";
        let fetch = FnTool::new("fetch_passage", description, move |Fetch { id }| {
            let passage = index.passages.iter().find(|passage| passage.id == id).map(Passage::to_string);
            std::future::ready(passage.ok_or_else(|| ToolError::Failed(format!("No passage has the id `{id}`."))))
        });
        Toolbox::built_in([fetch.read_only()])
    }
}

impl fmt::Debug for Bm25Retriever {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let passages = self.index.passages.len();
        f.debug_struct("Bm25Retriever").field("passages", &passages).field("settings", &self.settings()).finish()
    }
}
