//! Wide, long, large and generated runs, each compared with the same run in-process.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use proptest::{
    strategy::{Strategy, ValueTree},
    test_runner::TestRunner,
};
use reode_graph::{CancellationToken, END, Graph, RunError, START};

use super::{Cluster, events, workflow};
use crate::{
    fixture::{Effects, Reply, Trail, chain, nodes},
    properties,
};

/// Gives the workflow's id.
async fn assert_same_end(cluster: &Cluster, graph: &Graph<Trail>) -> String {
    let (here, there) = cluster.open(graph).await;
    let end = there.run(Trail::default()).await.unwrap().finished().unwrap();
    assert!(end == graph.run(Trail::default()).await.unwrap());
    assert!(end == here.state_at(here.history().await.unwrap().len() as u64).await.unwrap(), "the log replays too");
    there.id().await.unwrap()
}

async fn has_continued(id: String) -> bool {
    let started = events(id, "WORKFLOW_EXECUTION_STARTED").await;
    started[0]["workflowExecutionStartedEventAttributes"]["continuedExecutionRunId"].is_string()
}

/// A loop of two nodes that each append a message which depends on the state.
fn growing(steps: usize, bytes: usize) -> Graph<Trail> {
    let mut g = Graph::<Trail>::builder();
    let [a, b] = ["a", "b"].map(|name| {
        g.node(name, async move |cx| -> Reply {
            let last = cx.0.last().map_or("", |last| &last[..8]);
            Ok(format!("{:08}{last}{}", cx.0.len(), name.repeat(bytes - 8 - last.len())))
        })
    });
    g.from(START).to(a);
    g.from(a).to(b);
    g.from(b).when("enough", move |trail| trail.0.len() == steps, END).otherwise(a);
    g.build().unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn a_fan_out_of_5000_runs_in_windows_and_continues_as_new() {
    let (cluster, calls) = (Cluster::default(), Arc::new(AtomicUsize::new(0)));
    let count = Arc::clone(&calls);
    let graph = chain(|g| {
        let work = async move |_, n: u32| -> Reply {
            count.fetch_add(1, SeqCst);
            Ok(n.to_string())
        };
        let ([pre, join], each) = (nodes(g, ["pre", "join"]), g.map("each", |_| Vec::from_iter(0..5_000), work));
        // More than Temporal lets wait at once.
        g.configure(each).concurrency(5_000);
        [pre, each, join]
    });
    let id = assert_same_end(&cluster, &graph).await;
    assert!(has_continued(id).await);
    assert_eq!(calls.load(SeqCst), 2 * 5_000);
    cluster.stop().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn a_growing_state_stays_out_of_the_history() {
    let cluster = Cluster::default();
    let described = workflow("describe", assert_same_end(&cluster, &growing(1_000, 1_024)).await).await;
    let bytes: u64 = described["workflowExecutionInfo"]["historySizeBytes"].as_str().unwrap().parse().unwrap();
    // The updates are 1 MB. With the state in each activity's input it would be 500 MB.
    assert!((1_024_000..4_000_000).contains(&bytes), "{bytes}");
    cluster.stop().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn a_loop_continues_as_new_by_size_and_too_large_an_update_is_refused() {
    let cluster = Cluster::default();
    assert!(has_continued(assert_same_end(&cluster, &growing(6, 1_999_000)).await).await);
    let error = cluster.open(&growing(2, 3_000_000)).await.1.run(Trail::default()).await.unwrap_err();
    assert!(matches!(error, RunError::TooLarge { .. }), "{error}");
    assert!(error.to_string().starts_with("the update of `a` has 3000006 bytes, and Temporal carries 2000000"));
    cluster.stop().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn generated_graphs_end_as_they_do_in_process() {
    let (cluster, mut runner) = (Cluster::default(), TestRunner::new(properties::config(1)));
    for _ in 0..8 {
        let sketch = properties::sketches().new_tree(&mut runner).unwrap().current();
        assert_same_end(&cluster, &properties::graph(&sketch, vec![9, 0, 30, 3], 6_000, &Effects::default())).await;
    }
    cluster.stop().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn a_slow_branch_holds_one_place_under_the_cap_and_subgraphs_go_at_their_own_pace() {
    let (cluster, effects, rest_done) = (Cluster::default(), Effects::default(), CancellationToken::new());
    let seen = effects.clone();
    let work = async move |cx: reode_graph::Context<Trail>| -> Reply {
        match (cx.0[0].as_str(), cx.step()) {
            ("slow", _) => rest_done.cancelled().await,
            (name, step) => _ = seen.note(&format!("{name}{step}")),
        }
        (seen.all().len() == 4).then(|| rest_done.cancel());
        Ok(cx.step().to_string())
    };
    let inner = chain(|g| [g.node("one", work.clone()), g.node("two", work)]);
    let graph = chain(|g| {
        let names = |_: &Trail| ["slow", "a", "b"].map(String::from).to_vec();
        let each = g.map_subgraph("each", names, &inner, |_, name| Trail(vec![name]), |trail| trail.text());
        g.configure(each).concurrency(2);
        [each]
    });
    let end = cluster.open(&graph).await.1.run(Trail::default()).await.unwrap().finished().unwrap();
    assert_eq!([end.text(), effects.text()], ["slow 1 2 a 1 2 b 1 2", "a1 a2 b1 b2"]);
    cluster.stop().await;
}
