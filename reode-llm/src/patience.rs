//! How long to wait, and how often to try again.

use std::time::Duration;

use crate::Error;

/// When transient errors are retried. Permanent ones never are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retry {
    /// How many more attempts may follow the first. The default is 3.
    pub retries: u32,
    /// The first pause, which doubles each time, less a jitter of up to half. The default is 1 s.
    pub first_pause: Duration,
    /// The longest pause. If a provider asks for more, its error is returned at once. The default is 60 s.
    pub longest_pause: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self { retries: 3, first_pause: Duration::from_secs(1), longest_pause: Duration::from_secs(60) }
    }
}

impl Retry {
    /// One attempt only.
    pub fn never() -> Self {
        Self { retries: 0, ..Self::default() }
    }

    /// The pause before the next attempt, if there is to be one.
    pub(crate) fn pause(&self, error: &Error, retried: u32) -> Option<Duration> {
        if !error.is_transient() || retried >= self.retries {
            return None;
        }
        let jitter = |most: Duration| most.mul_f64(fastrand::f64());
        if let Error::Provider(fault) = error
            && let Some(asked) = fault.retry_after
        {
            // Callers that were all given the same time should not all come back at once.
            return (asked <= self.longest_pause).then(|| asked.saturating_add(jitter(asked / 10)));
        }
        let pause = self.first_pause.saturating_mul(2_u32.saturating_pow(retried)).min(self.longest_pause);
        Some(pause - jitter(pause / 2))
    }
}

/// How long a call may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeouts {
    /// To make a connection. The default is 10 s.
    pub connect: Duration,
    /// For the provider's next byte. The default is 5 min, as a model can think in silence.
    pub idle: Duration,
    /// For the whole call, with its retries and any wait for the budget. The default is 1 h.
    pub total: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self { connect: Duration::from_secs(10), idle: Duration::from_secs(300), total: Duration::from_secs(3_600) }
    }
}
