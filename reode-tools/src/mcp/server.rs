//! Serving a toolbox.

use reode_llm::{Arguments, ToolCall};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};

use super::{McpError, content};
use crate::Toolbox;

/// Offers a [`Toolbox`] to MCP clients. It is also an `rmcp::ServerHandler`, for that crate's other transports.
///
/// A tool's failure is a result with `isError`. A broken tool is a protocol error. A call that the client cancels is
/// dropped, which ends a sandboxed command.
#[derive(Clone, Debug)]
pub struct McpServer {
    name: String,
    tools: Toolbox,
}

impl McpServer {
    /// A server that gives clients this name.
    pub fn new(name: impl Into<String>, tools: Toolbox) -> Self {
        Self { name: name.into(), tools }
    }

    /// Serves one client on standard input and output, until it hangs up. Nothing else may print there meanwhile.
    pub async fn serve_stdio(self) -> Result<(), McpError> {
        self.serve_on(tokio::io::stdin(), tokio::io::stdout()).await
    }

    /// Serves one client on a pair of streams, until it hangs up.
    pub async fn serve_on(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), McpError> {
        let running = self.serve((input, output)).await.map_err(McpError::connection)?;
        running.waiting().await.map(drop).map_err(McpError::connection)
    }
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(&self.name, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.tools.iter().map(|tool| {
            let spec = tool.spec();
            let schema = spec.schema().as_object().cloned().unwrap_or_default();
            rmcp::model::Tool::new(spec.name().to_owned(), spec.description().to_owned(), schema)
                .with_annotations(ToolAnnotations::new().read_only(tool.is_read_only()))
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if self.tools.get(&request.name).is_none() {
            return Err(ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None));
        }
        let arguments = Arguments::of(&request.arguments.unwrap_or_default())
            .map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let call = ToolCall::new(context.id.to_string(), request.name, arguments);
        match context.ct.run_until_cancelled(self.tools.call(&call)).await {
            Some(Ok(result)) => Ok(content::to_mcp(result).into()),
            Some(Err(broken)) => Err(ErrorData::internal_error(broken.to_string(), None)),
            None => Err(ErrorData::internal_error("the call was cancelled", None)),
        }
    }
}
