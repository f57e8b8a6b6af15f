//! How one node is run: retries, time-out and threads.

use std::{fmt, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use crate::RunError;

/// A node's settings, from [`Builder::configure`](crate::Builder::configure). In a map they apply to each branch.
#[derive(Debug)]
pub struct Settings {
    pub(crate) retry: Option<Retry>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) concurrency: usize,
    pub(crate) spawn: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { retry: None, timeout: None, concurrency: 64, spawn: false }
    }
}

impl Settings {
    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        self.retry.is_none() && self.timeout.is_none() && !self.spawn
    }

    /// Tries the node again when it fails. By default it has one attempt.
    pub fn retry(&mut self, retry: Retry) -> &mut Self {
        self.retry = Some(retry);
        self
    }

    /// Drops an attempt that takes longer than this. By default there is no limit.
    pub fn timeout(&mut self, limit: Duration) -> &mut Self {
        self.timeout = Some(limit);
        self
    }

    /// Caps the branches of a map that run at once. The default is 64.
    pub fn concurrency(&mut self, branches: usize) -> &mut Self {
        self.concurrency = branches;
        self
    }

    /// Runs the node as a tokio task of its own, so that branches heavy on CPU use all the runtime's threads.
    /// By default the nodes of a run share the task that awaits it, which is cheaper for nodes that mostly wait.
    pub fn spawn(&mut self) -> &mut Self {
        self.spawn = true;
        self
    }
}

/// When and how often a node is tried again.
#[derive(Clone)]
pub struct Retry {
    pub(crate) backoff: Backoff,
    transient: Arc<dyn Fn(&RunError) -> bool + Send + Sync>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Backoff {
    pub attempts: u32,
    first: Duration,
    longest: Duration,
}

impl Backoff {
    /// The wait after the attempt of this number, counted from 1, unless it was the last.
    pub fn after(self, attempt: u32) -> Option<Duration> {
        (attempt < self.attempts).then(|| self.first.saturating_mul(2u32.saturating_pow(attempt - 1)).min(self.longest))
    }
}

impl Retry {
    /// Allows `attempts` in all, for the errors and time-outs that `transient` accepts. A panic is never retried.
    pub fn new(attempts: u32, transient: impl Fn(&RunError) -> bool + Send + Sync + 'static) -> Self {
        let backoff = Backoff { attempts, first: Duration::from_millis(500), longest: Duration::from_secs(30) };
        Self { backoff, transient: Arc::new(transient) }
    }

    /// Sets the wait after the first failure, which doubles up to `longest`. The defaults are 0.5 s and 30 s.
    #[must_use]
    pub fn backoff(mut self, first: Duration, longest: Duration) -> Self {
        self.backoff = Backoff { first, longest, ..self.backoff };
        self
    }

    /// The wait after the attempt of this number, if another is to follow.
    pub(crate) fn delay(&self, attempt: u32, error: &RunError) -> Option<Duration> {
        self.backoff.after(attempt).filter(|_| self.accepts(error))
    }

    pub(crate) fn accepts(&self, error: &RunError) -> bool {
        matches!(error, RunError::Node { .. } | RunError::Timeout { .. }) && (self.transient)(error)
    }
}

impl fmt::Debug for Retry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Retry").field("attempts", &self.backoff.attempts).finish_non_exhaustive()
    }
}
