//! A graph or subgraph that stands between two steps, and is moved by what the journal says. Nothing here does I/O.

use std::{
    collections::HashMap,
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
};

use futures::{FutureExt, channel::oneshot, future::BoxFuture};

use super::{
    fault::Fault,
    wire::{Due, Step, Text},
};
use crate::{
    CancellationToken, Context, Data, EventKind, Graph, Retry, RunError, State, attempt,
    context::{Shared, Task},
    durable::{
        Recorder,
        record::{Agenda, Kind, Place, label, round_trip, the},
    },
    node::{Body, Branches, Call},
    scheduler::Schedule,
    topology::NodeId,
};

/// The retries of the subgraphs around a level, outermost first.
pub(super) type Around = Vec<Option<Retry>>;

/// One attempt at a node. A failure comes with the wait before the next attempt, if there is to be one.
pub(super) type Attempt = BoxFuture<'static, Result<Text, (RunError, Option<std::time::Duration>)>>;

/// A level without the type of its state. A place that has its update already gives `None`.
pub(super) trait Level: Send {
    /// The number of finished steps.
    fn finished(&self) -> u64;

    /// Moves past the finished steps and records the next one, unless the graph has ended.
    fn plan(&mut self, around: &Around) -> Result<Option<Step>, RunError>;

    /// The subgraph at `place`, whose retry is added to `around`.
    fn enter(&mut self, place: &Place, around: &mut Around) -> Result<Option<&mut dyn Level>, RunError>;

    /// Records the update of the subgraph at `place`, which has ended.
    fn leave(&mut self, place: &Place) -> Result<(), RunError>;

    /// Records the question of the pause at `place`, or its update if it has an answer. Says whether it is settled.
    fn ask(&mut self, place: &Place) -> Result<bool, RunError>;

    /// The attempt of this number at the node at `place`.
    fn attempt(&mut self, place: &Place, number: u32, cancel: CancellationToken) -> Result<Option<Attempt>, RunError>;

    /// Gives the final state back to the node that lent the subgraph.
    fn give_back(self: Box<Self>) -> Result<(), RunError>;
}

/// What a context has on Temporal.
#[derive(Default)]
pub(crate) struct Remote {
    /// The activity's own, since the runs of other activities go on.
    pub cancel: CancellationToken,
    lent: Mutex<Option<Box<dyn Level>>>,
}

impl Remote {
    /// Stands in for running a subgraph: hands it to the level that polls its node, and waits for the final state.
    pub async fn lend<S: State<Update: Data>>(
        &self,
        graph: Graph<S>,
        shared: Arc<Shared<S>>,
        schedule: Schedule,
    ) -> Result<S, RunError> {
        let (lender, state) = oneshot::channel();
        let level = Live { lender: Some(lender), ..Live::new(graph, shared, schedule) };
        *self.lent.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(level));
        state.await.map_err(|_| RunError::Cancelled)
    }
}

pub(super) struct Live<S: State> {
    graph: Graph<S>,
    shared: Arc<Shared<S>>,
    schedule: Schedule,
    /// The maps of this step, so that a branch does not cost as much as its list.
    lists: HashMap<NodeId, Arc<Branches<S>>>,
    children: HashMap<(NodeId, Option<usize>), Child<S>>,
    lender: Option<oneshot::Sender<S>>,
}

struct Child<S: State> {
    level: Box<dyn Level>,
    /// The subgraph's node, waiting in [`Remote::lend`].
    node: BoxFuture<'static, Result<S::Update, RunError>>,
}

/// What a task calls, in a form that outlives the borrow of its level.
struct Callee<S: State> {
    graph: Graph<S>,
    list: Option<Arc<Branches<S>>>,
    cx: Context<S>,
}

impl<S: State> Callee<S> {
    fn call(&self) -> Result<&Call<S>, RunError> {
        match (&self.graph.0.nodes[self.cx.task.node].body, &self.list, self.cx.task.branch) {
            (Body::Single(call), _, None) => Ok(call),
            (Body::Map(_), Some(list), Some(branch)) if branch < list.count => Ok(&list.call),
            _ => Err(astray(&self.cx.shared.scope.name(self.cx.task.node))),
        }
    }

    /// Calls a subgraph's node or a pause, neither of which waits for anything outside.
    async fn inline(self) -> Result<S::Update, RunError> {
        let work = attempt::plain(self.call()?, self.cx.clone());
        attempt::blame(&self.cx.shared.scope, self.cx.task, work.await)
    }
}

fn astray(node: &str) -> RunError {
    RunError::Temporal(format!("the workflow and the journal disagree about `{node}`; resume the run"))
}

