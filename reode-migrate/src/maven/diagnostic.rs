//! What went wrong in a build.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::digest::sha256;
use crate::text::pattern;

/// The kinds of [`Diagnostic`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DiagnosticKind {
    /// Maven refused a POM.
    Model,
    /// An artifact could not be resolved.
    Dependency,
    /// The compiler refused a source file.
    Compile,
    /// A plugin's goal failed.
    Plugin,
    /// A test that passed before does not pass now, or one fails that did not fail before.
    Test,
    /// A class is not compiled for the target.
    ClassVersion,
    /// The project uses something that is known not to run on the target.
    Incompatible,
    /// The application started before and does not now, or a route answers with another status.
    Startup,
    /// The build ran out of time.
    Timeout,
    /// Maven did not start, or failed in another way.
    Other,
}

/// One cause of a failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What kind of failure it is.
    pub kind: DiagnosticKind,
    /// The file in the project: a source file, or else the module's POM.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<usize>,
    /// What failed, in a line.
    pub message: String,
    /// The stack trace or the output that goes with it.
    pub detail: String,
}

/// The most that is kept of a diagnostic's detail, in bytes.
const MAX_DETAIL: usize = 32_000;

impl Diagnostic {
    pub(crate) fn new(kind: DiagnosticKind, file: Option<String>, message: impl Into<String>) -> Self {
        Self { kind, file, line: None, message: message.into(), detail: String::new() }
    }

    pub(crate) fn with_detail(self, detail: &str) -> Self {
        Self { detail: abridge(detail), ..self }
    }

    /// What symptoms are matched against.
    pub(crate) fn text(&self) -> String {
        format!("{}\n{}", self.message, self.detail)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: {}", self.message),
            (Some(file), None) => write!(f, "{file}: {}", self.message),
            (None, _) => f.write_str(&self.message),
        }
    }
}

/// Keeps the first frames of each exception, and then the head and the tail of what is left.
pub(super) fn abridge(detail: &str) -> String {
    const FRAMES: usize = 12;
    let mut frames = 0;
    let lines = detail.lines().filter(|line| {
        frames = if line.trim_start().starts_with("at ") { frames + 1 } else { 0 };
        frames <= FRAMES
    });
    let text = lines.collect::<Vec<_>>().join("\n");
    if text.len() <= MAX_DETAIL {
        return text;
    }
    let (head, tail) = (text.floor_char_boundary(MAX_DETAIL / 2), text.ceil_char_boundary(text.len() - MAX_DETAIL / 2));
    format!("{}\n…\n{}", &text[..head], &text[tail..])
}

/// Takes out what differs between two runs with the same fault: paths, times, line numbers and addresses.
pub fn normalise(message: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[\s(\[:'=])/[^\s:]*/|@[0-9a-f]+\b|0x[0-9a-f]+|\d+"));
    NOISE.replace_all(message, "$1").into_owned()
}

/// Names a set of failures, whatever their order, paths, times and line numbers.
pub fn fingerprint(diagnostics: &[Diagnostic]) -> String {
    let causes: BTreeSet<_> = diagnostics.iter().map(|d| format!("{:?} {}\n", d.kind, normalise(&d.message))).collect();
    format!("{:.16}", sha256(String::from_iter(causes)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fingerprint_ignores_paths_times_line_numbers_and_order() {
        let of = |messages: &[&str]| {
            fingerprint(&messages.iter().map(|m| Diagnostic::new(DiagnosticKind::Plugin, None, *m)).collect::<Vec<_>>())
        };
        let first = of(&["cannot read /a/build-1/X.java:[3,4] after 0.2 s in module @1f3a", "other"]);
        assert_eq!(first, of(&["other", "cannot read /b/c/X.java:[30,1] after 11.5 s in module @bb01"]));
        assert_ne!(first, of(&["cannot read /a/build-1/Y.java:[3,4] after 0.2 s in module @1f3a", "other"]));
    }
}
