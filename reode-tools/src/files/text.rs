//! Between a file's bytes and its text, with nothing lost on the way back.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::{FileProblem, UnknownEncoding};

/// An encoding as the caller named it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Charset {
    pub encoding: &'static Encoding,
    name: &'static str,
    /// encoding_rs reads ASCII and Latin-1 as windows-1252, whose further characters their other readers lack.
    highest: char,
}

impl Charset {
    pub fn utf8() -> Self {
        Self::of(UTF_8)
    }

    fn of(encoding: &'static Encoding) -> Self {
        Self { encoding, name: encoding.name(), highest: char::MAX }
    }

    pub fn named(label: &str) -> Result<Self, UnknownEncoding> {
        let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or(UnknownEncoding(label.into()))?;
        Ok(match label.to_ascii_lowercase() {
            label if encoding != WINDOWS_1252 || label.contains("1252") => Self::of(encoding),
            label if label.contains("ascii") => Self { encoding, name: "US-ASCII", highest: '\x7f' },
            _ => Self { encoding, name: "ISO-8859-1", highest: 'ÿ' },
        })
    }

    fn decode(self, bytes: &[u8]) -> Option<String> {
        self.encoding.decode_without_bom_handling_and_without_replacement(bytes).map(Into::into)
    }

    fn encode(self, text: &str) -> Vec<u8> {
        // encoding_rs only reads UTF-16.
        match self.encoding {
            it if it == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            it if it == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            it => it.encode(text).0.into(),
        }
    }

    fn holds(self, character: char) -> bool {
        let text = character.to_string();
        character <= self.highest && self.decode(&self.encode(&text)) == Some(text)
    }
}

/// A decoded file.
pub(super) struct Text<'a> {
    /// With LF line ends and no byte order mark.
    pub lines: String,
    /// As it was written.
    exact: String,
    charset: Charset,
    bom: &'a [u8],
    body: &'a [u8],
}

impl<'a> Text<'a> {
    /// A byte order mark is the file's own word on its encoding, and outranks the caller's.
    pub fn decode(bytes: &'a [u8], named: Charset) -> Result<Self, FileProblem> {
        let (charset, mark) = Encoding::for_bom(bytes).map_or((named, 0), |(it, length)| (Charset::of(it), length));
        let (bom, body) = bytes.split_at(mark);
        match charset.decode(body) {
            Some(exact) if !exact.contains('\0') => Ok(Self { lines: with_lf(&exact), exact, charset, bom, body }),
            None if !body.contains(&0) => Err(FileProblem::Undecodable(charset.name.into())),
            _ => Err(FileProblem::Binary),
        }
    }

    /// The file's bytes once `range` of [`lines`](Self::lines) has become `new`, whose line ends are LF.
    pub fn splice(&self, range: Range<usize>, new: &str) -> Result<Vec<u8>, FileProblem> {
        let Self { exact, charset, .. } = self;
        if charset.encode(exact) != self.body {
            return Err(FileProblem::Unstable(charset.name.into()));
        }
        // What the old and the new text share at either end keeps its own line ends.
        let old = &self.lines[range.clone()];
        let head = shared(old.chars(), new.chars());
        let tail = shared(old[head..].chars().rev(), new[head..].chars().rev());
        let new = &new[head..new.len() - tail];
        if let Some(character) = new.chars().find(|&it| it == '\0' || !it.is_ascii() && !charset.holds(it)) {
            return Err(FileProblem::Unencodable(charset.name.into(), character));
        }

        let (start, end) = (self.offset(range.start + head), self.offset(range.end - tail));
        let nearest_end = exact[start..].find('\n').map(|at| start + at).or_else(|| exact.rfind('\n'));
        let line_end = if nearest_end.is_some_and(|at| exact[..at].ends_with('\r')) { "\r\n" } else { "\n" };
        let edited = [&exact[..start], &new.replace('\n', line_end), &exact[end..]].concat();
        Ok([self.bom, &charset.encode(&edited)].concat())
    }

    /// Where an offset into `lines` lies in `exact`.
    fn offset(&self, offset: usize) -> usize {
        let ends = self.exact.match_indices("\r\n").enumerate();
        offset + ends.take_while(|(earlier, (at, _))| at - earlier < offset).count()
    }
}

pub(super) fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// The length in bytes of what both begin with.
fn shared(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).map(|(it, _)| it.len_utf8()).sum()
}

/// `text` up to `limit` characters, with a mark if it was longer.
pub(crate) fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{} [...]", &text[..end]),
        None => text.into(),
    }
}