impl<S: State<Update: Data>> Live<S> {
    pub fn new(graph: Graph<S>, shared: Arc<Shared<S>>, schedule: Schedule) -> Self {
        Self { graph, shared, schedule, lists: HashMap::new(), children: HashMap::new(), lender: None }
    }

    fn recorder(&self) -> Result<&Recorder<S>, RunError> {
        self.shared.recorder.as_deref().ok_or_else(|| astray("the start"))
    }

    /// Applies the steps that the tape has whole, and says whether there was one.
    fn catch_up(&mut self) -> Result<bool, RunError> {
        let (routes, step) = (&self.graph.0.routes, self.schedule.step);
        let (log, scope) = self.recorder().map(|recorder| (Arc::clone(&recorder.log), recorder.scope.clone()))?;
        let (tape, agenda) = (&mut log.lock().tape, Agenda::of(&self.schedule, &routes.names));
        if tape.updates(&scope, step + 1, &agenda)?.is_none() {
            return Ok(false);
        }
        self.lists.clear();
        self.children.clear();
        let shared = Arc::get_mut(&mut self.shared).ok_or(RunError::ContextKept { step: step + 1 })?;
        self.schedule = tape.replay(routes, &scope, (step, agenda), u64::MAX, &mut shared.state)?;
        if scope.is_empty() {
            tape.forget(self.schedule.step);
        }
        Ok(true)
    }

    fn is_saved(&self, task: Task) -> Result<bool, RunError> {
        let recorder = self.recorder()?;
        Ok(recorder.log.lock().tape.get(Kind::Update, &recorder.path(task)).is_some())
    }

    fn save(&self, task: Task, update: &S::Update) -> Result<(), RunError> {
        let recorder = self.recorder()?;
        let at = recorder.path(task);
        let (json, _) = round_trip(update, the("update", &at))?;
        recorder.log.lock().push(Kind::Update, at, json)
    }

    /// The task at `place`, unless it has finished.
    fn find(&mut self, Place(step, name, branch): &Place) -> Result<Option<Task>, RunError> {
        if *step > self.schedule.step + 1 {
            self.catch_up()?;
        }
        if *step <= self.schedule.step {
            return Ok(None);
        }
        let node = self.graph.0.routes.find(name).filter(|_| *step == self.schedule.step + 1);
        let task = Task { step: *step, node: node.ok_or_else(|| astray(name))?, branch: *branch };
        Ok((!self.is_saved(task)?).then_some(task))
    }

    fn list(&mut self, task: Task) -> Result<Option<Arc<Branches<S>>>, RunError> {
        let Body::Map(split) = &self.graph.0.nodes[task.node].body else { return Ok(None) };
        if !self.lists.contains_key(&task.node) {
            let list = attempt::list(split, &Context::new(&self.shared, Task { branch: None, ..task }))?;
            self.lists.insert(task.node, Arc::new(list));
        }
        Ok(self.lists.get(&task.node).cloned())
    }

    fn callee(&mut self, task: Task, remote: &Arc<Remote>) -> Result<Callee<S>, RunError> {
        let cx = Context { remote: Some(Arc::clone(remote)), ..Context::new(&self.shared, task) };
        Ok(Callee { graph: self.graph.clone(), list: self.list(task)?, cx })
    }

    /// What the node of `task` has left to do, if anything.
    fn due(&mut self, task: Task, around: &Around) -> Result<Option<Due>, RunError> {
        let mut branches = None;
        if let Some(list) = self.list(task)? {
            let ranges: &mut Vec<Range<usize>> = branches.insert(Vec::new());
            for branch in 0..list.count {
                match ranges.last_mut() {
                    _ if self.is_saved(Task { branch: Some(branch), ..task })? => {}
                    Some(last) if last.end == branch => last.end += 1,
                    _ => ranges.push(branch..branch + 1),
                }
            }
        }
        if branches.as_ref().is_some_and(Vec::is_empty) || self.is_saved(task)? {
            return Ok(None);
        }
        let node = &self.graph.0.nodes[task.node];
        let timeout = node.settings.timeout.map(|limit| {
            let around = [around.as_slice(), std::slice::from_ref(&node.settings.retry)].concat();
            (limit, Fault::new(RunError::Timeout { node: self.shared.scope.name(task.node), limit }, &around))
        });
        Ok(Some(Due {
            place: Place::of(task, &self.graph.0.routes.names),
            branches,
            concurrency: node.settings.concurrency,
            retry: node.settings.retry.as_ref().map(|retry| retry.backoff),
            timeout,
            is_subgraph: node.subgraph.is_some(),
        }))
    }
}

