//! Server-sent events. Only whole lines are read, so a character that is split between reads stays whole.

use std::mem;

use crate::Result;

#[derive(Default)]
pub(super) struct Sse {
    /// The start of a line whose end has not come.
    line: Vec<u8>,
    data: Vec<u8>,
    is_error: bool,
    after_cr: bool,
}

impl Sse {
    /// Calls `event` with the data of each event that `bytes` completes, and whether it is named `error`.
    pub(super) fn feed(&mut self, mut bytes: &[u8], mut event: impl FnMut(&[u8], bool) -> Result<()>) -> Result<()> {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            let (line, rest) = bytes.split_at(end);
            let ends_crlf = self.after_cr && line.is_empty() && self.line.is_empty() && rest[0] == b'\n';
            (self.after_cr, bytes) = (rest[0] == b'\r', &rest[1..]);
            if !self.line.is_empty() {
                self.line.extend_from_slice(line);
                let whole = mem::take(&mut self.line);
                self.field(&whole);
            } else if !line.is_empty() {
                self.field(line);
            } else if !ends_crlf {
                let (data, is_error) = (self.data.trim_ascii(), mem::take(&mut self.is_error));
                if !data.is_empty() {
                    event(data, is_error)?;
                }
                self.data.clear();
            }
        }
        self.line.extend_from_slice(bytes);
        Ok(())
    }

    fn field(&mut self, line: &[u8]) {
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.is_error = name.trim_ascii() == b"error";
        }
    }

    /// The bytes that wait for the end of their event.
    pub(super) fn pending(&self) -> usize {
        self.line.len() + self.data.len()
    }
}
