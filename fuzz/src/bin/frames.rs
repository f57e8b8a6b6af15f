//! Each line of the input becomes a frame of Bedrock's event stream, with checksums that no fuzzer would guess.
#![no_main]

use base64::{Engine, prelude::BASE64_STANDARD};
use reode_fuzz::reply::check;
use reode_llm::Dialect;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    check(Dialect::Messages, &Vec::from_iter(input.split(|byte| *byte == b'\n').flat_map(frame_of)));
});

fn frame_of(line: &[u8]) -> Vec<u8> {
    match line {
        // The length of the headers, then the headers and the payload.
        [b'!', headers, rest @ ..] => frame(16 + rest.len(), (*headers).into(), rest),
        // The same after a length of the frame, which may be wrong.
        [b'?', total, headers, rest @ ..] => frame((*total).into(), (*headers).into(), rest),
        event => {
            let headers = b"\x0b:event-type\x07\x00\x05chunk";
            let payload = format!(r#"{{"bytes":"{}"}}"#, BASE64_STANDARD.encode(event));
            frame(16 + headers.len() + payload.len(), headers.len(), &[headers, payload.as_bytes()].concat())
        }
    }
}

fn frame(total: usize, headers: usize, rest: &[u8]) -> Vec<u8> {
    let checked = |bytes: &[u8]| [bytes, &crc32fast::hash(bytes).to_be_bytes()].concat();
    let prelude = checked(&[total, headers].map(|length| (length as u32).to_be_bytes()).concat());
    checked(&[&prelude, rest].concat())
}
