//! From the bytes of a response, split anywhere, to chunks.

use std::mem;

use serde::de::IgnoredAny;

use super::{Decoder, Out, fault, frames::Frames, sse::Sse, text::excerpt};
use crate::{Error, Quirks, Result};

/// The most bytes of one event, or of a reply that is not streamed.
const LONGEST_EVENT: usize = 64 << 20;
/// The most bytes of a stream.
const LONGEST_STREAM: usize = 1 << 30;
const BOM: &[u8] = b"\xEF\xBB\xBF";

pub(crate) struct Reader {
    framing: Framing,
    events: Events,
    binary: bool,
    read: usize,
}

/// The first bytes decide, because gateways label bodies wrongly.
enum Framing {
    Undecided(Vec<u8>),
    Whole(Vec<u8>),
    Sse(Sse),
    Frames(Frames),
}

struct Events {
    decoder: Box<dyn Decoder>,
    quirks: Quirks,
    finished: bool,
}

impl Events {
    fn read(&mut self, data: &[u8], is_error: bool, out: &mut Out) -> Result<()> {
        match data {
            _ if self.finished => {}
            _ if is_error => return Err(fault::from_event(&self.quirks, None, &String::from_utf8_lossy(data))),
            b"[DONE]" => self.finished = true,
            _ => self.finished = self.decoder.event(utf8(data)?, out)?,
        }
        Ok(())
    }
}

impl Reader {
    pub(super) fn new(decoder: Box<dyn Decoder>, quirks: Quirks, binary: bool) -> Self {
        Self {
            framing: Framing::Undecided(Vec::new()),
            events: Events { decoder, quirks, finished: false },
            binary,
            read: 0,
        }
    }

    /// Whether the provider has said that no more is coming.
    pub(crate) fn is_finished(&self) -> bool {
        self.events.finished
    }

    pub(crate) fn feed(&mut self, bytes: &[u8], out: &mut Out) -> Result<()> {
        self.read += bytes.len();
        let events = &mut self.events;
        let pending = match &mut self.framing {
            Framing::Sse(sse) => {
                sse.feed(bytes, |data, is_error| events.read(data, is_error, out)).map(|()| sse.pending())?
            }
            Framing::Frames(frames) => {
                let quirks = events.quirks;
                frames.feed(bytes, &quirks, |data| events.read(data, false, out)).map(|()| frames.pending())?
            }
            Framing::Whole(body) => {
                body.extend_from_slice(bytes);
                body.len()
            }
            Framing::Undecided(start) => {
                start.extend_from_slice(bytes);
                let held = mem::take(start);
                let mut rest = held.trim_ascii_start();
                while let Some(after) = rest.strip_prefix(BOM) {
                    rest = after.trim_ascii_start();
                }
                if BOM.starts_with(rest) {
                    *start = rest.to_vec();
                } else {
                    self.framing = match rest.first() {
                        Some(0 | 1) if self.binary => Framing::Frames(Frames::default()),
                        // Comments, and the fields `data`, `event`, `id` and `retry`.
                        Some(b':' | b'd' | b'e' | b'i' | b'r') => Framing::Sse(Sse::default()),
                        _ => Framing::Whole(Vec::new()),
                    };
                    self.feed(rest, out)?;
                }
                0
            }
        };
        if pending > LONGEST_EVENT || self.read > LONGEST_STREAM {
            return Err(Error::Malformed("it exceeds the limit of 64 MiB for an event or 1 GiB for a stream".into()));
        }
        Ok(())
    }

    pub(crate) fn end(&mut self, out: &mut Out) -> Result<()> {
        let events = &mut self.events;
        match &mut self.framing {
            // The last event may lack its blank line. If it was cut off, there is more to come than was read.
            Framing::Sse(sse) => sse.feed(b"\n\n\n", |data, is_error| match is_cut(data) && !events.finished {
                true => Err(Error::Incomplete),
                false => events.read(data, is_error, out),
            })?,
            Framing::Whole(body) if is_cut(body) => return Err(Error::Incomplete),
            Framing::Whole(body) if body.starts_with(b"{") => events.decoder.whole(utf8(body)?, out)?,
            Framing::Whole(body) => {
                let start = excerpt(&String::from_utf8_lossy(body));
                return Err(Error::Malformed(format!(
                    "it is no stream and no JSON object, so check the base URL: {start}"
                )));
            }
            Framing::Undecided(_) | Framing::Frames(_) => {}
        }
        events.decoder.end(out);
        Ok(())
    }
}

fn is_cut(json: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(json).is_err_and(|error| error.is_eof())
}

fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|error| Error::Malformed(error.to_string()))
}
