//! Crashes, failures and rival workers.

use std::time::Duration;

use reode_graph::{JournalError, RunError, journal::Lease};

use super::worker::{Orders, Plan, Site, Worker, until};
use crate::fixture::{Approve, finished, paused};

const FAN_OUT: &str = "pre b0 b1 b2 b3 join";

fn twenty_steps() -> String {
    Vec::from_iter((1..=20).map(|n| format!("s{n}"))).join(" ")
}

async fn held_in_the_eighth_step(site: &Site, orders: &Orders) -> Worker {
    site.set("hold s8");
    let worker = orders.spawn();
    site.wait_for("ran s8 ", 1).await;
    worker
}

pub async fn a_kill_in_a_loop_repeats_only_the_running_node(site: &Site) {
    let orders = site.orders(Plan::Loop);
    drop(held_in_the_eighth_step(site, &orders).await);
    site.clear("hold s8");
    assert_eq!(orders.spawn().result().await, twenty_steps());
    assert_eq!(site.repeats(), ["s8"]);
    assert_eq!(site.lock_files(), 0);

    let lines = site.lines("ran s8 ");
    let [(key, token), (same_key, next_token)] = [0, 1].map(|n| lines[n].rsplit_once(' ').unwrap());
    assert_eq!(key, same_key);
    assert!(token.parse::<u64>().unwrap() < next_token.parse().unwrap());
}

pub async fn a_kill_in_a_fan_out_keeps_the_finished_branches(site: &Site) {
    let (orders, holds) = (site.orders(Plan::FanOut), ["hold b2", "hold b3"]);
    holds.iter().for_each(|hold| site.set(hold));
    let worker = orders.spawn();
    site.wait_for("saved each", 2).await;
    site.wait_for("ran b", 4).await;
    drop(worker);
    holds.iter().for_each(|hold| site.clear(hold));
    assert_eq!(orders.spawn().result().await, FAN_OUT);
    assert_eq!(site.repeats(), ["b2", "b3"]);
}

/// `b3` finishes only after `b2` has failed.
async fn b2_goes_wrong(site: &Site, order: &str, error: &str) {
    let orders = site.orders(Plan::FanOut);
    site.set(order);
    site.set("hold b2");
    site.set("hold b3");
    let worker = orders.spawn();
    site.wait_for("ran b3", 1).await;
    site.clear("hold b2");
    site.wait_for("failed", 1).await;
    site.clear("hold b3");
    assert_eq!(worker.result().await, error);
    site.clear(order);
    assert_eq!(orders.spawn().result().await, FAN_OUT);
    assert_eq!(site.repeats(), ["b2"]);
}

pub async fn an_error_repeats_only_its_branch(site: &Site) {
    b2_goes_wrong(site, "fail b2", "node `each` failed: told to fail").await;
}

pub async fn a_panic_repeats_only_its_branch(site: &Site) {
    b2_goes_wrong(site, "panic b2", "node `each` panicked: told to panic").await;
}

pub async fn of_two_workers_that_resume_one_gets_a_conflict(site: &Site) {
    let orders = site.orders(Plan::Loop);
    drop(held_in_the_eighth_step(site, &orders).await);
    let (mut a, mut b) = (orders.spawn(), orders.spawn());
    until(|| a.has_exited() || b.has_exited()).await;
    let (loser, winner) = if a.has_exited() { (a, b) } else { (b, a) };
    assert!(loser.result().await.starts_with("another worker has run `run`"));
    site.clear("hold s8");
    assert_eq!(winner.result().await, twenty_steps());
    assert_eq!(site.repeats(), ["s8"]);
}

pub async fn a_frozen_worker_is_replaced_and_fenced_off(site: &Site) {
    let orders = site.orders(Plan::Loop);
    let (frozen, run) = (held_in_the_eighth_step(site, &orders).await, orders.open().await);
    frozen.signal("STOP");
    assert!(matches!(run.resume().await, Err(RunError::Journal(JournalError::Conflict { .. }))));

    // Time passes, as far as the lease can tell.
    let token = site.lines("ran s8 ")[0].rsplit(' ').next().unwrap().parse().unwrap();
    orders.store().await.renew(&Lease { run: orders.run.clone(), token }, Duration::ZERO).await.unwrap();
    site.clear("hold s8");
    assert_eq!(finished(run.resume().await.unwrap()), twenty_steps());
    frozen.signal("CONT");
    assert!(frozen.result().await.starts_with("another worker took over run `run`"));
    assert_eq!(site.repeats(), ["s8"]);
    assert_eq!(run.history().await.unwrap().len(), 20);
}

pub async fn pauses_in_parallel_subgraphs_outlive_their_process(site: &Site) {
    let orders = site.orders(Plan::Subgraphs);
    assert_eq!(orders.spawn().result().await, "paused");
    let run = orders.open().await;
    let open = run.questions().await.unwrap();
    let asked = Vec::from_iter(open.iter().map(|question| question.read::<Approve>().unwrap().0));
    assert_eq!(asked, ["x x1", "y y1"]);

    assert_eq!(paused(run.answer::<Approve>(&open[1].id, false).await.unwrap()), open[..1]);
    assert_eq!((site.lines("ran x2").len(), site.lines("ran y2").len()), (0, 1));
    assert_eq!(orders.spawn().result().await, "paused");
    let end = finished(run.answer::<Approve>(&open[0].id, true).await.unwrap());
    assert_eq!(end, "x1,ask=true,x2 y1,ask=false,y2");
    assert!(site.repeats().is_empty());
}

pub async fn a_kill_in_a_subgraph_resumes_inside_it(site: &Site) {
    let orders = site.orders(Plan::Subgraphs);
    site.set("hold y1");
    let worker = orders.spawn();
    site.wait_for("saved each[0]/first", 1).await;
    site.wait_for("ran y1", 1).await;
    drop(worker);
    site.clear("hold y1");
    assert_eq!(orders.spawn().result().await, "paused");
    assert_eq!(site.repeats(), ["y1"]);
}

pub async fn a_fork_runs_in_another_process(site: &Site) {
    let mut orders = site.orders(Plan::Loop);
    assert_eq!(orders.spawn().result().await, twenty_steps());
    let run = orders.open().await;
    assert_eq!(run.state_at(2).await.unwrap().text(), "s1 s2");
    run.fork(18, "fork").await.unwrap();
    orders.run = "fork".into();
    assert_eq!(orders.spawn().result().await, twenty_steps());
    assert_eq!(site.repeats(), ["s19", "s20"]);
    assert_eq!((run.history().await.unwrap().len(), orders.open().await.history().await.unwrap().len()), (20, 2));
}
