use reode_llm::Content;
use serde_json::Value;

/// What is graded: a payload, the task that it answers, and the evidence against which to check it.
///
/// There is no place here for what the author said about its own work.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Submission {
    /// What was asked for.
    pub task: String,
    /// What was submitted. A model is shown all of it: a string as it is, anything else as JSON.
    pub payload: Value,
    /// Texts and images from which the payload should follow.
    pub evidence: Vec<Content>,
}

impl Submission {
    /// A submission without evidence.
    pub fn new(task: impl Into<String>, payload: impl Into<Value>) -> Self {
        Self { task: task.into(), payload: payload.into(), evidence: Vec::new() }
    }

    /// Adds texts or images to the evidence.
    #[must_use]
    pub fn evidence<C: Into<Content>>(mut self, evidence: impl IntoIterator<Item = C>) -> Self {
        self.evidence.extend(evidence.into_iter().map(Into::into));
        self
    }
}
