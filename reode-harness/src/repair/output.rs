//! What a failing command printed, as a verification.

use std::{
    collections::BTreeSet,
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    sync::LazyLock,
};

use regex::Regex;

use super::Verification;
use crate::engine::text::{clip, pattern};

const OUTPUT_SHOWN: usize = 20_000;

/// Reads the output of any build or test tool by the words that they have in common.
pub(super) fn failure(output: &str, exit: &impl fmt::Display) -> Verification {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)error|fail|panic|exception|not ok\b"));
    static PASSING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\.\.\. ok$|^test result: ok|\bPASSED\b|^ok\b"));
    static TESTS_RAN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"test result:|Tests run:|Ran \d+ test|\d+ (passed|failed)|--- FAIL"));
    static NOISE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(^|[\s(\[:'=])/[^\s:]*/|0x[0-9a-f]+|\b[0-9a-f]{16}\b|\b\d[\d.]*"));
    let errors = Vec::from_iter(output.lines().filter(|line| ERROR.is_match(line) && !PASSING.is_match(line)));
    let lines = if errors.is_empty() { output.lines().collect() } else { errors.clone() };
    let mut hasher = DefaultHasher::new();
    BTreeSet::from_iter(lines.into_iter().map(|line| NOISE.replace_all(line, "$1"))).hash(&mut hasher);
    Verification {
        problems: errors.len().max(1),
        progress: TESTS_RAN.is_match(output).into(),
        fingerprint: format!("{:016x}", hasher.finish()),
        text: format!("{}\n[The command {exit}.]", clip(output.trim_end(), OUTPUT_SHOWN)),
    }
}

#[cfg(test)]
mod tests {
    use super::failure;

    #[test]
    fn a_fingerprint_ignores_paths_times_line_numbers_and_order() {
        let of = |output| failure(output, &"exited with 1").fingerprint;
        let first = of("Compiling a\nerror[E0308]: at /a/b/x.rs:3:4 after 0.2s\nFAILED t");
        assert_eq!(first, of("FAILED t\nerror[E0308]: at /c/x.rs:30:1 after 11.5s\ntest errors ... ok"));
        assert_ne!(first, of("FAILED t\nerror[E0425]: at /a/b/x.rs:3:4 after 0.2s"));
    }

    #[test]
    fn failing_tests_are_a_better_state_than_one_compile_error() {
        let tests = failure("test a ... FAILED\ntest b ... FAILED\ntest result: FAILED. 1 passed; 2 failed", &"");
        assert!(tests.beats(&failure("error: expected `;`", &"")));
    }
}
