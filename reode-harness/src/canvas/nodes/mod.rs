//! The built-in node types. Each destructures its settings, so that none can go unread.
#![deny(unused_variables)]

mod documents;
mod ends;
mod harness;
mod jinja;
mod judge;
pub(super) mod nesting;
mod retriever;
mod router;
mod stores;
mod template;
mod tools;

use schemars::JsonSchema;
use serde::Deserialize;

use super::NodeType;

pub(super) fn built_in() -> [NodeType; 16] {
    [
        ends::input(),
        ends::output(),
        harness::harness(),
        judge::judge(),
        judge::schema(),
        stores::session_store(),
        stores::memory(),
        retriever::retriever(),
        tools::sandbox_tools(),
        tools::mcp_tools(),
        documents::files(),
        documents::ocr(),
        template::template(),
        router::router(),
        nesting::foreach(),
        nesting::sub_workflow(),
    ]
}

/// A text, or a list of texts.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged)]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl OneOrMore {
    fn all(self) -> Vec<String> {
        match self {
            Self::One(text) => vec![text],
            Self::More(texts) => texts,
        }
    }
}
