//! Passages for a harness's first request.

use std::{num::NonZeroUsize, sync::Arc};

use reode_graph::BoxError;
use reode_tools::{Bm25Retriever, Files, ProximityReranker, RetrievalMode, Retriever};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::canvas::{Call, NodeType, Outputs, Port, ProblemKind};

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// The folder of text files.
    path: String,
    /// Only the files that match, such as `*.md`. By default, all.
    glob: Option<String>,
    /// The files' encoding, such as `euc-kr`.
    #[serde(default = "usual_encoding")]
    encoding: String,
    /// The most passages that the model is shown.
    #[serde(default = "usual_top_k")]
    top_k: NonZeroUsize,
    /// What puts the candidates in a better order. By default, nothing.
    reranker: Option<Reranker>,
    /// How much of each passage the model is shown.
    #[serde(default)]
    mode: RetrievalMode,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Reranker {
    Proximity,
}

fn usual_encoding() -> String {
    "utf-8".into()
}

fn usual_top_k() -> NonZeroUsize {
    NonZeroUsize::MIN.saturating_add(4)
}

pub(super) fn retriever() -> NodeType {
    NodeType::new("retriever", "Finds the passages of a folder that bear on a harness's input.", build)
        .output(Port::live::<Arc<dyn Retriever>>("context"))
        .check(|check| {
            check.folder("path");
            let named = check.setting::<String>("encoding").zip(Files::open(check.folder).ok());
            if let Some(Err(error)) = named.map(|(encoding, files)| files.encoding(&encoding)) {
                check.problem(ProblemKind::Invalid, "encoding", error);
            }
        })
}

async fn build(
    Settings { path, glob, encoding, top_k, reranker, mode }: Settings,
    call: Call,
) -> Result<Outputs, BoxError> {
    let files = Files::open(call.path(path))?.encoding(&encoding)?;
    let retriever = Bm25Retriever::from_files(files, glob.as_deref()).await?.top_k(top_k.get()).mode(mode);
    let retriever = match reranker {
        Some(Reranker::Proximity) => retriever.reranker(ProximityReranker),
        None => retriever,
    };
    Ok(Outputs::new().live::<Arc<dyn Retriever>>("context", Arc::new(retriever)))
}
