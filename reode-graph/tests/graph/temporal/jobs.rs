//! Work that needs no journal.

use std::num::NonZeroUsize;

use reode_graph::{CancellationToken, RunError};

use super::{Cluster, new_queue, until};
use crate::fixture::{Effects, OutOfInk};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn a_job_is_joined_retried_and_cancelled() {
    let (cluster, effects, (queue, name)) = (Cluster::default(), Effects::default(), new_queue().await);
    let submit = async |input: &str| queue.submit::<usize>(&format!("{name}-{}", input.len()), &input).await;
    let (first, joined) = (submit("flaky").await.unwrap(), submit("flaky").await.unwrap());
    let (seen, served) = (effects.clone(), queue.clone());
    let work = async move |input: String, cancel: CancellationToken| match seen.note(&input) {
        1 if input == "flaky" => Err(OutOfInk),
        _ if input == "endless" => {
            cancel.cancelled().await;
            Ok(seen.note("tidied"))
        }
        attempts => Ok(attempts),
    };
    cluster.spawn(async move |stop| served.serve_jobs(NonZeroUsize::MIN, &stop, work).await);
    assert_eq!((first.result().await.unwrap(), joined.result().await.unwrap()), (2, 2));

    let endless = submit("endless").await.unwrap();
    until(|| effects.text().ends_with("endless")).await;
    endless.cancel().await.unwrap();
    assert!(matches!(endless.result().await, Err(RunError::Cancelled)));
    until(|| effects.text() == "flaky flaky endless tidied").await;

    assert!(matches!(submit(&"x".repeat(2_000_000)).await, Err(RunError::TooLarge { .. })));
    let wrong = queue.submit::<usize>(&name, &7).await.unwrap().result().await.unwrap_err();
    assert!(wrong.to_string().starts_with("the job's input does not fit"), "{wrong}");
    cluster.stop().await;
}
