//! Choices, loops, forks, joins, maps and subgraphs.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use reode_graph::{Builder, END, Graph, RunError, START};
use tokio::time::{Instant, sleep};

use crate::{
    engine::{Engine, on_each_engine},
    fixture::{Reply, Trail, chain, nest, nodes},
};

on_each_engine! {
    the_first_test_that_holds_wins_and_sees_the_update
    a_loop_may_use_its_whole_step_limit_and_no_more
    a_join_fires_once_in_each_round_with_uneven_branches
    a_join_waits_for_a_loop_inside_a_branch
    a_join_does_not_wait_for_a_branch_that_went_elsewhere
    a_join_may_send_the_run_back_into_one_branch
    an_empty_map_leads_on
    a_subgraph_adds_one_update_to_its_parent
}

async fn trail(on: &Engine, g: Builder<Trail>) -> String {
    on.run(g.build().unwrap()).await.unwrap().text()
}

async fn the_first_test_that_holds_wins_and_sees_the_update(on: &Engine) {
    let mut g = Graph::builder();
    let [a, b, c] = nodes(&mut g, ["a", "b", "c"]);
    g.from(START).to(a);
    g.from(a).when("thrice", |t| t.count("a") == 3, b).when("more", |t| t.count("a") > 2, c).otherwise(a);
    g.from(b).to(END);
    g.from(c).to(END);
    assert_eq!(trail(on, g).await, "a a a b");
}

async fn a_loop_may_use_its_whole_step_limit_and_no_more(on: &Engine) {
    let run = |rounds| {
        let mut g = Graph::builder();
        let [a] = nodes(&mut g, ["a"]);
        g.from(START).to(a);
        g.from(a).when("done", move |t| t.0.len() == rounds, END).otherwise(a);
        g.step_limit(5);
        on.run(g.build().unwrap())
    };
    assert_eq!(run(5).await.unwrap().0.len(), 5);
    assert!(matches!(run(6).await, Err(RunError::StepLimit { limit: 5, next }) if next == "a"));
}

async fn a_join_fires_once_in_each_round_with_uneven_branches(on: &Engine) {
    let mut g = Graph::builder();
    let [fork, short, long1, long2, join] = nodes(&mut g, ["fork", "short", "long1", "long2", "join"]);
    g.from(START).to(fork);
    g.from(fork).to([long1, short, join]);
    g.from(short).to(join);
    g.from(long1).to(long2);
    g.from(long2).to(join);
    g.from(join).when("twice", |t| t.count("join") == 2, END).otherwise(fork);
    assert_eq!(trail(on, g).await, ["fork short long1 long2 join"; 2].join(" "));
}

async fn a_join_waits_for_a_loop_inside_a_branch(on: &Engine) {
    let mut g = Graph::builder();
    let [check, fix, other, join] = nodes(&mut g, ["check", "fix", "other", "join"]);
    g.from(START).to([check, other]);
    g.from(check).when("broken", |t| t.count("fix") < 2, fix).otherwise(join);
    g.from(fix).to(check);
    g.from(other).to(join);
    g.from(join).to(END);
    assert_eq!(trail(on, g).await, "check other fix check fix check join");
}

async fn a_join_does_not_wait_for_a_branch_that_went_elsewhere(on: &Engine) {
    let mut g = Graph::builder();
    let [a, b, away, join] = nodes(&mut g, ["a", "b", "away", "join"]);
    g.from(START).to([a, b]);
    g.from(a).when("never", |_| false, join).otherwise(away);
    g.from(b).to(join);
    g.from(away).to(END);
    g.from(join).to(END);
    assert_eq!(trail(on, g).await, "a b away join");
}

async fn a_join_may_send_the_run_back_into_one_branch(on: &Engine) {
    for conditional in [false, true] {
        let mut g = Graph::builder();
        let [join, a, b1, b2] = nodes(&mut g, ["join", "a", "b1", "b2"]);
        g.from(START).to([a, b1]);
        if conditional {
            g.from(a).when("good", |_| true, join).otherwise(END);
        } else {
            g.from(a).to(join);
        }
        g.from(b1).to(b2);
        g.from(b2).to(join);
        g.from(join).when("twice", |t| t.count("join") == 2, END).otherwise(a);
        let expected = if conditional { "b1 b2 a join a join" } else { "a b1 b2 join a join" };
        assert_eq!(trail(on, g).await, expected);
    }
}

#[tokio::test]
async fn a_chain_longer_than_the_default_limit_runs() {
    let mut g = Graph::<Trail>::builder();
    let nodes = Vec::from_iter((0..5000).map(|n| g.node(format!("n{n}"), async |_| -> Reply { Ok(String::new()) })));
    g.from(START).to(nodes[0]);
    (0..5000).for_each(|n| g.from(nodes[n]).to(Vec::from_iter(nodes.get(n + 1).copied())));
    assert_eq!(g.build().unwrap().run(Trail::default()).await.unwrap().0.len(), 5000);
}

#[tokio::test(start_paused = true)]
async fn a_map_fills_its_cap_and_keeps_the_order_of_its_list() {
    let (running, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let peak = Arc::clone(&most);
    let graph = chain(|g| {
        let each = g.map(
            "each",
            |_| vec![9, 1, 2, 1, 3, 1],
            async move |cx, seconds| -> Reply {
                peak.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
                sleep(Duration::from_secs(seconds)).await;
                running.fetch_sub(1, SeqCst);
                Ok(format!("{}:{seconds}", cx.branch().unwrap()))
            },
        );
        g.configure(each).concurrency(2);
        [each]
    });
    let began = Instant::now();
    assert_eq!(graph.run(Trail::default()).await.unwrap().text(), "0:9 1:1 2:2 3:1 4:3 5:1");
    assert_eq!(most.load(SeqCst), 2);
    assert_eq!(began.elapsed().as_secs(), 9, "on the paused clock, the slow item holds one slot only");
}

async fn an_empty_map_leads_on(on: &Engine) {
    let graph = chain(|g| [g.map("each", |t| t.0.clone(), async |_, w| -> Reply { Ok(w) }), nodes(g, ["after"])[0]]);
    assert_eq!(on.run(graph).await.unwrap().text(), "after");
}

async fn a_subgraph_adds_one_update_to_its_parent(on: &Engine) {
    let inner = chain(|g| nodes(g, ["c", "d"]));
    let middle = chain(|g| [nest(g, "inner", &inner)]);
    let graph = chain(|g| [nodes(g, ["p"])[0], nest(g, "middle", &middle)]);
    assert_eq!(on.run(graph).await.unwrap().0, ["p", "((c d))"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
async fn spawned_branches_hold_threads_of_their_own() {
    // Neither branch yields, so they meet only if they run on two threads at once.
    let arrived = Arc::new(AtomicUsize::new(0));
    let graph = chain(|g| {
        let each = g.map(
            "each",
            |_| vec![(); 2],
            async move |_, ()| -> Reply {
                arrived.fetch_add(1, SeqCst);
                let began = std::time::Instant::now();
                while arrived.load(SeqCst) < 2 && began.elapsed().as_secs() < 60 {
                    std::thread::yield_now();
                }
                Ok(arrived.load(SeqCst).to_string())
            },
        );
        g.configure(each).spawn();
        [each]
    });
    let run = tokio::spawn(graph.run(Trail::default()).into_future());
    assert_eq!(run.await.unwrap().unwrap().text(), "2 2");
}
