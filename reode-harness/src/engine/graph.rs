//! The ten stages as a graph.

use std::sync::{Arc, LazyLock};

use reode_graph::{BoxError, Context, END, Graph, Question, START};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Answer, Approval, End, Error, Failure, Stage,
    live::{Cx, Home, Live},
    state::{Agent, Change},
};

/// The graph of every run that carries its live objects in its state.
pub(crate) static GRAPH: LazyLock<Graph<Agent>> = LazyLock::new(|| graph(None));

/// Stops a durable run where it stands, so that it can be resumed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Suspended(pub End<Value>);

/// The question of the pause. It has the JSON form of the [`Approval`] that the edge to the pause has seen.
#[derive(Serialize, Deserialize)]
struct Held(Option<Approval>);

impl Question for Held {
    type Answer = Answer;
}

/// A journal gives its graph back only data, so the graph of a run with its own journal has `pinned` live objects.
pub(crate) fn graph(pinned: Option<Arc<Live>>) -> Graph<Agent> {
    let mut g = Graph::<Agent>::builder();
    macro_rules! stage {
        ($name:ident, $stage:ident) => {{
            let pinned = pinned.clone();
            g.node(stringify!($name), async move |graph| {
                let cx = enter(graph, pinned)?;
                perform(&cx, Stage::$stage, || cx.engine().$name.run(&cx)).await
            })
        }};
    }
    let input = stage!(input, Input);
    let history = stage!(history, History);
    let prompt = stage!(prompt, Prompt);
    let tool = stage!(tool, Tool);
    let context = stage!(context, Context);
    let model = stage!(model, Model);
    let policy = stage!(policy, Policy);
    let decide = stage!(decide, Decide);
    let finalize = stage!(finalize, Finalize);
    // Each call is a branch, so that each is saved as it finishes.
    let listing = pinned.clone();
    let batch = move |agent: &Agent| {
        let most = listing.as_ref().or(agent.live.as_ref()).map_or(1, |live| live.engine.act.max_parallel_calls);
        agent.runnable().take(most).collect()
    };
    let act = g.map("act", batch, async move |graph, call| {
        let cx = enter(graph, pinned)?;
        perform(&cx, Stage::Act, || cx.engine().act.run(&cx, call)).await
    });
    g.configure(act).concurrency(usize::MAX);
    let approval = g.pause(
        "approval",
        |agent| Held(agent.held().next().map(|(_, approval)| approval)),
        |agent, answer: Answer| Vec::from_iter(agent.held().next().map(|(call, _)| answer.change(call))),
    );

    let ended = |agent: &Agent| agent.end.is_some();
    let closed = |agent: &Agent| agent.round.is_none();
    g.from(START).to(input);
    for (from, to) in [(input, history), (history, prompt), (prompt, tool), (tool, context), (context, model)] {
        g.from(from).when("ended", ended, finalize).otherwise(to);
    }
    g.from(model).when("ended", ended, finalize).when("no reply", closed, context).otherwise(policy);
    let allowed = |agent: &Agent| agent.runnable().next().is_some();
    let checked = g.from(policy).when("ended", ended, finalize).when("held", Agent::is_held, approval);
    checked.when("allowed", allowed, act).otherwise(decide);
    g.from(approval).to(policy);
    g.from(act).when("ended", ended, finalize).when("allowed", allowed, act).otherwise(decide);
    g.from(decide).when("ended", ended, finalize).when("next round", closed, context).otherwise(policy);
    g.from(finalize).to(END);
    // Every loop is bounded by a setting.
    g.step_limit(u64::MAX);
    #[expect(clippy::expect_used, reason = "the shape is fixed, and every test builds it")]
    g.build().expect("the engine's graph is valid")
}

fn enter(graph: Context<Agent>, pinned: Option<Arc<Live>>) -> Result<Cx, BoxError> {
    let live = pinned.or_else(|| graph.live.clone()).ok_or("the run has no agent")?;
    live.open(graph.spent);
    Ok(Cx { graph, live })
}

/// Runs one stage unless the run is cancelled, and enters what it spent.
async fn perform<F>(cx: &Cx, stage: Stage, work: impl FnOnce() -> F) -> Result<Vec<Change>, BoxError>
where
    F: Future<Output = Result<Vec<Change>, Error>>,
{
    let Live { home, cancel, .. } = &*cx.live;
    let cancel = cancel.as_ref().or_else(|| (*home == Home::Node).then(|| cx.graph.cancellation()));
    let cancelled = || Ok(vec![Change::End(End::Cancelled)]);
    let done = match cancel.filter(|_| stage != Stage::Finalize) {
        None => work().await,
        Some(cancel) if cancel.is_cancelled() => cancelled(),
        Some(cancel) => match Box::pin(cancel.run_until_cancelled(work())).await {
            Some(done) => done,
            // What was spent, and what other calls finished, is saved first. The stage that follows suspends the run.
            None if *home == Home::Journal && matches!(stage, Stage::Model | Stage::Act) => Ok(Vec::new()),
            None => cancelled(),
        },
    };
    let spent = cx.live.spent().unwrap_or(cx.spent);
    let mut changes = match done {
        Ok(changes) => changes,
        Err(Error::Model(error @ reode_llm::Error::Budget { .. })) => {
            vec![Change::End(End::OutOfBudget(error.to_string()))]
        }
        Err(cause) => return Err(Failure { cause: Box::new(cause), transcript: cx.transcript(), spent }.into()),
    };
    if let (Home::Journal, Some(Change::End(end @ (End::Cancelled | End::OutOfBudget(_))))) = (home, changes.last()) {
        return Err(Suspended(end.clone()).into());
    }
    changes.extend((spent != cx.spent).then_some(Change::Spent(spent)));
    Ok(changes)
}
