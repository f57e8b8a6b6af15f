//! Hands a batch's projects to the workers, and collects their results.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use futures::{StreamExt, stream};
use reode_graph::RunError;
use reode_graph::temporal::TaskQueue;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::order::{Order, Receipt, Settings, check_for_keys};
use super::store::{Place, Store};
use super::{Error, Fleet, parcel};
use crate::Error::Cancelled;
use crate::batch::{Job, Row, Source, Table, saved_report};
use crate::progress::count;
use crate::text::head;
use crate::{Options, Roles, out};

/// The most calls at once that return promptly.
const CALLS: usize = 16;
/// The most projects that are waited for at once, oldest first, since a server limits the calls that it keeps open.
const WAITS: usize = 256;

/// Has the fleet's workers upgrade each project, and writes what [`batch::run`](crate::batch::run) would.
///
/// Results travel through `store`: a folder that the workers can see, by default the out folder, or
/// `s3://BUCKET/PREFIX`. `jobs` caps the projects under way in the whole fleet. If this process dies the workers go on,
/// and the same call collects what they have done.
///
/// # Errors
/// When the batch is cancelled, or the server, the store or the out folder cannot be used. A project that gets no
/// verdict is a [`Row`].
pub async fn run(
    sources: Vec<Source>,
    options: &Options,
    fleet: &Fleet,
    store: Option<&str>,
    jobs: Option<NonZeroUsize>,
) -> Result<Table, Error> {
    sources.iter().try_for_each(check_for_keys)?;
    let all = Job::all(sources)?;
    let settings = Settings::of(options, all.len())?;
    let queue = options.cancel.run_until_cancelled(fleet.connect()).await.ok_or(Cancelled)??;
    // Only the workers need the models' keys, so they check the models.
    let mut table = Table::create(&all, &Options { models: Roles::default(), budget: None, ..options.clone() })?;
    let place = Place::new(store, &table.out)?;
    let store = options.cancel.run_until_cancelled(Store::create(&place)).await.ok_or(Cancelled)??;
    let (calls, waits) = (Semaphore::new(CALLS), Semaphore::new(WAITS));
    let (out, reuse, cancel) = (table.out.clone(), options.reuse, options.cancel.clone());
    let dispatch = Dispatch { queue, store, out, reuse, cancel, calls, waits };

    options.progress.stage("fleet");
    options.progress.say(format!("{} for the workers of `{}`", count(all.len(), "project"), fleet.task_queue));
    let orders = all.into_iter().map(|job| dispatch.row(Order::new(job, place.clone(), settings.clone())));
    let rows = stream::iter(Vec::from_iter(orders)).buffer_unordered(jobs.map_or(usize::MAX, NonZeroUsize::get));
    let told = |row: Result<Row, Error>| match row {
        Ok(row) => {
            let progress = options.progress.of_project(&row.name);
            row.tell(&progress);
            progress.finish();
            Ok(Some(row))
        }
        Err(Error::Local(Cancelled)) => Ok(None),
        Err(error) => Err(error),
    };
    let filled = table.fill(rows.map(told)).await;
    options.progress.finish();
    filled?;
    dispatch.store.close().await.map(|()| table)
}

struct Dispatch {
    queue: TaskQueue,
    store: Store,
    out: PathBuf,
    reuse: bool,
    cancel: CancellationToken,
    calls: Semaphore,
    waits: Semaphore,
}

impl Dispatch {
    async fn row(&self, mut order: Order) -> Result<Row, Error> {
        let (key, out) = (order.key(), self.out.join(&order.job.name));
        let call = self.calls.acquire().await;
        if self.cancel.is_cancelled() {
            return Err(Cancelled.into());
        }
        // It may have come while no batch was waiting for it.
        if let Some(parcel) = self.store.get(&key).await? {
            parcel::unpack(&parcel, &out)?;
        }
        order.earlier = saved_report(&out).filter(|_| self.reuse).map(|report| report.inputs);
        let id = format!("reode-migrate/{}/{key}", head(&order.job.name, 100));
        let job = self.queue.submit::<Receipt>(&id, &order).await.map_err(Error::Lost)?;
        drop(call);

        let receipt = self.cancel.run_until_cancelled(async {
            let _wait = self.waits.acquire().await;
            job.result().await
        });
        let (receipt, _call) = (receipt.await, self.calls.acquire().await);
        let unserved = |detail: String| Row {
            cause: Some("No worker gave a result".into()),
            detail: Some(detail),
            ..Row::pending(&order.job)
        };
        let row = match receipt {
            None => return job.cancel().await.map_err(Error::Lost).and(Err(Cancelled.into())),
            Some(Err(error @ RunError::Temporal(_))) => return Err(Error::Lost(error)),
            Some(Err(error)) => {
                out::clear(&out)?;
                Some(unserved(error.to_string()))
            }
            Some(Ok(Receipt::Unchanged)) => saved_report(&out).map(|report| Row::judged(&order.job, &report)),
            Some(Ok(Receipt::Sent)) => self.store.get(&key).await?.map(|it| parcel::unpack(&it, &out)).transpose()?,
        };
        self.store.delete(&key).await?;
        Ok(row
            .unwrap_or_else(|| unserved("its result has gone; see that no other batch has the same out folder".into())))
    }
}
