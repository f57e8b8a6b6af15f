//! Laws over generated graphs and timings.

use std::{collections::BTreeSet, time::Duration};

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use reode_graph::{
    Context, END, Graph, Journal, START,
    journal::{MemoryStore, Store},
};
use serde_json::Value;

use crate::fixture::{Effects, Reply, Trail, chain, finished, nest};

/// For each node: its kind, and which of the earlier nodes lead to it.
type Sketch = Vec<(u8, u8)>;

pub fn sketches() -> impl Strategy<Value = Sketch> {
    vec((0..4u8, any::<u8>()), 1..8)
}

/// The sketch inside a loop of two rounds. Each update depends on the state that its node saw, and each node notes
/// its idempotency key.
pub fn graph(sketch: &Sketch, delays: Vec<u8>, padding: usize, keys: &Effects) -> Graph<Trail> {
    let work = |name: String, n: usize| {
        let (delays, keys) = (delays.clone(), keys.clone());
        async move |cx: Context<Trail>| -> Reply {
            keys.note(&cx.idempotency_key());
            let delay = delays[(n * 3 + cx.branch().unwrap_or(0)) % delays.len()];
            tokio::time::sleep(Duration::from_millis(delay.into())).await;
            Ok(format!("{name}{:?}@{}{}", cx.branch(), cx.0.len(), "-".repeat(padding)))
        }
    };
    let mut g = Graph::builder();
    let [head, tail] = ["head", "tail"].map(|name| g.node(name, work(name.into(), 0)));
    let mut nodes = Vec::new();
    for (n, &(kind, sources)) in sketch.iter().enumerate() {
        let (name, run) = (format!("n{n}"), work(format!("n{n}"), n));
        let node = match kind {
            0 => g.map(name, |trail| vec![(); trail.0.len() % 4], async move |cx, ()| run(cx).await),
            1 => nest(
                &mut g,
                &name,
                &chain(|g| [g.node("x", run.clone()), g.map("y", |_| vec![0, 1], async move |cx, _| run(cx).await)]),
            ),
            _ => g.node(name, run),
        };
        nodes.iter().enumerate().filter(|(m, _)| sources >> m & 1 == 1).for_each(|(_, &from)| g.from(from).to(node));
        g.from(head).to(node);
        g.from(node).to(tail);
        nodes.push(node);
    }
    g.from(START).to(head);
    g.from(tail).when("twice", |t| t.0.iter().filter(|w| w.starts_with("tail")).count() == 2, END).otherwise(head);
    g.build().unwrap()
}

fn on_paused_clock(test: impl Future<Output = ()>) {
    tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap().block_on(test);
}

pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

/// Resumes from the first `cut` records, with the snapshot if they cover it. Gives the end state and the keys that ran.
async fn crash(
    sketch: &Sketch,
    padding: usize,
    records: &[String],
    snapshot: Option<&String>,
) -> (String, Vec<String>) {
    let (store, keys) = (MemoryStore::default(), Effects::default());
    let lease = store.acquire("run", "dead", Duration::ZERO, None).await.unwrap();
    store.append(&lease, 0, records.to_vec()).await.unwrap();
    if let Some(snapshot) = snapshot {
        store.save_snapshot(&lease, snapshot.clone()).await.unwrap();
    }
    let run = graph(sketch, vec![0], padding, &keys).durable(&Journal::new(store), "run");
    let end = finished(run.run(Trail::default()).await.unwrap());
    assert_eq!(run.state().await.unwrap().unwrap().text(), end, "the mended journal replays too");
    (end, keys.all())
}

/// Cuts the journal of a whole run after each record. Returns whether the run had a snapshot.
async fn crash_at_every_record(sketch: &Sketch, delays: Vec<u8>, padding: usize) -> bool {
    let (store, keys) = (MemoryStore::default(), Effects::default());
    let whole = graph(sketch, delays, padding, &keys).durable(&Journal::new(store.clone()), "run");
    let expected = finished(whole.run(Trail::default()).await.unwrap());
    let (records, snapshot) = (store.read("run", 0).await.unwrap(), store.snapshot("run").await.unwrap());
    let json = |text: &String| serde_json::from_str::<Value>(text).unwrap();
    let covered = snapshot.as_ref().map_or(usize::MAX, |text| json(text)["position"].as_u64().unwrap() as usize);
    // A subgraph's own update is in brackets and has no effect of its own.
    let is_work = |record: &Value| record["kind"] == "update" && !record["value"].as_str().unwrap().starts_with('(');
    let work = Vec::from_iter(records.iter().map(json).map(|record| is_work(&record)));
    let keys = BTreeSet::from_iter(keys.all());
    assert_eq!(keys.len(), work.iter().filter(|&&work| work).count(), "each task has a key of its own");
    for cut in 0..=records.len() {
        let (end, ran) = crash(sketch, padding, &records[..cut], snapshot.as_ref().filter(|_| covered <= cut)).await;
        assert_eq!(end, expected, "after record {cut}");
        assert_eq!(ran.len(), work[cut..].iter().filter(|&&work| work).count(), "only unsaved work runs after {cut}");
        assert!(cut == 0 || ran.iter().all(|key| keys.contains(key)), "keys stay the same after record {cut}");
    }
    snapshot.is_some()
}

#[test]
fn a_crash_at_any_record_around_a_snapshot_resumes_to_the_same_result() {
    on_paused_clock(async { assert!(crash_at_every_record(&vec![(2, 0), (1, 0), (0, 1)], vec![3, 1], 6000).await) });
}

proptest! {
    #![proptest_config(config(32))]

    #[test]
    fn any_completion_order_gives_the_same_state(sketch in sketches(), delays in vec(any::<u8>(), 24)) {
        on_paused_clock(async {
            let effects = Effects::default();
            let expected = graph(&sketch, vec![0], 0, &effects).run(Trail::default()).await.unwrap().text();
            let shuffled = graph(&sketch, delays, 0, &effects);
            assert_eq!(shuffled.run(Trail::default()).await.unwrap().text(), expected);
            let durable = shuffled.durable(&Journal::memory(), "run");
            assert_eq!(finished(durable.run(Trail::default()).await.unwrap()), expected);
            assert_eq!(durable.state().await.unwrap().unwrap().text(), expected);
        });
    }

    #[test]
    fn each_node_runs_once_a_round_and_after_all_that_lead_to_it(sketch in sketches()) {
        on_paused_clock(async {
            let run = graph(&sketch, vec![0], 0, &Effects::default()).durable(&Journal::memory(), "run");
            finished(run.run(Trail::default()).await.unwrap());
            let history = run.history().await.unwrap();
            let steps = |n: usize| {
                Vec::from_iter(history.iter().filter(|step| step.nodes.contains(&format!("n{n}"))).map(|step| step.number))
            };
            for (n, (_, sources)) in sketch.iter().enumerate() {
                assert_eq!(steps(n).len(), 2);
                for m in (0..n).filter(|m| sources >> m & 1 == 1) {
                    assert!(steps(m).iter().zip(steps(n)).all(|(&before, after)| before < after));
                }
            }
        });
    }

    #[test]
    fn a_crash_at_any_record_resumes_to_the_same_result(sketch in sketches(), delays in vec(any::<u8>(), 24)) {
        on_paused_clock(async { _ = crash_at_every_record(&sketch, delays, 0).await });
    }
}
