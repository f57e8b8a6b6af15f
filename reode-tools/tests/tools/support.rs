use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs};

use reode_llm::{Arguments, Message, ToolCall};
use reode_tools::{Command, Files, Installed, Output, Program, Sandbox, SandboxBuilder, Toolbox};
use serde_json::Value;
use tempfile::TempDir;

/// Longer than any step takes on a loaded machine, and shorter than the sleeps that must not be waited for.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// A project, in a folder that also holds what must stay out of reach. Its path has spaces and other scripts.
pub struct Site {
    pub root: PathBuf,
    pub project: PathBuf,
    _folder: TempDir,
}

impl Site {
    pub fn new() -> Self {
        Self::under(&env::temp_dir())
    }

    pub fn under(parent: &Path) -> Self {
        let folder = tempfile::Builder::new().prefix("reode 시험 é ").tempdir_in(parent).unwrap();
        let root = folder.path().canonicalize().unwrap();
        let project = root.join("project");
        fs::create_dir(&project).unwrap();
        Self { root, project, _folder: folder }
    }

    pub fn write(&self, path: &str, content: &str) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn script(&self, path: &str, code: &str) -> PathBuf {
        let target = self.write(path, "");
        copy_executable(&self.write("source", &format!("#!/bin/sh\n{code}\n")), &target);
        target
    }

    pub fn files(&self) -> Files {
        Files::open(&self.project).unwrap()
    }

    pub fn builder(&self) -> SandboxBuilder {
        Sandbox::builder(&self.project)
    }

    pub async fn sandbox(&self) -> Sandbox {
        self.builder().build().await.unwrap()
    }
}

/// By another process: a file that this one opens for writing may be busy in a child that another test is starting.
pub fn copy_executable(from: &Path, to: &Path) {
    assert!(std::process::Command::new("install").args([from, to]).status().unwrap().success());
}

pub fn bash(code: &str) -> Command {
    Command::new("bash").args(["-c", code, "bash"]).timeout(PATIENCE)
}

pub fn printed(output: Output) -> String {
    assert!(output.success(), "{}:\n{}", output.exit, output.text());
    output.text()
}

/// What `code` prints. It must succeed.
pub async fn succeeds(sandbox: &Sandbox, code: &str) -> String {
    printed(sandbox.run(bash(code)).await.unwrap())
}

/// `code` must fail, and for the right reason.
pub async fn fails(sandbox: &Sandbox, code: &str, reason: &str) {
    let output = sandbox.run(bash(code)).await.unwrap();
    assert!(!output.success() && output.text().contains(reason), "`{code}` should fail with `{reason}`: {output:?}");
}

pub async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

pub async fn bubblewrap() -> Installed {
    Program::new("bwrap").package("bubblewrap >=0.8").locate().await.unwrap()
}

const ROLE: &str = "REODE_TEST_ROLE";

/// In a test that another process has started with [`rerun`] or [`rerun_inside`], the value that it passed.
pub fn role() -> Option<String> {
    env::var(ROLE).ok()
}

/// Runs one test again in a process of its own, whose variables and life the caller controls.
pub fn rerun(test: &str, role: impl AsRef<Path>) -> std::process::Command {
    let mut command = std::process::Command::new(env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture"]).env(ROLE, role.as_ref());
    command
}

pub fn passes(command: &mut std::process::Command) {
    let output = command.output().unwrap();
    assert_passed(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

/// Runs one test again as a sandboxed command.
pub async fn rerun_inside(test: &str, role: impl AsRef<Path>, sandbox: SandboxBuilder, path: &Path) {
    let tests = env::current_exe().unwrap();
    let command = Command::new(&tests).args(["--exact", test]).env(ROLE, role.as_ref()).env("PATH", path);
    assert_passed(&sandbox.read_only(tests).build().await.unwrap().run(command).await.unwrap().text());
}

fn assert_passed(report: &str) {
    assert!(report.contains("test result: ok.") && !report.contains(" 0 passed"), "{report}");
}

/// What the model is told for a call: its text, as an error if the tool failed.
pub async fn call(tools: &Toolbox, name: &str, arguments: Value) -> Result<String, String> {
    let result = tools.call(&ToolCall::new("id", name, Arguments::of(&arguments).unwrap())).await.unwrap();
    if result.is_error { Err(Message::from(result).text()) } else { Ok(Message::from(result).text()) }
}

#[track_caller]
pub fn refused(result: Result<String, String>, reason: &str) {
    assert!(result.as_ref().is_err_and(|text| text.contains(reason)), "should fail with `{reason}`: {result:?}");
}

pub fn names(tools: &Toolbox) -> Vec<&str> {
    tools.specs().iter().map(|spec| spec.name()).collect()
}
