//! Errors, retries, time-outs, events and cancellation.

use std::{future::pending, time::Duration};

use futures::StreamExt;
use reode_graph::{CancellationToken, Context, END, EventKind, Graph, Retry, RunError, START};
use tokio::time::{Instant, sleep, timeout};

use crate::fixture::{Effects, OutOfInk, Reply, Trail, chain, nest, nodes};

const SECOND: Duration = Duration::from_secs(1);

async fn failure(graph: Graph<Trail>) -> RunError {
    graph.run(Trail::default()).await.unwrap_err()
}

#[tokio::test]
async fn an_error_keeps_its_type_through_a_subgraph() {
    let inner = chain(|g| [g.node("print", async |_| Err(OutOfInk))]);
    let error = failure(chain(|g| [nest(g, "office", &inner)])).await;
    assert_eq!(error.to_string(), "node `office/print` failed: out of ink");
    assert_eq!(error.downcast::<std::fmt::Error>().unwrap_err().downcast::<OutOfInk>().unwrap(), OutOfInk);
}

#[tokio::test]
async fn a_panic_becomes_an_error_that_names_the_node() {
    let explode = async |_: Context<Trail>| -> Reply { panic!("jammed {}", 1) };
    let graphs = [
        chain(|g| [g.node("n", explode)]),
        chain(|g| [g.node("n", |_| -> std::future::Ready<Reply> { panic!("jammed 1") })]),
        chain(|g| [g.map("n", |_| -> Vec<u8> { panic!("jammed 1") }, move |cx, _| explode(cx))]),
        chain(|g| {
            let node = g.node("n", explode);
            g.configure(node).spawn().retry(Retry::new(3, |_| unreachable!()));
            [node]
        }),
    ];
    for graph in graphs {
        assert_eq!(failure(graph).await.to_string(), "node `n` panicked: jammed 1");
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_lets_running_branches_finish_starts_no_more_and_reports_the_first_in_the_list() {
    let effects = Effects::default();
    let seen = effects.clone();
    let graph = chain(|g| {
        let each = g.map(
            "each",
            |_| vec![3, 1, 2, 7],
            async move |_, n| -> Reply {
                sleep(SECOND * n).await;
                seen.note(&n.to_string());
                Err(n.to_string().into())
            },
        );
        g.configure(each).concurrency(3);
        [each]
    });
    assert_eq!(failure(graph).await.to_string(), "node `each` failed: 3");
    assert_eq!(effects.text(), "1 2 3");
}

/// A node that fails `failures` times, noting its idempotency key on each attempt.
fn flaky(failures: usize, retry: Retry, keys: &Effects) -> Graph<Trail> {
    let keys = keys.clone();
    chain(|g| {
        let node = g.node("flaky", async move |cx| {
            if keys.note(&cx.idempotency_key()) > failures { Ok("done".to_owned()) } else { Err(OutOfInk) }
        });
        g.configure(node).retry(retry);
        [node]
    })
}

#[tokio::test(start_paused = true)]
async fn retries_back_off_and_share_a_key_that_another_run_does_not() {
    let keys = Effects::default();
    let retry = Retry::new(4, |error| error.downcast_ref::<OutOfInk>().is_some()).backoff(SECOND, 3 * SECOND);
    let (graph, began) = (flaky(3, retry, &keys), Instant::now());
    assert_eq!(graph.run(Trail::default()).await.unwrap().text(), "done");
    assert_eq!(began.elapsed().as_secs(), 1 + 2 + 3);
    graph.run(Trail::default()).await.unwrap();
    assert_eq!(keys.all().len(), 8);
}

#[tokio::test(start_paused = true)]
async fn retries_run_out_and_a_permanent_error_gets_none() {
    for (transient, attempts) in [(true, 3), (false, 1)] {
        let keys = Effects::default();
        assert_eq!(failure(flaky(9, Retry::new(3, move |_| transient), &keys)).await.node(), Some("flaky"));
        assert_eq!(keys.all().len(), attempts);
    }
}

#[tokio::test(start_paused = true)]
async fn a_time_out_ends_an_attempt_and_can_be_retried() {
    for spawn in [false, true] {
        let graph = |attempts| {
            let effects = Effects::default();
            chain(|g| {
                let slow = g.node("slow", async move |cx| -> Reply {
                    sleep(SECOND * if effects.note("try") == 1 { 9 } else { 1 }).await;
                    Ok(cx.step().to_string())
                });
                let settings = g.configure(slow).timeout(2 * SECOND).retry(Retry::new(attempts, |_| true));
                _ = spawn.then(|| settings.spawn());
                [slow]
            })
        };
        assert!(matches!(failure(graph(1)).await, RunError::Timeout { node, .. } if node == "slow"));
        assert_eq!(graph(2).run(Trail::default()).await.unwrap().text(), "1");
    }
}

#[tokio::test(start_paused = true)]
async fn a_context_that_lingers_is_awaited_and_one_that_stays_is_an_error() {
    let graph = |linger| {
        chain(|g| {
            [g.node("leak", async move |cx| -> Reply {
                tokio::spawn(async move { (sleep(linger).await, drop(cx)) });
                Ok("leak".into())
            })]
        })
    };
    assert_eq!(graph(SECOND).run(Trail::default()).await.unwrap().text(), "leak");
    assert!(matches!(failure(graph(3600 * SECOND)).await, RunError::ContextKept { step: 1 }));
}

#[tokio::test(start_paused = true)]
async fn events_stream_while_the_run_goes_and_come_from_subgraphs() {
    let heard = CancellationToken::new();
    let signal = heard.clone();
    let inner = chain(|g| {
        [g.node("talk", async move |cx| -> Reply {
            cx.emit(42u8);
            signal.cancelled().await;
            Ok("talk".into())
        })]
    });
    let graph = chain(|g| [g.map_subgraph("each", |_| vec![()], &inner, |_, ()| Trail::default(), |t| t.text())]);
    let mut run = graph.run(Trail::default());
    let events = run.events().map(|event| {
        let kind = event.custom::<u8>().inspect(|_| heard.cancel()).map_or(format!("{:?}", event.kind), u8::to_string);
        format!("{} {:?} {kind}", event.node, event.branch)
    });
    let (result, events) = tokio::join!(timeout(SECOND, run), events.collect::<Vec<_>>());
    result.unwrap().unwrap();
    let talk = |kind| format!("each[0]/talk None {kind}");
    let each = |kind| format!("each Some(0) {kind}");
    assert_eq!(events, [each("Started"), talk("Started"), talk("42"), talk("Finished"), each("Finished")]);
}

#[tokio::test(start_paused = true)]
async fn events_report_retries_and_failures() {
    let mut run = flaky(9, Retry::new(2, |_| true), &Effects::default()).run(Trail::default());
    let events = run.events();
    run.await.unwrap_err();
    let kinds: Vec<_> = events.map(|event| event.kind).collect().await;
    assert!(matches!(kinds[..], [EventKind::Started, EventKind::Retrying { .. }, EventKind::Failed { .. }]));
}

#[tokio::test(start_paused = true)]
async fn cancellation_reaches_a_subgraph_whose_node_may_clean_up() {
    let (effects, stop) = (Effects::default(), CancellationToken::new());
    let seen = effects.clone();
    let inner = chain(|g| {
        let tidy = g.node("tidy", async move |cx| -> Reply {
            cx.cancellation().cancelled().await;
            sleep(SECOND).await;
            seen.note("tidied");
            Ok("cut short".into())
        });
        [tidy, effects.node(g, "inner after")]
    });
    let run = chain(|g| [nest(g, "sub", &inner), effects.node(g, "after")]).run(Trail::default()).cancel_on(&stop);
    let (result, ()) = tokio::join!(run, async { stop.cancel() });
    assert!(matches!(result, Err(RunError::Cancelled)));
    assert_eq!(effects.text(), "tidied");
}

#[tokio::test(start_paused = true)]
async fn a_node_that_ignores_cancellation_is_dropped_after_the_grace() {
    let (stop, began) = (CancellationToken::new(), Instant::now());
    let run = chain(|g| [g.node("deaf", |_| pending::<Reply>())]).run(Trail::default());
    let (result, ()) = tokio::join!(run.cancel_on(&stop).grace(2 * SECOND), async { stop.cancel() });
    assert!(matches!(result, Err(RunError::Cancelled)));
    assert_eq!(began.elapsed().as_secs(), 2);
}

#[tokio::test]
async fn a_loop_that_never_waits_can_be_cancelled_from_its_own_thread() {
    let (mut g, stop) = (Graph::builder(), CancellationToken::new());
    let [spin] = nodes(&mut g, ["spin"]);
    g.from(START).to(spin);
    g.from(spin).when("never", |_| false, END).otherwise(spin);
    g.step_limit(100_000);
    let run = g.build().unwrap().run(Trail::default()).cancel_on(&stop);
    tokio::spawn(async move { stop.cancel() });
    assert!(matches!(run.await, Err(RunError::Cancelled)));
}

#[tokio::test(start_paused = true)]
async fn dropping_a_run_fires_its_token_and_not_the_callers() {
    let (stop, (sender, tokens)) = (CancellationToken::new(), std::sync::mpsc::channel());
    let graph = chain(|g| {
        [g.node("wait", async move |cx| -> Reply {
            sender.send(cx.cancellation().clone())?;
            pending().await
        })]
    });
    timeout(SECOND, graph.run(Trail::default()).cancel_on(&stop)).await.unwrap_err();
    assert!(tokens.recv().unwrap().is_cancelled() && !stop.is_cancelled());
}
