//! Results, between MCP's form and ours.

use base64::{Engine, prelude::BASE64_STANDARD};
use reode_llm::{Content, Image, ToolResult};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

use crate::{ToolError, ToolOutput};

pub(super) fn to_mcp(result: ToolResult) -> CallToolResult {
    let blocks = result.content.into_iter().map(|content| match content {
        Content::Text(text) => ContentBlock::text(text),
        Content::Image(image) => ContentBlock::image(image.base64(), image.media_type()),
    });
    if result.is_error { CallToolResult::error(blocks.collect()) } else { CallToolResult::success(blocks.collect()) }
}

pub(super) fn from_mcp(result: CallToolResult) -> Result<ToolOutput, ToolError> {
    let mut content: Vec<_> = result.content.into_iter().map(from_block).collect();
    // Servers are asked to repeat it as text, but need not.
    if let Some(json) = result.structured_content.filter(|_| content.iter().all(|part| part.as_text().is_none())) {
        content.push(json.to_string().into());
    }
    if result.is_error == Some(true) {
        return Err(ToolError::Failed(content.iter().filter_map(Content::as_text).collect::<Vec<_>>().join("\n")));
    }
    Ok(content.into())
}

fn from_block(block: ContentBlock) -> Content {
    let unseen = |kind: &str| Content::from(format!("[The tool also returned {kind}, which cannot be shown.]"));
    let image = |base64: &str| Image::new(&BASE64_STANDARD.decode(base64).ok()?).ok().map(Content::from);
    match block {
        ContentBlock::Text(text) => text.text.into(),
        ContentBlock::Image(it) => image(&it.data).unwrap_or_else(|| unseen(&it.mime_type)),
        ContentBlock::Resource(it) => match it.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}").into(),
            ResourceContents::BlobResourceContents { uri, blob, .. } => image(&blob).unwrap_or_else(|| unseen(&uri)),
            _ => unseen("a resource"),
        },
        ContentBlock::ResourceLink(link) => format!("[{}: {}]", link.name, link.uri).into(),
        ContentBlock::Audio(_) => unseen("audio"),
        _ => unseen("content of an unknown kind"),
    }
}
