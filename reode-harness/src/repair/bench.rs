//! Watches one attempt's calls: no edit without a hypothesis, and no more than three without the verifier.

use std::sync::Arc;

use async_trait::async_trait;
use reode_judge::{Finding, Grader};
use reode_llm::{Message, ToolCall, ToolResult, ToolSpec};
use reode_tools::{BoxError, Decision, FnTool, ToolError, Toolbox};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{Project, Verification};
use crate::{Actor, Guard};

const EDITS_BETWEEN_BUILDS: u32 = 3;
/// The one tool that is known to edit. Any other is found out by its effect.
const EDITOR: &str = "str_replace_editor";
const HYPOTHESIS_FIRST: &str = "State your hypothesis of the root cause in plain text first, then make the edit again.";

pub(super) struct Bench<P: Project> {
    project: Arc<P>,
    /// The files before the attempt.
    pub start: Arc<P::Snapshot>,
    pub seen: Mutex<Seen<P::Snapshot>>,
}

pub(super) struct Seen<S> {
    files: Arc<S>,
    pub hypothesis: String,
    edits: u32,
    edits_since_build: u32,
    /// What the verifier saw, if nothing has run since.
    pub verified: Option<Verification>,
}

impl<P: Project> Bench<P> {
    pub async fn new(project: &Arc<P>) -> Result<Arc<Self>, BoxError> {
        let start = Arc::new(project.snapshot().await?);
        let seen = Seen {
            files: Arc::clone(&start),
            hypothesis: String::new(),
            edits: 0,
            edits_since_build: 0,
            verified: None,
        };
        Ok(Arc::new(Self { project: Arc::clone(project), start, seen: Mutex::new(seen) }))
    }

    pub fn verifier(self: &Arc<Self>) -> FnTool {
        let description = "Runs the verifier on the files as they are now, and returns its errors.";
        let bench = Arc::clone(self);
        FnTool::with_spec(ToolSpec::new(P::VERIFIER, description, json!({"type": "object"})), move |_: Value| {
            let bench = Arc::clone(&bench);
            async move { bench.verify(&mut *bench.seen.lock().await).await.map_err(ToolError::Broken) }
        })
    }

    /// A reply that is only the hypothesis does not end the attempt.
    pub fn judge(self: &Arc<Self>) -> Grader {
        let bench = Arc::clone(self);
        Grader::new().check_payload(move |text: &String| {
            let early = is_hypothesis(text) && bench.seen.try_lock().is_ok_and(|seen| seen.edits == 0);
            Ok(Vec::from_iter(
                early.then(|| Finding::new("no-edit", "no file has changed yet; act on your hypothesis")),
            ))
        })
    }

    async fn verify(&self, seen: &mut Seen<P::Snapshot>) -> Result<String, BoxError> {
        let violations = self.project.violations(&self.start, &seen.files).await?;
        let verification = self.project.verify().await?;
        let mut text = match verification.passed() {
            true => "The verifier passes.".to_owned(),
            false => format!("The verifier fails:\n{}", verification.text),
        };
        if !violations.is_empty() {
            text += "\n\nAll your edits will be rolled back unless you undo what breaks a rule:";
            text.extend(violations.iter().map(|violation| format!("\n- {violation}")));
        }
        // What the verifier itself writes is no edit.
        seen.files = Arc::new(self.project.snapshot().await?);
        (seen.edits_since_build, seen.verified) = (0, Some(verification));
        Ok(text)
    }
}

fn is_hypothesis(text: &str) -> bool {
    let text = text.to_lowercase();
    text.contains("hypothesis") || text.contains("root cause")
}

/// The last thing that the model said, preferring what it called its hypothesis.
pub(super) fn hypothesis_in(messages: &[Message]) -> Option<String> {
    let said = messages.iter().filter(|message| matches!(message, Message::Assistant { .. })).map(Message::text);
    said.filter(|text| !text.trim().is_empty())
        .max_by_key(|text| is_hypothesis(text))
        .map(|text| text.trim().to_owned())
}

#[async_trait]
impl<P: Project> Guard for Arc<Bench<P>> {
    async fn check(&self, _: &ToolCall, messages: &[Message]) -> Result<Decision, BoxError> {
        let seen = &mut *self.seen.lock().await;
        if let Some(stated) = hypothesis_in(messages).filter(|_| seen.edits == 0) {
            seen.hypothesis = stated;
        }
        Ok(Decision::Allow)
    }
}

#[async_trait]
impl<P: Project> Actor for Arc<Bench<P>> {
    async fn act(&self, call: &ToolCall, tools: &Toolbox) -> Result<ToolResult, BoxError> {
        if call.name == P::VERIFIER || tools.get(&call.name).is_none_or(|tool| tool.is_read_only()) {
            return Ok(tools.call(call).await?);
        }
        let seen = &mut *self.seen.lock().await;
        if call.name == EDITOR && seen.hypothesis.is_empty() {
            return Ok(call.error(format!("Nothing was edited. {HYPOTHESIS_FIRST}")));
        }
        seen.verified = None;
        let mut result = tools.call(call).await?;
        let files = self.project.snapshot().await?;
        if self.project.edits(&seen.files, &files)?.is_empty() {
            return Ok(result);
        }
        if seen.hypothesis.is_empty() {
            self.project.restore(&seen.files).await?;
            result.content.push(format!("What this call changed was undone. {HYPOTHESIS_FIRST}").into());
            return Ok(ToolResult { is_error: true, ..result });
        }
        (seen.files, seen.edits, seen.edits_since_build) =
            (Arc::new(files), seen.edits + 1, seen.edits_since_build + 1);
        if seen.edits_since_build >= EDITS_BETWEEN_BUILDS {
            let verified = self.verify(seen).await?;
            result.content.push(
                format!("After {EDITS_BETWEEN_BUILDS} edits, `{}` ran by itself. {verified}", P::VERIFIER).into(),
            );
        }
        Ok(result)
    }
}
