//! Calling one node: panics, threads, time-outs and retries.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
};

use futures::FutureExt;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    BoxError, Context, EventKind, NodeResult, RunError, Settings, State,
    context::{Scope, Task},
    node::{Branches, Call, Passed, Split},
};

pub(crate) type Panic = Box<dyn Any + Send>;

/// Calls a node that has no settings.
pub(crate) fn plain<S: State>(call: &Call<S>, cx: Context<S>) -> impl Future<Output = Result<NodeResult<S>, Panic>> {
    AssertUnwindSafe(call(cx)).catch_unwind()
}

/// Calls a node as often as its settings allow.
pub(crate) async fn supervised<S: State>(
    call: &Call<S>,
    settings: &Settings,
    cx: Context<S>,
) -> Result<S::Update, RunError> {
    let (scope, task) = (&cx.shared.scope, cx.task);
    let mut attempts = 0;
    loop {
        attempts += 1;
        let result = once(call, settings, &cx).await;
        let Err(error) = result else { return result };
        let Some(delay) = settings.retry.as_ref().and_then(|retry| retry.delay(attempts, &error)) else {
            return Err(error);
        };
        scope.emit(task, || EventKind::Retrying { error: error.to_string(), delay });
        scope.cancel.token().run_until_cancelled(tokio::time::sleep(delay)).await.ok_or(RunError::Cancelled)?;
    }
}

/// Calls a node once, within its time-out.
pub(crate) async fn once<S: State>(
    call: &Call<S>,
    settings: &Settings,
    cx: &Context<S>,
) -> Result<S::Update, RunError> {
    let (scope, task) = (&cx.shared.scope, cx.task);
    let work = async {
        let result = if settings.spawn { spawned(call, cx.clone()).await } else { plain(call, cx.clone()).await };
        blame(scope, task, result)
    };
    match settings.timeout {
        Some(limit) => tokio::time::timeout(limit, work)
            .await
            .unwrap_or_else(|_| Err(RunError::Timeout { node: scope.name(task.node), limit })),
        None => work.await,
    }
}

/// Makes a map's list.
pub(crate) fn list<S: State>(split: &Split<S>, cx: &Context<S>) -> Result<Branches<S>, RunError> {
    let listed = catch_unwind(AssertUnwindSafe(|| split(cx).map_err(|error| Passed(error).into())));
    blame(&cx.shared.scope, cx.task, listed)
}

async fn spawned<S: State>(call: &Call<S>, cx: Context<S>) -> Result<NodeResult<S>, Panic> {
    AbortOnDropHandle::new(tokio::spawn(call(cx))).await.or_else(|error| match error.try_into_panic() {
        Ok(panic) => Err(panic),
        Err(shutdown) => Ok(Err(shutdown.into())),
    })
}

/// Puts the node's name on its error or panic.
#[inline]
pub(crate) fn blame<T>(scope: &Scope, task: Task, result: Result<Result<T, BoxError>, Panic>) -> Result<T, RunError> {
    result
        .map_err(|panic| panicked(scope.name(task.node), &panic))?
        .map_err(|error| failed(scope.name(task.node), error))
}

#[cold]
fn failed(node: String, error: BoxError) -> RunError {
    error.downcast::<Passed>().map_or_else(|error| RunError::Node { node, error }, |passed| passed.0)
}

#[cold]
fn panicked(node: String, panic: &Panic) -> RunError {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    RunError::Panic { node, message: message.unwrap_or("no message").to_owned() }
}
