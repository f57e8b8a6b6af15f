//! The engine as a node. It calls the builder that Rust code calls.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use reode_graph::BoxError;
use reode_judge::Grader;
use reode_llm::Script;
use reode_tools::{FnTool, MemoryConversations, PolicyChain, Retriever, Rule, ToolError, Toolbox};
use serde_json::{Value, json};

use super::documents;
use crate::{
    BuildError, Builder, End, Event, Harness, Input, Outcome, Settings, Stage,
    canvas::{
        Call, Check, Effective, Memory, NodeType, Origin, Outputs, Port, PortType, ProblemKind,
        error::Unanswered,
        run::{SHARED, Shared},
    },
};

pub(super) fn harness() -> NodeType {
    NodeType::new("harness", "An agent that works until its answer is accepted.", run)
        .input(Port::new("input", PortType::Text).many().slots(&[Stage::Input]))
        .input(Port::new("images", PortType::Files).many().slots(&[Stage::Input]))
        .input(Port::live::<Memory>("memory").slots(&[Stage::History]))
        .input(Port::live::<Toolbox>("tools").many().slots(&[Stage::Tool]))
        .input(Port::live::<PolicyChain>("policy").slots(&[Stage::Policy]))
        .input(Port::live::<Arc<dyn Retriever>>("context").many().slots(&[Stage::Context]))
        .input(Port::new("schema", PortType::Schema).slots(&[Stage::Decide, Stage::Finalize]))
        .input(Port::live::<Grader>("judge").slots(&[Stage::Decide]))
        .output(Port::new("output", PortType::Json))
        .output(Port::new("rejected", PortType::Object).conditional())
        .does_work()
        .check(check)
}

async fn run(mut settings: Settings, call: Call) -> Result<Outputs, BoxError> {
    let shared = SHARED.try_with(Arc::clone)?;
    settings.model = Some(call.model(settings.model.as_deref())?.name().to_owned());
    let memory = call.live::<Memory>("memory").pop();
    let mut agent =
        Harness::configure(settings, |name| call.model(Some(name)))?.schema(call.input::<Option<Value>>("schema")?);
    agent = memory.iter().map(|memory| memory.store.clone()).fold(agent, Builder::memory);
    agent = call.live("tools").into_iter().fold(agent, Builder::tools);
    agent = call.live("policy").into_iter().fold(agent, Builder::policy);
    agent = call.live::<Arc<dyn Retriever>>("context").into_iter().fold(agent, Builder::retriever);
    agent = call.live::<Grader>("judge").into_iter().fold(agent, Builder::judge);
    let agent = shared.budget.iter().cloned().fold(agent, Builder::budget).build()?;

    let mut input = Input::new(call.input::<Option<Vec<String>>>("input")?.unwrap_or_default().join("\n\n"));
    input.session = memory.map(|memory| memory.session).or(call.session_id().map(str::to_owned));
    for path in call.input::<Option<Vec<Vec<String>>>>("images")?.into_iter().flatten().flatten() {
        input = input.image(documents::read(call.path(path)).await?);
    }
    let outcome = finish(&agent, input, &call, &shared).await?;
    match outcome.end {
        End::Accepted(answer) => Ok(Outputs::new().data("output", answer)),
        End::Rejected { verdict, payload } if call.is_read("rejected") => {
            Ok(Outputs::new().data("rejected", json!({"payload": payload, "findings": verdict.findings()})))
        }
        _ => Err(Unanswered(outcome).into()),
    }
}

/// Runs the agent. In a durable run it has a journal of its own, so that it resumes at its own stages.
async fn finish(
    agent: &Harness<Value>,
    input: Input,
    call: &Call,
    shared: &Shared,
) -> Result<Outcome<Value>, BoxError> {
    let worked = Arc::new(AtomicBool::new(false));
    let start = || {
        let (run, cx, worked) =
            (agent.run(input.clone()).cancel_on(call.cancellation()), call.cx.clone(), worked.clone());
        if !shared.observed && shared.journal.is_none() {
            return run;
        }
        run.on_event(move |event: &Event| {
            worked.store(true, Relaxed);
            cx.emit(event.clone());
        })
    };
    let Some((journal, run)) = &shared.journal else { return Ok(start().await?) };
    let mut attempt = 0;
    loop {
        attempt += 1;
        let id = format!("{run}/{}/{}/{attempt}", call.node().id, call.cx.idempotency_key());
        let outcome = start().durable(journal, &id).await?;
        match (&outcome.end, &shared.answer) {
            (End::Waiting(held), Some((asked, answer))) if held.id == *asked => {
                return Ok(start().durable(journal, &id).answer(asked, answer.clone()).await?);
            }
            (End::Accepted(_) | End::Waiting(_) | End::Cancelled | End::OutOfBudget(_), _) => return Ok(outcome),
            (End::Rejected { .. }, _) if call.is_read("rejected") => return Ok(outcome),
            _ if worked.load(Relaxed) => return Ok(outcome),
            // This ending stopped the workflow before. Resuming is asking for another attempt.
            _ => {}
        }
    }
}