impl<S: State<Update: Data>> Level for Live<S> {
    fn finished(&self) -> u64 {
        self.schedule.step
    }

    fn plan(&mut self, around: &Around) -> Result<Option<Step>, RunError> {
        loop {
            let moved = self.catch_up()?;
            let (recorder, number) = (self.recorder()?, self.schedule.step + 1);
            // A snapshot hides the records before it, so one may be taken only before the next step has any.
            if moved && recorder.log.lock().tape.agenda(&recorder.scope, number)?.is_none() {
                recorder.advance(&self.schedule, &self.shared.state)?;
            } else {
                recorder.announce(&self.schedule)?;
            }
            let Some(&first) = self.schedule.ready.first() else { return Ok(None) };
            self.graph.0.allow_step(self.schedule.step, || self.shared.scope.name(first))?;
            let mut step = Step::default();
            for node in self.schedule.ready.clone() {
                let task = Task { step: number, node, branch: None };
                if self.graph.0.nodes[node].is_pause {
                    step.asking |= !self.ask(&Place::of(task, &self.graph.0.routes.names))?;
                } else {
                    step.due.extend(self.due(task, around)?);
                }
            }
            // Empty maps alone finish their step at once.
            if step.asking || !step.due.is_empty() {
                return Ok(Some(step));
            }
        }
    }

    fn enter(&mut self, place: &Place, around: &mut Around) -> Result<Option<&mut dyn Level>, RunError> {
        let Some(task) = self.find(place)? else { return Ok(None) };
        around.push(self.graph.0.nodes[task.node].settings.retry.clone());
        let key = (task.node, task.branch);
        if !self.children.contains_key(&key) {
            let remote = Arc::<Remote>::default();
            let mut node = self.callee(task, &remote)?.inline().boxed();
            (&mut node).now_or_never().transpose()?;
            let level = remote.lent.lock().unwrap_or_else(PoisonError::into_inner).take();
            self.children.insert(key, Child { level: level.ok_or_else(|| astray(&place.1))?, node });
        }
        Ok(self.children.get_mut(&key).map(|child| &mut *child.level as _))
    }

    fn leave(&mut self, place: &Place) -> Result<(), RunError> {
        let Some(task) = self.find(place)? else { return Ok(()) };
        let Child { level, node } = self.children.remove(&(task.node, task.branch)).ok_or_else(|| astray(&place.1))?;
        level.give_back()?;
        self.save(task, &node.now_or_never().ok_or_else(|| astray(&place.1))??)
    }

    fn ask(&mut self, place: &Place) -> Result<bool, RunError> {
        let Some(task) = self.find(place)? else { return Ok(true) };
        match self.callee(task, &Arc::default())?.inline().now_or_never().ok_or_else(|| astray(&place.1))? {
            Ok(update) => self.save(task, &update).map(|()| true),
            Err(RunError::Pause { .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn attempt(&mut self, place: &Place, number: u32, cancel: CancellationToken) -> Result<Option<Attempt>, RunError> {
        let Some(task) = self.find(place)? else { return Ok(None) };
        let what = format!("the update of `{}`", label(&self.recorder()?.path(task)));
        let callee = self.callee(task, &Arc::new(Remote { cancel, ..Remote::default() }))?;
        Ok(Some(Box::pin(async move {
            let (settings, scope) = (&callee.graph.0.nodes[task.node].settings, &callee.cx.shared.scope);
            scope.emit(task, || EventKind::Started);
            let work = async {
                let update = attempt::once(callee.call()?, settings, &callee.cx).await?;
                let text = Text::of(&update, || what.clone())?;
                text.read::<S::Update>(&what).map(|_| text)
            };
            let result = work.await.and_then(|text| match callee.cx.cancellation().is_cancelled() {
                true => Err(RunError::Cancelled),
                false => Ok(text),
            });
            let result = result.map_err(|error| {
                let delay = settings.retry.as_ref().and_then(|retry| retry.delay(number, &error));
                (error, delay)
            });
            scope.emit(task, || match &result {
                Ok(_) => EventKind::Finished,
                Err((error, Some(delay))) => EventKind::Retrying { error: error.to_string(), delay: *delay },
                Err((error, None)) => EventKind::Failed { error: error.to_string() },
            });
            result
        })))
    }

    fn give_back(self: Box<Self>) -> Result<(), RunError> {
        let Self { shared, schedule, children, lender, .. } = *self;
        drop(children);
        let shared = Arc::into_inner(shared).ok_or(RunError::ContextKept { step: schedule.step })?;
        drop(lender.map(|lender| lender.send(shared.state)));
        Ok(())
    }
}
