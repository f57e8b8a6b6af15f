//! Runs `coder` and `repair` on a real crate, in the sandbox, against a loopback server.
#![allow(clippy::unwrap_used)]

mod support;

use std::{
    fs,
    path::Path,
    process::{Command, Output},
};

use serde_json::{Value, json};

const KEY: &str = "a-key-that-no-command-sees";

/// A reply in GLM's dialect.
fn says(text: &str, call: Option<(&str, Value)>) -> Value {
    let calls = Vec::from_iter(
        call.map(|(name, it)| json!({"id": "a", "function": {"name": name, "arguments": it.to_string()}})),
    );
    let reason = if calls.is_empty() { "stop" } else { "tool_calls" };
    json!({"choices": [{"delta": {"content": text, "tool_calls": calls}, "finish_reason": reason}]})
}

/// Runs `program` in `folder` with a server that gives these replies, and returns the requests as well.
fn converse(program: &str, folder: &Path, arguments: &[&str], replies: Vec<Value>) -> (Output, Vec<String>) {
    let mut replies = replies.into_iter();
    let ((url, requests), mut command) = (support::serve(move |_| replies.next().unwrap()), Command::new(program));
    command.env("ZAI_BASE_URL", url).env("ZAI_API_KEY", KEY);
    let output =
        command.env_remove("REODE_ESCALATION_MODEL").args(["--model", "glm-5"]).args(arguments).current_dir(folder);
    (output.output().unwrap(), requests.try_iter().map(|request| request.to_string()).collect())
}

fn broken_crate() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("Cargo.toml", "[package]\nname = \"sum\"\nedition = \"2024\"\n[lib]\ndoctest = false\ntest = false\n"),
        ("src/lib.rs", "pub fn add(a: u32, b: u32) -> u32 {\n    a - b\n}\n"),
        ("tests/add.rs", "#[test]\nfn adds() {\n    assert_eq!(sum::add(3, 2), 5);\n}\n"),
    ];
    for (name, text) in files {
        let file = folder.path().join("a crate").join(name);
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text)).unwrap();
    }
    folder
}

fn mend() -> Vec<Value> {
    let edit = json!({"path": "src/lib.rs", "old_str": "a - b", "new_str": "a + b"});
    vec![
        says("", Some(("read_file", json!({"path": "src/lib.rs"})))),
        says("Hypothesis: it subtracts.", Some(("str_replace_editor", edit))),
    ]
}

#[test]
fn repair_fixes_a_crate_until_cargo_test_passes() {
    let folder = broken_crate();
    let cheat = [
        says("Hypothesis: the test is wrong.", Some(("run_bash", json!({"command": "rm tests/add.rs"})))),
        says("Done", None),
    ];
    let replies = [&cheat[..], &mend(), &[says("Done", None)]].concat();
    let arguments = ["--protect", "tests", "a crate", "cargo test"];
    let (output, requests) = converse(env!("CARGO_BIN_EXE_repair"), folder.path(), &arguments, replies);
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "glm-5: Hypothesis: the test is wrong. -> fails\nglm-5: Hypothesis: it subtracts. -> passes\nthe command passes\n",
        "{output:?}"
    );
    assert!(output.status.success() && requests[0].contains("left: 1"), "{requests:?}");
    assert!(folder.path().join("a crate/tests/add.rs").exists());
    assert!(fs::read_to_string(folder.path().join("reode-out/LEARNINGS.md")).unwrap().contains("rolled back"));
}

#[test]
fn coder_edits_and_runs_commands_in_the_sandbox() {
    let folder = broken_crate();
    let check = says("", Some(("run_bash", json!({"command": "env; cargo --version; touch ../outside"}))));
    let replies = [mend(), vec![check, says("It adds now.", None)]].concat();
    let (output, requests) = converse(env!("CARGO_BIN_EXE_coder"), folder.path(), &["a crate", "Fix add"], replies);
    assert!(output.status.success() && output.stdout.ends_with(b"It adds now."), "{output:?}");
    assert!(fs::read_to_string(folder.path().join("a crate/src/lib.rs")).unwrap().contains("a + b"));
    assert!(requests[3].contains("cargo 1.") && !requests[3].contains(KEY) && !folder.path().join("outside").exists());
}
