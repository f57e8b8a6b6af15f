//! A loop with a fan-out: searches batches of ranges on all cores until it has found enough primes.
//!
//! `cargo run -p reode-examples --bin primes`

use std::ops::Range;

use reode_graph::{BoxError, Context, END, Graph, NodeResult, START, State};

const WANTED: usize = 10_000;
const RANGE: u64 = 10_000;

#[derive(Default)]
struct Search {
    searched: u64,
    batch: Vec<Range<u64>>,
    primes: Vec<u64>,
}

enum Progress {
    Planned(Vec<Range<u64>>),
    Found { below: u64, primes: Vec<u64> },
}

impl State for Search {
    type Update = Progress;

    fn apply(&mut self, progress: Progress) {
        match progress {
            Progress::Planned(batch) => self.batch = batch,
            // Updates apply in the order of the batch, so the primes stay sorted whichever branch finishes first.
            Progress::Found { below, primes } => {
                self.searched = below;
                self.primes.extend(primes);
            }
        }
    }
}

async fn plan(search: Context<Search>) -> NodeResult<Search> {
    let starts = (0..4).map(|n| search.searched + n * RANGE);
    Ok(Progress::Planned(starts.map(|start| start..start + RANGE).collect()))
}

async fn sift(cx: Context<Search>, range: Range<u64>) -> NodeResult<Search> {
    let primes = Vec::from_iter(range.clone().filter(|&n| n > 1 && (2..=n.isqrt()).all(|divisor| n % divisor != 0)));
    cx.emit(format!("{range:?} has {}", primes.len()));
    Ok(Progress::Found { below: range.end, primes })
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let mut g = Graph::<Search>::builder();
    let plan = g.node("plan", plan);
    let sift = g.map("sift", |search| search.batch.clone(), sift);
    g.configure(sift).spawn();
    g.from(START).to(plan);
    g.from(plan).to(sift);
    g.from(sift).when("enough", |search| search.primes.len() >= WANTED, END).otherwise(plan);
    let graph = g.build()?;
    println!("{}", graph.mermaid());

    let run = graph.run(Search::default()).on_event(|event| {
        if let Some(news) = event.custom::<String>() {
            println!("step {}: {news}", event.step);
        }
    });
    println!("prime number {WANTED} is {}", run.await?.primes[WANTED - 1]);
    Ok(())
}
