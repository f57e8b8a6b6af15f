//! Resuming, history, forks and what a journal holds.

use std::{collections::HashSet, future::pending, time::Duration};

use reode_graph::{
    CancellationToken, END, Graph, Journal, JournalError, NodeResult, Retry, RunError, START, State,
    journal::{MemoryStore, Store, conformance},
};
use serde::{Deserialize, Serialize};

use crate::fixture::{Effects, OutOfInk, Reply, Trail, chain, finished, nest, nodes};

#[tokio::test]
async fn the_memory_store_conforms() {
    conformance(&MemoryStore::default()).await.unwrap();
}

#[tokio::test]
async fn a_finished_run_gives_its_state_again_and_runs_nothing() {
    let effects = Effects::default();
    let run = chain(|g| ["a", "b"].map(|name| effects.node(g, name))).durable(&Journal::memory(), "run");
    assert!(matches!(run.resume().await, Err(RunError::NoSuchRun(_))));
    assert_eq!(run.state().await.unwrap(), None);
    for _ in 0..2 {
        assert_eq!(finished(run.run(Trail::default()).await.unwrap()), "a b");
    }
    assert_eq!(effects.text(), "a b");
}

#[tokio::test]
async fn history_has_each_step_and_its_state() {
    let graph =
        chain(|g| [nodes(g, ["a"])[0], g.map("each", |_| vec![1, 2], async |_, n: u8| -> Reply { Ok(n.to_string()) })]);
    let run = graph.durable(&Journal::memory(), "run");
    finished(run.run(Trail(vec!["start".into()])).await.unwrap());
    let history = run.history().await.unwrap();
    let steps = Vec::from_iter(history.iter().map(|step| (step.number, &*step.nodes[0], step.updates.len())));
    assert_eq!(steps, [(1, "a", 1), (2, "each", 2)]);
    let last = &history[1].updates[1];
    assert_eq!((&*last.node(), last.branch(), last.value.as_str()), ("each", Some(1), Some("2")));
    for (step, state) in [(0, "start"), (1, "start a"), (2, "start a 1 2")] {
        assert_eq!(run.state_at(step).await.unwrap().text(), state);
    }
    assert!(matches!(run.state_at(3).await, Err(RunError::NoSuchStep(3))));
}

#[tokio::test]
async fn runs_are_listed_forked_and_deleted() {
    let journal = Journal::memory();
    let key = async |cx: reode_graph::Context<Trail>| -> Reply { Ok(cx.idempotency_key()) };
    let run = chain(|g| [g.node("one", key), g.node("two", key)]).durable(&journal, "b");
    let first = run.run(Trail::default()).await.unwrap().finished().unwrap().0;

    let fork = run.fork(1, "a").await.unwrap();
    let second = fork.resume().await.unwrap().finished().unwrap().0;
    assert!(second[0] == first[0] && second[1] != first[1] && first[0] != first[1]);
    assert!(matches!(run.fork(0, "a").await, Err(RunError::RunExists(_))));
    assert!(matches!(fork.state_at(0).await, Err(RunError::NoSuchStep(0))));
    assert_eq!(journal.runs().await.unwrap(), ["a", "b"]);

    journal.delete("b").await.unwrap();
    journal.delete("never there").await.unwrap();
    assert_eq!(journal.runs().await.unwrap(), ["a"]);
    assert_eq!(fork.state().await.unwrap().unwrap().0, second);
    assert_ne!(run.run(Trail::default()).await.unwrap().finished().unwrap().0[0], first[0]);
}

#[tokio::test]
async fn a_growing_state_keeps_the_journal_small_and_every_step_readable() {
    let mut g = Graph::<Trail>::builder();
    let grow = g.node("grow", async |cx| -> Reply { Ok(format!("{:1000}", cx.step())) });
    g.from(START).to(grow);
    g.from(grow).when("full", |trail| trail.0.len() == 600, END).otherwise(grow);
    let store = MemoryStore::default();
    let run = g.build().unwrap().durable(&Journal::new(store.clone()), "run");
    let end = run.run(Trail::default()).await.unwrap().finished().unwrap();

    let (log, snapshot) = (store.read("run", 0).await.unwrap().concat(), store.snapshot("run").await.unwrap().unwrap());
    assert!(log.len() < 750_000 && (250_000..620_000).contains(&snapshot.len()), "{} {}", log.len(), snapshot.len());
    assert_eq!(run.state_at(7).await.unwrap().0, end.0[..7]);
    assert_eq!(run.history().await.unwrap().len(), 600);
    assert_eq!(run.resume().await.unwrap().finished().unwrap(), end);
}

