//! Putting an agent together.

use std::{any::type_name, fmt, sync::Arc};

use reode_judge::Grader;
use reode_llm::{Budget, Model};
use reode_tools::{ConversationStore, PolicyChain, Retriever, Tool, Toolbox};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Actor, Approver, BuildError, Compactor, Decider, End, Engine, Explanation, Finalizer, Guard, Harness, Intake,
    Origin, Outcome, Prompter, Settings, Stage, output::Shape, text,
};

/// Collects an agent's settings and fills its slots. [`Harness::builder`] makes one.
#[must_use]
pub struct Builder<T = String> {
    pub(crate) parts: Parts,
    read: fn(Outcome<Value>) -> Outcome<T>,
}

pub(crate) struct Parts {
    pub model: Model,
    pub data: Option<Settings>,
    pub coded: Settings,
    pub slots: Slots,
    pub shape: Shape,
    pub tools: Toolbox,
    /// The slots that were filled.
    pub filled: Explanation,
    /// The first mistake, which `build` returns.
    error: Option<BuildError>,
}

#[derive(Default)]
pub(crate) struct Slots {
    pub budget: Option<Budget>,
    pub intake: Option<Box<dyn Intake>>,
    pub memory: Option<Arc<dyn ConversationStore>>,
    pub prompter: Option<Box<dyn Prompter>>,
    pub policy: Option<PolicyChain>,
    pub guards: Vec<Box<dyn Guard>>,
    pub approver: Option<Box<dyn Approver>>,
    pub retrievers: Vec<Arc<dyn Retriever>>,
    pub summary_model: Option<Model>,
    pub compactor: Option<Box<dyn Compactor>>,
    pub actor: Option<Box<dyn Actor>>,
    pub judge: Option<Grader>,
    pub decider: Option<Box<dyn Decider>>,
    pub finalizer: Option<Box<dyn Finalizer>>,
}

impl Builder {
    pub(crate) fn new(model: Model) -> Self {
        let parts = Parts {
            model,
            data: None,
            coded: Settings::default(),
            slots: Slots::default(),
            shape: Shape { schema: None, fits: |_| Ok(()) },
            tools: Toolbox::new(),
            filled: Explanation(Vec::new()),
            error: None,
        };
        Self { parts, read: |outcome| outcome.read(|answer| End::Accepted(text::of(answer))) }
    }

    /// Asks for an answer of the type `T`, through a submission tool. A connected one takes the answer as its arguments.
    pub fn output<T: DeserializeOwned + JsonSchema>(mut self) -> Builder<T> {
        let schema = Some(schemars::schema_for!(T).to_value());
        self.parts.shape = Shape { schema, fits: |payload| T::deserialize(payload).map(drop) };
        self.parts.filled.set("output", &type_name::<T>(), Origin::Builder, Stage::Decide);
        let read = |outcome: Outcome<Value>| {
            outcome.read(|payload| match T::deserialize(&payload) {
                Ok(answer) => End::Accepted(answer),
                Err(error) => End::Unjudged { cause: format!("the saved answer is of another type: {error}"), payload },
            })
        };
        Builder { parts: self.parts, read }
    }

    /// Asks for an answer that follows a JSON Schema known only at run time. With `None` the answer is the arguments of
    /// the connected submission tool, or else the model's text as a JSON string.
    pub fn schema(mut self, schema: impl Into<Option<Value>>) -> Builder<Value> {
        self.parts.shape.schema = schema.into();
        if let Some(schema) = &self.parts.shape.schema {
            self.parts.filled.set("schema", schema, Origin::Builder, Stage::Decide);
        }
        Builder { parts: self.parts, read: |outcome| outcome }
    }
}

impl<T> Builder<T> {
    /// Takes settings that came as data. One that a setter gives another value is an error.
    pub fn settings(mut self, settings: Settings) -> Self {
        let twice = self.parts.data.replace(settings).is_some();
        self.refuse(twice.then_some(BuildError::Twice("settings")))
    }

    /// Charges the model, the judge, summaries and sub-agents to `budget`, which other runs may share.
    pub fn budget(self, budget: Budget) -> Self {
        self.fill("budget", Stage::Model, &budget.limit(), budget, |slots| &mut slots.budget)
    }

