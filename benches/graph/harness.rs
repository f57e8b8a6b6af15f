//! What every Rust contestant shares: its arguments, the messages, and the measuring.
#![allow(dead_code, reason = "no contestant runs every workload")]

use std::time::{Duration, Instant};

pub const RUN_STEPS: u64 = 10;
pub const NAP: Duration = Duration::from_millis(100);

/// `WORKLOAD SIZE PRELOAD DATABASE`, where `PRELOAD` is the number of messages in the start state.
pub struct Job {
    pub workload: String,
    pub size: u64,
    pub preload: Vec<String>,
    pub database: String,
}

pub fn job() -> Job {
    let [_, workload, size, preload, database] = Vec::from_iter(std::env::args()).try_into().unwrap();
    Job {
        workload,
        size: size.parse().unwrap(),
        preload: (0..preload.parse().unwrap()).map(message).collect(),
        database,
    }
}

/// 1,024 pseudo-random letters.
pub fn message(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    String::from_utf8((0..1024).map(|_| random.u8(b'a'..=b'z')).collect()).unwrap()
}

/// Prints what `work` costs. It returns its final count, which the runner checks, and whatever is not to be freed
/// on the clock.
pub async fn measure<T>(work: impl Future<Output = (u64, T)>) {
    let (wall, cpu) = (Instant::now(), cpu_time::ProcessTime::now());
    let (count, _kept) = work.await;
    let (cpu, wall) = (cpu.elapsed().as_secs_f64(), wall.elapsed().as_secs_f64());
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
    println!(r#"{{"count": {count}, "wall": {wall}, "cpu": {cpu}, "peak_kib": {peak}}}"#);
}

/// Measures `runs` runs at once, each a task that returns its count of messages and its state.
pub async fn measure_many<T: Send + 'static, F>(runs: u64, start: impl Fn() -> F)
where
    F: Future<Output = (u64, T)> + Send + 'static,
{
    measure(async {
        let mut ends = Vec::new();
        for task in Vec::from_iter((0..runs).map(|_| tokio::spawn(start()))) {
            ends.push(task.await.unwrap());
        }
        (ends.iter().map(|(messages, _)| messages).sum::<u64>() / RUN_STEPS, ends)
    })
    .await;
}
