//! Journals that something else has changed, as fuzzing found them. Each is refused before a node runs.

use std::time::Duration;

use reode_graph::{
    Graph, Journal,
    journal::{MemoryStore, Store},
};
use serde_json::{Value, json};

use crate::fixture::{Effects, Trail, chain, finished};

fn graph(effects: &Effects) -> Graph<Trail> {
    chain(|g| ["a", "b", "c"].map(|name| effects.node(g, name)))
}

/// The records of a finished run: its base, then each step's update and the next step's nodes.
async fn records() -> Vec<Value> {
    let store = MemoryStore::default();
    let run = graph(&Effects::default()).durable(&Journal::new(store.clone()), "run");
    finished(run.run(Trail::default()).await.unwrap());
    store.read("run", 0).await.unwrap().iter().map(|record| record.parse().unwrap()).collect()
}

async fn assert_refused(records: &[Value], snapshot: Option<Value>, words: &str) {
    let (store, effects) = (MemoryStore::default(), Effects::default());
    let lease = store.acquire("run", "x", Duration::ZERO, None).await.unwrap();
    store.append(&lease, 0, records.iter().map(Value::to_string).collect()).await.unwrap();
    if let Some(snapshot) = snapshot {
        store.save_snapshot(&lease, snapshot.to_string()).await.unwrap();
    }
    let error = graph(&effects).durable(&Journal::new(store.clone()), "run").resume().await.unwrap_err().to_string();
    assert!(error.contains("damaged") && error.contains(words), "{error}");
    assert_eq!((effects.text(), store.read("run", 0).await.unwrap().len()), (String::new(), records.len()));
}

#[tokio::test]
async fn a_snapshot_that_is_newer_than_the_log() {
    let records = records().await;
    let mut snapshot = records[0]["value"].clone();
    snapshot["position"] = json!(3);
    assert_refused(&records[..2], Some(snapshot), "records that are gone").await;
}

#[tokio::test]
async fn a_record_that_is_lost_from_a_finished_step() {
    for lost in 1..=3 {
        let mut records = records().await;
        records.remove(lost);
        assert_refused(&records, None, "lost records").await;
    }
}

#[tokio::test]
async fn a_base_with_an_impossible_step_or_position() {
    for (field, value, words) in
        [("step", u64::MAX, "higher than"), ("position", u64::MAX, "higher than"), ("position", 2, "lost or gained")]
    {
        let mut records = records().await;
        records[0]["value"][field] = json!(value);
        assert_refused(&records[..1], None, words).await;
    }
}
