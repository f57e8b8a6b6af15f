//! Nodes that give a harness tools.

use std::collections::BTreeMap;

use reode_graph::BoxError;
use reode_tools::{Sandbox, SandboxBuilder, Toolbox};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::canvas::{Call, Check, NodeType, Outputs, Port, ProblemKind};

#[derive(Deserialize, JsonSchema)]
struct SandboxSettings {
    /// The project's folder, which the tools may read and change.
    path: String,
    /// Further files or folders that commands may read.
    #[serde(default)]
    read_only: Vec<String>,
}

pub(super) fn sandbox_tools() -> NodeType {
    async fn build(SandboxSettings { path, read_only }: SandboxSettings, call: Call) -> Result<Outputs, BoxError> {
        let sandbox = Sandbox::builder(call.path(path)).isolation(call.plan.host.isolation);
        let sandbox = read_only.iter().map(|path| call.path(path)).fold(sandbox, SandboxBuilder::read_only);
        Ok(Outputs::new().live("tools", sandbox.build().await?.tools()))
    }
    NodeType::new("sandbox_tools", "Tools that read, edit, search and run commands, confined to one folder.", build)
        .output(Port::live::<Toolbox>("tools"))
        .check(|check| check.folder("path"))
}

#[derive(Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "mcp"), expect(dead_code, reason = "a disabled type keeps its settings in the catalogue"))]
struct McpSettings {
    /// The server's program, which runs in the canvas's folder and outside any sandbox.
    command: Option<String>,
    /// Its arguments.
    #[serde(default)]
    args: Vec<String>,
    /// Its variables. It gets no others.
    #[serde(default)]
    #[schemars(extend("writeOnly" = true))]
    env: BTreeMap<String, String>,
    /// The names of this program's variables that it gets too, such as `PATH`.
    #[serde(default)]
    pass_env: Vec<String>,
    /// The server's streamable HTTP endpoint, in place of a `command`.
    #[schemars(extend("writeOnly" = true))]
    url: Option<String>,
    /// The name of the variable that holds the endpoint's bearer token.
    token_env: Option<String>,
    /// Goes before each tool's name, to keep two servers apart.
    #[serde(default)]
    prefix: String,
    /// The longest wait for the connection, and then for each call. By default, 5 minutes.
    #[schemars(range(min = 1))]
    timeout_seconds: Option<u32>,
}

pub(super) fn mcp_tools() -> NodeType {
    let kind = NodeType::new("mcp_tools", "The tools of an MCP server.", connect)
        .output(Port::live::<Toolbox>("tools"))
        .check(check_mcp);
    if cfg!(feature = "mcp") { kind } else { kind.disabled(crate::canvas::check::turn_on("mcp")) }
}

fn check_mcp(check: &mut Check<'_>) {
    match (check.is_given("command"), check.is_given("url")) {
        (false, false) => {
            check.problem(ProblemKind::MissingInput, "command", "it names no server; set `command` or `url`")
        }
        (true, true) => check.problem(ProblemKind::Conflict, "url", "it names two servers; keep `command` or `url`"),
        _ => {}
    }
    for (setting, needs) in [("args", "command"), ("env", "command"), ("pass_env", "command"), ("token_env", "url")] {
        if check.is_given(setting) && !check.is_given(needs) {
            check.problem(ProblemKind::Unread, setting, format!("nothing reads it without `{needs}`"));
        }
    }
}

#[cfg(feature = "mcp")]
async fn connect(settings: McpSettings, call: Call) -> Result<Outputs, BoxError> {
    use reode_tools::{Command, McpClient};

    let McpSettings { command, args, env, pass_env, url, token_env, prefix, timeout_seconds } = settings;
    let variable = |name: &String| std::env::var(name).map_err(|_| format!("the variable {name} is not set"));
    let timeout = timeout_seconds.map(|seconds| std::time::Duration::from_secs(seconds.into()));
    let client = timeout.into_iter().fold(McpClient::new().prefix(prefix), McpClient::timeout);
    let tools = match command {
        Some(program) => {
            let program = if program.contains('/') { call.path(program) } else { program.into() };
            let mut command = Command::new(program).args(args).current_dir(call.path(""));
            for name in &pass_env {
                command = command.env(name, variable(name)?);
            }
            client.start(env.iter().fold(command, |command, (name, value)| command.env(name, value))).await?
        }
        None => {
            client.connect(&url.unwrap_or_default(), token_env.as_ref().map(variable).transpose()?.as_deref()).await?
        }
    };
    Ok(Outputs::new().live("tools", tools))
}

#[cfg(not(feature = "mcp"))]
async fn connect(_: McpSettings, _: Call) -> Result<Outputs, BoxError> {
    Err(crate::canvas::check::turn_on("mcp").into())
}
