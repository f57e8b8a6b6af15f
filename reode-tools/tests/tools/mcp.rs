//! Our MCP client and server, with each other. The examples' tests try each with the official Python SDK.
#![cfg(feature = "mcp")]

use std::time::Duration;

use reode_llm::{Content, Image, ToolCall, ToolSpec};
use reode_tools::{Command, FnTool, McpClient, McpServer, ToolError, Toolbox};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::support::{Site, call, eventually, names, refused};

async fn served(tools: Toolbox, client: McpClient) -> (Toolbox, JoinHandle<()>) {
    let ((server_in, client_out), (client_in, server_out)) = (tokio::io::duplex(1024), tokio::io::duplex(1024));
    let server = tokio::spawn(async { McpServer::new("test", tools).serve_on(server_in, server_out).await.unwrap() });
    (client.connect_on(client_in, client_out).await.unwrap(), server)
}

#[tokio::test]
async fn specs_flags_images_failures_and_breakage_all_cross() {
    let image = || Content::from(Image::new(b"\x89PNG").unwrap());
    let spec = ToolSpec::new("look", "Looks", json!({"type": "object", "required": ["at"]}));
    let look = FnTool::with_spec(spec.clone(), move |arguments: Value| async move {
        match arguments["at"].as_str() {
            Some("label") => Ok(vec!["완제품".into(), image()]),
            Some("nothing") => Err(ToolError::failed("not there")),
            _ => Err(ToolError::broken("no camera")),
        }
    });
    let (tools, server) = served(Toolbox::new().with(look.read_only()).unwrap(), McpClient::new().prefix("far.")).await;
    assert_eq!(names(&tools), ["far_look"]);
    assert!(tools.specs()[0].schema() == spec.schema() && tools.get("far_look").unwrap().is_read_only());

    let look = |at: &str| ToolCall::new("id", "far_look", json!({"at": at}).to_string().parse().unwrap());
    assert_eq!(tools.call(&look("label")).await.unwrap().content, ["완제품".into(), image()]);
    assert_eq!(tools.call(&look("nothing")).await.unwrap(), look("").error("not there"));
    assert!(tools.call(&look("sky")).await.unwrap_err().to_string().contains("no camera"));
    drop(tools);
    server.await.unwrap();
}

#[tokio::test]
async fn a_call_that_is_given_up_ends_its_command() {
    let site = Site::new();
    let (tools, _server) = served(site.sandbox().await.tools(), McpClient::new()).await;
    let file = std::fs::File::open(site.write("project/lock", "")).unwrap();
    tokio::select! {
        result = call(&tools, "run_bash", json!({"command": "flock lock sh -c 'touch held; sleep 999'"})) => panic!("{result:?}"),
        () = eventually("the command runs", || site.project.join("held").exists()) => {}
    }
    eventually("the command has ended", || file.try_lock().is_ok()).await;
    refused(call(&tools, "run_bash", json!({"command": "exit 3"})).await, "status 3");
}

#[tokio::test]
async fn a_server_that_dies_or_stays_silent_is_named() {
    let dying = Command::new("sh").args(["-c", "echo set the token >&2"]);
    let error = McpClient::new().start(dying).await.unwrap_err().to_string();
    assert!(error.contains("set the token"), "{error}");
    let silent = McpClient::new().timeout(Duration::from_millis(50)).start(Command::new("sleep").arg("999"));
    assert!(silent.await.unwrap_err().to_string().contains("did not answer within 50ms"));
}

#[tokio::test]
async fn a_key_in_an_endpoints_url_is_in_no_message() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/s3cret/mcp?key=s3cret", listener.local_addr().unwrap());
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let error = McpClient::new().connect(&url, None).await.unwrap_err().to_string();
    assert!(error.contains("(the endpoint)") && !error.contains("s3cret"), "{error}");
}
