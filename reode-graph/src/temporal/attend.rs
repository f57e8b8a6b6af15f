//! Both ends of an activity that may run for long: how it is scheduled, and how its worker attends to it.

use std::{pin::pin, time::Duration};

use futures::future::{Either, select};
use temporalio_common::RetryPolicy;
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions,
    activities::{ActivityContext, ActivityError},
};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::CancellationToken;

/// The time between heartbeats, whose answers also bring a cancellation.
pub(super) const HEARTBEAT: Duration = Duration::from_secs(1);
/// How many workers an activity may lose. There is a limit because it may be what kills them.
const LOSSES: u32 = 4;
/// Temporal demands a time-out, and takes none much longer than this.
pub(super) const FOREVER: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
/// How long cancelled work has to clean up.
const GRACE: Duration = Duration::from_secs(5);

/// `limit` is only a backstop for work that never yields: a worker keeps the time-out itself, since only it can ask the
/// node's retry whether to try again.
pub(super) fn options(patience: Duration, attempts: u32, limit: Option<Duration>) -> ActivityOptions {
    let attempts = attempts.max(1).saturating_add(LOSSES).min(i32::MAX.unsigned_abs());
    let retry = RetryPolicy::builder().maximum_attempts(attempts).maximum_interval(Duration::from_secs(30));
    ActivityOptions::with_start_to_close_timeout(limit.map_or(FOREVER, |limit| limit.min(FOREVER) + patience))
        .heartbeat_timeout(patience)
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        .retry_policy(retry.build())
        .build()
}

/// Sends heartbeats while `work` runs, and passes a cancellation on. What it returns after that may be cut short, and
/// is discarded.
pub(super) async fn attend<T, F>(
    activity: &ActivityContext,
    work: impl FnOnce(CancellationToken) -> F,
) -> Result<T, ActivityError>
where
    T: Send + 'static,
    F: Future<Output = Result<T, ActivityError>> + Send + 'static,
{
    let cancel = CancellationToken::new();
    // A task of its own, so that work which blocks its thread does not stop the heartbeats.
    let mut work = AbortOnDropHandle::new(tokio::spawn(work(cancel.clone())));
    let heartbeats = async {
        loop {
            sleep(HEARTBEAT).await;
            let _ = activity.record_heartbeat(()).await;
        }
    };
    if let Either::Right((ended, _)) = select(select(pin!(activity.cancelled()), pin!(heartbeats)), &mut work).await {
        return ended?;
    }
    cancel.cancel();
    let _ = timeout(GRACE, work).await;
    Err(ActivityError::cancelled())
}
