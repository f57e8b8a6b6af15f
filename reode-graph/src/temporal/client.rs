//! Starting a run on Temporal, and waiting for it.

use std::{pin::pin, time::Duration};

use futures::future::{Either, select};
use temporalio_client::{
    Client, WorkflowHandle,
    errors::{WorkflowGetResultError, WorkflowInteractionError, WorkflowUpdateError},
};
use temporalio_common::HasWorkflowDefinition;
use temporalio_sdk::workflows::WorkflowImplementation;

use super::{
    TaskQueue,
    fault::{of_workflow, trouble},
    replica,
    wire::{Answer, RunId, Start, Text},
    workflow::RunWorkflow,
};
use crate::{
    CancellationToken, Data, Durable, JournalError, Outcome, Question, RunError, State,
    durable::{Restored, segment::Segment},
};

type Handle = WorkflowHandle<Client, <RunWorkflow as WorkflowImplementation>::Run>;

/// A durable run whose nodes are run by the workers of a [`TaskQueue`], from [`Durable::on`].
///
/// The run belongs to Temporal: it goes on when the caller drops its future or dies, and the same call joins it again.
/// It waits for as long as the queue has no worker. A node's error arrives as its text, without its type.
#[derive(Debug)]
pub struct Workflow<S: State> {
    durable: Durable<S>,
    queue: TaskQueue,
}

impl<S: State<Update: Data> + Data> Durable<S> {
    /// This run on Temporal. Its state, history and questions are still read from `self`, and a run that has stopped
    /// in one place can be resumed in the other.
    pub fn on(&self, queue: &TaskQueue) -> Workflow<S> {
        Workflow { durable: self.clone(), queue: queue.clone() }
    }
}

impl<S: State<Update: Data> + Data> Workflow<S> {
    /// Starts, resumes or joins the run, as [`Durable::run`] does, and waits until it ends or pauses.
    pub async fn run(&self, start: S) -> Result<Outcome<S>, RunError> {
        self.follow(self.prepare(Some(start)).await?).await
    }

    /// Resumes or joins a run that the journal has.
    pub async fn resume(&self) -> Result<Outcome<S>, RunError> {
        self.follow(self.prepare(None).await?).await
    }

    /// Answers an open question, and waits until the run ends or pauses again.
    pub async fn answer<Q: Question>(&self, id: &str, answer: Q::Answer) -> Result<Outcome<S>, RunError> {
        let answer = Answer { question: id.to_owned(), value: Text::of(&answer, || "the answer".to_owned())? };
        loop {
            let Segment { base, tape, .. } = self.prepare(None).await?.segment;
            if !tape.questions(base.seed)?.iter().any(|open| open.id == id) {
                return Err(RunError::NoSuchQuestion(id.to_owned()));
            }
            let run = RunId { id: self.durable.id.clone(), seed: base.seed };
            let started = self.start(&run).await?;
            match self.latest(&run).execute_update(RunWorkflow::answer, answer.clone(), Default::default()).await {
                Ok(true) => return self.wait(&run, started).await,
                Ok(false) => return Err(RunError::NoSuchQuestion(id.to_owned())),
                // It has ended since. Unless it failed, the journal says what is left to do.
                Err(WorkflowUpdateError::NotFound(_)) => self.ended(&run, result(&started).await).await?,
                Err(error) => return Err(trouble(error)),
            }
        }
    }

    /// The id of the run's workflow, by which Temporal's tools know it.
    pub async fn id(&self) -> Result<String, RunError> {
        Ok(self.identify().await?.workflow())
    }

    /// Cancels the run, and returns once its workers have stopped it. It can be resumed.
    pub async fn cancel(&self) -> Result<(), RunError> {
        let run = self.identify().await?;
        if found(self.latest(&run).cancel(Default::default()).await)? {
            let _ = result(&self.latest(&run)).await;
        }
        Ok(replica::release(&self.durable.journal, &run).await?)
    }

    async fn identify(&self) -> Result<RunId, RunError> {
        let Durable { journal, id, .. } = &self.durable;
        let segment = Segment::last(journal, id).await?.ok_or_else(|| self.durable.missing())?;
        Ok(RunId { id: id.clone(), seed: segment.base.seed })
    }

    /// Where the run stands, once its start or its migration is in the journal.
    async fn prepare(&self, start: Option<S>) -> Result<Restored<S>, RunError> {
        let saved = async || Ok::<_, RunError>(self.durable.latest().await?.filter(|run| !run.migrated));
        if let Some(run) = saved().await? {
            return Ok(run);
        }
        match self.durable.journal.take(&self.durable.id, CancellationToken::new()).await {
            Ok((session, mut writer)) => {
                let run = self.durable.open(&mut writer, start).await;
                session.close().await?;
                run
            }
            // Another caller may have been quicker.
            Err(conflict @ JournalError::Conflict { .. }) => saved().await?.ok_or(conflict.into()),
            Err(error) => Err(error.into()),
        }
    }

    async fn follow(&self, Restored { state, schedule, segment, .. }: Restored<S>) -> Result<Outcome<S>, RunError> {
        if schedule.ready.is_empty() {
            return Ok(Outcome::Finished(state));
        }
        let run = RunId { id: self.durable.id.clone(), seed: segment.base.seed };
        drop((state, segment));
        self.wait(&run, self.start(&run).await?).await
    }

    async fn start(&self, run: &RunId) -> Result<Handle, RunError> {
        let start = Start { run: run.clone(), patience: self.queue.patience, answers: Vec::new() };
        self.queue
            .client
            .start_workflow(RunWorkflow::run, start, self.queue.start(run.workflow()))
            .await
            .map_err(trouble)
    }

    fn latest(&self, run: &RunId) -> Handle {
        self.queue.client.get_workflow_handle(run.workflow())
    }

    async fn wait(&self, run: &RunId, started: Handle) -> Result<Outcome<S>, RunError> {
        let paused = async {
            loop {
                // The update fails when its workflow continues as new or ends, and an end shows in the result.
                if self.latest(run).execute_update(RunWorkflow::until_paused, (), Default::default()).await.is_ok() {
                    let questions = self.durable.questions().await?;
                    if !questions.is_empty() {
                        return Ok(Outcome::Paused(questions));
                    }
                }
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        };
        let ended = match select(pin!(result(&started)), pin!(paused)).await {
            Either::Left((ended, _)) => ended,
            Either::Right((outcome, _)) => return outcome,
        };
        self.ended(run, ended).await?;
        self.durable.state().await?.map(Outcome::Finished).ok_or_else(|| self.durable.missing())
    }

    async fn ended(&self, run: &RunId, result: Result<(), WorkflowGetResultError>) -> Result<(), RunError> {
        use WorkflowGetResultError::{Cancelled, Failed, Terminated};
        if let Err(Cancelled { .. } | Failed(_) | Terminated { .. }) = result {
            // It may have had no chance to free the run itself.
            let _ = replica::release(&self.durable.journal, run).await;
        }
        result.map_err(of_workflow)
    }
}

pub(super) async fn result<W: HasWorkflowDefinition>(
    workflow: &WorkflowHandle<Client, W>,
) -> Result<W::Output, WorkflowGetResultError> {
    workflow.get_result(Default::default()).await
}

/// Whether a request found its workflow.
pub(super) fn found(result: Result<(), WorkflowInteractionError>) -> Result<bool, RunError> {
    match result {
        Ok(()) => Ok(true),
        Err(WorkflowInteractionError::NotFound(_)) => Ok(false),
        Err(error) => Err(trouble(error)),
    }
}