#[tokio::test]
async fn a_subgraph_saves_no_copy_of_the_state() {
    let inner = chain(|g| nodes(g, ["c"]));
    let graph = chain(|g| [g.subgraph("sub", &inner, |t| Trail(t.0.clone()), |t| t.0[1].clone())]);
    let store = MemoryStore::default();
    let run = graph.durable(&Journal::new(store.clone()), "run").run(Trail(vec!["parent".into()]));
    assert_eq!(finished(run.await.unwrap()), "parent c");
    assert_eq!(store.read("run", 0).await.unwrap().concat().matches("parent").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_retried_subgraph_keeps_its_finished_nodes() {
    let effects = Effects::default();
    let tries = effects.clone();
    let inner = chain(|g| {
        let flaky = g.node("flaky", async move |_| if tries.note("try") < 2 { Err(OutOfInk) } else { Ok("ok".into()) });
        [effects.node(g, "a"), flaky]
    });
    let graph = chain(|g| {
        let sub = nest(g, "sub", &inner);
        g.configure(sub).retry(Retry::new(2, |_| true));
        [sub]
    });
    assert_eq!(finished(graph.durable(&Journal::memory(), "run").run(Trail::default()).await.unwrap()), "(a ok)");
    assert_eq!(effects.text(), "a try try");
}

#[tokio::test]
async fn a_list_that_comes_in_a_new_order_loses_and_repeats_no_item() {
    let effects = Effects::default();
    let seen = effects.clone();
    let shuffled = |_: &Trail| Vec::from_iter(HashSet::<u8>::from_iter(0..40));
    let graph = chain(|g| {
        [g.map("each", shuffled, async move |_, n| {
            if seen.note(&n.to_string()) == 1 && n < 20 { Err(OutOfInk) } else { Ok(n.to_string()) }
        })]
    });
    let run = graph.durable(&Journal::memory(), "run");
    for _ in 0..20 {
        run.run(Trail::default()).await.unwrap_err();
    }
    let items = run.resume().await.unwrap().finished().unwrap().0;
    assert_eq!((HashSet::<String>::from_iter(items).len(), effects.all().len()), (40, 60));
}

#[tokio::test]
async fn what_a_node_returns_after_a_cancellation_is_not_saved() {
    let stop = CancellationToken::new();
    let button = stop.clone();
    let graph = chain(|g| {
        let build = g.node("build", async move |cx| -> Reply {
            button.cancel();
            Ok(if cx.cancellation().is_cancelled() { "killed" } else { "built" }.into())
        });
        [nodes(g, ["a"])[0], build]
    });
    let run = graph.durable(&Journal::memory(), "run");
    assert!(matches!(run.run(Trail::default()).cancel_on(&stop).await, Err(RunError::Cancelled)));
    assert_eq!(run.state().await.unwrap().unwrap().text(), "a");
    assert_eq!(finished(run.resume().await.unwrap()), "a built");
}

#[tokio::test(start_paused = true)]
async fn a_run_is_held_while_its_future_lives_and_free_once_it_is_dropped() {
    let (journal, tokens) = (Journal::memory(), Effects::default());
    let graph = chain(|g| {
        [g.node("hang once", async move |cx| -> Reply {
            if tokens.note("try") == 1 { pending().await } else { Ok(format!("{:?}", cx.fencing_token())) }
        })]
    });
    let run = graph.durable(&journal, "run");
    let mut first = run.run(Trail::default()).into_future();
    tokio::time::timeout(Duration::from_secs(1), &mut first).await.unwrap_err();
    assert!(matches!(run.resume().await, Err(RunError::Journal(JournalError::Conflict { .. }))));
    assert!(matches!(journal.delete("run").await, Err(JournalError::Conflict { .. })));
    drop(first);
    assert_eq!(finished(run.resume().await.unwrap()), "Some(2)");
}

#[tokio::test(start_paused = true)]
async fn a_node_that_outlasts_the_lease_keeps_the_run() {
    let graph = chain(|g| [g.node("hang", |_| pending::<Reply>())]);
    let run = graph.durable(&Journal::memory().lease_time(Duration::from_secs(3)), "run");
    let mut first = run.run(Trail::default()).into_future();
    tokio::time::timeout(Duration::from_secs(100), &mut first).await.unwrap_err();
    let second = tokio::time::timeout(Duration::from_secs(1), run.resume()).await.unwrap();
    assert!(matches!(second, Err(RunError::Journal(JournalError::Conflict { .. }))));
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_loses_its_lease_stops_its_nodes() {
    let store = MemoryStore::default();
    let graph = chain(|g| [g.node("hang", |_| pending::<Reply>())]);
    let run = tokio::spawn(graph.durable(&Journal::new(store.clone()), "run").run(Trail::default()).into_future());
    tokio::time::sleep(Duration::from_secs(1)).await;
    let Err(JournalError::Conflict { holder, .. }) = store.acquire("run", "x", Duration::MAX, None).await else {
        panic!("the run was free")
    };
    store.acquire("run", "x", Duration::MAX, Some(&holder)).await.unwrap();
    assert!(matches!(run.await.unwrap(), Err(RunError::Journal(JournalError::LeaseLost { .. }))));
}

#[tokio::test]
async fn a_dead_worker_on_another_machine_keeps_its_run_until_the_lease_expires() {
    let store = MemoryStore::default();
    let run = chain(|g| nodes(g, ["a"])).durable(&Journal::new(store.clone()), "run");
    let lease = store.acquire("run", "/elsewhere/reode-lease-1-0", Duration::MAX, None).await.unwrap();
    assert!(matches!(run.run(Trail::default()).await, Err(RunError::Journal(JournalError::Conflict { .. }))));
    store.renew(&lease, Duration::ZERO).await.unwrap();
    assert_eq!(finished(run.run(Trail::default()).await.unwrap()), "a");
}

#[tokio::test]
async fn floats_come_back_exactly_or_are_refused_before_they_are_saved() {
    #[derive(Debug, Serialize, Deserialize)]
    struct Last(f64);
    impl State for Last {
        type Update = f64;
        fn apply(&mut self, value: f64) {
            self.0 = value;
        }
    }
    let journal = Journal::memory();
    let run = |value| {
        let mut g = Graph::<Last>::builder();
        let measure = g.node("measure", async move |_| -> NodeResult<Last> { Ok(value) });
        g.from(START).to(measure);
        g.from(measure).to(END);
        g.build().unwrap().durable(&journal, "run").run(Last(0.0))
    };
    assert!(run(f64::NAN).await.unwrap_err().to_string().starts_with("the update of `measure` does not fit"));
    let awkward = 51.248_178_375_505_404_f64;
    assert_eq!(run(awkward).await.unwrap().finished().unwrap().0.to_bits(), awkward.to_bits());
}

#[tokio::test]
async fn bad_ids_and_bad_journals_are_named() {
    let graph = chain(|g| nodes(g, ["a"]));
    for id in ["", "a\0b", &"x".repeat(1025)] {
        let result = graph.durable(&Journal::memory(), id).run(Trail::default()).await;
        assert!(matches!(result, Err(RunError::Journal(JournalError::InvalidId))));
    }
    for (record, words) in [
        (r#"{"kind":"base","at":[],"value":{"format":2}}"#, "has format 2"),
        (r#"{"kind":"update","at":[],"value":1}"#, "has no start"),
        ("{", "damaged"),
    ] {
        let store = MemoryStore::default();
        let lease = store.acquire("run", "x", Duration::ZERO, None).await.unwrap();
        store.append(&lease, 0, vec![record.into()]).await.unwrap();
        let error = graph.durable(&Journal::new(store.clone()), "run").run(Trail::default()).await.unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
        assert_eq!(store.read("run", 0).await.unwrap(), [record]);
    }
}

/// These records and this key must stay as they are for as long as the format is 1.
#[tokio::test]
async fn resumes_format_1() {
    let records = [
        r#"{"kind":"base","at":[],"value":{"format":1,"version":1,"shape":["edge START -> `a`","edge `a` -> `each`","edge `each` -> END","map `each`","node `a`"],"seed":"00000000-0000-0000-0000-000000000000","step":0,"agenda":{"ready":["a"]},"position":1,"state":["start"]}}"#,
        r#"{"kind":"update","at":[[1,"a",null]],"value":"saved"}"#,
        r#"{"kind":"step","at":[[2,"",null]],"value":{"ready":["each"]}}"#,
        r#"{"kind":"list","at":[[2,"each",null]],"value":[7,8]}"#,
        r#"{"kind":"update","at":[[2,"each",1]],"value":"eight"}"#,
    ];
    let store = MemoryStore::default();
    let lease = store.acquire("run", "x", Duration::ZERO, None).await.unwrap();
    store.append(&lease, 0, records.map(String::from).into()).await.unwrap();
    let branch =
        async |cx: reode_graph::Context<Trail>, n: u8| -> Reply { Ok(format!("{n}:{}", cx.idempotency_key())) };
    let graph = chain(|g| [nodes(g, ["a"])[0], g.map("each", |_| vec![], branch)]);
    let outcome = graph.durable(&Journal::new(store), "run").resume().await.unwrap();
    assert_eq!(finished(outcome), "start saved 7:2ec1ed0f-8965-5260-ad45-c1ac3145c851 eight");
}
