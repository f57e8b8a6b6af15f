//! Pieces of work that share no state, and so need no journal. Each is a workflow of one activity.

use std::{fmt, marker::PhantomData, num::NonZeroUsize, sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use temporalio_client::{Client, WorkflowHandle, errors::WorkflowGetResultError};
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::{
    WorkerOptions, WorkflowContext, WorkflowResult, WorkflowTermination,
    activities::{ActivityContext, ActivityError},
    workflows::WorkflowImplementation,
};

use super::{
    TaskQueue,
    attend::{self, attend},
    client,
    fault::{Fault, of_workflow, trouble},
    wire::Text,
};
use crate::{BoxError, CancellationToken, Data, RunError};

/// A piece of work that gives an `O`, from [`TaskQueue::submit`]. It goes on when this is dropped.
///
/// ```
/// use std::num::NonZeroUsize;
/// use reode_graph::{BoxError, CancellationToken, RunError, temporal::TaskQueue};
///
/// async fn work(queue: &TaskQueue, stop: &CancellationToken) -> Result<(), RunError> {
///     queue.serve_jobs(NonZeroUsize::MIN, stop, async |text: String, _cancel| Ok::<_, BoxError>(text.len())).await
/// }
///
/// async fn measure(queue: &TaskQueue) -> Result<usize, RunError> {
///     queue.submit("measure-7", &"seven").await?.result().await
/// }
/// ```
pub struct Job<O> {
    workflow: WorkflowHandle<Client, <JobWorkflow as WorkflowImplementation>::Run>,
    output: PhantomData<fn() -> O>,
}

impl TaskQueue {
    /// Queues a job for whichever worker is free, or joins the one of this id if it has not ended. The id is that of
    /// its workflow, and so belongs to the whole namespace. Input and output stay in Temporal's history.
    pub async fn submit<O: DeserializeOwned>(&self, id: &str, input: &impl Serialize) -> Result<Job<O>, RunError> {
        let order = Order { input: Text::of(input, || format!("the input of `{id}`"))?, patience: self.patience };
        let workflow = self.client.start_workflow(JobWorkflow::run, order, self.start(id)).await.map_err(trouble)?;
        Ok(Job { workflow, output: PhantomData })
    }

    /// Does up to `slots` jobs at a time until `stop` fires. `work` is given a job's input, and a token that fires when
    /// the job is cancelled or the worker stops.
    ///
    /// An error of `work` stands for trouble on this worker, and so does its death: the job is tried again, up to five
    /// times in all. A failure that would repeat belongs in the output.
    pub async fn serve_jobs<I, O, F, Fut, E>(
        &self,
        slots: NonZeroUsize,
        stop: &CancellationToken,
        work: F,
    ) -> Result<(), RunError>
    where
        I: Data,
        O: Data,
        F: FnOnce(I, CancellationToken) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<O, E>> + Send + 'static,
        E: Into<BoxError> + 'static,
    {
        let jobs = Jobs(Box::new(move |input, cancel| {
            let work = work.clone();
            let done = async move {
                let output = work(input.read("the job's input").map_err(|error| (error, false))?, cancel).await;
                let output = output.map_err(|error| (RunError::Temporal(error.into().to_string()), true))?;
                Text::of(&output, || "the job's output".to_owned()).map_err(|error| (error, false))
            };
            done.boxed()
        }));
        let register = |options: &mut WorkerOptions| {
            options.register_activities(jobs).register_workflow::<JobWorkflow>().map(drop).map_err(trouble)
        };
        self.serve(register, slots, stop).await
    }
}

impl<O: DeserializeOwned> Job<O> {
    /// Waits for the output. After [`RunError::Temporal`] it is not known how the job stands.
    pub async fn result(&self) -> Result<O, RunError> {
        match client::result(&self.workflow).await {
            Ok(output) => output.read("the job's output"),
            Err(WorkflowGetResultError::Terminated { .. }) => Err(RunError::Cancelled),
            Err(error @ WorkflowGetResultError::Failed(_)) => Err(match of_workflow(error) {
                RunError::Temporal(message) => RunError::Job(message),
                other => other,
            }),
            Err(error) => Err(of_workflow(error)),
        }
    }

    /// Ends the job at once, even if the queue has no worker. One that is at it learns so with its next heartbeat.
    pub async fn cancel(&self) -> Result<(), RunError> {
        client::found(self.workflow.terminate(Default::default()).await).map(drop)
    }
}

impl<O> fmt::Debug for Job<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Job").field(&self.workflow.info().workflow_id).finish()
    }
}

#[derive(Serialize, Deserialize)]
struct Order {
    input: Text,
    patience: Duration,
}

#[workflow]
#[derive(Default)]
struct JobWorkflow;

#[workflow_methods]
impl JobWorkflow {
    #[run(name = "reode-job-1")]
    async fn run(cx: &mut WorkflowContext<Self>, order: Order) -> WorkflowResult<Text> {
        let output = cx.execute_activity(Jobs::work, order.input, attend::options(order.patience, 1, None)).await;
        output.map_err(|error| match Fault::of_activity("the job", &error) {
            Some(fault) => fault.failure(None).into(),
            None => WorkflowTermination::cancelled(),
        })
    }
}

/// An error comes with whether another attempt could help.
type Work = dyn Fn(Text, CancellationToken) -> BoxFuture<'static, Result<Text, (RunError, bool)>> + Send + Sync;

struct Jobs(Box<Work>);

#[activities]
impl Jobs {
    #[activity(name = "reode-job-1")]
    async fn work(self: Arc<Self>, activity: ActivityContext, input: Text) -> Result<Text, ActivityError> {
        let delay = Duration::from_secs(1 << activity.info().attempt.saturating_sub(1).min(5));
        attend(&activity, async move |cancel| {
            let output = (self.0)(input, cancel).await;
            output.map_err(|(error, again)| {
                ActivityError::application(Fault::new(error, &[]).failure(again.then_some(delay)))
            })
        })
        .await
    }
}
