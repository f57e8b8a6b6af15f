//! The built-in node types. Each destructures its settings, so that none can go unread.
#![deny(unused_variables)]

mod documents;
mod ends;
mod harness;
mod judge;
pub(super) mod nesting;
mod retriever;
mod stores;
mod templates;
mod tools;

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
        templates::template(),
        templates::router(),
        nesting::foreach(),
        nesting::sub_workflow(),
    ]
}
