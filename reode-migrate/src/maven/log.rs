//! Turns the log of a failed build into diagnostics. A log never makes a build count as passed.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use reode_tools::Output;

use super::diagnostic::normalise;
use super::{Diagnostic, DiagnosticKind};
use crate::text::{head, pattern};
use crate::tree;

/// How much of a failed goal's own output goes into its diagnostic, in lines.
const GOAL_OUTPUT: usize = 300;
/// The most clues that are kept of one log, and the most bytes of each.
const MAX_CLUES: usize = 300;
const MAX_CLUE: usize = 2000;
/// The lines that end the last goal's output. From Maven 3.10 on, a failure is announced as an error.
const SUMMARY: [&str; 3] = ["[INFO] Reactor Summary", "[INFO] BUILD ", "[ERROR] BUILD FAILURE"];

static GOAL_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\[INFO\] --- (\S+) .*@ (\S+) ---"));
static GOAL_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\[ERROR\] Failed to execute goal (?:(\S+:\S+) (?:\(.*?\) )?)?on project ([^\s:]+): ?(.*)")
});
static COMPILE_ERROR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\[ERROR\] (?:.*?\s)??(/.*\.java):\[(\d+)(?:,\d+)?\] (?:error: )?(.*)"));

/// The goal and the module that `line` announces.
pub fn goal_started(line: &str) -> Option<(&str, &str)> {
    GOAL_START.captures(line).map(|found| found.extract()).map(|(_, [goal, module])| (goal, module))
}

/// `root` is where the build ran, and `poms` has the path of each module's POM by artifact id.
pub fn diagnose(log: &str, root: &Path, poms: &HashMap<String, String>) -> Vec<Diagnostic> {
    let lines: Vec<_> = log.lines().collect();
    let mut diagnostics = Vec::new();
    let mut output: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut module = None;
    for (at, line) in lines.iter().enumerate() {
        if let Some((_, started)) = goal_started(line) {
            output.insert(started, Vec::new());
            module = Some(started);
        } else if SUMMARY.iter().any(|start| line.starts_with(start)) {
            module = None;
        } else if let Some(module) = module {
            output.entry(module).or_default().push(line);
        } else if let Some(found) = GOAL_FAILURE.captures(line) {
            let ends = |line: &&str| {
                GOAL_FAILURE.is_match(line)
                    || line.starts_with("[ERROR] Re-run Maven")
                    || line.starts_with("[ERROR] For more information")
            };
            let report: Vec<_> = lines[at + 1..].iter().copied().take_while(|line| !ends(line)).collect();
            let own_output = output.get(&found[2]).map_or(&[][..], Vec::as_slice);
            let errors = compile_errors(own_output, root);
            if errors.is_empty() || !found.get(1).is_some_and(|goal| goal.as_str().to_lowercase().ends_with("compile"))
            {
                let tail = &own_output[own_output.len().saturating_sub(GOAL_OUTPUT)..];
                let cause = found[3].trim_end_matches(" -> [Help 1]");
                let (kind, message) = match found.get(1) {
                    Some(goal) => (DiagnosticKind::Plugin, format!("{} failed: {cause}", goal.as_str())),
                    None => {
                        let reasons = report.iter().filter_map(|line| line.strip_prefix("[ERROR] \t")).take(3);
                        (
                            DiagnosticKind::Dependency,
                            reasons.fold(cause.to_owned(), |message, reason| message + ": " + reason),
                        )
                    }
                };
                let detail = [&report, tail].concat().join("\n");
                diagnostics.push(Diagnostic::new(kind, poms.get(&found[2]).cloned(), message).with_detail(&detail));
            } else {
                diagnostics.extend(errors);
            }
        }
    }
    if diagnostics.is_empty() {
        diagnostics.push(general_failure(&lines).with_detail(&tail(log)));
    }
    let root = format!("{}/", root.display());
    diagnostics.iter_mut().for_each(|diagnostic| diagnostic.message = diagnostic.message.replace(&root, ""));
    diagnostics
}

fn compile_errors(output: &[&str], root: &Path) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for (at, line) in output.iter().enumerate() {
        if let Some((_, [file, number, message])) = COMPILE_ERROR.captures(line).map(|found| found.extract()) {
            let notes = output[at + 1..]
                .iter()
                .map(|line| line.strip_prefix("[ERROR]").unwrap_or(line))
                .take_while(|line| line.starts_with("  "));
            let words = notes.flat_map(str::split_whitespace);
            let message = words.fold(message.trim().to_owned(), |message, word| message + " " + word);
            let file = tree::relative(root, Path::new(file));
            errors.push(Diagnostic {
                line: number.parse().ok(),
                ..Diagnostic::new(DiagnosticKind::Compile, file, message)
            });
        }
    }
    errors
}

/// What Maven printed, without the mirror's address and its token, which mean nothing after the run.
pub fn of(output: &Output) -> String {
    static MIRROR: LazyLock<Regex> = LazyLock::new(|| pattern(r"http://127\.0\.0\.1:[0-9]+/[0-9a-f]{32}"));
    MIRROR.replace_all(&output.text(), "the mirror").into_owned()
}

pub fn mentions_tests(log: &str) -> bool {
    static TOTAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(\[[A-Z]+\] )?Tests run: [1-9][0-9]*, Failures: "));
    TOTAL.is_match(log)
}

