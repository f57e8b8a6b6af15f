//! The `scale` suite. Its arguments, if any, are the beginnings of the workloads' names.

mod commands;
mod graph;
mod harness;
mod judge;
mod migrate;
mod support;
mod tools;

use std::time::{Duration, Instant};

use futures::future::LocalBoxFuture;
use serde_json::json;

use self::support::{Result, Timed};

const ROUNDS: usize = 5;
/// No further round begins after this.
const PATIENCE: Duration = Duration::from_secs(10);

type Work = fn(usize) -> LocalBoxFuture<'static, Timed>;

macro_rules! workloads {
    ($($name:literal: $work:path, $usual:literal;)*) => {
        [$(($name, (|size| Box::pin($work(size))) as Work, $usual)),*]
    };
}

#[tokio::main]
async fn main() -> Result<()> {
    let workloads = workloads! {
        "graph-build": graph::build, 100;
        "graph-resume": graph::resume, 1_000;
        "llm-extract": judge::extract, 1_000;
        "tools-edit": tools::edit, 5_000;
        "tools-list": tools::list, 1_000;
        "tools-output": tools::output, 10;
        "tools-index": tools::index, 200;
        "tools-retrieve": tools::retrieve, 200;
        "tools-session": tools::session, 200;
        "tools-image": tools::image, 5;
        "judge-grade": judge::grade, 100;
        "judge-schema": judge::schema, 1_000;
        "judge-threshold": judge::threshold, 1_000;
        "harness-turns": harness::turns, 200;
        "harness-durable": harness::durable, 20;
        "harness-memory": harness::memory, 100;
        "harness-canvas": harness::canvas, 100;
        "harness-repair": harness::repair, 1_000;
        "command-chat": commands::chat, 2_000;
        "command-workflow": commands::workflow, 100;
        "command-mcp": commands::mcp, 100;
        "migrate-plan": migrate::plan, 10;
        "migrate-dry-run": migrate::dry_run, 300;
        "migrate-batch": migrate::batch, 200;
        "migrate-verify": migrate::verify, 100;
        "migrate-upgrade": migrate::upgrade, 5;
    };
    let (chosen, mut rows): (Vec<_>, _) = (std::env::args().skip(1).collect(), Vec::new());
    for (name, work, usual) in workloads {
        if chosen.is_empty() || chosen.iter().any(|start| name.starts_with(start)) {
            // It fills the caches.
            work(usual).await.map_err(|error| format!("{name}: {error}"))?;
            let (small, large) = (milliseconds(work, usual).await?, milliseconds(work, 10 * usual).await?);
            eprintln!("{name}: {small:.2} ms, and {large:.2} ms at ten times the size");
            rows.push(json!({"workload": name, "unit": "ms", "ours": small, "peer": null, "peer_name": null}));
            let (workload, peer) = (format!("{name}-x10"), "ten of the usual size");
            rows.push(
                json!({"workload": workload, "unit": "ms", "ours": large, "peer": 10.0 * small, "peer_name": peer}),
            );
        }
    }
    println!("{}", json!(rows));
    Ok(())
}

/// The median of the rounds.
async fn milliseconds(work: Work, size: usize) -> Result<f64> {
    let (began, mut times) = (Instant::now(), vec![work(size).await?]);
    while times.len() < ROUNDS && began.elapsed() < PATIENCE {
        times.push(work(size).await?);
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64() * 1000.0)
}
