//! What an attempt tried, and what came of it.

use std::fmt::Write;

use reode_judge::Finding;
use reode_llm::Spent;
use serde::{Deserialize, Serialize};

use super::{Edit, Fixer, Verification};
use crate::engine::text::clip;

/// How much of one attempt's edits, and of the errors that it left, the learnings keep.
const KEPT_BYTES: usize = 3_000;

/// One model's attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    /// In which capacity the model worked.
    pub fixer: Fixer,
    /// The model's name.
    pub model: String,
    /// The root cause, as the model stated it before its first edit.
    pub hypothesis: String,
    /// What it changed.
    pub edits: Vec<Edit>,
    /// Why the edits were rolled back; nothing if they stand.
    pub violations: Vec<Finding>,
    /// Why the model stopped before it was done, if it did.
    pub interrupted: Option<String>,
    /// Whether that was for want of budget.
    pub out_of_budget: bool,
    /// What the attempt used, with its scout and its reviewer.
    pub spent: Spent,
}

impl Trial {
    /// Whether the files differ from what they were before it.
    pub fn changed(&self) -> bool {
        !self.edits.is_empty() && self.violations.is_empty()
    }
}

/// The text of `LEARNINGS.md`, from each attempt and what the verifier saw after it.
pub fn learnings<'a>(past: impl IntoIterator<Item = (&'a Trial, &'a Verification)>) -> String {
    let mut text = String::new();
    for ((trial, result), number) in past.into_iter().zip(1..) {
        let recovery = if trial.fixer == Fixer::Recovery { ", in recovery" } else { "" };
        let hypothesis = if trial.hypothesis.is_empty() { "None was stated." } else { &trial.hypothesis };
        let _ =
            write!(text, "\n## Attempt {number}: {}{recovery}\n\nHypothesis:\n\n{}", trial.model, block(hypothesis));
        let edits = String::from_iter(trial.edits.iter().map(|edit| format!("--- {}\n{}", edit.path, edit.diff)));
        text += &if edits.is_empty() {
            "It changed no file.\n\n".to_owned()
        } else {
            format!("Edits:\n\n{}", block(&edits))
        };
        if let Some(why) = &trial.interrupted {
            let _ = write!(text, "It stopped early:\n\n{}", block(why));
        }
        text += &match &trial.violations[..] {
            [] if result.passed() => "Result: the verifier passes.\n".to_owned(),
            [] => format!("Result: the verifier still fails.\n\n{}", block(&result.text)),
            violations => {
                let why = Vec::from_iter(violations.iter().map(ToString::to_string)).join("\n");
                format!("Result: all its edits were rolled back, because they break a rule.\n\n{}", block(&why))
            }
        };
        text.truncate(text.trim_end().len());
        text.push('\n');
    }
    if text.is_empty() { text } else { format!("# Learnings\n{text}") }
}

/// Indented, so that nothing in it is read as Markdown.
fn block(text: &str) -> String {
    String::from_iter(clip(text.trim_end(), KEPT_BYTES).lines().map(|line| format!("    {line}\n"))) + "\n"
}
