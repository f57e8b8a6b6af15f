//! The workflow of a run. It knows nothing of the graph: it asks the scheduler for a step, and has the step done.
//!
//! Temporal replays this code, so it must be deterministic and wait only for the SDK's own futures.

use std::{
    cell::{Cell, RefCell},
    collections::{HashSet, VecDeque},
    iter, mem,
    pin::pin,
    time::Duration,
};

use futures::{
    FutureExt,
    future::{Either, LocalBoxFuture, select},
};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityExecutionError, ContinueAsNewOptions, LocalActivityOptions, SyncWorkflowContext, TimerOptions, TimerResult,
    WaitConditionOptions, WorkflowCancellationToken as Token, WorkflowContext, WorkflowResult, WorkflowTermination,
    workflows::join_all,
};

use super::{
    activities::Runs,
    attend::{self, FOREVER},
    fault::Fault,
    wire::{Advance, Answer, Due, Perform, Start, Step, Text, Then, start_of},
};
use crate::durable::{
    record::{Path, Place, extend, label},
    tape::question_id,
};

/// The most activities at once. Temporal allows 2,000.
const WINDOW: usize = 1_000;
/// After this many activities or bytes of updates, the workflow continues as new. Temporal ends a history at 51,200
/// events or 50 MB; an activity takes up to ten events, and those that still run need room.
const HISTORY: (usize, usize) = (1_500, 8 << 20);
/// After this many updates or bytes, a step that has not ended saves them in the journal.
const UNSAVED: (usize, usize) = (200, 1 << 20);

#[workflow]
#[derive(Default)]
pub(crate) struct RunWorkflow {
    paused: bool,
    answers: VecDeque<Answer>,
    answered: HashSet<String>,
    advancing: bool,
    running: usize,
}

#[workflow_methods]
impl RunWorkflow {
    #[run(name = "reode-run-1")]
    pub(crate) async fn run(cx: &mut WorkflowContext<Self>, mut start: Start) -> WorkflowResult<()> {
        for answer in mem::take(&mut start.answers) {
            cx.state_mut(|workflow| workflow.queue(answer));
        }
        let run = Run { cx, start, books: RefCell::default() };
        let Err(halt) = run.drive().await else { return Ok(()) };
        let then = if matches!(halt, Halt::Renew) { Then::Nothing } else { Then::Release };
        match (halt, run.advance(then).await) {
            (Halt::Failed(fault), _) | (_, Err(Halt::Failed(fault))) => Err(fault.failure(None).into()),
            // A cancellation would not reach the next execution.
            (Halt::Renew, _) if !cx.cancellation_token().is_cancelled() => {
                let answers = cx.state(|workflow| workflow.answers.clone().into());
                match cx.continue_as_new(Start { answers, ..run.start }, ContinueAsNewOptions::default())? {}
            }
            _ => Err(WorkflowTermination::cancelled()),
        }
    }

    /// Takes an answer, unless its question already has one.
    #[update]
    pub(crate) fn answer(&mut self, _: &mut SyncWorkflowContext<Self>, answer: Answer) -> bool {
        self.queue(answer)
    }

    /// Returns once the run waits for an answer. If it does already, it looks at the journal again first.
    #[update]
    pub(crate) async fn until_paused(cx: &mut WorkflowContext<Self>) {
        cx.state_mut(|workflow| workflow.paused = false);
        until(cx, |workflow| workflow.paused).await;
    }
}

impl RunWorkflow {
    fn queue(&mut self, answer: Answer) -> bool {
        let is_first = self.answered.insert(answer.question.clone());
        if is_first {
            self.answers.push_back(answer);
            self.paused = false;
        }
        is_first
    }
}

/// Waits for a condition, whether or not the workflow is cancelled.
async fn until(cx: &WorkflowContext<RunWorkflow>, condition: impl FnMut(&RunWorkflow) -> bool) {
    let options = WaitConditionOptions::builder().cancellation_token(Token::new()).build();
    let _ = cx.wait_condition_with_options(condition, options).await;
}

/// Why a graph, a node or a branch has not finished.
enum Halt {
    Failed(Fault),
    Cancelled,
    /// The history is full.
    Renew,
    Paused,
}

impl Halt {
    fn of(what: &str, error: &ActivityExecutionError) -> Self {
        Fault::of_activity(what, error).map_or(Self::Cancelled, Self::Failed)
    }

