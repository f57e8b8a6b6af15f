//! Reads the body of a successful response.

use std::{mem, pin::pin, time::Duration};

use async_stream::try_stream;
use futures::{
    Stream,
    future::{Either, select},
};
use reqwest::Response;
use tokio::{
    sync::mpsc::{self, Sender},
    task::{AbortHandle, yield_now},
    time::timeout,
};

use super::{causes, silent};
use crate::{Chunk, Error, Result, wire::Reader};

/// How many bytes are gathered while the body keeps coming.
const BATCH: usize = 16 << 10;
/// How long a finished reply waits for the end of its body, which lets the connection be used again.
const LINGER: Duration = Duration::from_millis(100);

pub(super) fn read(response: Response, mut reader: Reader, idle: Duration) -> impl Stream<Item = Result<Chunk>> {
    try_stream! {
        let (sender, mut batches) = mpsc::channel(1);
        let _cancel = Cancel(tokio::spawn(gather(response, sender)).abort_handle());
        let mut chunks = Vec::new();
        loop {
            let finished = reader.is_finished();
            let bytes = match timeout(if finished { LINGER } else { idle }, batches.recv()).await {
                _ if finished => None,
                Ok(batch) => batch.transpose().map_err(broke)?,
                Err(_) => Err(silent(idle))?,
            };
            let outcome = match &bytes {
                Some(bytes) => reader.feed(bytes, &mut chunks),
                None => reader.end(&mut chunks),
            };
            for chunk in chunks.drain(..) {
                yield chunk;
            }
            outcome?;
            if bytes.is_none() {
                break;
            }
        }
    }
}

/// The HTTP client hands over one event at a time. Between two tasks that is cheap, but waking the caller for each
/// can cost a system call or a switch of threads. So this task passes on all that has come at once.
async fn gather(mut response: Response, batches: Sender<reqwest::Result<Vec<u8>>>) {
    let mut batch = Vec::new();
    loop {
        let piece = match batch.is_empty() {
            true => Some(response.chunk().await),
            // Yielding lets the connection hand over what it has already read, but waits for nothing more.
            false => match select(pin!(response.chunk()), pin!(yield_now())).await {
                Either::Left((piece, _)) => Some(piece),
                Either::Right(_) => None,
            },
        };
        if let Some(Ok(Some(bytes))) = &piece {
            batch.extend_from_slice(bytes);
            if batch.len() < BATCH {
                continue;
            }
        }
        // Sending fails only if the caller has gone, and then this task is about to be cancelled.
        if !batch.is_empty() {
            _ = batches.send(Ok(mem::take(&mut batch))).await;
        }
        match piece {
            Some(Ok(None)) => return,
            Some(Err(error)) => return drop(batches.send(Err(error)).await),
            _ => {}
        }
    }
}

struct Cancel(AbortHandle);

impl Drop for Cancel {
    fn drop(&mut self) {
        self.0.abort();
    }
}

fn broke(error: reqwest::Error) -> Error {
    Error::Transport(format!("the connection broke: {}", causes(error)))
}
