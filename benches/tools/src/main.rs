//! The `tools` suite. docs/tools-benchmarks.md gives the method.

mod command;
mod search;

use std::path::PathBuf;
use std::time::Instant;

use reode_tools::Program;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[tokio::main]
async fn main() -> Result<()> {
    let mut rows = command::measure("", 0).await?;
    rows.extend(command::measure("-1gb-heap", 1 << 30).await?);
    if !std::env::args().any(|word| word == "commands") {
        rows.extend(search::measure().await?);
    }
    println!("{}", Value::from(rows));
    Ok(())
}

async fn program(name: &str, package: &str) -> Result<PathBuf> {
    Ok(Program::new(name).package(package).locate().await?.executable)
}

/// Times in milliseconds.
#[derive(Default)]
struct Samples(Vec<f64>);

impl Samples {
    async fn time<T>(&mut self, work: impl Future<Output = T>) -> T {
        let start = Instant::now();
        let result = work.await;
        self.0.push(start.elapsed().as_secs_f64() * 1e3);
        result
    }

    fn quantile(&self, share: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() as f64 * share) as usize]
    }
}

fn row(workload: &str, ours: &Samples, peer: &Samples, peer_name: &str) -> Value {
    eprintln!("{workload}: first decile {:.2} ms, {peer_name} {:.2} ms", ours.quantile(0.1), peer.quantile(0.1));
    let (ours, peer) = (ours.quantile(0.5), peer.quantile(0.5));
    json!({"workload": workload, "unit": "ms", "ours": ours, "peer": peer, "peer_name": peer_name})
}
