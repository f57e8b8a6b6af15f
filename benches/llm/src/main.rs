//! CPU time of a model client for each streamed event and for each request, beside genai and rig-core.

mod clients;
mod server;
mod work;

use std::{
    env,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use rustix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use crate::{
    clients::Client,
    work::{Dialect, EVENT, PACED, REQUEST, Work},
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const ROUNDS: usize = 15;
const NAMES: [&str; 3] = ["reode-llm", "genai 0.7.2", "rig-core 0.47.2"];

/// Where the calls run.
struct Caller {
    runtime: Runtime,
    spawned: bool,
}

fn main() -> Result<()> {
    let (mut works, mut runtime, mut spawned) = (vec![EVENT, REQUEST], Builder::new_current_thread(), false);
    for argument in env::args().skip(1) {
        match argument.as_str() {
            "paced" => works = vec![PACED],
            "threads" => runtime = Builder::new_multi_thread(),
            "spawned" => spawned = true,
            "serve" => return Ok(server::serve()?),
            _ => {
                return Err(format!("unknown argument `{argument}`; there are `paced`, `threads` and `spawned`").into());
            }
        }
    }
    let caller = Caller { runtime: runtime.enable_all().build()?, spawned };
    let mut server =
        Command::new(env::current_exe()?).arg("serve").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let port =
        server.stdout.take().and_then(|out| BufReader::new(out).lines().next()).ok_or("the server did not start")??;
    let mut rows = Vec::new();
    for work in works {
        let mut by_dialect = Vec::new();
        for dialect in [Dialect::Messages, Dialect::Responses, Dialect::Chat] {
            let times = measure(&format!("http://127.0.0.1:{port}/{}", work.name), dialect, work, &caller)?;
            eprintln!("{} {dialect:?}: {:.2?}", work.name, NAMES.iter().zip(times).collect::<Vec<_>>());
            by_dialect.push((format!("{}-{dialect:?}", work.name).to_lowercase(), times));
        }
        // The workload's own row is that of the dialect in which we do worst.
        let ratio = |[ours, genai, rig]: [f64; 3]| ours / genai.min(rig);
        let worst = by_dialect.iter().map(|(_, times)| *times).max_by(|a, b| ratio(*a).total_cmp(&ratio(*b)));
        rows.extend(worst.map(|times| row(work.name, times)));
        rows.extend(by_dialect.iter().map(|(name, times)| row(name, *times)));
    }
    server.wait()?;
    println!("{}", Value::from(rows));
    Ok(())
}

fn row(workload: &str, times: [f64; 3]) -> Value {
    let peer = if times[1] <= times[2] { 1 } else { 2 };
    json!({"workload": workload, "unit": "µs CPU", "ours": times[0], "peer": times[peer], "peer_name": NAMES[peer]})
}

/// Each client's median, in microseconds for an event. A `request` has one event.
fn measure(url: &str, dialect: Dialect, work: Work, caller: &Caller) -> Result<[f64; 3]> {
    let clients =
        [clients::reode(url, dialect, work)?, clients::genai(url, dialect, work)?, clients::rig(url, dialect, work)?];
    let mut samples = [const { Vec::new() }; 3];
    // Round 0 warms up. The clients take turns, and each round starts with another.
    for round in 0..=ROUNDS {
        for client in (0..3).map(|turn| (round + turn) % 3) {
            let time = sample(&clients[client], work, caller)
                .map_err(|error| format!("{} in {dialect:?}: {error}", NAMES[client]))?;
            samples[client].extend((round > 0).then_some(time));
        }
    }
    Ok(samples.map(|mut samples| {
        samples.sort_by(f64::total_cmp);
        samples[ROUNDS / 2]
    }))
}

fn sample(client: &Client, work: Work, caller: &Caller) -> Result<f64> {
    let (expected, mut total) = (work.words().collect::<String>(), 0.0);
    for _ in 0..work.calls {
        let call = client();
        let start = cpu_micros();
        let (streamed, whole) =
            caller.runtime.block_on(async { if caller.spawned { tokio::spawn(call).await? } else { call.await } })?;
        total += cpu_micros() - start;
        if streamed != expected.len() || whole != expected {
            return Err("the text that came is not the text that was sent".into());
        }
    }
    Ok(total / (work.calls * work.events) as f64)
}

/// User and system time of every thread of this process.
fn cpu_micros() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 * 1e6 + time.tv_nsec as f64 / 1e3
}