/// The end of a log.
pub fn tail(log: &str) -> String {
    let start = log.rmatch_indices('\n').nth(GOAL_OUTPUT).map_or(0, |(at, _)| at + 1);
    log[start..].to_owned()
}

/// A failure that belongs to no goal.
fn general_failure(lines: &[&str]) -> Diagnostic {
    let errors =
        || lines.iter().filter_map(|line| line.strip_prefix("[ERROR]").or_else(|| line.strip_prefix("[FATAL]")));
    let is_heading = |error: &&str| error.is_empty() || error.contains("Some problems were encountered");
    let first = errors().map(str::trim).find(|error| !is_heading(error));
    let message = first
        .or_else(|| lines.iter().copied().find(|line| line.starts_with("Exception in thread")))
        .or_else(|| lines.iter().copied().find(|line| !line.trim().is_empty()))
        .unwrap_or("Maven failed without a word");
    let kind = if errors().any(|error| error.contains("The build could not read")) {
        DiagnosticKind::Model
    } else if message.contains("could not be resolved") {
        DiagnosticKind::Dependency
    } else {
        DiagnosticKind::Other
    };
    Diagnostic::new(kind, None, message)
}

/// The exceptions that a build printed, each once. They can explain a failure whose own report does not.
pub fn clues(log: &str) -> Vec<String> {
    static EXCEPTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u:([a-z]\w*\.)+\w*)(Exception|Error): .*"));
    let mut seen = BTreeSet::new();
    let found = EXCEPTION.find_iter(log).map(|found| found.as_str()).map(|clue| head(clue, MAX_CLUE).trim_end());
    found.filter(|clue| seen.insert(normalise(clue))).take(MAX_CLUES).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diagnosed(log: &str) -> Vec<(DiagnosticKind, String)> {
        let poms = HashMap::from([("core".to_owned(), "core/pom.xml".to_owned())]);
        diagnose(log, Path::new("/w/a b"), &poms).iter().map(|found| (found.kind, found.to_string())).collect()
    }

    #[test]
    fn a_compile_error_has_its_place_and_its_notes() {
        let log = "[INFO] --- compiler:3.8.1:compile (default-compile) @ core ---
[ERROR] /w/a b/core/src/A.java:[3,16] cannot find symbol
  symbol:   class BASE64Encoder
  location: package sun.misc
[INFO] BUILD FAILURE
[ERROR] Failed to execute goal g:maven-compiler-plugin:3.8.1:compile (default-compile) on project core: Compilation failure
[ERROR] /w/a b/core/src/A.java:[3,16] cannot find symbol";
        let expected = "core/src/A.java:3: cannot find symbol symbol: class BASE64Encoder location: package sun.misc";
        for log in [log, &log.replace("[INFO] BUILD", "[ERROR] BUILD")] {
            assert_eq!(diagnosed(log), [(DiagnosticKind::Compile, expected.to_owned())]);
        }
    }

    #[test]
    fn a_fuzzed_log_always_has_a_diagnosis() {
        let log = "[INFO] --- compiler:3.8.1:compile (default-compile) @ core ---
[ERROR] /w/a b/core/src/A.java:[3,16] cannot find symbol
  symbol:   class BASE64Encoder
[INFO] --- surefire:2.22:test (default-test) @ web ---
java.lang.IllegalStateException: broken at 0x1f
	at a.B.c(B.java:1)
Tests run: 1, Failures: 1
[INFO] BUILD FAILURE
[ERROR] Failed to execute goal g:p:1:compile (default-compile) on project core: Compilation failure
[ERROR] Failed to execute goal on project web: Could not resolve dependencies -> [Help 1]
[ERROR] \tCould not find artifact a:b:jar:1
[ERROR] Re-run Maven";
        crate::fuzz::run(&[log], &["[ERROR] ", "[INFO] ", "[FATAL]", "/../", ".java:[", "Error: "], |bytes| {
            let log = String::from_utf8_lossy(bytes);
            assert!(!diagnosed(&log).is_empty() && log.ends_with(&tail(&log)));
            assert!(clues(&log).iter().all(|clue| log.contains(clue)));
        });
    }

    #[test]
    fn other_failures_are_told_apart() {
        let plugin = "[ERROR] Failed to execute goal g:p:1:war (default-war) on project core: broken -> [Help 1]";
        assert_eq!(diagnosed(plugin), [(DiagnosticKind::Plugin, "core/pom.xml: g:p:1:war failed: broken".to_owned())]);
        let dependency = "[ERROR] Failed to execute goal on project core: Could not resolve dependencies";
        assert_eq!(diagnosed(dependency)[0].0, DiagnosticKind::Dependency);
        let crash = "[INFO] Scanning\nException in thread \"main\" java.lang.NoClassDefFoundError: a/B";
        assert!(diagnosed(crash)[0].1.ends_with("NoClassDefFoundError: a/B"));
        let model = "[ERROR] 'dependencies.dependency.version' is missing\n[ERROR] The build could not read 1 project";
        assert_eq!(diagnosed(model)[0].0, DiagnosticKind::Model);
        assert_eq!(
            diagnosed("Unrecognized VM option 'X'"),
            [(DiagnosticKind::Other, "Unrecognized VM option 'X'".to_owned())]
        );
    }
}
