//! A file's text, and edits to it that leave every other byte alone.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use regex::Regex;
use serde::{Deserialize, Serialize};

/// Compiles a regular expression that is written in this crate.
#[expect(clippy::expect_used, reason = "the expression is a constant, not input")]
pub fn pattern(expression: &str) -> Regex {
    Regex::new(expression).expect("a valid regular expression")
}

/// As much of `text` as fits in `bytes`.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Whether `text` is `pattern`, in which `*` stands for anything.
pub fn glob(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(rest) = parts.next().and_then(|first| text.strip_prefix(first)) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)).is_some_and(|rest| rest.ends_with(last))
}

/// Fills in each `${name}` that is known.
pub fn interpolate(text: &str, lookup: impl Fn(&str) -> Option<String>) -> String {
    let mut pieces = text.split("${");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(name, rest)| Some((lookup(name)?, rest))) {
            Some((value, rest)) => result.extend([&value, rest]),
            None => result.extend(["${", piece]),
        }
    }
    result
}

/// A replacement in decoded text. Its line ends are `\n`; they are written in the file's own style.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement {
    pub range: Range<usize>,
    pub text: String,
}

impl Replacement {
    pub fn new(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }

    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::new(at..at, text)
    }
}

/// A replacement in a file's bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Splice {
    pub range: Range<usize>,
    pub bytes: Vec<u8>,
}

/// Applies splices that are in order and do not overlap. `None` if they do not fit `bytes`.
pub fn spliced(bytes: &[u8], splices: &[Splice]) -> Option<Vec<u8>> {
    let mut result = Vec::with_capacity(bytes.len());
    let mut done = 0;
    for splice in splices {
        result.extend_from_slice(bytes.get(done..splice.range.start)?);
        result.extend_from_slice(&splice.bytes);
        done = splice.range.end;
    }
    result.extend_from_slice(bytes.get(done..)?);
    Some(result)
}

/// Decoded text that remembers its bytes, so that even bytes which did not decode survive an edit.
#[derive(Debug)]
pub struct Text {
    bytes: Vec<u8>,
    text: String,
    encoding: &'static Encoding,
    only_cr: bool,
}

impl Text {
    /// A byte order mark overrides `encoding`.
    pub fn decode(bytes: Vec<u8>, encoding: &'static Encoding) -> Self {
        let (text, encoding, _) = encoding.decode(&bytes);
        let only_cr = text.contains('\r') && !text.contains('\n');
        // A lone CR ends a line for XML and for Java, so it must for their parsers here.
        let text = text.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n");
        Self { bytes, text, encoding, only_cr }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The line that holds `offset`, counted from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }

    /// The white space before `offset`, if nothing else precedes it on its line.
    pub fn indent_at(&self, offset: usize) -> Option<&str> {
        let before = &self.text[..offset];
        let rest = before.trim_end_matches([' ', '\t']);
        (rest.is_empty() || rest.ends_with('\n')).then(|| &before[rest.len()..])
    }

    /// Deletes `range`, and its lines too if nothing else is on them.
    pub fn deletion(&self, range: Range<usize>) -> Replacement {
        let rest = self.text[range.end..].trim_start_matches([' ', '\t', '\r']);
        match (self.indent_at(range.start), rest.strip_prefix('\n')) {
            (Some(indent), Some(rest)) => {
                Replacement::new(range.start - indent.len()..self.text.len() - rest.len(), "")
            }
            _ => Replacement::new(range, ""),
        }
    }

    /// Turns replacements into splices. A repeat, or one that overlaps an earlier one, is dropped.
    pub fn splices(&self, mut replacements: Vec<Replacement>) -> Vec<Splice> {
        replacements.sort_by_key(|replacement| (replacement.range.start, replacement.range.end));
        let mut kept: Vec<Replacement> = Vec::new();
        for replacement in replacements {
            let repeats = kept.iter().rev().take_while(|k| k.range == replacement.range).any(|k| *k == replacement);
            let overlaps = kept.last().is_some_and(|last| replacement.range.start < last.range.end);
            if !repeats && !overlaps && self.text[replacement.range.clone()] != replacement.text {
                kept.push(replacement);
            }
        }
        let mut byte_offset = self.byte_offsets();
        let splice = |Replacement { range, text }| Splice {
            bytes: self.encode(&text, range.start),
            range: byte_offset(range.start)..byte_offset(range.end),
        };
        kept.into_iter().map(splice).collect()
    }

