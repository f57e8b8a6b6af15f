//! Serving a task queue.

use std::{fmt, num::NonZeroUsize, pin::pin, sync::Arc, thread, time::Duration};

use futures::{
    FutureExt,
    channel::oneshot,
    future::{Either, select},
};
use temporalio_sdk::{
    Runtime, WorkerOptions,
    runtime::{
        RuntimeOptions, WorkflowErrorType,
        worker_tuner::{FixedSizeSlotSupplier, TunerHolder},
    },
};

use super::{
    TaskQueue, activities::Runs, attend::HEARTBEAT, fault::trouble, replica::Replica, wire::RunId,
    workflow::RunWorkflow,
};
use crate::{CancellationToken, Data, Event, Graph, Journal, RunError, State, event::Observer};

type RunObserver = Arc<dyn Fn(&str, &Event) + Send + Sync>;

/// Runs the nodes of one graph for a [`TaskQueue`].
#[must_use = "a worker does nothing until `run_until` is awaited"]
pub struct Worker<S: State> {
    queue: TaskQueue,
    graph: Graph<S>,
    journal: Journal,
    slots: NonZeroUsize,
    observers: Vec<RunObserver>,
}

impl TaskQueue {
    /// A worker for the runs of `graph` on this queue. `journal` must be the one that they were started in.
    pub fn worker<S: State<Update: Data> + Data>(&self, graph: &Graph<S>, journal: &Journal) -> Worker<S> {
        let slots = NonZeroUsize::MIN.saturating_add(63);
        Worker { queue: self.clone(), graph: graph.clone(), journal: journal.clone(), slots, observers: Vec::new() }
    }

    /// Polls for what `options` has registered until `stop` fires or the future is dropped.
    pub(super) async fn serve(
        &self,
        register: impl FnOnce(&mut WorkerOptions) -> Result<(), RunError> + Send + 'static,
        slots: NonZeroUsize,
        stop: &CancellationToken,
    ) -> Result<(), RunError> {
        let (Self { client, name, .. }, stop) = (self.clone(), stop.child_token());
        let _stop_on_drop = stop.clone().drop_guard();
        let work = async move || {
            let tuner = TunerHolder::builder()
                .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots.get()))
                .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(100))
                .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(100))
                .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
            let mut options = WorkerOptions::new(name)
                .tuner(tuner.build())
                .max_heartbeat_throttle_interval(HEARTBEAT)
                .sticky_queue_schedule_to_start_timeout(Duration::from_secs(5))
                .graceful_shutdown_period(Duration::ZERO)
                // The journal has the run, so a workflow that cannot be replayed had better end than hang.
                .workflow_failure_errors([WorkflowErrorType::Nondeterminism].into())
                .build();
            register(&mut options)?;
            let runtime = Runtime::from_current_tokio(RuntimeOptions::default()).map_err(trouble)?;
            let mut worker = temporalio_sdk::Worker::new(&runtime, client, options).map_err(trouble)?;
            let shut_down = worker.shutdown_handle();
            match select(pin!(worker.run()), pin!(stop.cancelled().map(|()| shut_down()))).await {
                Either::Left((ended, _)) => ended,
                Either::Right(((), rest)) => rest.await,
            }
            .map_err(trouble)
        };
        // The SDK's worker is not `Send`, so it gets a thread. Its activities run on the caller's runtime.
        let ((done, ended), runtime) = (oneshot::channel(), tokio::runtime::Handle::current());
        thread::Builder::new().spawn(move || done.send(runtime.block_on(work()))).map_err(trouble)?;
        ended.await.map_err(|_| RunError::Temporal("the worker panicked".into()))?
    }
}

impl<S: State<Update: Data> + Data> Worker<S> {
    /// Caps the nodes and branches that this worker runs at once. The default is 64.
    pub fn slots(self, slots: NonZeroUsize) -> Self {
        Self { slots, ..self }
    }

    /// Calls `observe` with the run's id and each event of the nodes that this worker runs. Each attempt has its own
    /// `Started`. Subgraphs and pauses are not run by any one worker, and have no events.
    pub fn on_event(mut self, observe: impl Fn(&str, &Event) + Send + Sync + 'static) -> Self {
        self.observers.push(Arc::new(observe));
        self
    }

    /// Works until `stop` fires. Its running nodes are then cancelled, and start again on another worker.
    pub async fn run_until(self, stop: &CancellationToken) -> Result<(), RunError> {
        let Self { queue, graph, journal, slots, observers } = self;
        let shared = journal.clone();
        let load = move |run: RunId| {
            let observers = observers.iter().cloned().map(|observe| -> Observer {
                let id = run.id.clone();
                Arc::new(move |event| observe(&id, event))
            });
            let observers = observers.collect();
            Replica::load(graph.durable(&shared, &run.id), run, observers).boxed()
        };
        let runs = Runs::new(journal, Box::new(load));
        let register = |options: &mut WorkerOptions| {
            options.register_activities(runs).register_workflow::<RunWorkflow>().map(drop).map_err(trouble)
        };
        queue.serve(register, slots, stop).await
    }
}

impl<S: State> fmt::Debug for Worker<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").field("queue", &self.queue).field("slots", &self.slots).finish_non_exhaustive()
    }
}
