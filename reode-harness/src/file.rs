//! Reading the files that users name.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use reode_tools::BoxError;
use serde::de::DeserializeOwned;

/// The largest canvas or settings file.
pub(crate) const LARGEST_JSON: u64 = 64 << 20;

/// The bytes of a file of at most `limit`.
pub(crate) fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

/// JSON in UTF-8, or in what its byte order mark names.
pub(crate) fn json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, BoxError> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(serde_json::from_str(&text)?),
        _ => Err("it is not UTF-8; save it in that encoding".into()),
    }
}
