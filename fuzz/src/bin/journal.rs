//! Each line of the input is a record of one run, or its snapshot if it starts with `@`.
#![no_main]

use std::{sync::LazyLock, time::Duration};

use reode_fuzz::{
    block_on,
    graph::{self, Ask, Trail},
};
use reode_graph::{
    Graph, Journal, Outcome,
    journal::{MemoryStore, Store},
};

static GRAPH: LazyLock<Graph<Trail>> = LazyLock::new(graph::build);

libfuzzer_sys::fuzz_target!(|input: &str| block_on(check(input)));

async fn check(input: &str) {
    let store = MemoryStore::default();
    let lease = store.acquire("run", "fuzzer", Duration::ZERO, None).await.unwrap();
    for line in input.lines() {
        match line.strip_prefix('@') {
            Some(snapshot) => store.save_snapshot(&lease, snapshot.into()).await.unwrap(),
            None => store.append(&lease, 0, vec![line.into()]).await.unwrap(),
        }
    }
    let strict = GRAPH.durable(&Journal::new(store), "run");
    let run = strict.clone().migrate(|old| {
        old.rename("old", "m");
        Ok(())
    });
    for step in run.history().await.into_iter().flatten().take(2) {
        if let Ok(fork) = run.fork(step.number, format!("fork {}", step.number)).await {
            assert_eq!(fork.state().await.unwrap(), Some(run.state_at(step.number).await.unwrap()));
        }
    }

    // What follows an earlier migration may have gaps, and so promises less.
    if input.matches(r#""kind":"base""#).count() > 1 {
        return drop(run.resume().await);
    }

    // Whatever a run reports must be in its journal, and need no migration any more.
    let mut outcome = run.resume().await;
    while let Ok(Outcome::Paused(open)) = outcome {
        assert_eq!(strict.questions().await.unwrap(), open);
        let question = open.first().expect("the run paused without a question");
        outcome = strict.answer::<Ask>(&question.id, 7).await;
        if matches!(&outcome, Ok(Outcome::Paused(still)) if *still == open) {
            return; // A question of no node that is due.
        }
    }
    if let Ok(Outcome::Finished(state)) = outcome {
        assert_eq!(strict.state().await.unwrap(), Some(state));
    }
}
