//! Runs on tokio what the scheduler picks.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures::{
    FutureExt, StreamExt,
    future::{Either, join_all, select},
    stream,
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Context, EventKind, Graph, RunError, Settings, State,
    context::{Shared, Task},
    graph::Plan,
    node::{Body, Call},
    scheduler::Schedule,
    topology::NodeId,
};

pub(crate) async fn run<S: State>(graph: Graph<S>, mut shared: Arc<Shared<S>>, grace: Duration) -> Result<S, RunError> {
    let cancel = shared.scope.cancel.clone();
    let guard = cancel.clone().drop_guard();
    let deadline = async {
        cancel.cancelled().await;
        tokio::time::sleep(grace).await;
    };
    let step = match select(pin!(steps(&graph.0, &mut shared)), pin!(deadline)).await {
        Either::Left((result, _)) => result?,
        Either::Right(_) => return Err(RunError::Cancelled),
    };
    guard.disarm();
    Arc::into_inner(shared).map(|shared| shared.state).ok_or(RunError::ContextKept { step })
}

async fn steps<S: State>(plan: &Plan<S>, shared: &mut Arc<Shared<S>>) -> Result<u64, RunError> {
    let mut schedule = Schedule::start(&plan.routes, &shared.state);
    while let Some(&first) = schedule.ready.first() {
        if schedule.step >= plan.step_limit {
            return Err(RunError::StepLimit { limit: plan.step_limit, next: shared.scope.name(first) });
        }
        let (step, failed) = (schedule.step + 1, AtomicBool::new(false));
        let results = join_all(schedule.ready.iter().map(|&id| node(plan, shared, step, id, &failed))).await;
        if shared.scope.cancel.is_cancelled() {
            return Err(RunError::Cancelled);
        }
        let updates = results.into_iter().flatten().flatten().collect::<Result<Vec<_>, _>>()?;
        let state = &mut Arc::get_mut(shared).ok_or(RunError::ContextKept { step })?.state;
        updates.into_iter().for_each(|update| state.apply(update));
        schedule.advance(&plan.routes, state);
        tokio::task::coop::consume_budget().await;
    }
    Ok(schedule.step)
}

async fn node<S: State>(
    plan: &Plan<S>,
    shared: &Arc<Shared<S>>,
    step: u64,
    node: NodeId,
    failed: &AtomicBool,
) -> Vec<Option<Result<S::Update, RunError>>> {
    let settings = &plan.nodes[node].settings;
    let start = async |call, branch| {
        if failed.load(Ordering::Relaxed) || shared.scope.cancel.is_cancelled() {
            return None;
        }
        let result =
            task(call, settings, Context { shared: Arc::clone(shared), task: Task { step, node, branch } }).await;
        failed.fetch_or(result.is_err(), Ordering::Relaxed);
        Some(result)
    };
    match &plan.nodes[node].body {
        Body::Single(call) => vec![start(call, None).await],
        Body::Map(split) => {
            let branches = match catch_unwind(AssertUnwindSafe(|| split(&shared.state))) {
                Ok(branches) => branches,
                Err(panic) => return vec![Some(Err(panicked(shared.scope.name(node), &*panic)))],
            };
            let mut results = Vec::from_iter((0..branches.count).map(|_| None));
            let tasks = stream::iter(0..branches.count).map(|i| start(&branches.call, Some(i)).map(move |r| (i, r)));
            let mut tasks = tasks.buffer_unordered(settings.concurrency).boxed();
            while let Some((i, result)) = tasks.next().await {
                results[i] = result;
            }
            results
        }
    }
}

async fn task<S: State>(call: &Call<S>, settings: &Settings, cx: Context<S>) -> Result<S::Update, RunError> {
    let scope = &cx.shared.scope;
    scope.emit(cx.task, || EventKind::Started);
    let mut attempts = 0;
    loop {
        attempts += 1;
        let error = match attempt(call, settings, &cx).await {
            Ok(update) => {
                scope.emit(cx.task, || EventKind::Finished);
                return Ok(update);
            }
            Err(error) => error,
        };
        let Some(delay) = settings.retry.as_ref().and_then(|retry| retry.delay(attempts, &error)) else {
            scope.emit(cx.task, || EventKind::Failed { error: error.to_string() });
            return Err(error);
        };
        scope.emit(cx.task, || EventKind::Retrying { error: error.to_string(), delay });
        scope.cancel.run_until_cancelled(tokio::time::sleep(delay)).await.ok_or(RunError::Cancelled)?;
    }
}

async fn attempt<S: State>(call: &Call<S>, settings: &Settings, cx: &Context<S>) -> Result<S::Update, RunError> {
    let node = || cx.shared.scope.name(cx.task.node);
    let work = AssertUnwindSafe(async {
        let work = call(cx.clone());
        if !settings.spawn {
            return work.await;
        }
        match AbortOnDropHandle::new(tokio::spawn(work)).await.map_err(|error| error.try_into_panic()) {
            Ok(result) => result,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(shutdown)) => Err(shutdown.into()),
        }
    })
    .catch_unwind();
    let result = match settings.timeout {
        Some(limit) => {
            tokio::time::timeout(limit, work).await.map_err(|_| RunError::Timeout { node: node(), limit })?
        }
        None => work.await,
    };
    result.map_err(|panic| panicked(node(), &*panic))?.map_err(|error| RunError::Node { node: node(), error })
}

fn panicked(node: String, panic: &(dyn Any + Send)) -> RunError {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    RunError::Panic { node, message: message.unwrap_or("no message").to_owned() }
}
