//! Using a server's tools.

use std::sync::Arc;
use std::time::Duration;

use reode_llm::ToolSpec;
use rmcp::model::{CallToolRequestParams, ErrorCode, JsonObject, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceError};
use tokio::io::{AsyncRead, AsyncWrite};

use super::{McpError, content, without_addresses};
use crate::process::Service;
use crate::{Command, FnTool, ToolError, ToolOutput, Toolbox};

/// Connects to an MCP server and gives its tools as a [`Toolbox`]. The connection, and a program that was started for
/// it, end when the last of those tools is dropped.
///
/// A tool is read-only if the server says so. Characters that providers refuse in a name become `_`.
///
/// ```no_run
/// use reode_tools::{Command, McpClient};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = McpClient::new().prefix("git_").start(Command::new("mcp-server-git").env("PATH", "/usr/bin")).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct McpClient {
    prefix: String,
    timeout: Duration,
}

impl Default for McpClient {
    fn default() -> Self {
        Self { prefix: String::new(), timeout: Duration::from_secs(300) }
    }
}

struct Connection {
    session: RunningService<RoleClient, ()>,
    program: Option<Arc<Service>>,
    timeout: Duration,
}

impl McpClient {
    /// With no prefix and a time-out of 5 minutes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts this before each tool's name, to keep two servers apart.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// The longest wait for the connection, and then for each call.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Starts a server that you trust, outside any sandbox and with only the variables that `command` sets, and talks
    /// to it on its standard input and output. Of `command`, the program, arguments, variables and folder count.
    pub async fn start(self, command: Command) -> Result<Toolbox, McpError> {
        let (program, output, input) = Service::start(command)?;
        let program = Arc::new(program);
        match self.open((output, input), Some(program.clone())).await {
            Err(McpError::Connection(cause)) => Err(McpError::Connection(cause + &program.last_words().await)),
            other => other,
        }
    }

    /// Connects to a server's streamable HTTP endpoint, with a bearer token if it wants one.
    pub async fn connect(self, url: &str, token: Option<&str>) -> Result<Toolbox, McpError> {
        let mut config = StreamableHttpClientTransportConfig::with_uri(url);
        config.auth_header = token.map(Into::into);
        self.open(StreamableHttpClientTransport::from_config(config), None).await
    }

    /// Talks to a server on a pair of streams.
    pub async fn connect_on(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<Toolbox, McpError> {
        self.open((input, output), None).await
    }

    async fn open<E: std::error::Error + Send + Sync + 'static, A>(
        self,
        transport: impl IntoTransport<RoleClient, E, A>,
        program: Option<Arc<Service>>,
    ) -> Result<Toolbox, McpError> {
        let Self { prefix, timeout } = self;
        let greet = async {
            let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
            let either_era = ClientLifecycleMode::Auto { preferred_versions, legacy_version: None };
            let session = ().serve_with_lifecycle(transport, either_era).await.map_err(McpError::connection)?;
            Ok::<_, McpError>((session.list_all_tools().await.map_err(McpError::connection)?, session))
        };
        let late = |_| McpError::Connection(format!("the server did not answer within {timeout:?}"));
        let (listed, session) = tokio::time::timeout(timeout, greet).await.map_err(late)??;

        let connection = Arc::new(Connection { session, program, timeout });
        let tools = listed.into_iter().map(|listed| {
            let name = format!("{prefix}{}", listed.name);
            let name = name.chars().map(|it| if it.is_ascii_alphanumeric() || it == '-' { it } else { '_' });
            let description = listed.description.as_deref().unwrap_or_default();
            let spec = ToolSpec::new(name.take(64).collect::<String>(), description, listed.schema_as_json_value());
            let connection = connection.clone();
            let tool = FnTool::with_spec(spec, move |arguments: JsonObject| {
                connection.clone().call(CallToolRequestParams::new(listed.name.clone()).with_arguments(arguments))
            });
            if listed.annotations.and_then(|it| it.read_only_hint) == Some(true) { tool.read_only() } else { tool }
        });
        Ok(tools.into_iter().try_fold(Toolbox::new(), Toolbox::with)?)
    }
}

impl Connection {
    async fn call(self: Arc<Self>, request: CallToolRequestParams) -> Result<ToolOutput, ToolError> {
        match tokio::time::timeout(self.timeout, self.session.call_tool(request)).await {
            Ok(Ok(result)) => content::from_mcp(result),
            Ok(Err(ServiceError::McpError(error))) if error.code != ErrorCode::INTERNAL_ERROR => {
                Err(ToolError::failed(error.message))
            }
            Ok(Err(error)) => {
                let mut cause = without_addresses(&error.to_string());
                if let Some(program) = &self.program {
                    cause += &program.last_words().await;
                }
                Err(ToolError::broken(McpError::Connection(cause)))
            }
            Err(_) => Err(ToolError::Failed(format!("The tool did not answer within {:?}.", self.timeout))),
        }
    }
}
