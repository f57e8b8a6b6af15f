//! A run before it is awaited.

use std::{fmt, sync::Arc};

use futures::future::BoxFuture;
use reode_graph::{CancellationToken, Event, Journal, RunError};
use reode_llm::Budget;
use serde_json::{Map, Value};

use super::{
    Error, PortType, ProblemKind, Workflow,
    error::Report,
    flow::{Flow, Values},
};
use crate::Answer;

tokio::task_local! {
    /// A graph runs its nodes on the task that awaits it, at any depth.
    pub(super) static SHARED: Arc<Shared>;
}

/// What every harness of a run is given.
#[derive(Default)]
pub(super) struct Shared {
    pub journal: Option<(Journal, String)>,
    pub budget: Option<Budget>,
    pub answer: Option<(String, Answer)>,
    pub observed: bool,
}

type Observer = Box<dyn Fn(&Event) + Send + Sync>;

/// A run that is about to start. Awaiting it gives what reached the output nodes, by port.
#[must_use = "a run does nothing until it is awaited"]
pub struct Run {
    workflow: Workflow,
    inputs: Vec<(String, Value)>,
    shared: Shared,
    cancel: CancellationToken,
    observers: Vec<Observer>,
}

impl Run {
    pub(super) fn new(workflow: Workflow) -> Self {
        Self {
            workflow,
            inputs: Vec::new(),
            shared: Shared::default(),
            cancel: CancellationToken::new(),
            observers: Vec::new(),
        }
    }

    /// Gives a port of the input node its value. `session_id` also names the run's session.
    ///
    /// An input of files, such as `images`, may be given several times, and its paths are relative to the working
    /// directory. An input that is missing, does not fit or is not read fails the run before any node runs.
    pub fn input(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.inputs.push((name.into(), value.into()));
        self
    }

    /// Charges every harness and judge of the run to `budget`.
    pub fn budget(mut self, budget: Budget) -> Self {
        self.shared.budget = Some(budget);
        self
    }

    /// Saves each node's data in `journal` as it finishes. If the journal has a run `id`, that one is resumed, and needs
    /// no inputs. Each harness keeps its own [log](crate::Harness::log) under an id that starts with `id/`.
    pub fn durable(mut self, journal: &Journal, id: impl Into<String>) -> Self {
        self.shared.journal = Some((journal.clone(), id.into()));
        self
    }

    /// Answers the [`Approval`](crate::Approval) with this id, for which a harness of a durable run waits.
    pub fn answer(mut self, id: impl Into<String>, answer: Answer) -> Self {
        self.shared.answer = Some((id.into(), answer));
        self
    }

    /// Stops the run when `token` fires.
    pub fn cancel_on(self, token: &CancellationToken) -> Self {
        Self { cancel: token.clone(), ..self }
    }

    /// Calls `observe` as nodes start and finish. A harness's own [events](crate::Event) are [custom](Event::custom).
    pub fn on_event(mut self, observe: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.shared.observed = true;
        self.observers.push(Box::new(observe));
        self
    }

    fn start(&mut self, report: &mut Report) -> Flow {
        let (plan, mut inputs) = (&self.workflow.plan, Values::new());
        for (name, value) in self.inputs.drain(..) {
            let (value, is_files) =
                (Arc::new(value), plan.inputs.get(&name).is_some_and(|it| it.port.kind == PortType::Files));
            match PortType::Files.fit(value.clone()) {
                Ok(paths) if is_files => {
                    let paths = paths.as_array().into_iter().flatten().filter_map(Value::as_str);
                    let absolute =
                        |path: &str| std::path::absolute(path).map_or(path.into(), |it| it.to_string_lossy().into());
                    let all = inputs.entry(name).or_insert_with(|| Arc::new(Value::Array(Vec::new())));
                    Arc::make_mut(all)
                        .as_array_mut()
                        .into_iter()
                        .for_each(|all| all.extend(paths.clone().map(absolute)));
                }
                _ if inputs.get(&name).is_some_and(|other| *other != value) => {
                    report.add(ProblemKind::Conflict, "", &name, "the run gives this input two values; keep one");
                }
                _ => drop(inputs.insert(name, value)),
            }
        }
        Flow::new(plan, inputs, None)
    }

    async fn finish(mut self) -> Result<Map<String, Value>, Error> {
        let Workflow { plan, graph } = self.workflow.clone();
        let (mut report, has_inputs) = (Report::new(&plan.id), !self.inputs.is_empty());
        report.problems.clone_from(&plan.unavailable);
        let start = self.start(&mut report);
        let durable = self.shared.journal.as_ref().map(|(journal, id)| (graph.durable(journal, id), id));
        let mut resumes = false;
        if let Some((durable, id)) = &durable {
            let changed = |what: String| Err(Error::Changed { run: (*id).clone(), what });
            match durable.state().await {
                Ok(Some(saved)) if saved.plan != plan.hash => return changed(format!("another plan, {}", saved.plan)),
                Ok(Some(saved)) if has_inputs && saved.inputs != start.inputs => return changed("other inputs".into()),
                Ok(saved) => resumes = saved.is_some(),
                Err(RunError::Changed { .. }) => return changed("another plan".into()),
                Err(error) => return Err(error.into()),
            }
        }
        if !resumes {
            start.admit(&plan, &mut report);
        }
        report.finish()?;
        let durable = durable.map(|(durable, _)| durable);
        let Self { shared, cancel, observers, .. } = self;
        let flow = match durable {
            None => drive(graph.run(start), shared, &cancel, observers).await?,
            // The graph has no pause of its own.
            Some(durable) => {
                drive(durable.run(start), shared, &cancel, observers).await?.finished().unwrap_or_default()
            }
        };
        Ok(flow.into_output(&plan))
    }
}

async fn drive<T>(
    run: reode_graph::Run<T>,
    shared: Shared,
    cancel: &CancellationToken,
    observers: Vec<Observer>,
) -> Result<T, RunError> {
    let run = observers.into_iter().fold(run.cancel_on(cancel), reode_graph::Run::on_event);
    SHARED.scope(Arc::new(shared), run.into_future()).await
}

impl IntoFuture for Run {
    type Output = Result<Map<String, Value>, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.finish())
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("workflow", &self.workflow.id()).finish_non_exhaustive()
    }
}
