#[path = "../../../harness.rs"]
mod harness;

use std::sync::Arc;

use cognis_graph::{
    CompiledGraph, Goto, Graph, GraphState, NodeOut, SqliteCheckpointer,
    cognis_core::{Result, Runnable, RunnableConfig},
    node_fn,
};
use harness::{NAP, RUN_STEPS, measure, measure_many, message};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
struct Tally {
    n: u64,
    msgs: Vec<String>,
}

impl GraphState for Tally {
    type Update = Self;

    fn apply(&mut self, update: Self) {
        self.n += update.n;
        self.msgs.extend(update.msgs);
    }
}

async fn count(_: u64, goto: Goto) -> Result<NodeOut<Tally>> {
    Ok(NodeOut { update: Tally { n: 1, msgs: Vec::new() }, goto })
}

async fn append(n: u64, goto: Goto) -> Result<NodeOut<Tally>> {
    Ok(NodeOut { update: Tally { n: 1, msgs: vec![message(n)] }, goto })
}

async fn nap(n: u64, goto: Goto) -> Result<NodeOut<Tally>> {
    tokio::time::sleep(NAP).await;
    append(n, goto).await
}

fn cycle<F>(steps: u64, work: impl Fn(u64, Goto) -> F + Copy + Send + Sync + 'static) -> CompiledGraph<Tally>
where
    F: Future<Output = Result<NodeOut<Tally>>> + Send + 'static,
{
    let node = |name: &'static str, next: &'static str| {
        node_fn(name, move |t: &Tally, _| work(t.n, if t.n + 1 >= steps { Goto::End } else { Goto::node(next) }))
    };
    Graph::new().node("a", node("a", "b")).node("b", node("b", "a")).start_at("a").compile().unwrap()
}

/// A plain join would run once for each branch, so one branch goes on to it and the others halt.
fn fan_out(branches: u64) -> CompiledGraph<Tally> {
    let sends = move || Goto::Send((0..branches).map(|n| ("each".to_owned(), n.into())).collect());
    let pre = node_fn("pre", move |_: &Tally, _| async move { Ok(NodeOut::goto_only(sends())) });
    let each = node_fn("each", |_: &Tally, cx| {
        count(0, if cx.payload().is_some_and(|n| n == 0) { Goto::node("join") } else { Goto::Halt })
    });
    let join = node_fn("join", |_: &Tally, _| async { Ok(NodeOut::goto_only(Goto::End)) });
    Graph::new().node("pre", pre).node("each", each).node("join", join).start_at("pre").compile().unwrap()
}

async fn run(graph: &CompiledGraph<Tally>, msgs: Vec<String>) -> (u64, Tally) {
    let config = RunnableConfig::default().with_recursion_limit(1_000_000);
    graph.invoke(Tally { n: 0, msgs }, config).await.map(|tally| (tally.n, tally)).unwrap()
}

#[tokio::main(worker_threads = 2)]
async fn main() {
    let job = harness::job();
    let graph = match &*job.workload {
        "cycle" => cycle(job.size, count),
        "fan-out" => fan_out(job.size),
        "journal" => {
            let store = SqliteCheckpointer::connect(&format!("sqlite://{}?mode=rwc", job.database)).await.unwrap();
            cycle(job.size, append).with_checkpointer(Arc::new(store))
        }
        _ => {
            let graph = &*Box::leak(Box::new(cycle(RUN_STEPS, nap)));
            return measure_many(job.size, || run(graph, Vec::new())).await;
        }
    };
    measure(run(&graph, job.preload)).await;
}