    /// Of several halts, the first with the lowest rank is reported.
    fn rank(&self) -> u8 {
        match self {
            Self::Failed(_) => 0,
            Self::Cancelled => 1,
            Self::Renew => 2,
            Self::Paused => 3,
        }
    }
}

struct Run<'a> {
    cx: &'a WorkflowContext<RunWorkflow>,
    start: Start,
    books: RefCell<Books>,
}

#[derive(Default)]
struct Books {
    unsaved: Vec<(Path, Text)>,
    unsaved_bytes: usize,
    activities: usize,
    advances: usize,
    bytes: usize,
}

/// One step of one graph or subgraph.
struct Round<'a> {
    scope: &'a [Place],
    position: u64,
    cancel: &'a Token,
    /// After a failure no further branch starts.
    stopped: Cell<bool>,
}

impl Run<'_> {
    async fn drive(&self) -> Result<(), Halt> {
        loop {
            while let Some(answer) = self.cx.state_mut(|workflow| workflow.answers.pop_front()) {
                self.books.borrow_mut().bytes += answer.value.0.len();
                self.advance(Then::Answer(answer)).await?;
            }
            match self.graph(&[], &self.cx.cancellation_token()).await {
                Err(Halt::Paused) => self.advance(Then::Release).await?,
                end => return end,
            };
            self.cx.state_mut(|workflow| workflow.paused = workflow.answers.is_empty());
            self.cx.wait_condition(|workflow| !workflow.paused).await.map_err(|_| Halt::Cancelled)?;
            // Advances count only here: after continuing as new, those into paused subgraphs have to be made again.
            if self.is_full() || self.books.borrow().advances >= HISTORY.0 {
                return Err(Halt::Renew);
            }
        }
    }

    fn graph<'a>(&'a self, scope: &'a [Place], cancel: &'a Token) -> LocalBoxFuture<'a, Result<(), Halt>> {
        Box::pin(async move {
            while let Some(Step { position, due, asking }) = self.advance(Then::Plan(scope.to_vec())).await? {
                let round = Round { scope, position, cancel, stopped: Cell::new(false) };
                let halts = join_all(due.iter().map(|due| self.node(&round, due))).await.into_iter().flatten();
                halts.chain(asking.then_some(Halt::Paused)).min_by_key(Halt::rank).map_or(Ok(()), Err)?;
            }
            Ok(())
        })
    }

    /// Runs a node's branches in lanes, each of which takes the next branch when it is free.
    async fn node(&self, round: &Round<'_>, due: &Due) -> Option<Halt> {
        let Some(ranges) = &due.branches else { return self.task(round, due, None).await.err() };
        let (unstarted, halts) = (RefCell::new(ranges.iter().cloned().flatten()), RefCell::new(Vec::new()));
        let next = || unstarted.borrow_mut().next().filter(|_| !round.stopped.get());
        let lane = || async {
            while let Some(branch) = next() {
                let end = self.task(round, due, Some(branch)).await;
                halts.borrow_mut().extend(end.err().map(|halt| (branch, halt)));
            }
        };
        let lanes = ranges.iter().map(ExactSizeIterator::len).sum::<usize>().min(due.concurrency).min(WINDOW);
        join_all(iter::repeat_with(lane).take(lanes)).await;
        halts.take().into_iter().min_by_key(|(branch, halt)| (halt.rank(), *branch)).map(|(_, halt)| halt)
    }

    async fn task(&self, round: &Round<'_>, due: &Due, branch: Option<usize>) -> Result<(), Halt> {
        let at = extend(round.scope, Place(due.place.0, due.place.1.clone(), branch));
        let end =
            if due.is_subgraph { self.subgraph(round, due, &at).await } else { self.activity(round, due, at).await };
        if end.as_ref().is_err_and(|halt| !matches!(halt, Halt::Paused)) {
            round.stopped.set(true);
        }
        end
    }

    async fn activity(&self, round: &Round<'_>, due: &Due, at: Path) -> Result<(), Halt> {
        until(self.cx, |workflow| !workflow.advancing && workflow.running < WINDOW).await;
        self.may_start(round.cancel)?;
        let (Start { run, patience, .. }, name) = (&self.start, label(&at));
        let (attempts, limit) = (due.retry.map_or(1, |retry| retry.attempts), due.timeout.as_ref().map(|it| it.0));
        let mut options = attend::options(*patience, attempts, limit);
        options.activity_id = Some(question_id(run.seed, &at));
        options.summary = Some(start_of(&name, 60).to_owned());
        options.cancellation_token = Some(round.cancel.clone());
        let task = Perform { run: run.clone(), position: round.position, at: at.clone() };

        self.books.borrow_mut().activities += 1;
        self.cx.state_mut(|workflow| workflow.running += 1);
        let update = self.cx.execute_activity(Runs::perform, task, options).await;
        until(self.cx, |workflow| !workflow.advancing).await;
        self.cx.state_mut(|workflow| workflow.running -= 1);

        let Some(update) = update.map_err(|error| Halt::of(&format!("node `{name}`"), &error))? else { return Ok(()) };
        let is_much = {
            let books = &mut *self.books.borrow_mut();
            books.bytes += update.0.len();
            books.unsaved_bytes += update.0.len();
            books.unsaved.push((at, update));
            books.unsaved.len() >= UNSAVED.0 || books.unsaved_bytes >= UNSAVED.1
        };
        if is_much { self.advance(Then::Nothing).await.map(drop) } else { Ok(()) }
    }

    /// A subgraph is no activity, so its retries and its time-out are timers.
    async fn subgraph(&self, round: &Round<'_>, due: &Due, at: &[Place]) -> Result<(), Halt> {
        let mut attempts = 0;
        loop {
            self.may_start(round.cancel)?;
            attempts += 1;
            let cancel = round.cancel.child_token();
            let end = match &due.timeout {
                None => self.graph(at, &cancel).await,
                Some((limit, fault)) => {
                    match select(self.graph(at, &cancel), pin!(self.sleep(*limit, &cancel))).await {
                        Either::Left((end, _)) => {
                            cancel.cancel();
                            end
                        }
                        Either::Right((slept, rest)) => {
                            cancel.cancel();
                            rest.await.map_err(|halt| slept.map_or(halt, |()| Halt::Failed(fault.clone())))
                        }
                    }
                }
            };
            let is_transient =
                matches!(&end, Err(Halt::Failed(it)) if it.transient.get(round.scope.len()) == Some(&true));
            match due.retry.and_then(|retry| retry.after(attempts)).filter(|_| is_transient) {
                Some(delay) => self.sleep(delay, round.cancel).await?,
                None => return end,
            }
        }
    }

    fn sleep(&self, time: Duration, cancel: &Token) -> impl Future<Output = Result<(), Halt>> {
        let timer = TimerOptions::builder(time.clamp(Duration::from_millis(1), FOREVER));
        self.cx.timer(timer.cancellation_token(cancel.clone()).build()).map(|result| match result {
            TimerResult::Fired => Ok(()),
            _ => Err(Halt::Cancelled),
        })
    }

    fn may_start(&self, cancel: &Token) -> Result<(), Halt> {
        match (cancel.is_cancelled(), self.is_full()) {
            (true, _) => Err(Halt::Cancelled),
            (_, true) => Err(Halt::Renew),
            _ => Ok(()),
        }
    }

    fn is_full(&self) -> bool {
        let books = self.books.borrow();
        books.activities >= HISTORY.0 || books.bytes >= HISTORY.1
    }

    /// Nothing else moves meanwhile, since a replay may see a local activity end sooner or later than it did.
    async fn advance(&self, then: Then) -> Result<Option<Step>, Halt> {
        until(self.cx, |workflow| !workflow.advancing).await;
        self.cx.state_mut(|workflow| workflow.advancing = true);
        let order = Advance { run: self.start.run.clone(), updates: self.books.borrow().unsaved.clone(), then };
        let options = LocalActivityOptions::builder()
            .start_to_close_timeout(Duration::from_secs(600))
            .retry_policy(RetryPolicy::builder().maximum_attempts(5).build())
            .cancellation_token(Token::new());
        let step = self.cx.execute_local_activity(Runs::advance, order, options.build()).await;
        let step = step.map_err(|error| Halt::of("the scheduler", &error)).and_then(|step| step.map_err(Halt::Failed));
        let books = &mut *self.books.borrow_mut();
        books.advances += 1;
        if step.is_ok() {
            (books.unsaved, books.unsaved_bytes) = (Vec::new(), 0);
        }
        self.cx.state_mut(|workflow| workflow.advancing = false);
        step
    }
}
