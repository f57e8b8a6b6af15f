//! The report as one page that needs nothing else. Maud escapes all that the project wrote.

use std::fmt::Display;

use maud::{DOCTYPE, Html, html};

use super::wording::dollars;
use super::{Attempt, BuildSummary, Report};
use crate::progress::count;
use crate::startup::{Start, Startup};
use crate::text::head;

/// The most entries of one list on the page; `report.json` has them all.
const SHOWN: usize = 200;
/// The most lines of the diff on the page; `patch.diff` has them all.
const DIFF_LINES: usize = 20_000;

pub fn page(report: &Report, diff: &str) -> String {
    let name = report.project.file_name().unwrap_or_default().display();
    let title = format!("{name}: Java {} → {}", report.from, report.to);
    let body = html! {
        h1 { span.verdict.(report.verdict) { (report.verdict) } (title) }
        p { (report.grounds()) @if report.applied { " The patch is applied." } }
        (scorecard(report))
        (section("Broken integrity rules", &report.violations))
        (problems(report))
        (section("Removed with what a library dropped", &report.forced_out))
        (changes(report))
        (tests(report))
        (startup(report))
        (section("What the proof leaves out", &report.gaps()))
        (timeline(report))
        (readiness(report))
        h2 { "Diff" }
        (patch(diff))
        (section(&format!("Risks found beforehand (clarity {:.2})", report.clarity), &report.risks))
        (section("What a model said about the risks", &report.questions))
        h2 { "Sandbox" }
        @if report.sandbox.is_empty() { p.warn { "The builds ran with no guarantee from REODE." } } @else { (list(&report.sandbox)) }
    };
    document(&format!("{}: {title}", report.verdict), &body)
}

/// A page in the reports' style, which may load nothing.
pub fn document(title: &str, body: &Html) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (Html::from_already_escaped_const(include_str!("style.css"))) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

fn list<T: Display>(items: &[T]) -> Html {
    html! {
        ul {
            @for item in items.iter().take(SHOWN) { li { (item) } }
            @if items.len() > SHOWN { li.quiet { "and " (items.len() - SHOWN) " more in report.json" } }
        }
    }
}

fn section<T: Display>(title: &str, items: &[T]) -> Html {
    html! { @if !items.is_empty() { h2 { (title) } (list(items)) } }
}

fn scorecard(report: &Report) -> Html {
    let Report { build, tests, classes, patch, .. } = report;
    let on_target = classes.get(&report.to.level()).copied().unwrap_or_default();
    let all: usize = classes.values().sum();
    let cards = [
        ("Build", if build.succeeded { "passes" } else { "fails" }.to_owned(), Some(build.succeeded)),
        (
            "Tests passing",
            format!("{} → {}", tests.passed_before, tests.passed_after),
            (tests.passed_before > 0).then_some(tests.lost.is_empty()),
        ),
        ("Class version", format!("{on_target} of {all} at {}", report.to), (all > 0).then_some(on_target == all)),
        ("Integrity", count(report.violations.len(), "violation"), Some(report.violations.is_empty())),
        ("Patch", format!("{}, +{} −{}", count(patch.files, "file"), patch.added, patch.removed), None),
        ("Time", format!("{:.0} s", report.seconds), None),
        ("Cost", dollars(report.cost_usd), None),
    ];
    html! { dl { @for (name, value, good) in cards { div { dt { (name) } dd.good[good == Some(true)].bad[good == Some(false)] { (value) } } } } }
}

fn problems(report: &Report) -> Html {
    html! {
        @if !report.problems.is_empty() {
            h2 { "What is left" }
            @if let Some(why) = &report.stopped { p { "The fix loop stopped because " (why) "." } }
            @for problem in report.problems.iter().take(SHOWN) {
                @if problem.detail.is_empty() { p { (problem) } } @else { details { summary { (problem) } pre { span { (problem.detail) } } } }
            }
        }
    }
}

fn changes(report: &Report) -> Html {
    html! {
        @if !report.changes.is_empty() {
            h2 { "Changes" }
            table {
                tr { th { "Rule" } th { "Reason and files" } }
                @for change in &report.changes {
                    tr {
                        td { code { (change.rule) } }
                        td {
                            (change.reason)
                            @if let Some(caution) = &change.caution { p.warn { (caution) } }
                            p.quiet { code { (change.files.iter().map(String::as_str).collect::<Vec<_>>().join(", ")) } }
                        }
                    }
                }
            }
        }
    }
}

fn tests(Report { tests, baseline, build, databases, coverage, .. }: &Report) -> Html {
    html! {
        h2 { "Tests" }
        table {
            tr { th {} th { "Before, on JDK " (baseline.jdk) } th { "After, on JDK " (build.jdk) } }
            tr { td { "Pass" } td { (tests.passed_before) } td { (tests.passed_after) } }
            tr { td { "Fail" } td { (tests.failed_before.len()) } td { (tests.failed_after.len()) } }
            @if let Some(coverage) = coverage {
                tr { td { "Line coverage" } @for lines in [coverage.before, coverage.after] { td { (format!("{:.1}%", lines.percent())) } } }
            }
        }
        @if !databases.is_empty() { p.quiet { "Each build had a throw-away " (databases.join(" and ")) "." } }
        @if !tests.lost.is_empty() { details open { summary.bad { (tests.lost.len()) " lost" } (list(&tests.lost)) } }
        @if !tests.failed_before.is_empty() {
            details { summary { (tests.failed_before.len()) " already failed, which does not count against the upgrade" } (list(&tests.failed_before)) }
        }
    }
}

