//! Words a failure so that projects which fail for the same reason get the same words.

use std::sync::LazyLock;

use regex::Regex;

use crate::error::Error;
use crate::maven::{Diagnostic, DiagnosticKind};
use crate::report::Report;
use crate::text::{head, pattern};

/// `None` for an upgrade that succeeded.
pub fn of_report(report: &Report) -> Option<String> {
    let broken = report.violations.first().map(|found| format!("The integrity rule `{}` is broken", found.rule));
    broken.or_else(|| report.problems.first().map(of_problem))
}

fn of_problem(problem: &Diagnostic) -> String {
    static EXCEPTION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?-u:[a-z]\w*\.([A-Z]\w*(?:Exception|Error|Failure)))"));
    static PLUGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[^: ]+:([^: ]+):"));
    static PACKAGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"package ([^. ]+(?:\.[^. ]+)?)"));
    let last = |pattern: &Regex| pattern.captures_iter(&problem.message).last().map(|found| found[1].to_owned());
    let with_exception =
        |what: &str| last(&EXCEPTION).map_or_else(|| what.to_owned(), |exception| format!("{what}: {exception}"));
    match problem.kind {
        DiagnosticKind::Model => "Maven refuses a POM".into(),
        DiagnosticKind::Dependency => "A dependency cannot be resolved".into(),
        DiagnosticKind::Compile => match last(&PACKAGE) {
            Some(package) => format!("It does not compile, for want of {package}"),
            None => "It does not compile".into(),
        },
        DiagnosticKind::Plugin => format!("The plugin {} fails", last(&PLUGIN).unwrap_or_default()),
        DiagnosticKind::Test => with_exception("Tests fail"),
        DiagnosticKind::Startup => with_exception("The application does not run as before"),
        DiagnosticKind::ClassVersion => "Classes are not compiled for the target".into(),
        DiagnosticKind::Timeout => "The build runs out of time".into(),
        _ => head(&problem.message, 200).to_owned(),
    }
}

pub fn of_error(error: &Error) -> String {
    match error {
        Error::NoPom(_) | Error::Gradle(_) => "It is no Maven project".into(),
        Error::BrokenXml { .. } => "A POM is not well-formed".into(),
        Error::TargetBelowLevel { .. } | Error::UnsupportedLevel(_) => "Its Java level is too high".into(),
        Error::Baseline { .. } => "It does not build on its own JDK".into(),
        Error::Repository(_) => "Dependencies cannot be fetched".into(),
        Error::Git { .. } => "Its repository cannot be fetched".into(),
        Error::Io { cause, .. } => format!("A file cannot be used: {cause}"),
        other => head(other.to_string().lines().next().unwrap_or_default(), 200).to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_differs_between_projects_is_left_out() {
        let cause = |kind, message: &str| of_problem(&Diagnostic::new(kind, Some("a/pom.xml".into()), message));
        let cases = [
            (DiagnosticKind::Test, "a.T#m no longer passes: java.lang.LinkageError: a/B", "Tests fail: LinkageError"),
            (DiagnosticKind::Test, "a.T#m no longer passes: it did not run", "Tests fail"),
            (DiagnosticKind::Plugin, "g:old-plugin:1.2:run failed: x", "The plugin old-plugin fails"),
            (DiagnosticKind::Compile, "package sun.awt.x does not exist", "It does not compile, for want of sun.awt"),
        ];
        cases.into_iter().for_each(|(kind, message, expected)| assert_eq!(cause(kind, message), expected));
    }
}
