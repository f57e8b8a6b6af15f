//! The input is the body of a response, which each dialect reads.
#![no_main]

use reode_fuzz::reply::{DIALECTS, check};

libfuzzer_sys::fuzz_target!(|body: &[u8]| DIALECTS.into_iter().for_each(|dialect| check(dialect, body)));
