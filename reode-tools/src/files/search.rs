//! `search` and `list_files`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use encoding_rs_io::DecodeReaderBytesBuilder;
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Desk, FileError, LARGEST_TEXT, Selection, clip};
use crate::ToolError;
use crate::task::lock;

pub(super) const SEARCH: &str = "Finds the lines that match a regular expression, as `path:line:text`. Skips binary \
    files, .git and what .gitignore names, unless `path` is in there.";
pub(super) const LIST: &str = "Lists the files in a folder and all its subfolders. Skips .git and what .gitignore names, unless `path` is in there.";

const MOST_MATCHES: usize = 200;
const MOST_FILES: usize = 1000;
const LONGEST_LINE: usize = 300;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    /// A regular expression in ripgrep's syntax, matched within one line.
    pattern: String,
    /// The file or folder to search; the project's root if left out.
    path: Option<String>,
    /// Only files that match this, such as `*.rs` or `src/**/*.{c,h}`. A leading `!` excludes them.
    glob: Option<String>,
    /// Whether upper and lower case are the same.
    ignore_case: Option<bool>,
    /// Whether `pattern` is plain text.
    literal: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct List {
    /// The folder to list; the project's root if left out.
    path: Option<String>,
    /// Only files that match this, such as `*.rs` or `src/**/*.{c,h}`. A leading `!` excludes them.
    glob: Option<String>,
}

pub(super) fn search(desk: &Desk, search: Search) -> Result<String, ToolError> {
    let Search { pattern, path, glob, ignore_case, literal } = search;
    let matcher = RegexMatcherBuilder::new()
        .case_insensitive(ignore_case.unwrap_or(false))
        .fixed_strings(literal.unwrap_or(false))
        .multi_line(true)
        .crlf(true)
        .build(&pattern)
        .map_err(|error| ToolError::Failed(format!("{error}\nTo search for plain text, set `literal`.")))?;
    // The searcher's own setting would let the encoding outrank a UTF-8 byte order mark.
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(Some(desk.files.charset.encoding).filter(|it| *it != encoding_rs::UTF_8));
    decoder.bom_override(true).strip_bom(true);
    let mut builder = SearcherBuilder::new();
    builder
        .bom_sniffing(false)
        .line_terminator(LineTerminator::crlf())
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(LARGEST_TEXT as usize));

    let (first, idle) = (First::new(MOST_MATCHES), Mutex::new(Vec::new()));
    let selection = Selection::new(glob.as_deref()).map_err(ToolError::failed)?;
    let faults = desk.files.walk(path.unwrap_or_default().as_ref(), &selection, &|found| {
        if found.is_link || first.is_past(found.path) {
            return Ok(());
        }
        // Each has buffers that are worth keeping from file to file.
        let spare = lock(&idle).pop();
        let (mut searcher, matcher) = spare.unwrap_or_else(|| (builder.build(), matcher.clone()));
        let sink = sinks::Bytes(|number, line| {
            let start = matcher.find(line).ok().flatten().map_or(0, |it| it.start());
            Ok(first.offer(found.path, number, format!(":{number}:{}", excerpt(line, start))))
        });
        searcher.search_reader(&matcher, decoder.build(found.open()?), sink)?;
        lock(&idle).push((searcher, matcher));
        Ok(())
    })?;
    Ok(first.report("matches", &faults))
}

pub(super) fn list(desk: &Desk, List { path, glob }: List) -> Result<String, ToolError> {
    let first = First::new(MOST_FILES);
    let selection = Selection::new(glob.as_deref()).map_err(ToolError::failed)?;
    let faults = desk.files.walk(path.unwrap_or_default().as_ref(), &selection, &|found| {
        first.offer(found.path, 0, if found.is_link { " (symlink)" } else { "" }.into());
        Ok(())
    })?;
    Ok(first.report("files", &faults))
}

/// The line, or of a long one the part around the offset `start`.
fn excerpt(line: &[u8], start: usize) -> String {
    let skipped = if start < LONGEST_LINE { 0 } else { start - LONGEST_LINE / 4 };
    let text = String::from_utf8_lossy(&line[skipped..line.len().min(skipped + 5 * LONGEST_LINE)]);
    let text = clip(text.trim_end_matches(['\r', '\n']), LONGEST_LINE);
    if skipped == 0 { text } else { format!("[...] {}", text.trim_start_matches(char::REPLACEMENT_CHARACTER)) }
}

/// The first results by path and line, in whatever order they are found. One more is kept, to know that there are more.
struct First {
    limit: usize,
    kept: Mutex<BTreeMap<(PathBuf, u64), String>>,
}

impl First {
    fn new(limit: usize) -> Self {
        Self { limit, kept: Mutex::default() }
    }

    fn is_past(&self, path: &Path) -> bool {
        let kept = lock(&self.kept);
        kept.len() > self.limit && kept.last_key_value().is_some_and(|((last, _), _)| last.as_path() < path)
    }

    /// Returns whether a later line of the file could still be kept.
    fn offer(&self, path: &Path, line: u64, rest: String) -> bool {
        let mut kept = lock(&self.kept);
        kept.insert((path.into(), line), rest);
        kept.len() <= self.limit + 1 || kept.pop_last().is_some_and(|((last, at), _)| (&*last, at) != (path, line))
    }

    fn report(&self, what: &str, faults: &[FileError]) -> String {
        let kept = lock(&self.kept);
        let results = kept.iter().take(self.limit).map(|((path, _), rest)| format!("{}{rest}", path.display()));
        let mut lines: Vec<_> = results.collect();
        if kept.is_empty() {
            lines.push(format!("[No {what}.]"));
        } else if kept.len() > self.limit {
            lines.push(format!("[These are the first {} {what}. Narrow it with `path` or `glob`.]", self.limit));
        }
        if let Some(fault) = faults.first() {
            lines.push(format!("[{} could not be read, such as {fault}]", faults.len()));
        }
        lines.join("\n")
    }
}