    /// Replaces how text and images become the first message.
    pub fn intake<I: Intake + 'static>(self, intake: I) -> Self {
        self.fill("intake", Stage::Input, &type_name::<I>(), Box::new(intake) as _, |slots| &mut slots.intake)
    }

    /// Loads the earlier turns of the input's session from `store`, and saves each run there as it ends.
    pub fn memory(self, store: impl ConversationStore + 'static) -> Self {
        self.fill("memory", Stage::History, &"connected", Arc::new(store) as _, |slots| &mut slots.memory)
    }

    /// Has the system prompt written by `prompter`.
    pub fn prompter<P: Prompter + 'static>(self, prompter: P) -> Self {
        self.fill("prompter", Stage::Prompt, &type_name::<P>(), Box::new(prompter) as _, |slots| &mut slots.prompter)
    }

    /// Adds tools. All are bound from the first call.
    pub fn tools(self, tools: Toolbox) -> Self {
        self.change_tools(|bound| bound.merge(&tools))
    }

    /// Adds one tool.
    pub fn tool(self, tool: impl Tool + 'static) -> Self {
        self.change_tools(|bound| bound.with(tool))
    }

    /// Has each call allowed, denied or held by `policy`. By default all are allowed.
    pub fn policy(self, policy: PolicyChain) -> Self {
        let names = Vec::from_iter(policy.names().map(str::to_owned));
        self.fill("policy", Stage::Policy, &names, policy, |slots| &mut slots.policy)
    }

    /// Adds a guard, which sees the conversation.
    pub fn guard<G: Guard + 'static>(mut self, guard: G) -> Self {
        self.parts.slots.guards.push(Box::new(guard));
        self.parts.filled.add("guard", &type_name::<G>(), Origin::Builder, Stage::Policy);
        self
    }

    /// Has `approver` answer for held calls. Without one, a durable run pauses and any other ends as blocked.
    pub fn approver<A: Approver + 'static>(self, approver: A) -> Self {
        self.fill("approver", Stage::Policy, &type_name::<A>(), Box::new(approver) as _, |slots| &mut slots.approver)
    }

    /// Adds a retriever. All that it finds for the task is in the first request, and its tools are bound.
    pub fn retriever(mut self, retriever: impl Retriever + 'static) -> Self {
        self.parts.filled.add("retriever", &retriever.settings(), Origin::Retriever, Stage::Context);
        let tools = retriever.tools();
        self.parts.slots.retrievers.push(Arc::new(retriever));
        self.tools(tools)
    }

    /// Has old messages summarised by `model`. By default the agent's own does it.
    pub fn summary_model(self, model: Model) -> Self {
        let name = model.name().to_owned();
        self.fill("summary_model", Stage::Context, &name, model, |slots| &mut slots.summary_model)
    }

    /// Has old messages replaced by what `compactor` makes of them, instead of by a model's summary.
    pub fn compactor<C: Compactor + 'static>(self, compactor: C) -> Self {
        let compactor = Box::new(compactor) as _;
        self.fill("compactor", Stage::Context, &type_name::<C>(), compactor, |slots| &mut slots.compactor)
    }

    /// Has `actor` answer each allowed call.
    pub fn actor<A: Actor + 'static>(self, actor: A) -> Self {
        self.fill("actor", Stage::Act, &type_name::<A>(), Box::new(actor) as _, |slots| &mut slots.actor)
    }

    /// Accepts only an answer that `judge` passes. It is shown the task, the payload, and as evidence the images, the
    /// passages and the results of tools. The pass threshold is the judge's own.
    pub fn judge(self, judge: impl Into<Grader>) -> Self {
        self.fill("judge", Stage::Decide, &"connected", judge.into(), |slots| &mut slots.judge)
    }

    /// Asks `decider` after each round of tool calls.
    pub fn decider<D: Decider + 'static>(self, decider: D) -> Self {
        self.fill("decider", Stage::Decide, &type_name::<D>(), Box::new(decider) as _, |slots| &mut slots.decider)
    }

    /// Shows `finalizer` each run that ends.
    pub fn finalizer<F: Finalizer + 'static>(self, finalizer: F) -> Self {
        let finalizer = Box::new(finalizer) as _;
        self.fill("finalizer", Stage::Finalize, &type_name::<F>(), finalizer, |slots| &mut slots.finalizer)
    }

    /// Checks the settings against each other, the slots and the model.
    pub fn build(mut self) -> Result<Harness<T>, BuildError> {
        self.parts.error.take().map_or(Ok(()), Err)?;
        Ok(Harness { engine: Arc::new(Engine::new(self.parts)?), read: self.read })
    }

    fn fill<V>(
        mut self,
        name: &'static str,
        stage: Stage,
        shown: &impl serde::Serialize,
        value: V,
        slot: fn(&mut Slots) -> &mut Option<V>,
    ) -> Self {
        self.parts.filled.set(name, shown, Origin::Builder, stage);
        let twice = slot(&mut self.parts.slots).replace(value).is_some();
        self.refuse(twice.then_some(BuildError::Twice(name)))
    }

    fn change_tools(mut self, change: impl FnOnce(Toolbox) -> Result<Toolbox, reode_tools::ToolboxError>) -> Self {
        let error = change(std::mem::take(&mut self.parts.tools)).map(|tools| self.parts.tools = tools).err();
        self.refuse(error.map(Into::into))
    }

    fn refuse(mut self, error: Option<BuildError>) -> Self {
        self.parts.error = self.parts.error.or(error);
        self
    }
}

impl Outcome<Value> {
    fn read<T>(self, accept: impl FnOnce(Value) -> End<T>) -> Outcome<T> {
        let Self { end, transcript, spent, counts } = self;
        Outcome { end: end.and_then(accept), transcript, spent, counts }
    }
}

impl<T> fmt::Debug for Builder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("model", &self.parts.model.name()).finish_non_exhaustive()
    }
}
