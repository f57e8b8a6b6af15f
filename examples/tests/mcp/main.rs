//! Our MCP server and client, each against the official Python SDK.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use reode_llm::{Arguments, Image, Message, ToolCall};
use reode_tools::{Command, McpClient, Toolbox};
use serde_json::{Value, json};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp");

static PYTHON: LazyLock<PathBuf> = LazyLock::new(|| {
    let venv = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mcp-venv");
    let python = venv.join("bin/python");
    succeeds(std::process::Command::new("python3").args(["-m", "venv"]).arg(venv));
    succeeds(std::process::Command::new(&python).args(["-m", "pip", "install", "--quiet", "mcp==2.4.1"]));
    python
});

fn succeeds(command: &mut std::process::Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "needs python3 and pip"]
fn the_official_client_drives_our_server_with_either_handshake() {
    for mode in ["auto", "legacy"] {
        let project = tempfile::tempdir().unwrap();
        let arguments = ["client.py", mode, env!("CARGO_BIN_EXE_mcp-server")];
        succeeds(std::process::Command::new(&*PYTHON).args(arguments).arg(project.path()).current_dir(HERE));
        assert_eq!(std::fs::read_to_string(project.path().join("label")).unwrap(), "완제품 new\r\n");
    }
}

fn official_server() -> Command {
    Command::new(&*PYTHON).arg("server.py").current_dir(HERE).env("GIVEN", "1")
}

async fn drive(tools: Toolbox) {
    let call = |name: &str, arguments: Value| ToolCall::new("id", name, Arguments::of(&arguments).unwrap());
    let divide = |divisor: Value| call("math_divide", json!({"dividend": 6, "divisor": divisor}));
    let answer = async |call: ToolCall| tools.call(&call).await.unwrap();

    assert!(tools.get("math_divide").unwrap().is_read_only() && !tools.get("picture").unwrap().is_read_only());
    assert_eq!(Message::from(answer(divide(json!(3))).await).text(), "2");
    let failure = answer(divide(json!(0))).await;
    assert!(failure.is_error && Message::from(failure).text().contains("choose another divisor"));
    assert!(answer(divide(json!("three"))).await.is_error);
    assert_eq!(answer(call("picture", json!({}))).await.content, [Image::new(b"\x89PNG").unwrap().into()]);
    let variables = Message::from(answer(call("variables", json!({}))).await).text();
    assert!(variables.contains("GIVEN") && !variables.contains("PATH"), "{variables}");
    assert!(tools.call(&call("crash", json!({}))).await.is_err());
}

#[tokio::test]
#[ignore = "needs python3 and pip"]
async fn our_client_drives_an_official_server_over_stdio() {
    drive(McpClient::new().start(official_server()).await.unwrap()).await;
}

#[tokio::test]
#[ignore = "needs python3 and pip"]
async fn our_client_drives_an_official_server_over_http() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let server = tokio::spawn(official_server().arg(address.port().to_string()).run_unconfined());
    while TcpStream::connect(address).is_err() {
        assert!(!server.is_finished(), "{:?}", server.await);
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    drive(McpClient::new().connect(&format!("http://{address}/mcp"), None).await.unwrap()).await;
}