    /// Encodes `text` with the line end that is in use at `offset`.
    fn encode(&self, text: &str, offset: usize) -> Vec<u8> {
        let line_end = self.text[offset..].find('\n').map(|at| at + offset).or_else(|| self.text.rfind('\n'));
        let crlf = line_end.is_some_and(|at| self.text[..at].ends_with('\r'));
        let text = text.replace("\r\n", "\n").replace(
            '\n',
            if self.only_cr {
                "\r"
            } else if crlf {
                "\r\n"
            } else {
                "\n"
            },
        );
        match self.encoding {
            encoding if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            encoding if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            encoding => encoding.encode(&text).0.into_owned(),
        }
    }

    /// Maps rising offsets in the text to offsets in the bytes.
    fn byte_offsets(&self) -> impl FnMut(usize) -> usize {
        let mut decoder = self.encoding.new_decoder_without_bom_handling();
        let mut read = Encoding::for_bom(&self.bytes).map_or(0, |(_, length)| length);
        let mut written = 0;
        move |offset| {
            while written < offset && read < self.bytes.len() {
                written += decoder.decode_to_utf8(&self.bytes[read..=read], &mut [0; 16], false).2;
                read += 1;
            }
            // A broken sequence is only decoded together with the ASCII byte that ends it.
            read.saturating_sub(written.saturating_sub(offset))
        }
    }
}

#[cfg(test)]
mod tests {
    use encoding_rs::{GBK, SHIFT_JIS, UTF_8};

    use super::*;

    fn replace(bytes: &[u8], encoding: &'static Encoding, old: &str, new: &str) -> Vec<u8> {
        let text = Text::decode(bytes.to_vec(), encoding);
        let at = text.as_str().find(old).unwrap();
        spliced(bytes, &text.splices(vec![Replacement::new(at..at + old.len(), new)])).unwrap()
    }

    #[test]
    fn an_edit_keeps_the_encoding() {
        for encoding in [UTF_8, GBK, SHIFT_JIS] {
            let encoded = |text| encoding.encode(text).0.into_owned();
            assert_eq!(replace(&encoded("表示 1.8 能"), encoding, "1.8", "21"), encoded("表示 21 能"));
        }
    }

    #[test]
    fn an_edit_keeps_a_byte_order_mark_and_crlf() {
        assert_eq!(replace(b"\xEF\xBB\xBFa\r\nb\r\n", UTF_8, "a", "x\ny"), b"\xEF\xBB\xBFx\r\ny\r\nb\r\n");
        assert_eq!(replace(b"\xFF\xFEa\0b\0", UTF_8, "b", "cd"), b"\xFF\xFEa\0c\0d\0");
    }

    #[test]
    fn a_lone_carriage_return_ends_a_line() {
        assert_eq!(Text::decode(b"a\rb\r\nc".to_vec(), UTF_8).line_of(5), 3);
        assert_eq!(replace(b"a\rb\r", UTF_8, "b", "x\ny"), b"a\rx\ry\r");
    }

    #[test]
    fn an_edit_keeps_bytes_that_do_not_decode() {
        assert_eq!(replace(b"caf\xE9<old>\xFF", UTF_8, "<old>", "new"), b"caf\xE9new\xFF");
    }

    #[test]
    fn the_same_replacement_is_made_once() {
        let text = Text::decode(b"ab".to_vec(), UTF_8);
        let twice = vec![Replacement::insert(1, "x"), Replacement::insert(1, "y"), Replacement::insert(1, "x")];
        assert_eq!(spliced(b"ab", &text.splices(twice)).unwrap(), b"axyb");
    }
}
