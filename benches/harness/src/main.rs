//! CPU time of an agent loop for each turn, and the memory of 1,000 agents at once, beside rig-agent.

mod ours;
mod rig;
mod work;

use std::{
    env, fs,
    process::Command,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use futures::future::try_join_all;
use rustix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};
use tokio::{runtime::Builder, sync::Barrier};

use crate::work::{ANSWER, Agent, PAGES_READ, Plan};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SIDES: [fn(Plan) -> Result<Agent>; 2] = [ours::agent, rig::agent];
const ROUNDS: usize = 15;
const TURNS_IN_A_ROUND: usize = 2_000;
const AGENTS: usize = 1_000;

fn main() -> Result<()> {
    let arguments = Vec::from_iter(env::args().skip(1));
    if let [side, agents] = &arguments[..] {
        println!("{}", memory(SIDES.get(side.parse::<usize>()?).ok_or("no such side")?, agents.parse()?)?);
        return Ok(());
    }
    let row = |workload: &str, unit: &str, [ours, peer]: [f64; 2]| json!({"workload": workload, "unit": unit, "ours": ours, "peer": peer, "peer_name": "rig-agent 0.46"});
    let mut rows = vec![row("turn-10", "µs CPU", turn(10)?), row("turn-200", "µs CPU", turn(200)?)];
    for (workload, agents) in [("memory", AGENTS), ("memory-one-agent", 1)] {
        // Each side has a process of its own, so that neither uses what the other freed.
        let of = |side: &str| -> Result<f64> {
            let output = Command::new(env::current_exe()?).args([side, &agents.to_string()]).output()?;
            String::from_utf8(output.stdout)?.trim().parse().map_err(|_| String::from_utf8_lossy(&output.stderr).into())
        };
        rows.push(row(workload, "MB", [of("0")?, of("1")?]));
    }
    println!("{}", Value::from(rows));
    Ok(())
}

/// Each side's median, in microseconds for a turn.
fn turn(turns: usize) -> Result<[f64; 2]> {
    let (runtime, plan, runs) =
        (Builder::new_current_thread().enable_time().build()?, Plan { turns, meeting: None }, TURNS_IN_A_ROUND / turns);
    let (agents, mut samples) = ([SIDES[0](plan.clone())?, SIDES[1](plan)?], [Vec::new(), Vec::new()]);
    // Round 0 warms up. The sides take turns to go first.
    for round in 0..=ROUNDS {
        for side in [round % 2, 1 - round % 2] {
            let start = cpu_micros();
            let answers =
                (0..runs).map(|_| runtime.block_on(agents[side]())).collect::<std::result::Result<Vec<_>, _>>()?;
            samples[side].extend((round > 0).then(|| (cpu_micros() - start) / (runs * turns) as f64));
            check(&answers, turns)?;
        }
    }
    Ok(samples.map(|mut samples| {
        samples.sort_by(f64::total_cmp);
        samples[ROUNDS / 2]
    }))
}

/// By how many megabytes the resident set grows at most, with 1,000 runs of `agents` agents in their tenth turn.
fn memory(agent: &fn(Plan) -> Result<Agent>, agents: usize) -> Result<f64> {
    let runtime = Builder::new_current_thread().enable_time().build()?;
    // One run first, so that the code is paged in.
    check(&[runtime.block_on(agent(Plan { turns: 10, meeting: None })?())?], 10)?;
    let (before, plan) = (kilobytes("VmRSS:")?, Plan { turns: 10, meeting: Some(Arc::new(Barrier::new(AGENTS))) });
    let agents = (0..agents).map(|_| agent(plan.clone())).collect::<Result<Vec<_>>>()?;
    let runs = Vec::from_iter(agents.iter().cycle().take(AGENTS).map(|agent| runtime.spawn(agent())));
    check(&runtime.block_on(try_join_all(runs))?.into_iter().collect::<std::result::Result<Vec<_>, _>>()?, 10)?;
    Ok((kilobytes("VmHWM:")? - before) * 1024.0 / 1e6)
}

fn check(answers: &[String], turns: usize) -> Result<()> {
    let is_whole =
        PAGES_READ.swap(0, Relaxed) == answers.len() * (turns - 1) && answers.iter().all(|answer| answer == ANSWER);
    if is_whole { Ok(()) } else { Err("a run did not do all its work".into()) }
}

fn kilobytes(field: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)).ok_or("the kernel does not report it")?;
    Ok(value.trim_end_matches("kB").trim().parse()?)
}

fn cpu_micros() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 * 1e6 + time.tv_nsec as f64 / 1e3
}
