//! The checks that every store must pass.

use std::time::Duration;

use futures::future::join_all;
use uuid::Uuid;

use super::{JournalError, Lease, Store};

const LONG: Duration = Duration::from_secs(3600);

type Checked = Result<(), JournalError>;

/// Checks that a store keeps the promises of [`Store`]. It uses runs of its own and deletes them when it passes.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), reode_graph::JournalError> {
/// use reode_graph::journal::{MemoryStore, conformance};
///
/// conformance(&MemoryStore::default()).await
/// # }
/// ```
///
/// # Panics
///
/// When a promise is broken, with a message that names it.
pub async fn conformance(store: &dyn Store) -> Result<(), JournalError> {
    let run = || format!("conformance {} '\"%_; 시험", Uuid::new_v4());
    keeps_records(store, &run()).await?;
    keeps_the_latest_snapshot(store, &run()).await?;
    leases_to_one_worker(store, &run()).await?;
    fences_old_leases(store, &run()).await?;
    deletes_one_run(store, &run()).await
}

fn texts(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

async fn keeps_records(store: &dyn Store, run: &str) -> Checked {
    assert_eq!(store.read(run, 0).await?, texts(&[]), "an unknown run has no records");
    let lease = store.acquire(run, "a", LONG, None).await?;
    assert!(!store.runs().await?.iter().any(|id| id == run), "a run without records is not listed");
    let mut records =
        texts(&["first", "", "NULL", "{\"a\": \"\\u0000\",  \"a\": '기록 🦀'}\r\n", &"x".repeat(1 << 20)]);
    records.extend((0..300).map(|n| n.to_string()));
    store.append(&lease, 0, records[..1].to_vec()).await?;
    store.append(&lease, 1, records[1..].to_vec()).await?;
    store.release(&lease).await?;
    for from in [0, 3, records.len(), records.len() + 1] {
        let read = store.read(run, from as u64).await?;
        assert!(read == records.get(from..).unwrap_or_default(), "records from {from} come back whole and in order");
    }
    assert_eq!(store.runs().await?.iter().filter(|id| *id == run).count(), 1, "a run is listed once");
    store.delete(&store.acquire(run, "a", LONG, None).await?).await
}

async fn keeps_the_latest_snapshot(store: &dyn Store, run: &str) -> Checked {
    let lease = store.acquire(run, "a", LONG, None).await?;
    store.append(&lease, 0, texts(&["record"])).await?;
    assert_eq!(store.snapshot(run).await?, None, "a new run has no snapshot");
    store.save_snapshot(&lease, "old".into()).await?;
    store.save_snapshot(&lease, "new".into()).await?;
    assert_eq!(store.snapshot(run).await?.as_deref(), Some("new"), "the latest snapshot replaces the one before");
    assert_eq!(store.read(run, 0).await?, ["record"], "a snapshot leaves the records");
    store.delete(&lease).await
}

async fn leases_to_one_worker(store: &dyn Store, run: &str) -> Checked {
    let workers = Vec::from_iter((0..8).map(|n| format!("worker {n}")));
    let claims = join_all(workers.iter().map(|worker| store.acquire(run, worker, LONG, None))).await;
    let winners = Vec::from_iter(workers.iter().zip(claims).filter_map(|(name, claim)| Some((name, claim.ok()?))));
    assert_eq!(winners.len(), 1, "one of the workers that ask at once gets the run");
    let (winner, lease) = &winners[0];
    for evict in [None, Some("another")] {
        let refusal = store.acquire(run, "late", LONG, evict).await;
        let named = matches!(&refusal, Err(JournalError::Conflict { holder, .. }) if holder == *winner);
        assert!(named, "a held run gives a conflict that names its holder, not {refusal:?}");
    }
    store.renew(lease, Duration::ZERO).await?;
    store.append(lease, 0, texts(&["an expired lease writes until another worker comes"])).await?;
    store.renew(lease, LONG).await?;
    assert!(store.acquire(run, "late", LONG, None).await.is_err(), "a renewed lease holds");
    store.delete(lease).await
}

async fn fences_old_leases(store: &dyn Store, run: &str) -> Checked {
    let expired = store.acquire(run, "a", Duration::ZERO, None).await?;
    let evicted = store.acquire(run, "b", LONG, None).await?;
    let released = store.acquire(run, "c", LONG, Some("b")).await?;
    store.release(&released).await?;
    refuses(store, &released).await;
    let deleted = store.acquire(run, "d", LONG, None).await?;
    store.delete(&deleted).await?;
    let current = store.acquire(run, "e", LONG, None).await?;
    store.append(&current, 0, texts(&["current"])).await?;
    let leases = [&expired, &evicted, &released, &deleted, &current];
    assert!(leases.is_sorted_by(|a, b| a.token < b.token), "tokens rise: {leases:?}");
    for old in &leases[..4] {
        refuses(store, old).await;
    }
    assert_eq!(store.read(run, 0).await?, ["current"], "an old lease changes no record");
    assert_eq!(store.snapshot(run).await?, None, "an old lease saves no snapshot");
    assert!(store.acquire(run, "f", LONG, None).await.is_err(), "an old lease frees nothing");
    store.delete(&current).await
}

async fn refuses(store: &dyn Store, old: &Lease) {
    for (call, result) in [
        ("append", store.append(old, 1, texts(&["stale"])).await),
        ("save_snapshot", store.save_snapshot(old, "stale".into()).await),
        ("renew", store.renew(old, Duration::ZERO).await),
        ("release", store.release(old).await),
        ("delete", store.delete(old).await),
    ] {
        assert!(matches!(result, Err(JournalError::LeaseLost { .. })), "`{call}` refuses an old lease, not {result:?}");
    }
}

async fn deletes_one_run(store: &dyn Store, run: &str) -> Checked {
    let neighbour = format!("{run}/2");
    let leases = [store.acquire(run, "a", LONG, None).await?, store.acquire(&neighbour, "b", LONG, None).await?];
    for lease in &leases {
        store.append(lease, 0, texts(&[&lease.run])).await?;
        store.save_snapshot(lease, lease.run.clone()).await?;
    }
    store.delete(&leases[0]).await?;
    assert_eq!((store.read(run, 0).await?, store.snapshot(run).await?), (vec![], None), "a deleted run is empty");
    assert!(!store.runs().await?.iter().any(|id| id == run), "a deleted run is not listed");
    let left = (store.read(&neighbour, 0).await?, store.snapshot(&neighbour).await?);
    assert_eq!(left, (texts(&[&neighbour]), Some(neighbour)), "other runs stay");
    store.delete(&leases[1]).await
}
