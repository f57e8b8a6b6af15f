//! What a worker does for the workflows of one graph.

use std::{
    num::NonZeroUsize,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use futures::future::BoxFuture;
use lru::LruCache;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use uuid::Uuid;

use super::{
    attend::attend,
    fault::Fault,
    replica::{self, Replica, Spoilt},
    wire::{Advance, Perform, RunId, Step, Text, Then},
};
use crate::{Journal, JournalError, RunError};

/// How many runs' states a worker keeps. Any other is read from the journal again.
const CACHED_RUNS: NonZeroUsize = NonZeroUsize::MIN.saturating_add(255);

pub(crate) type Load = Box<dyn Fn(RunId) -> BoxFuture<'static, Result<Replica, RunError>> + Send + Sync>;

/// Empty while its replica is in use, so that one that is left half changed is never used again.
type Slot = Arc<tokio::sync::Mutex<Option<Replica>>>;

pub(crate) struct Runs {
    journal: Journal,
    load: Load,
    replicas: Mutex<LruCache<Uuid, Slot>>,
}

#[activities]
impl Runs {
    /// A local activity, whose input is not recorded: each update is in the history once.
    #[activity(name = "reode-advance-1")]
    pub(crate) async fn advance(
        self: Arc<Self>,
        _: ActivityContext,
        order: Advance,
    ) -> Result<Result<Option<Step>, Fault>, ActivityError> {
        let advanced = self.save(&order).await;
        if advanced.is_err() && matches!(order.then, Then::Release) {
            let _ = replica::release(&self.journal, &order.run).await;
        }
        // The failure of a local activity loses its details, so one that is final is given as a value.
        match advanced {
            Err(error) if may_pass(&error) => Err(failure(error)),
            other => Ok(other.map_err(|error| Fault::new(error, &[]))),
        }
    }

    /// Gives the node's update, unless the journal has it.
    #[activity(name = "reode-node-1")]
    pub(crate) async fn perform(
        self: Arc<Self>,
        activity: ActivityContext,
        task: Perform,
    ) -> Result<Option<Text>, ActivityError> {
        let number = activity.info().attempt;
        attend(&activity, async move |cancel| {
            let slot = self.slot(&task.run);
            let mut slot = slot.lock().await;
            let (replica, found) = loop {
                let (mut replica, fresh) = self.take(&mut slot, &task.run).await.map_err(failure)?;
                let found = replica.attempt((task.position, &task.at), number, cancel.clone()).await;
                if let Some(found) = unless_stale(found, fresh).map_err(failure)? {
                    break (replica, found);
                }
            };
            *slot = (!replica.is_ahead()).then_some(replica);
            drop(slot);
            let Some((attempt, around)) = found else { return Ok(None) };
            let update = attempt.await.map_err(|(error, delay)| Fault::new(error, &around).failure(delay));
            update.map(Some).map_err(ActivityError::application)
        })
        .await
    }
}

impl Runs {
    pub fn new(journal: Journal, load: Load) -> Self {
        Self { journal, load, replicas: Mutex::new(LruCache::new(CACHED_RUNS)) }
    }

    async fn save(&self, order: &Advance) -> Result<Option<Step>, RunError> {
        let slot = self.slot(&order.run);
        let mut slot = slot.lock().await;
        loop {
            let (mut replica, fresh) = self.take(&mut slot, &order.run).await?;
            if let Some(step) = unless_stale(replica.advance(order).await, fresh)? {
                *slot = (!order.then.ends_run(&step)).then_some(replica);
                return Ok(step);
            }
        }
    }

    fn slot(&self, run: &RunId) -> Slot {
        Arc::clone(self.replicas.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(run.seed, Slot::default))
    }

    /// The run's replica, and whether it was just loaded.
    async fn take(&self, slot: &mut Option<Replica>, run: &RunId) -> Result<(Replica, bool), RunError> {
        match slot.take() {
            Some(replica) => Ok((replica, false)),
            None => Ok(((self.load)(run.clone()).await?, true)),
        }
    }
}

/// `None` if a fresh replica should be tried.
fn unless_stale<T>(result: Result<T, Spoilt>, fresh: bool) -> Result<Option<T>, RunError> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Spoilt::Stale) if !fresh => Ok(None),
        Err(Spoilt::Stale) => Err(JournalError::store("the run changed while it was read").into()),
        Err(Spoilt::Failed(error)) => Err(error),
    }
}

fn may_pass(error: &RunError) -> bool {
    matches!(error, RunError::Journal(JournalError::Store(_) | JournalError::LeaseLost { .. }))
}

fn failure(error: RunError) -> ActivityError {
    let delay = may_pass(&error).then_some(Duration::from_secs(2));
    ActivityError::application(Fault::new(error, &[]).failure(delay))
}
