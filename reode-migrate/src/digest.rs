//! Digests, in hexadecimal.

use std::io::{self, Read};

use digest_io::IoWrapper;
use sha2::{Digest, Sha256};

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

/// The digest of all that `reader` has left.
pub fn of<D: Digest + sha2::digest::Update>(reader: &mut dyn Read) -> io::Result<String> {
    let mut hasher = IoWrapper(D::new());
    io::copy(reader, &mut hasher)?;
    Ok(hex(&hasher.0.finalize()))
}
