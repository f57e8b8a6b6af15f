//! `read_file`.

use std::num::NonZeroUsize;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Desk, FileProblem, LARGEST_TEXT, Text, clip};
use crate::ToolError;

pub(super) const DESCRIPTION: &str = "Reads a text file. Each line comes after its number and a tab, which are not part \
    of the file. A long file comes in parts; the result says where to go on.";

const MOST_LINES: usize = 2000;
const MOST_BYTES: usize = 64 << 10;
const LONGEST_LINE: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Read {
    /// The file, from the project's root.
    path: String,
    /// The first line to show, counted from 1.
    start_line: Option<NonZeroUsize>,
    /// The last line to show.
    end_line: Option<NonZeroUsize>,
}

pub(super) fn run(desk: &Desk, Read { path, start_line, end_line }: Read) -> Result<String, ToolError> {
    let at = |problem: FileProblem| problem.at(&path);
    let real = desk.files.root.resolve(path.as_ref()).map_err(at)?;
    let bytes = desk.files.root.read(&real, LARGEST_TEXT).map_err(at)?;
    let text = Text::decode(&bytes, desk.files.charset).map_err(at)?.lines;

    let count = text.lines().count();
    let range = start_line.map_or(0, |line| line.get() - 1)..end_line.map_or(count, |line| line.get().min(count));
    if range.is_empty() && count > 0 {
        return Err(ToolError::Failed(format!("{path}: no line is in that range; the lines are 1 to {count}")));
    }
    desk.remember(real, &bytes);
    Ok(if count == 0 { "[The file is empty.]".into() } else { numbered(&text, range) })
}

/// The lines in `range`, counted from 0, as far as one result has room.
pub(super) fn numbered(text: &str, range: Range<usize>) -> String {
    let mut shown = String::new();
    for (index, line) in text.lines().enumerate().take(range.end).skip(range.start) {
        let number = index + 1;
        if index - range.start == MOST_LINES || shown.len() > MOST_BYTES {
            return format!("{shown}[The file has {} lines. Go on with start_line {number}.]", text.lines().count());
        }
        shown += &format!("{number}\t{}\n", clip(line, LONGEST_LINE));
    }
    shown
}
