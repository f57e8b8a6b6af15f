//! The wire formats without a connection, for the fuzz targets.

use crate::{Attempt, Chunk, Dialect, Profile, Quirks, Request, Result, Timeouts, providers::Host, wire::Protocol};

fn protocol(dialect: Dialect) -> Protocol {
    // Bedrock's reader takes frames as well as everything else.
    let host = if dialect == Dialect::Messages { Host::Bedrock } else { Host::Local };
    Protocol { id: "model".into(), dialect, host, quirks: Quirks { think_tags: true, ..Quirks::default() } }
}

/// The chunks of a successful response whose body comes in these pieces.
pub fn decode<'a>(dialect: Dialect, pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Vec<Chunk>> {
    let (mut reader, mut chunks) = (protocol(dialect).reader(), Vec::new());
    pieces.into_iter().try_for_each(|piece| reader.feed(piece, &mut chunks))?;
    reader.end(&mut chunks).map(|()| chunks)
}

/// The body of a request to the model `origin`.
pub fn encode(dialect: Dialect, request: &Request<'_>, origin: &str) -> Result<Vec<u8>> {
    protocol(dialect).encode(&Attempt { request, profile: &Profile::default(), origin, timeouts: Timeouts::default() })
}