fn startup(report: &Report) -> Html {
    let starts = |start: &Start| if start.started { "starts" } else { "does not start" };
    html! {
        @if !report.startup.is_empty() { h2 { "Start-up check" } }
        @for Startup { module, before, after } in &report.startup {
            table {
                tr { th { code { (module) } } th { "Before: " (starts(before)) } th { "After: " (after.as_ref().map_or("not tried", starts)) } }
                @for (path, status) in &before.routes {
                    @let now = after.as_ref().and_then(|after| after.routes.get(path));
                    tr { td { code { "GET " (path) } } td { (status) } td.bad[now != Some(status)] { @if let Some(now) = now { (now) } } }
                }
            }
        }
    }
}

fn timeline(report: &Report) -> Html {
    let build = |build: &BuildSummary| html! { td.short { a href=(build.log) { "JDK " (build.jdk) } ", " (format!("{:.0} s", build.seconds)) } };
    html! {
        h2 { "Timeline" }
        table {
            tr { th { "Round" } th { "Changed" } th { "Build" } th { "Result" } }
            tr { td { "Baseline" } td.quiet { "nothing" } (build(&report.baseline)) td { (count(report.tests.passed_before, "test")) " passing" } }
            @for (attempt, number) in report.attempts.iter().zip(1..) {
                tr {
                    td { (number) }
                    td style="min-width: 14rem" {
                        (attempt.rules.join(", "))
                        (by_model(attempt))
                        @if !attempt.withdrawn.is_empty() { p.warn { "withdrawn: " (attempt.withdrawn.join(", ")) } }
                    }
                    (build(&attempt.build))
                    @match &attempt.first_problem {
                        _ if !attempt.violations.is_empty() => td { span.bad { "rolled back" } (list(&attempt.violations)) },
                        Some(first) => td { span.bad { (count(attempt.problems, "problem")) } p.quiet { (head(first, 300)) } },
                        None => td.good { "passes" },
                    }
                }
            }
        }
    }
}

fn by_model(attempt: &Attempt) -> Html {
    html! {
        @if let Some(model) = &attempt.model {
            code { (model) } ", cost " (dollars(attempt.cost_usd))
            @if let Some(hypothesis) = &attempt.hypothesis { p { (hypothesis) } }
            @if let Some(why) = &attempt.interrupted { p.warn { "stopped early: " (why) } }
            @if attempt.edits.is_empty() { p.quiet { "no edits" } }
            @for edit in attempt.edits.iter().take(SHOWN) {
                details { summary { code { (edit.path) } } (hunks(head(&edit.diff, 20_000).lines())) }
            }
        }
    }
}

fn hunks<'a>(lines: impl Iterator<Item = &'a str>) -> Html {
    html! { pre { @for line in lines { span.good[line.starts_with('+')].bad[line.starts_with('-')].quiet[line.starts_with('@')] { (line) } } } }
}

fn readiness(Report { readiness, .. }: &Report) -> Html {
    fn row<T: Display>(name: &str, items: &[T]) -> Html {
        html! { tr { td { (name) } td { @if items.is_empty() { "none" } @else { (list(items)) } } } }
    }
    html! {
        h2 { "Deployment readiness" }
        table {
            (row("New JVM flags", &readiness.jvm_flags))
            (row("Servlet container", readiness.servlet_container.as_slice()))
            (row("Stale jars to delete", &readiness.stale_jars))
            (row("Properties no longer read", &readiness.unread_properties))
            (row("Secrets in the tree", &readiness.secrets))
            (row("Home-directory paths", &readiness.home_paths))
            tr { td { "README" } td { @if readiness.readme { "present" } @else { span.warn { "missing" } } } }
        }
    }
}

fn patch(diff: &str) -> Html {
    let lines: Vec<_> = diff.lines().take(DIFF_LINES).collect();
    let starts: Vec<_> = (0..lines.len()).filter(|&at| matches!(lines[at..], [old, new, hunk, ..] if old.starts_with("--- ") && new.starts_with("+++ ") && hunk.starts_with("@@"))).collect();
    let files = starts
        .iter()
        .zip(starts.iter().skip(1).chain([&lines.len()]))
        .map(|(&start, &end)| &lines[start..end])
        .collect::<Vec<_>>();
    html! {
        @for file in files {
            details open {
                summary { code { (file[1].strip_prefix("+++ b/").or(file[0].strip_prefix("--- a/")).unwrap_or(file[1])) } }
                (hunks(file[2..].iter().copied()))
            }
        }
        @if lines.is_empty() { p { "Nothing changed." } } @else if lines.len() == DIFF_LINES { p.quiet { "The rest is in patch.diff." } }
    }
}
