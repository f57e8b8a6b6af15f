#[path = "../../../harness.rs"]
mod harness;

use harness::{NAP, RUN_STEPS, measure, measure_many, message};
use reode_graph::{Context, END, Graph, Journal, NodeResult, START, State};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
struct Tally {
    n: u64,
    msgs: Vec<String>,
}

impl State for Tally {
    type Update = Self;

    fn apply(&mut self, update: Self) {
        self.n += update.n;
        self.msgs.extend(update.msgs);
    }
}

async fn count(_: Context<Tally>) -> NodeResult<Tally> {
    Ok(Tally { n: 1, msgs: Vec::new() })
}

async fn append(tally: Context<Tally>) -> NodeResult<Tally> {
    Ok(Tally { n: 1, msgs: vec![message(tally.n)] })
}

async fn nap(tally: Context<Tally>) -> NodeResult<Tally> {
    tokio::time::sleep(NAP).await;
    Ok(Tally { n: 1, msgs: vec![message(tally.n)] })
}

fn cycle<F>(steps: u64, node: impl Fn(Context<Tally>) -> F + Copy + Send + Sync + 'static) -> Graph<Tally>
where
    F: Future<Output = NodeResult<Tally>> + Send + 'static,
{
    let mut g = Graph::<Tally>::builder();
    let [a, b] = ["a", "b"].map(|name| g.node(name, node));
    g.from(START).to(a);
    g.from(a).to(b);
    g.from(b).when("done", move |tally| tally.n >= steps, END).otherwise(a);
    g.step_limit(1_000_000);
    g.build().unwrap()
}

fn fan_out(branches: u64) -> Graph<Tally> {
    let mut g = Graph::<Tally>::builder();
    let [pre, join] = ["pre", "join"].map(|name| g.node(name, async |_| -> NodeResult<Tally> { Ok(Tally::default()) }));
    let each = g.map("each", move |_| Vec::from_iter(0..branches), |cx, _| count(cx));
    // The peers have no cap.
    g.configure(each).concurrency(usize::MAX);
    g.from(START).to(pre);
    g.from(pre).to(each);
    g.from(each).to(join);
    g.from(join).to(END);
    g.build().unwrap()
}

#[tokio::main(worker_threads = 2)]
async fn main() {
    let job = harness::job();
    let (start, counted) = (Tally { n: 0, msgs: job.preload }, |tally: Tally| (tally.n, tally));
    match &*job.workload {
        "cycle" | "fan-out" => {
            let graph = if job.workload == "cycle" { cycle(job.size, count) } else { fan_out(job.size) };
            measure(async { counted(graph.run(start).await.unwrap()) }).await;
        }
        "journal" => {
            let run = cycle(job.size, append).durable(&Journal::sqlite(&job.database).await.unwrap(), "run");
            measure(async { counted(run.run(start).await.unwrap().finished().unwrap()) }).await;
            assert_eq!(run.history().await.unwrap().len() as u64, job.size, "the whole history is kept");
        }
        _ => {
            let graph = cycle(RUN_STEPS, nap);
            measure_many(job.size, || {
                let run = graph.run(Tally::default()).into_future();
                async { run.await.map(|tally| (tally.msgs.len() as u64, tally)).unwrap() }
            })
            .await;
        }
    }
}
