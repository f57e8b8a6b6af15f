use std::fmt;

use serde::{Deserialize, Serialize};

/// One thing that is wrong with a submission.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The name of the rule that is broken.
    pub rule: String,
    /// The file that breaks it, if it is about a file.
    pub file: Option<String>,
    /// The line in that file, counted from 1.
    pub line: Option<usize>,
    /// What is wrong, in words that its author can act on.
    pub message: String,
}

impl Finding {
    /// A finding about the submission as a whole.
    pub fn new(rule: impl Into<String>, message: impl Into<String>) -> Self {
        Self { rule: rule.into(), file: None, line: None, message: message.into() }
    }

    /// Says where the fault is.
    #[must_use]
    pub fn at(self, file: impl Into<String>, line: usize) -> Self {
        Self { file: Some(file.into()), line: Some(line), ..self }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(file), Some(line)) = (&self.file, self.line) {
            write!(f, "{file}:{line}: ")?;
        }
        write!(f, "{} [{}]", self.message, self.rule)
    }
}

/// What a [`Judge`](crate::Judge) or a [`Grader`](crate::Grader) decided.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[must_use]
pub enum Verdict {
    /// Every check ran and found nothing, and any rubric is met.
    Pass,
    /// A check found something, or the rubric is not met. The findings are in the order of the checks or criteria.
    Fail(Vec<Finding>),
    /// Nothing was found, but a check could not run or the panel gave no grade, for this reason.
    Unjudged(String),
}

impl Verdict {
    /// Whether this is [`Verdict::Pass`].
    pub fn passed(&self) -> bool {
        *self == Self::Pass
    }

    /// The findings of a failure; none otherwise.
    pub fn findings(&self) -> &[Finding] {
        match self {
            Self::Fail(findings) => findings,
            Self::Pass | Self::Unjudged(_) => &[],
        }
    }
}

/// A failure is written with one finding on each line, as feedback for the author of the submission.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pass => f.write_str("passed"),
            Self::Fail(findings) => {
                f.write_str("failed:")?;
                findings.iter().try_for_each(|finding| write!(f, "\n- {finding}"))
            }
            Self::Unjudged(cause) => write!(f, "could not be judged: {cause}"),
        }
    }
}
