//! Serves the sandboxed tools of one project to an MCP client, over standard input and output.
//!
//! `cargo run -p reode-examples --bin mcp-server -- PROJECT`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use reode_tools::{BoxError, Isolation, McpServer, Sandbox};

/// Serves read_file, str_replace_editor, search, list_files and run_bash over MCP, confined to one project.
#[derive(Parser)]
struct Options {
    /// The folder that the tools may read and write.
    project: PathBuf,
    /// The encoding of its text files.
    #[arg(long, default_value = "UTF-8")]
    encoding: String,
    /// `native`, or `external` if a container is already the boundary.
    #[arg(long, default_value_t)]
    sandbox: Isolation,
}

async fn serve(options: Options) -> Result<(), BoxError> {
    let sandbox = Sandbox::builder(options.project).isolation(options.sandbox).build().await?;
    let tools = sandbox.files().encoding(&options.encoding)?.tools().with(sandbox.bash())?;
    Ok(McpServer::new("reode", tools).serve_stdio().await?)
}

#[tokio::main]
async fn main() -> ExitCode {
    match serve(Options::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
