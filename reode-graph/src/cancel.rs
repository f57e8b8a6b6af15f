//! A run's cancellation token, made when somebody first asks for it.
//!
//! Reading a token takes a lock, which would be a good part of a step's cost in a run that nobody can cancel.

use std::{
    future::poll_fn,
    sync::{Arc, OnceLock},
    task::Poll,
};

use crate::CancellationToken;

#[derive(Clone, Default)]
pub(crate) struct Cancel(Arc<OnceLock<CancellationToken>>);

impl Cancel {
    /// Fires with `parent`, but never fires it.
    pub fn under(parent: &CancellationToken) -> Self {
        Self(Arc::new(parent.child_token().into()))
    }

    pub fn token(&self) -> &CancellationToken {
        self.0.get_or_init(CancellationToken::new)
    }

    #[inline]
    pub fn fired(&self) -> bool {
        self.0.get().is_some_and(CancellationToken::is_cancelled)
    }

    /// Must be polled after the run's nodes, since it sees a new token only when polled.
    pub async fn wait(&self) {
        let token = poll_fn(|_| self.0.get().map_or(Poll::Pending, Poll::Ready)).await;
        Box::pin(token.cancelled()).await;
    }
}

/// Fires the token when it is dropped, unless the run has finished.
pub(crate) struct Unfinished<'a>(pub Option<&'a Cancel>);

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        self.0.inspect(|cancel| cancel.token().cancel());
    }
}
