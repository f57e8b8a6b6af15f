//! `run_bash`, and the sandbox's standard toolbox.

use std::time::Duration;

use reode_llm::ToolCall;
use reode_tools::Toolbox;
use serde_json::json;

use crate::support::{Site, call, names, refused};

async fn run(tools: &Toolbox, command: &str) -> Result<String, String> {
    call(tools, "run_bash", json!({"command": command})).await
}

#[tokio::test]
async fn the_standard_toolbox_has_five_tools_of_which_three_only_read() {
    let site = Site::new();
    let tools = site.sandbox().await.tools();
    assert_eq!(names(&tools), ["read_file", "str_replace_editor", "search", "list_files", "run_bash"]);
    assert_eq!(names(&tools.filter(|tool| tool.is_read_only())), ["read_file", "search", "list_files"]);
}

#[tokio::test]
async fn a_failing_command_and_a_denial_are_told_as_such() {
    let site = Site::new();
    site.write("project/.git/config", "");
    let tools = site.sandbox().await.tools();
    assert_eq!(run(&tools, "pwd").await.unwrap(), format!("{}\n", site.project.display()));
    assert_eq!(run(&tools, "echo no >&2; exit 3").await.unwrap_err(), "no\n\n[The command exited with status 3.]");
    refused(run(&tools, "touch .git/x").await, "the sandbox's refusal");
    refused(run(&tools, "--help").await, "command not found");
    refused(run(&tools, "a\0").await, "no NUL");
    refused(run(&tools, &"#".repeat(200_000)).await, "120000 bytes");
}

#[tokio::test]
async fn time_and_output_are_bounded_and_the_model_cannot_raise_the_limit() {
    let site = Site::new();
    let sandbox = site.sandbox().await;
    let quick = Toolbox::new().with(sandbox.bash().timeout(Duration::from_millis(50))).unwrap();
    refused(call(&quick, "run_bash", json!({"command": "sleep 999", "timeout_seconds": 999})).await, "after 50ms");

    let tools = Toolbox::new().with(sandbox.bash().env("LAST", "100000")).unwrap();
    let text = run(&tools, "seq $LAST").await.unwrap();
    assert!(text.len() < 31_000 && text.contains("bytes left out") && text.ends_with("\n100000\n"));
}

#[tokio::test]
async fn a_sandbox_that_no_longer_starts_is_an_error_and_not_a_result() {
    let site = Site::new();
    let tools = site.sandbox().await.tools();
    std::fs::remove_dir(&site.project).unwrap();
    let error = tools.call(&ToolCall::new("id", "run_bash", r#"{"command": "true"}"#.parse().unwrap())).await;
    assert!(error.unwrap_err().to_string().contains("`run_bash` is broken"));
}
