//! `str_replace_editor`.

use std::io::ErrorKind;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;

use super::read::numbered;
use super::text::with_lf;
use super::{Desk, FileProblem, LARGEST_TEXT, Text, clip};
use crate::ToolError;
use crate::task::lock;

pub(super) const DESCRIPTION: &str = "Edits a text file. `str_replace` replaces `old_str`, which must occur exactly once, \
    by `new_str`. `insert` puts `new_str` after line `insert_line`. `create` writes `file_text` as the whole file. Read \
    an existing file with read_file first. Line endings and the encoding are kept for you.";

/// Lines shown before and after an edit.
const CONTEXT: usize = 2;
const LONGEST_ECHO: usize = 12;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    /// What to do; `str_replace` if left out.
    #[serde(default)]
    command: Verb,
    /// The file, from the project's root.
    path: String,
    /// For `str_replace`: the exact text to replace, with its whitespace and without line numbers.
    old_str: Option<String>,
    /// For `str_replace` and `insert`: the new text. Empty deletes `old_str`.
    new_str: Option<String>,
    /// For `insert`: the line to insert after; 0 is the start of the file.
    insert_line: Option<usize>,
    /// For `create`: the file's content.
    file_text: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verb {
    #[default]
    StrReplace,
    Insert,
    Create,
}

pub(super) fn run(desk: &Desk, edit: Edit) -> Result<String, ToolError> {
    let (root, path) = (&desk.files.root, &edit.path);
    let at = |problem: FileProblem| problem.at(path);
    let refuse = |reason: &str| ToolError::Failed(format!("{path}: {reason}"));
    let real = root.resolve(path.as_ref()).map_err(at)?;
    root.check_writable(&real).map_err(at)?;

    let _editing = lock(&desk.files.editing);
    let before = match root.read(&real, LARGEST_TEXT) {
        Err(FileProblem::Io(cause)) if cause.kind() == ErrorKind::NotFound && edit.command == Verb::Create => None,
        read => Some(read.map_err(at)?),
    };
    let text = Text::decode(before.as_deref().unwrap_or_default(), desk.files.charset).map_err(at)?;
    match before.as_ref().map_or(Some(true), |content| desk.is_current(&real, content)) {
        None => return Err(refuse("read it with read_file before you edit it")),
        Some(false) => return Err(refuse("it has changed since you read it; read it again with read_file")),
        Some(true) => {}
    }

    let (range, new) = edit.change(&text.lines).map_err(|reason| refuse(&reason))?;
    // Only a new file has no line ends of its own to follow.
    let written = edit.file_text.as_deref().filter(|_| before.is_none());
    let after = text.splice(range.clone(), written.unwrap_or(&new)).map_err(at)?;
    root.write(&real, &after).map_err(at)?;
    desk.remember(real, &after);

    if edit.command == Verb::Create {
        return Ok(format!("Wrote {path}."));
    }
    let first = line_of(&text.lines, range.start);
    let shown = first.saturating_sub(CONTEXT)..first + new.lines().count().min(LONGEST_ECHO) + CONTEXT;
    let mut edited = text.lines;
    edited.replace_range(range, &new);
    Ok(format!("Edited {path}:\n{}", numbered(&edited, shown)))
}

impl Edit {
    /// The range of `text` to replace, and by what.
    fn change(&self, text: &str) -> Result<(Range<usize>, String), String> {
        let given = |value: &Option<String>, name: &str| {
            value.as_deref().map(with_lf).ok_or_else(|| format!("this command needs `{name}`"))
        };
        match self.command {
            Verb::Create => Ok((0..text.len(), given(&self.file_text, "file_text")?)),
            Verb::StrReplace => {
                let (old, new) = (given(&self.old_str, "old_str")?, given(&self.new_str, "new_str")?);
                if old == new {
                    return Err("`old_str` and `new_str` are the same, so nothing would change".into());
                }
                Ok((only_match(text, &old)?, new))
            }
            Verb::Insert => {
                let line = self.insert_line.ok_or("this command needs `insert_line`")?;
                insertion(text, line, &given(&self.new_str, "new_str")?)
            }
        }
    }
}

fn only_match(text: &str, old: &str) -> Result<Range<usize>, String> {
    let first = old.chars().next().ok_or("`old_str` is empty; to add text, use `insert` or `create`")?;
    let start = text.find(old).ok_or_else(|| format!("`old_str` is not in the file.{}", nearest(text, old)))?;
    // From the next character, since two matches may overlap.
    let next = start + first.len_utf8();
    match text[next..].find(old) {
        None => Ok(start..start + old.len()),
        Some(gap) => Err(format!(
            "`old_str` occurs more than once, first on lines {} and {}; add text around it to make it unique",
            line_of(text, start) + 1,
            line_of(text, next + gap) + 1
        )),
    }
}

fn insertion(text: &str, after_line: usize, new: &str) -> Result<(Range<usize>, String), String> {
    let lines = text.split_inclusive('\n');
    let count = lines.clone().count();
    if after_line > count {
        return Err(format!("`insert_line` must be from 0 to {count}"));
    }
    let at = lines.take(after_line).map(str::len).sum();
    let new = new.strip_suffix('\n').unwrap_or(new);
    let after_open_line = at > 0 && !text[..at].ends_with('\n');
    Ok((at..at, if after_open_line { format!("\n{new}") } else { format!("{new}\n") }))
}

/// Counted from 0.
fn line_of(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count()
}

/// Shows the lines that are most like `wanted`. Its longest line picks a few places, which are then compared whole.
fn nearest(text: &str, wanted: &str) -> String {
    const PLACES: usize = 20;
    if wanted.contains('\n') && !text.contains('\n') && text.contains('\r') {
        return " The file's lines end in a carriage return alone, so end yours that way too.".into();
    }
    let (lines, height) = (text.lines().collect::<Vec<_>>(), wanted.lines().count());
    let Some((offset, anchor)) = wanted.lines().enumerate().max_by_key(|(_, line)| line.trim().len()) else {
        return String::new();
    };
    let likeness = |a: &str, b: &str, length| strsim::sorensen_dice(&clip(a, length), &clip(b, length));
    let mut places: Vec<_> = lines.iter().map(|line| likeness(line, anchor, 200)).enumerate().collect();
    places.sort_by(|a, b| b.1.total_cmp(&a.1));

    let windows = places.iter().take(PLACES).filter(|(_, score)| *score > 0.0).map(|(index, _)| {
        let start = index.saturating_sub(offset);
        let window = start..lines.len().min(start + height);
        (likeness(&lines[window.clone()].join("\n"), wanted, 20_000), window)
    });
    let best = windows.min_by(|a, b| b.0.total_cmp(&a.0));
    best.map(|(_, window)| format!(" The nearest text is:\n{}", numbered(text, window))).unwrap_or_default()
}
