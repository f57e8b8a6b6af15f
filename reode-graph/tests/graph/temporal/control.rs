//! Errors, retries, time-outs and cancellation, as Temporal's own.

use std::{future::pending, time::Duration};

use reode_graph::{
    Builder, CancellationToken, Graph, Journal, JournalError, Node, Retry, RunError, temporal::TaskQueue,
};

use super::{Cluster, events, new_queue, until, workflow};
use crate::fixture::{Approve, Effects, OutOfInk, Reply, Trail, approval, chain, finished, nest, paused};

fn retry_ink(attempts: u32) -> Retry {
    let transient =
        |error: &RunError| error.downcast_ref::<OutOfInk>().is_some() || matches!(error, RunError::Timeout { .. });
    Retry::new(attempts, transient).backoff(Duration::from_millis(10), Duration::from_millis(10))
}

/// A node that fails `failures` times under one idempotency key.
fn flaky(g: &mut Builder<Trail>, failures: usize, keys: &Effects) -> Node<Trail> {
    let keys = keys.clone();
    g.node(
        "flaky",
        async move |cx| if keys.note(&cx.idempotency_key()) > failures { Ok("done".into()) } else { Err(OutOfInk) },
    )
}

/// A node that waits for its cancellation the first time, and returns at once after that.
fn stuck(g: &mut Builder<Trail>, effects: &Effects) -> Node<Trail> {
    let effects = effects.clone();
    g.node("stuck", async move |cx| -> Reply {
        if effects.note("began") > 1 {
            return Ok("whole".into());
        }
        cx.cancellation().cancelled().await;
        effects.note("tidied");
        Ok("cut short".into())
    })
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn a_retry_is_another_attempt_of_one_activity_and_a_permanent_error_gets_none() {
    let cluster = Cluster::default();
    for (retry, attempts, succeeds) in
        [(retry_ink(3), 3, true), (retry_ink(2), 2, false), (Retry::new(3, |_| false), 1, false)]
    {
        let keys = Effects::default();
        let graph = chain(|g| {
            let node = flaky(g, 2, &keys);
            g.configure(node).retry(retry);
            [node]
        });
        let (_, run) = cluster.open(&graph).await;
        let end = run.run(Trail::default()).await.map(finished).map_err(|error| error.to_string());
        assert_eq!(end, if succeeds { Ok("done".into()) } else { Err("node `flaky` failed: out of ink".into()) });
        let [started] = &events(run.id().await.unwrap(), "ACTIVITY_TASK_STARTED").await[..] else { panic!() };
        assert_eq!(
            (&started["activityTaskStartedEventAttributes"]["attempt"], keys.all().len()),
            (&attempts.into(), attempts)
        );
    }
    cluster.stop().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn a_time_out_ends_an_attempt_and_can_be_retried() {
    let cluster = Cluster::default();
    for attempts in [1, 2] {
        let graph = chain(|g| {
            let node = stuck(g, &Effects::default());
            g.configure(node).timeout(Duration::from_millis(100)).retry(retry_ink(attempts));
            [node]
        });
        match cluster.open(&graph).await.1.run(Trail::default()).await {
            Ok(outcome) => assert_eq!((attempts, finished(outcome).as_str()), (2, "whole")),
            Err(error) => assert!(attempts == 1 && matches!(error, RunError::Timeout { node, .. } if node == "stuck")),
        }
    }
    cluster.stop().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn a_subgraph_is_retried_from_its_failed_node_and_stopped_by_its_time_out() {
    let (cluster, effects) = (Cluster::default(), Effects::default());
    let inner = chain(|g| [effects.node(g, "first"), flaky(g, 2, &Effects::default())]);
    let middle = chain(|g| [nest(g, "inner", &inner)]);
    let graph = chain(|g| {
        let node = nest(g, "middle", &middle);
        g.configure(node).retry(retry_ink(3)).timeout(Duration::MAX);
        [node]
    });
    assert_eq!(finished(cluster.open(&graph).await.1.run(Trail::default()).await.unwrap()), "((first done))");
    assert_eq!(effects.text(), "first");

    let inner = chain(|g| [g.node("deaf", |_| pending::<Reply>())]);
    let graph = chain(|g| {
        let node = nest(g, "slow", &inner);
        g.configure(node).timeout(Duration::from_secs(1));
        [node]
    });
    let end = cluster.open(&graph).await.1.run(Trail::default()).await;
    std::assert_matches!(&end, Err(RunError::Timeout { node, .. }) if node == "slow");
    cluster.stop().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn a_failure_starts_no_further_branch_and_keeps_the_finished_ones_for_any_engine() {
    let (cluster, effects) = (Cluster::default(), Effects::default());
    let seen = effects.clone();
    let graph = chain(|g| {
        let work = async move |_, n: u8| -> Reply {
            assert!(seen.note(&n.to_string()) > 1 || n.is_multiple_of(2), "jammed");
            Ok(n.to_string())
        };
        let each = g.map("each", |_| vec![0, 1, 2, 3, 4, 5], work);
        g.configure(each).concurrency(1);
        [each]
    });
    let (here, there) = cluster.open(&graph).await;
    assert_eq!(there.run(Trail::default()).await.unwrap_err().to_string(), "node `each` panicked: jammed");
    assert!(here.resume().await.is_err() && there.resume().await.is_err());
    assert_eq!(finished(there.resume().await.unwrap()), "0 1 2 3 4 5");
    assert_eq!(effects.text(), "0 1 1 2 3 3 4 5 5");
    cluster.stop().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn cancellation_reaches_a_node_in_a_subgraph_and_the_run_resumes() {
    let (cluster, effects) = (Cluster::default(), Effects::default());
    let inner = chain(|g| [effects.node(g, "first"), stuck(g, &effects)]);
    let (here, there) = cluster.open(&chain(|g| [nest(g, "sub", &inner), effects.node(g, "after")])).await;
    let (end, ()) = tokio::join!(there.run(Trail::default()), async {
        until(|| effects.text() == "first began").await;
        assert!(matches!(here.resume().await, Err(RunError::Journal(JournalError::Conflict { .. }))));
        there.cancel().await.unwrap();
        assert_eq!(effects.text(), "first began tidied");
    });
    std::assert_matches!(end, Err(RunError::Cancelled));
    assert_eq!(events(there.id().await.unwrap(), "WORKFLOW_EXECUTION_CANCELED").await.len(), 1);
    assert_eq!(finished(there.resume().await.unwrap()), "(first whole) after");
    cluster.stop().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn a_terminated_workflow_frees_its_run() {
    let (cluster, effects) = (Cluster::default(), Effects::default());
    let (here, there) = cluster.open(&chain(|g| [stuck(g, &effects)])).await;
    let (end, _) = tokio::join!(there.run(Trail::default()), async {
        until(|| effects.text() == "began").await;
        workflow("terminate", there.id().await.unwrap()).await
    });
    assert!(end.unwrap_err().to_string().contains("terminated"));
    assert_eq!(finished(here.resume().await.unwrap()), "whole");
    cluster.stop().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn a_run_outlives_its_caller_and_other_callers_join_it() {
    let (cluster, effects, go) = (Cluster::default(), Effects::default(), CancellationToken::new());
    let (seen, gate) = (effects.clone(), go.clone());
    let wait = async move |_| -> Reply {
        seen.note("began");
        gate.cancelled().await;
        Ok("done".into())
    };
    let (_, run) = cluster.open(&chain(|g| [g.node("wait", wait)])).await;
    tokio::select! {
        _ = run.run(Trail::default()) => panic!("it cannot have ended"),
        () = until(|| effects.text() == "began") => {}
    }
    let (first, second, ()) = tokio::join!(run.run(Trail::default()), run.resume(), async { go.cancel() });
    assert_eq!([finished(first.unwrap()), finished(second.unwrap()), effects.text()], ["done", "done", "began"]);
    cluster.stop().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn one_workflow_waits_through_the_pauses_of_its_subgraphs() {
    let (cluster, effects) = (Cluster::default(), Effects::default());
    let inner = chain(|g| [approval(g, "ask"), effects.node(g, "paid")]);
    let graph = chain(|g| [g.map_subgraph("each", |_| vec![(); 2], &inner, |_, ()| Trail::default(), |it| it.text())]);
    let (_, run) = cluster.open(&graph).await;
    let open = paused(run.run(Trail::default()).await.unwrap());
    let (yes, no) = tokio::join!(run.answer::<Approve>(&open[1].id, true), run.answer::<Approve>(&open[1].id, false));
    assert_ne!(matches!(yes, Err(RunError::NoSuchQuestion(_))), matches!(no, Err(RunError::NoSuchQuestion(_))));
    assert_eq!(effects.text(), "paid");
    let id = run.id().await.unwrap();
    let end = tokio::spawn(async move { run.answer::<Approve>(&open[0].id, true).await });
    assert_eq!(finished(end.await.unwrap().unwrap()), format!("ask=true paid ask={} paid", yes.is_ok()));
    assert_eq!(events(id, "ACTIVITY_TASK_COMPLETED").await.len(), 2);
    cluster.stop().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Temporal's `temporal` program"]
async fn a_worker_with_another_graph_or_journal_says_so_and_a_migration_mends_the_run() {
    let (cluster, journal) = (Cluster::default(), Journal::memory());
    let named = |name| -> Graph<Trail> { chain(|g| [Effects::default().node(g, name)]) };
    let old = named("old").durable(&journal, "run");
    let lost = old.on(&cluster.serve(&named("old"), &Journal::memory()).await).run(Trail::default()).await;
    assert!(lost.unwrap_err().to_string().contains("the same journal"));
    let (queue, _) = new_queue().await;
    cluster.join(&queue, &named("new"), &journal);
    assert!(matches!(old.on(&queue).resume().await, Err(RunError::Changed { .. })));
    let new = named("new").durable(&journal, "run").migrate(|run| {
        run.rename("old", "new");
        Ok(())
    });
    assert_eq!(finished(new.on(&queue).resume().await.unwrap()), "new");
    journal.delete("run").await.unwrap();
    cluster.stop().await;
}

#[tokio::test]
async fn a_server_that_is_not_there_is_named() {
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let error = TaskQueue::connect(&address, "queue").await.unwrap_err().to_string();
    assert!(error.contains(&format!("`{address}` cannot be reached")), "{error}");
}
