//! Runs on a real Temporal server, which all tests of one process share. Each has a task queue of its own.

mod control;
mod jobs;
mod scale;
mod workers;

use std::{
    net::TcpListener,
    process::{Child, Command, Stdio},
    sync::{Arc, LazyLock, Mutex},
    time::{Duration, Instant},
};

use reode_graph::{
    CancellationToken, Data, Durable, Graph, Journal, RunError, State,
    temporal::{TaskQueue, Workflow},
};
use serde_json::Value;
use tokio::task::JoinHandle;

/// How long a test waits for what must come.
const PATIENCE: Duration = Duration::from_secs(600);

/// The server's address, and the shell that ends it when this process's end closes the shell's input.
static SERVER: LazyLock<(String, Child)> = LazyLock::new(|| {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let address = format!("127.0.0.1:{port}");
    let script = format!("temporal server start-dev --headless --ip 127.0.0.1 --port {port} & read _; kill $!");
    let mut shell = Command::new("sh");
    let shell = shell.args(["-c", &script]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let began = Instant::now();
    while temporal(&address, &["operator", "namespace", "describe", "--namespace", "default"]).is_none() {
        assert!(began.elapsed() < PATIENCE, "the server does not start");
        std::thread::sleep(Duration::from_millis(200));
    }
    (address, shell.unwrap())
});

fn temporal(address: &str, args: &[&str]) -> Option<Vec<u8>> {
    let output = Command::new("temporal").args(args).args(["--address", address, "--output", "json"]).output();
    let output = output.unwrap_or_else(|_| panic!("`temporal` is missing; install conda-forge's temporalio-cli"));
    output.status.success().then_some(output.stdout)
}

/// Calls `temporal workflow VERB` for the latest execution of a workflow.
async fn workflow(verb: &'static str, id: String) -> Value {
    let call = move || temporal(&SERVER.0, &["workflow", verb, "--workflow-id", &id]).unwrap();
    serde_json::from_slice(&tokio::task::spawn_blocking(call).await.unwrap()).unwrap_or_default()
}

/// The events of the latest execution whose type ends in `kind`.
async fn events(id: String, kind: &str) -> Vec<Value> {
    let history = workflow("show", id).await;
    let events = history["events"].as_array().unwrap().iter();
    events.filter(|event| event["eventType"].as_str().unwrap().ends_with(kind)).cloned().collect()
}

async fn new_queue() -> (TaskQueue, String) {
    let name = uuid::Uuid::new_v4().to_string();
    (TaskQueue::connect(&SERVER.0, &name).await.unwrap(), name)
}

async fn until(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "it never happened");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

type Working = JoinHandle<Result<(), RunError>>;

/// The workers of one test.
#[derive(Clone, Default)]
pub struct Cluster {
    stop: CancellationToken,
    workers: Arc<Mutex<Vec<Working>>>,
}

impl Cluster {
    fn spawn<F: Future<Output = Result<(), RunError>> + Send + 'static>(
        &self,
        work: impl FnOnce(CancellationToken) -> F,
    ) {
        self.workers.lock().unwrap().push(tokio::spawn(work(self.stop.clone())));
    }

    fn join<S: State<Update: Data> + Data>(&self, queue: &TaskQueue, graph: &Graph<S>, journal: &Journal) {
        let worker = queue.worker(graph, journal);
        self.spawn(async move |stop| worker.run_until(&stop).await);
    }

    /// A new queue with two workers.
    pub async fn serve<S: State<Update: Data> + Data>(&self, graph: &Graph<S>, journal: &Journal) -> TaskQueue {
        let (queue, name) = new_queue().await;
        self.join(&queue, graph, journal);
        self.join(&TaskQueue::connect(&SERVER.0, name).await.unwrap(), graph, journal);
        queue
    }

    /// A run in a new journal on a new queue.
    async fn open<S: State<Update: Data> + Data>(&self, graph: &Graph<S>) -> (Durable<S>, Workflow<S>) {
        let journal = Journal::memory();
        let durable = graph.durable(&journal, "run");
        let workflow = durable.on(&self.serve(graph, &journal).await);
        (durable, workflow)
    }

    pub async fn stop(self) {
        self.stop.cancel();
        let workers = std::mem::take(&mut *self.workers.lock().unwrap());
        for worker in workers {
            worker.await.unwrap().unwrap();
        }
    }
}
