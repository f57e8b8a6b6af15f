//! A batch's table as one page, which links to each project's report.

use maud::{Html, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Row, Table};
use crate::progress::count;
use crate::report;
use crate::text::head;

pub fn page(table: &Table) -> String {
    let title = format!("{} → Java {}", count(table.projects.len(), "project"), table.to);
    let body = html! {
        h1 { (title) }
        dl { @for (state, total) in table.totals() { div { dt { (state) } dd.(state) { (total) } } } }
        @if !table.causes.is_empty() { h2 { "Failures by cause" } }
        @for group in &table.causes {
            details open {
                summary { (group.cause) " " span.quiet { "(" (group.projects.len()) ")" } }
                table {
                    @for row in table.projects.iter().filter(|row| row.cause.as_ref() == Some(&group.cause)) {
                        tr { td { (name(row)) } td.quiet { (head(row.detail.as_deref().unwrap_or_default(), 600)) } }
                    }
                }
            }
        }
        h2 { "Projects" }
        table {
            tr { th { "Project" } th { "Verdict" } th { "Tests passing" } th { "Patch" } th { "Time" } }
            @for row in &table.projects {
                tr {
                    td title=(row.source) { (name(row)) }
                    td.(row.state()) { (row.state()) }
                    @if row.verdict.is_some() {
                        td { (row.passed_before) " → " (row.passed_after) }
                        td { (count(row.patch.files, "file")) ", +" (row.patch.added) " −" (row.patch.removed) }
                        td { (format!("{:.0} s", row.seconds)) }
                    } @else { td colspan="3" {} }
                }
            }
        }
    };
    report::document(&title, &body)
}

fn name(row: &Row) -> Html {
    let folder: String =
        row.name.split('/').map(|part| format!("{}/", utf8_percent_encode(part, NON_ALPHANUMERIC))).collect();
    html! { @if row.verdict.is_some() { a href={ (folder) "report.html" } { (row.name) } } @else { (row.name) } }
}
