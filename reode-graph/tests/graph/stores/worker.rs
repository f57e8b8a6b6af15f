//! Workers that can be killed. A worker is this test binary, started again on the same test with orders in its
//! environment. Its nodes write their effects to a file, and each can be held by a file that the test removes.

use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use reode_graph::{Context, Durable, END, EventKind, Graph, Journal, Outcome, START, journal::Store};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::fixture::{Reply, Trail, approval, chain};

const ORDERS: &str = "REODE_GRAPH_TEST_ORDERS";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Plan {
    /// Twenty steps, `s1` to `s20`.
    Loop,
    /// `pre`, then `b0` to `b3`, then `join`.
    FanOut,
    /// Subgraphs for `x` and `y`, each with `x1`, a pause and `x2`.
    Subgraphs,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Orders {
    url: String,
    folder: PathBuf,
    pub plan: Plan,
    pub run: String,
}

impl Orders {
    fn log(&self, line: &str) {
        let mut file = fs::OpenOptions::new().create(true).append(true).open(self.folder.join("log")).unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    async fn work(self, cx: Context<Trail>, name: String) -> Reply {
        let told = |order: &str| self.folder.join(format!("{order} {name}")).exists();
        self.log(&format!("ran {name} {} {}", cx.idempotency_key(), cx.fencing_token().unwrap()));
        while told("hold") {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        assert!(!told("panic"), "told to panic");
        if told("fail") { Err("told to fail".into()) } else { Ok(name) }
    }

    fn graph(&self) -> Graph<Trail> {
        let node = |name: fn(&Context<Trail>) -> String| {
            let orders = self.clone();
            move |cx| {
                let name = name(&cx);
                orders.work(cx, name)
            }
        };
        match self.plan {
            Plan::Loop => {
                let mut g = Graph::builder();
                let [a, b] = ["a", "b"].map(|name| g.node(name, node(|cx| format!("s{}", cx.step()))));
                g.from(START).to(a);
                g.from(a).to(b);
                g.from(b).when("done", |trail| trail.0.len() == 20, END).otherwise(a);
                g.build().unwrap()
            }
            Plan::FanOut => {
                let branch = node(|cx| format!("b{}", cx.branch().unwrap()));
                chain(|g| {
                    let each = g.map("each", |_| vec![(); 4], |cx, ()| branch(cx));
                    [g.node("pre", node(|_| "pre".into())), each, g.node("join", node(|_| "join".into()))]
                })
            }
            Plan::Subgraphs => {
                let (first, second) = (node(|cx| format!("{}1", cx.0[0])), node(|cx| format!("{}2", cx.0[0])));
                let inner = chain(|g| [g.node("first", first), approval(g, "ask"), g.node("second", second)]);
                let list = |_: &Trail| vec!["x".to_owned(), "y".to_owned()];
                chain(|g| [g.map_subgraph("each", list, &inner, |_, item| Trail(vec![item]), |t| t.0[1..].join(","))])
            }
        }
    }

    async fn connect(&self) -> (Journal, Box<dyn Store>) {
        fn both(store: impl Store + Clone) -> (Journal, Box<dyn Store>) {
            (Journal::new(store.clone()), Box::new(store))
        }
        match self.url.strip_prefix("sqlite:") {
            #[cfg(feature = "sqlite")]
            Some(path) => both(reode_graph::journal::SqliteStore::open(path).await.unwrap()),
            #[cfg(feature = "postgres")]
            None => both(reode_graph::journal::PostgresStore::connect(&self.url).await.unwrap()),
            #[allow(unreachable_patterns, reason = "one of the features may be off")]
            _ => unreachable!(),
        }
    }

    pub async fn store(&self) -> Box<dyn Store> {
        self.connect().await.1
    }

    /// The lease outlasts any test, so a takeover that waited for it would fail.
    pub async fn open(&self) -> Durable<Trail> {
        self.graph().durable(&self.connect().await.0.lease_time(Duration::from_secs(3600)), &self.run)
    }

    pub fn spawn(&self) -> Worker {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([std::thread::current().name().unwrap(), "--exact", "--include-ignored"]).stdout(Stdio::null());
        command.env(ORDERS, serde_json::to_string(self).unwrap()).env("TMPDIR", &self.folder);
        Worker { child: command.spawn().unwrap(), folder: self.folder.clone() }
    }
}

/// In a worker, follows the orders and exits.
pub async fn serve_if_asked() {
    let Ok(orders) = std::env::var(ORDERS) else { return };
    let orders: Orders = serde_json::from_str(&orders).unwrap();
    let scribe = orders.clone();
    let run = orders.open().await.run(Trail::default()).grace(Duration::ZERO).on_event(move |event| match event.kind {
        EventKind::Finished => scribe.log(&format!("saved {} {}", event.node, event.branch.unwrap_or(0))),
        EventKind::Failed { .. } => scribe.log("failed"),
        _ => {}
    });
    let result = match run.await {
        Ok(Outcome::Finished(trail)) => trail.text(),
        Ok(Outcome::Paused(_)) => "paused".to_owned(),
        Err(error) => error.to_string(),
    };
    fs::write(orders.folder.join(std::process::id().to_string()), result).unwrap();
    std::process::exit(0);
}

/// Dropping it is `kill -9`.
pub struct Worker {
    child: Child,
    folder: PathBuf,
}

impl Worker {
    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub async fn result(mut self) -> String {
        until(|| self.has_exited()).await;
        fs::read_to_string(self.folder.join(self.child.id().to_string())).unwrap()
    }

    pub fn signal(&self, signal: &str) {
        assert!(
            Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", self.child.id())).status().unwrap().success()
        );
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

pub async fn until(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(300), "waited in vain");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// One scenario's database and folder.
pub struct Site {
    url: String,
    folder: TempDir,
}

impl Site {
    pub fn new(url: &str) -> Self {
        Self { url: url.to_owned(), folder: TempDir::new().unwrap() }
    }

    pub fn orders(&self, plan: Plan) -> Orders {
        let (url, folder) = (self.url.clone(), self.folder.path().to_owned());
        Orders { url, folder, plan, run: "run".into() }
    }

    pub fn set(&self, order: &str) {
        fs::write(self.folder.path().join(order), "").unwrap();
    }

    pub fn clear(&self, order: &str) {
        fs::remove_file(self.folder.path().join(order)).unwrap();
    }

    pub fn lines(&self, start: &str) -> Vec<String> {
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
        log.lines().filter(|line| line.starts_with(start)).map(str::to_owned).collect()
    }

    pub async fn wait_for(&self, start: &str, times: usize) {
        until(|| self.lines(start).len() >= times).await;
    }

    /// The nodes that ran more than once, each as often as it was repeated.
    pub fn repeats(&self) -> Vec<String> {
        let names = Vec::from_iter(self.lines("ran ").iter().map(|line| line.split(' ').nth(1).unwrap().to_owned()));
        let mut again =
            Vec::from_iter((0..names.len()).filter(|&n| names[..n].contains(&names[n])).map(|n| names[n].clone()));
        again.sort();
        again
    }

    pub fn lock_files(&self) -> usize {
        let names = fs::read_dir(&self.folder).unwrap().map(|entry| entry.unwrap().file_name());
        names.filter(|name| name.to_string_lossy().starts_with("reode-lease-")).count()
    }
}
