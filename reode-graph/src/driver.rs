//! Runs on tokio what the scheduler picks.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::Poll,
    time::Duration,
};

use futures::{
    FutureExt, StreamExt,
    future::{Either, join_all, select},
    poll,
    stream::FuturesUnordered,
};
use tokio::{task::coop::consume_budget, time::Instant};

use crate::{
    Context, EventKind, Graph, RunError, Settings, State, attempt,
    cancel::Unfinished,
    context::{Shared, Task},
    graph::Plan,
    node::{Body, Call, Split},
    scheduler::Schedule,
    topology::NodeId,
};

/// How long the contexts of a finished step may take to go, as that of an aborted task does.
const CONTEXT_PATIENCE: Duration = Duration::from_secs(60);

/// Runs from `schedule` to the end. A subgraph has no grace of its own, since its parent drops it.
pub(crate) async fn run<S: State>(
    graph: Graph<S>,
    mut shared: Arc<Shared<S>>,
    mut schedule: Schedule,
    grace: Option<Duration>,
) -> Result<S, RunError> {
    let cancel = shared.scope.cancel.clone();
    let mut unfinished = Unfinished(Some(&cancel));
    let deadline = async {
        let Some(grace) = grace else { return std::future::pending().await };
        cancel.wait().await;
        Box::pin(tokio::time::sleep(grace)).await;
    };
    match select(pin!(steps(&graph.0, &mut shared, &mut schedule)), pin!(deadline)).await {
        Either::Left((result, _)) => result?,
        Either::Right(_) => return Err(RunError::Cancelled),
    }
    unfinished.0.take();
    Arc::into_inner(shared).map(|shared| shared.state).ok_or(RunError::ContextKept { step: schedule.step })
}

async fn steps<S: State>(plan: &Plan<S>, shared: &mut Arc<Shared<S>>, schedule: &mut Schedule) -> Result<(), RunError> {
    while let Some(&first) = schedule.ready.first() {
        plan.allow_step(schedule.step, || shared.scope.name(first))?;
        let step = schedule.step + 1;
        if let (Body::Single(call), 1) = (&plan.nodes[first].body, schedule.ready.len()) {
            // A lone node is the common step, and needs no list of updates.
            let task = Task { step, node: first, branch: None };
            let update = perform(call, &plan.nodes[first].settings, shared, task).await?;
            match Arc::get_mut(shared) {
                Some(shared) => shared.state.apply(update),
                None => reclaim(shared, step).boxed().await?.apply(update),
            }
        } else {
            let fork = Fork { plan, shared, step, stopped: AtomicBool::new(false) };
            let updates = fork.run(&schedule.ready).boxed().await?;
            let state = reclaim(shared, step).boxed().await?;
            updates.into_iter().flatten().flatten().for_each(|update| state.apply(update));
        }
        schedule.advance(&plan.routes, &shared.state);
        if let Some(recorder) = &shared.recorder {
            recorder.advance(schedule, &shared.state)?;
        }
        // Nodes that never wait must not starve the runtime's other tasks.
        consume_budget().await;
    }
    Ok(())
}

/// The state, once no context reads it any more.
async fn reclaim<S: State>(shared: &mut Arc<Shared<S>>, step: u64) -> Result<&mut S, RunError> {
    let deadline = Instant::now() + CONTEXT_PATIENCE;
    while Arc::strong_count(shared) > 1 && Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    Arc::get_mut(shared).map(|shared| &mut shared.state).ok_or(RunError::ContextKept { step })
}

/// Gets one task's update, from the journal or else from its node.
async fn perform<S: State>(
    call: &Call<S>,
    settings: &Settings,
    shared: &Arc<Shared<S>>,
    task: Task,
) -> Result<S::Update, RunError> {
    let scope = &shared.scope;
    if scope.cancel.fired() {
        return Err(RunError::Cancelled);
    }
    if let Some(saved) = shared.recorder.as_ref().and_then(|recorder| recorder.recall(task)) {
        return saved;
    }
    scope.emit(task, || EventKind::Started);
    let cx = Context::new(shared, task);
    let mut result = if settings.is_plain() {
        attempt::blame(scope, task, attempt::plain(call, cx).await)
    } else {
        Box::pin(attempt::supervised(call, settings, cx)).await
    };
    if scope.cancel.fired() {
        result = Err(RunError::Cancelled);
    } else if let Some(recorder) = &shared.recorder {
        result = Box::pin(async move { recorder.save(task, result?).await }).await;
    }
    scope.emit(task, || match &result {
        Ok(_) => EventKind::Finished,
        Err(RunError::Pause { .. }) => EventKind::Paused,
        Err(error) => EventKind::Failed { error: error.to_string() },
    });
    result
}

/// A step with several tasks. After a failure no further branch of a map starts, but those that run may finish, so
/// that their work is saved.
struct Fork<'a, S: State> {
    plan: &'a Plan<S>,
    shared: &'a Arc<Shared<S>>,
    step: u64,
    stopped: AtomicBool,
}

/// One node's updates, by branch.
type Updates<S> = Vec<Option<<S as State>::Update>>;

impl<S: State> Fork<'_, S> {
    async fn run(self, ready: &[NodeId]) -> Result<Vec<Updates<S>>, RunError> {
        let (mut updates, mut errors) = (Vec::new(), Vec::new());
        for result in join_all(ready.iter().map(|&node| self.node(node))).await {
            match result {
                Ok(own) => updates.push(own),
                Err(error) => errors.push(error),
            }
        }
        errors.into_iter().min_by_key(RunError::is_pause).map_or(Ok(updates), Err)
    }

    async fn node(&self, node: NodeId) -> Result<Updates<S>, RunError> {
        let (definition, task) = (&self.plan.nodes[node], Task { step: self.step, node, branch: None });
        let result = match &definition.body {
            Body::Single(call) => perform(call, &definition.settings, self.shared, task).await.map(|u| vec![Some(u)]),
            Body::Map(split) => self.map(split, &definition.settings, task).await,
        };
        result.inspect_err(|error| self.note(error))
    }

    async fn map(&self, split: &Split<S>, settings: &Settings, task: Task) -> Result<Updates<S>, RunError> {
        let branches = attempt::list(split, &Context::new(self.shared, task))?;
        let start = |i| {
            let work = perform(&branches.call, settings, self.shared, Task { branch: Some(i), ..task });
            work.map(move |result| (i, result)).boxed()
        };

        let mut updates = Vec::from_iter((0..branches.count).map(|_| None));
        let (mut unstarted, mut running, mut errors) = (0..branches.count, FuturesUnordered::new(), Vec::new());
        loop {
            let room = running.len() < settings.concurrency && !self.stopped.load(Relaxed);
            let (i, result) = if room && let Some(i) = unstarted.next() {
                consume_budget().await;
                // A branch that never waits is spared the queue.
                let mut branch = start(i);
                let Poll::Ready(done) = poll!(&mut branch) else {
                    running.push(branch);
                    continue;
                };
                done
            } else {
                let Some(done) = running.next().await else { break };
                done
            };
            match result {
                Ok(update) => updates[i] = Some(update),
                Err(error) => {
                    self.note(&error);
                    errors.push((i, error));
                }
            }
        }
        errors.into_iter().min_by_key(|(i, error)| (error.is_pause(), *i)).map_or(Ok(updates), |(_, error)| Err(error))
    }

    fn note(&self, error: &RunError) {
        self.stopped.fetch_or(!error.is_pause(), Relaxed);
    }
}
