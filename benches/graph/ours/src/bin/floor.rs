//! The same work with no graph: tokio alone, and a plain file that is synced at each step.

#[path = "../../../harness.rs"]
mod harness;

use std::{fs::File, hint::black_box, io::Write, pin::Pin};

use harness::{NAP, RUN_STEPS, measure, measure_many, message};

#[tokio::main(worker_threads = 2)]
async fn main() {
    let job = harness::job();
    match &*job.workload {
        "cycle" => {
            measure(async {
                let mut n = 0;
                while n < job.size {
                    n += black_box(Box::pin(async { 1u64 }) as Pin<Box<dyn Future<Output = u64>>>).await;
                }
                (n, ())
            })
            .await;
        }
        "fan-out" => {
            let branches = || tokio::task::JoinSet::from_iter((0..job.size).map(|_| async { 1u64 }));
            measure(async { (branches().join_all().await.iter().sum(), ()) }).await;
        }
        "journal" => {
            let mut file = File::create(&job.database).unwrap();
            let step = |n| file.write_all(message(n).as_bytes()).and_then(|()| file.sync_all()).unwrap();
            measure(async { ((0..job.size).map(step).count() as u64, ()) }).await;
        }
        _ => {
            measure_many(job.size, || async {
                let mut messages = Vec::new();
                for n in 0..RUN_STEPS {
                    tokio::time::sleep(NAP).await;
                    messages.push(message(n));
                }
                (messages.len() as u64, messages)
            })
            .await;
        }
    }
}