/// Builds the agent with stand-ins for what is connected, so that the engine itself judges and explains the settings.
fn check(check: &mut Check<'_>) {
    if !check.is_given("input") && !check.is_given("images") {
        check.problem(ProblemKind::MissingInput, "input", "it has no value; connect an edge, or set it in `data`");
    }
    check.feature("images", "images", cfg!(feature = "images"));
    if check.node.read.contains("rejected") {
        check.output(Port::new("output", PortType::Json).conditional());
    }
    let Some(mut settings) = check.settings::<Settings>() else { return };
    let is_lent = !check.is_given("model");
    let model =
        if is_lent || settings.model.is_some() { check.model("model", settings.model.as_deref()) } else { None };
    let summary_model = settings.summary_model.take().and_then(|name| check.model("summary_model", Some(&name)));
    let has_tools = ["tools", "context"].iter().any(|port| check.is_given(port));
    // No stand-in could pass the checks of these three settings.
    settings.model = None;
    settings.only_tools.take_if(|_| has_tools);
    let is_found = model.is_some();
    settings.budget_usd.take_if(|_| !is_found);

    let agent = Harness::builder(model.unwrap_or_else(|| Script::new([""; 0]).model())).settings(settings);
    let mut agent = summary_model
        .into_iter()
        .fold(agent.schema(check.setting::<Value>("schema").filter(Value::is_object)), Builder::summary_model);
    if has_tools {
        agent =
            agent.tool(FnTool::new("stand_in", "", async |_: serde_json::Map<String, Value>| Ok::<_, ToolError>("")));
    }
    if check.is_given("memory") {
        agent = agent.memory(MemoryConversations::new());
    }
    if check.is_given("policy") || check.connected.contains("rules") {
        agent = agent.policy(PolicyChain::new().rule(Rule::deny("stand-in")));
    }
    match agent.build() {
        Ok(agent) => explain(check, agent.explain(), is_lent, is_found),
        Err(error) => {
            let (kind, setting) = match &error {
                BuildError::Unread { setting, .. } => (ProblemKind::Unread, *setting),
                BuildError::NoSuchTool { .. } => (ProblemKind::Unread, "only_tools"),
                BuildError::Range { setting, .. }
                | BuildError::Model(reode_llm::Error::Unsupported { setting, .. }) => (ProblemKind::Invalid, *setting),
                BuildError::Model(reode_llm::Error::UnknownPrice { .. }) => (ProblemKind::Invalid, "budget_usd"),
                BuildError::Judge(_) => (ProblemKind::Invalid, "schema"),
                _ => (ProblemKind::Invalid, ""),
            };
            check.problem(kind, setting, error);
        }
    }
}

fn explain(check: &mut Check<'_>, told: &crate::Explanation, is_lent: bool, is_found: bool) {
    let kind = Arc::clone(&check.node.kind);
    for crate::Effective { name, value, origin, stage } in
        told.0.iter().filter(|it| kind.settings.contains_key(&it.name))
    {
        let (value, origin) = match (origin, check.setting(name)) {
            _ if name == "model" && is_lent => (json!(check.host.default_model), Origin::Registry),
            (crate::Origin::Model, _) => (value.clone(), Origin::Model),
            (_, Some(given)) => (given, Origin::Canvas),
            _ if !is_found && name == "context_window" => (Value::Null, Origin::Model),
            _ if !is_found && name == "max_result_bytes" => (Value::Null, Origin::Default),
            _ => (value.clone(), Origin::Default),
        };
        check.node.effective.push(Effective { name: name.clone(), value, origin, reader: stage.to_string() });
    }
}
