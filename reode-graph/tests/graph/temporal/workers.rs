//! Workers that are slow, stop or die.

use std::{collections::BTreeSet, num::NonZeroUsize, time::Duration};

use reode_graph::{Context, Journal};

use super::{Cluster, new_queue, until};
use crate::fixture::{Effects, Reply, Trail, chain, finished, nest};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn heartbeats_keep_a_long_node_and_its_worker_hears_its_events() {
    let (cluster, journal, effects) = (Cluster::default(), Journal::memory(), Effects::default());
    let graph = chain(|g| {
        [g.node("long", async |cx| -> Reply {
            tokio::time::sleep(Duration::from_secs(25)).await;
            cx.emit(7u8);
            Ok(format!("{:?}", cx.fencing_token()))
        })]
    });
    let (queue, seen) = (new_queue().await.0.patience(Duration::from_secs(15)), effects.clone());
    let worker = queue.worker(&graph, &journal).on_event(move |run, event| {
        seen.note(&event.custom::<u8>().map_or(format!("{run}:{:?}", event.kind), u8::to_string));
    });
    cluster.spawn(async move |stop| worker.run_until(&stop).await);
    assert_eq!(finished(graph.durable(&journal, "r").on(&queue).run(Trail::default()).await.unwrap()), "None");
    assert_eq!(effects.text(), "r:Started 7 r:Finished");
    cluster.stop().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn a_context_that_outlives_its_node_holds_nothing_up() {
    let (cluster, journal, (queue, _)) = (Cluster::default(), Journal::memory(), new_queue().await);
    let leak = async |cx: Context<Trail>| -> Reply {
        let seen = cx.0.len();
        std::mem::forget(cx);
        Ok(seen.to_string())
    };
    let inner = chain(|g| [g.node("a", leak), g.node("b", leak)]);
    let graph = chain(|g| [g.node("a", leak), nest(g, "sub", &inner), g.node("b", leak)]);
    cluster.join(&queue, &graph, &journal);
    assert_eq!(finished(graph.durable(&journal, "run").on(&queue).run(Trail::default()).await.unwrap()), "0 (0 1) 2");
    cluster.stop().await;
}

/// Each new worker has to replay the workflow's history, and read the state from the journal.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn a_run_survives_one_worker_after_another() {
    let (journal, keys, (queue, _)) = (Journal::memory(), Effects::default(), new_queue().await);
    let seen = keys.clone();
    let work = async move |cx: Context<Trail>| -> Reply {
        tokio::time::sleep(Duration::from_millis(20 * cx.0[0].len() as u64)).await;
        seen.note(&cx.idempotency_key());
        Ok(cx.text())
    };
    let inner = chain(|g| [g.node("a", work.clone()), g.map("b", |_| vec![(); 2], async move |cx, ()| work(cx).await)]);
    let names = |_: &Trail| Vec::from_iter((0..40).map(|n| "x".repeat(n % 7)));
    let graph = chain(|g| [g.map_subgraph("each", names, &inner, |_, name| Trail(vec![name]), |trail| trail.text())]);
    let run = graph.durable(&journal, "run").on(&queue);
    let relay = async {
        let mut cluster = Cluster::default();
        for goal in [25, 50, 75, 100, 120] {
            cluster.stop().await;
            cluster = Cluster::default();
            let worker = queue.worker(&graph, &journal).slots(NonZeroUsize::new(4).unwrap());
            cluster.spawn(async move |stop| worker.run_until(&stop).await);
            until(|| BTreeSet::from_iter(keys.all()).len() >= goal).await;
        }
        Ok(cluster)
    };
    let (end, cluster) = tokio::try_join!(run.run(Trail::default()), relay).unwrap();
    assert!(keys.all().len() <= 120 + 4 * 4, "only what was running at a stop is repeated");
    assert_eq!(finished(end), graph.run(Trail::default()).await.unwrap().text());
    cluster.stop().await;
}

#[cfg(feature = "sqlite")]
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn the_node_of_a_killed_worker_goes_to_another() {
    use std::{env, path::PathBuf, process};

    let doomed = env::var("REODE_TEST_WORKER").ok();
    let doomed: Option<(String, String, PathBuf)> = doomed.map(|orders| serde_json::from_str(&orders).unwrap());
    let (effects, mark) = (Effects::default(), doomed.as_ref().map(|orders| orders.2.join("began")));
    let risky = async move |cx: Context<Trail>| -> Reply {
        if let Some(mark) = mark {
            std::fs::write(mark, "")?;
            std::future::pending::<()>().await;
        }
        Ok(format!("after {}", cx.text()))
    };
    let graph = chain(|g| [effects.node(g, "first"), g.node("risky", risky)]);
    if let Some((address, name, folder)) = doomed {
        let queue = reode_graph::temporal::TaskQueue::connect(&address, name).await.unwrap();
        let journal = Journal::sqlite(folder.join("runs.db")).await.unwrap();
        let _ =
            tokio::time::timeout(super::PATIENCE, queue.worker(&graph, &journal).run_until(&Default::default())).await;
        return;
    }

    let (cluster, folder, (queue, name)) = (Cluster::default(), tempfile::tempdir().unwrap(), new_queue().await);
    let journal = Journal::sqlite(folder.path().join("runs.db")).await.unwrap();
    let mut worker = process::Command::new(env::current_exe().unwrap());
    worker.args(["--ignored", "the_node_of_a_killed_worker_goes_to_another"]).stdout(process::Stdio::null());
    let orders = serde_json::to_string(&(&super::SERVER.0, name, folder.path())).unwrap();
    let mut worker = worker.env("REODE_TEST_WORKER", orders).spawn().unwrap();
    let run = graph.durable(&journal, "run").on(&queue.clone().patience(Duration::from_secs(10)));
    let (end, ()) = tokio::join!(run.run(Trail::default()), async {
        until(|| folder.path().join("began").exists()).await;
        worker.kill().unwrap();
        cluster.join(&queue, &graph, &journal);
    });
    worker.wait().unwrap();
    assert_eq!([finished(end.unwrap()), effects.text()], ["first after first", ""]);
    cluster.stop().await;
}
