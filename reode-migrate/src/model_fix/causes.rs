//! A build's problems as a model reads them: those with one cause are shown as one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;
use reode_harness::Verification;

use crate::maven::{self, Diagnostic, DiagnosticKind};
use crate::pipeline::Validation;
use crate::text::{head, pattern};

const CAUSES_SHOWN: usize = 20;
/// How many of them come with their stack trace or output.
const DETAILS_SHOWN: usize = 5;
const PLACES_SHOWN: usize = 5;
const MEMBERS_SHOWN: usize = 8;

pub fn verification(validation: &Validation) -> Verification {
    let Validation { diagnostics, build, .. } = validation;
    Verification {
        problems: diagnostics.len(),
        progress: build.succeeded.into(),
        fingerprint: maven::fingerprint(diagnostics),
        text: describe(diagnostics),
    }
}

/// The problems by cause, in the order in which the causes first show.
pub fn grouped(diagnostics: &[Diagnostic]) -> Vec<Vec<&Diagnostic>> {
    let (mut groups, mut places) = (Vec::<Vec<_>>::new(), BTreeMap::new());
    for diagnostic in diagnostics {
        let at = *places.entry((diagnostic.kind, cause(diagnostic))).or_insert(groups.len());
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(diagnostic);
    }
    groups
}

/// The symbol that the compiler cannot find, as `method setName`.
fn missing_symbol(diagnostic: &Diagnostic) -> Option<&str> {
    static SYMBOL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^cannot find symbol.*?symbol: (\w+ [^\s(]+)"));
    Some(SYMBOL.captures(&diagnostic.message)?.get(1)?.as_str())
}

fn cause(diagnostic: &Diagnostic) -> String {
    // When an annotation processor does not run, each member that it would have made is missing under its own name.
    static GENERATED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^method (?:(?:get|set|is|with)[A-Z]|builder$|toBuilder$)|^variable log$"));
    match (missing_symbol(diagnostic), diagnostic.message.split_once(": ")) {
        (Some(symbol), _) if GENERATED.is_match(symbol) => "accessors".to_owned(),
        (Some(symbol), _) => symbol.to_owned(),
        // Without the test's name.
        (None, Some((_, how))) if diagnostic.kind == DiagnosticKind::Test => maven::normalise(how),
        (None, _) => maven::normalise(&diagnostic.message),
    }
}

fn describe(diagnostics: &[Diagnostic]) -> String {
    let (groups, mut text) = (grouped(diagnostics), String::new());
    for (group, number) in groups.iter().zip(1..=CAUSES_SHOWN) {
        let (first, others) = (group[0], &group[1..]);
        let _ = writeln!(text, "{number}. {}", head(&first.to_string(), 1000));
        if !others.is_empty() {
            let place = |it: &&Diagnostic| match (it.kind, &it.file, it.line) {
                (DiagnosticKind::Test, ..) => it.message.split(' ').next().map(str::to_owned),
                (_, Some(file), Some(line)) => Some(format!("{file}:{line}")),
                (_, file, _) => file.clone(),
            };
            let places: Vec<_> = others.iter().filter_map(place).take(PLACES_SHOWN).collect();
            let _ = writeln!(text, "   And {} more with the same cause, such as: {}", others.len(), places.join(", "));
        }
        let members: BTreeSet<_> = group.iter().filter_map(|it| missing_symbol(it)).collect();
        if members.len() > 1 {
            let members: Vec<_> = members.into_iter().take(MEMBERS_SHOWN).collect();
            let _ =
                writeln!(text, "   All are members that an annotation processor often makes: {}", members.join(", "));
        }
        if number <= DETAILS_SHOWN {
            text.extend(head(&first.detail, 4000).lines().map(|line| format!("   | {line}\n")));
        }
    }
    if groups.len() > CAUSES_SHOWN {
        let _ = writeln!(text, "And {} more causes.", groups.len() - CAUSES_SHOWN);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forty_errors_with_one_cause_are_shown_as_one() {
        let missing = |at, symbol: &str| {
            let message = format!("cannot find symbol symbol: {symbol} location: class C{at}");
            Diagnostic {
                line: Some(at),
                ..Diagnostic::new(DiagnosticKind::Compile, Some(format!("C{at}.java")), message)
            }
        };
        let lost = |name, how| Diagnostic::new(DiagnosticKind::Test, None, format!("T#{name} no longer passes: {how}"));
        let accessors = (0..40).map(|at| missing(at, &format!("method {}Field{at}(int)", ["get", "set"][at % 2])));
        let others = [missing(1, "class Encoder"), missing(2, "class Encoder"), missing(3, "class Decoder")];
        let tests =
            [lost("a", "NoClassDefFoundError: X"), lost("b", "NoClassDefFoundError: X"), lost("c", "AssertionError")];
        let all: Vec<_> = accessors.chain(others).chain(tests).collect();
        assert_eq!(grouped(&all).iter().map(Vec::len).collect::<Vec<_>>(), [40, 2, 1, 2, 1]);
        let text = describe(&all);
        assert!(text.contains("And 39 more with the same cause") && text.lines().count() == 9, "{text}");
    }
}
