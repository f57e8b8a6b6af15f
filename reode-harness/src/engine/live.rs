//! What a run holds beside its state: the objects that no journal can save.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
};

use reode_graph::{CancellationToken, Context};
use reode_llm::{Budget, Model, Spent};

use super::{Engine, Event, Input, state::Agent};

tokio::task_local! {
    /// The run whose tool is being called, and its session.
    pub(crate) static CALLER: (Arc<Live>, Option<String>);
}

pub(crate) struct Live {
    pub engine: Arc<Engine>,
    pub input: Input,
    pub home: Home,
    pub cancel: Option<CancellationToken>,
    pub observed: bool,
    /// The budgets of the agent that this one is a tool of.
    pub inherited: Vec<Budget>,
    /// The first is the run's own account.
    budgets: OnceLock<Vec<Budget>>,
    model: OnceLock<Model>,
}

/// Where a run's graph runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Home {
    Memory,
    /// In a journal of its own, so that a cancellation or a spent budget only suspends it.
    Journal,
    /// In a node of the user's graph.
    Node,
}

impl Live {
    pub fn new(engine: &Arc<Engine>, input: Input, home: Home) -> Self {
        Self {
            engine: Arc::clone(engine),
            input,
            home,
            cancel: None,
            observed: home == Home::Node,
            inherited: Vec::new(),
            budgets: OnceLock::new(),
            model: OnceLock::new(),
        }
    }

    /// Opens the run's accounts with what it spent `before` it was resumed, unless they are open.
    pub fn open(&self, before: Spent) {
        self.budgets.get_or_init(|| {
            let shared = self.engine.model.budget.as_ref();
            // A shared budget may or may not know of the earlier spending, so the run keeps its limit by itself too.
            let resumed = shared.and_then(Budget::limit).filter(|_| before != Spent::default());
            let mut own = Vec::from_iter(self.engine.model.limits.iter().copied().chain(resumed).map(Budget::new));
            if own.is_empty() {
                own.push(Budget::unlimited());
            }
            own.iter().for_each(|budget| budget.charge(before));
            own.extend(shared.into_iter().chain(&self.inherited).cloned());
            own
        });
    }

    pub fn budgets(&self) -> &[Budget] {
        self.budgets.get().map_or(&[], Vec::as_slice)
    }

    pub fn spent(&self) -> Option<Spent> {
        self.budgets().first().map(Budget::spent)
    }

    /// `model`, with its calls charged to this run.
    pub fn charged(&self, model: &Model) -> reode_llm::Result<Model> {
        self.budgets().iter().try_fold(model.clone(), Model::with_budget)
    }

    /// The agent's own model, with its calls charged to this run.
    pub fn model(&self) -> reode_llm::Result<&Model> {
        if let Some(model) = self.model.get() {
            return Ok(model);
        }
        let model = self.charged(&self.engine.model.model)?;
        Ok(self.model.get_or_init(|| model))
    }
}

/// What a stage sees. It dereferences to the state.
pub(crate) struct Cx {
    pub graph: Context<Agent>,
    pub live: Arc<Live>,
}

impl Cx {
    pub fn engine(&self) -> &Engine {
        &self.live.engine
    }

    pub fn is_durable(&self) -> bool {
        self.graph.fencing_token().is_some()
    }

    /// Makes the event only if somebody listens.
    pub fn emit(&self, event: impl FnOnce() -> Event) {
        if self.live.observed {
            self.graph.emit(event());
        }
    }
}

impl Deref for Cx {
    type Target = Agent;

    fn deref(&self) -> &Agent {
        &self.graph
    }
}
