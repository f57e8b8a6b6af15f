//! The binary event stream in which Bedrock wraps the events of Messages.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;

use super::{fault, text};
use crate::{Error, Quirks, Result};

/// Two lengths and their checksum.
const PRELUDE: usize = 12;
const CHECKSUM: usize = 4;

#[derive(Default)]
pub(super) struct Frames {
    buffer: Vec<u8>,
}

impl Frames {
    /// Calls `event` with each event that `bytes` completes.
    pub(super) fn feed(
        &mut self,
        bytes: &[u8],
        quirks: &Quirks,
        mut event: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        self.buffer.extend_from_slice(bytes);
        let mut rest = &self.buffer[..];
        while let Some(prelude) = rest.get(..PRELUDE) {
            let (total, headers) = checked(prelude)?.split_at(4);
            let Some((frame, after)) = rest.split_at_checked(number(total)) else { break };
            let inside = checked(frame)?.get(PRELUDE..).and_then(|inside| inside.split_at_checked(number(headers)));
            let (headers, payload) = inside.ok_or_else(corrupt)?;
            if let Some(json) = open(headers, payload, quirks)? {
                event(&json)?;
            }
            rest = after;
        }
        self.buffer.drain(..self.buffer.len() - rest.len());
        Ok(())
    }

    pub(super) fn pending(&self) -> usize {
        self.buffer.len()
    }
}

/// The event in a frame, or the error that the frame reports.
fn open(mut headers: &[u8], payload: &[u8], quirks: &Quirks) -> Result<Option<Vec<u8>>> {
    #[derive(Deserialize)]
    struct Payload<'a> {
        #[serde(borrow)]
        bytes: text::Text<'a>,
    }
    let (mut is_chunk, mut exception, mut message) = (false, None, payload);
    while !headers.is_empty() {
        match header(&mut headers).ok_or_else(corrupt)? {
            (b":event-type", value) => is_chunk = value == b"chunk",
            (b":exception-type" | b":error-code", value) => exception = Some(String::from_utf8_lossy(value)),
            (b":error-message", value) => message = value,
            _ => {}
        }
    }
    if let Some(exception) = exception {
        return Err(fault::from_event(quirks, Some(&exception), &String::from_utf8_lossy(message)));
    }
    if !is_chunk {
        return Ok(None);
    }
    let payload: Payload<'_> = text::parse(str::from_utf8(payload).map_err(|_| corrupt())?)?;
    BASE64_STANDARD.decode(&*payload.bytes).map(Some).map_err(|_| corrupt())
}

/// Takes the name and value of the first header.
fn header<'a>(bytes: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let length = *bytes.split_off_first()?;
    let name = bytes.split_off(..usize::from(length))?;
    let length = match bytes.split_off_first()? {
        0 | 1 => 0,
        2 => 1,
        3 => 2,
        4 => 4,
        5 | 8 => 8,
        6 | 7 => number(bytes.split_off(..2)?),
        9 => 16,
        _ => return None,
    };
    Some((name, bytes.split_off(..length)?))
}

/// The bytes before the checksum at their end, if it is right.
fn checked(bytes: &[u8]) -> Result<&[u8]> {
    match bytes.split_last_chunk::<CHECKSUM>() {
        Some((data, checksum)) if crc32fast::hash(data) == u32::from_be_bytes(*checksum) => Ok(data),
        _ => Err(corrupt()),
    }
}

fn number(big_endian: &[u8]) -> usize {
    big_endian.iter().fold(0, |number, byte| number << 8 | usize::from(*byte))
}

fn corrupt() -> Error {
    Error::Malformed("a frame of Bedrock's event stream is corrupt".into())
}
