#[path = "../../../harness.rs"]
mod harness;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use async_trait::async_trait;
use graph_flow::{Context, FanOutTask, Graph, GraphBuilder, NextAction, Result, Session, Task, TaskResult};
use harness::{NAP, RUN_STEPS, measure, measure_many, message};

/// Its context has no reducers, so parallel branches count here.
static BRANCHES: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, PartialEq)]
enum Work {
    Nothing,
    Count,
    Nap,
    Branch,
    End,
}

struct Node(String, Work);

#[async_trait]
impl Task for Node {
    fn id(&self) -> &str {
        &self.0
    }

    async fn run(&self, context: Context) -> Result<TaskResult> {
        match self.1 {
            Work::Nothing => {}
            Work::Count => context.set("n", count(&context) + 1)?,
            Work::Nap => {
                tokio::time::sleep(NAP).await;
                let (n, mut msgs) = (count(&context), context.get::<Vec<String>>("msgs").unwrap_or_default());
                msgs.push(message(n));
                context.set("msgs", msgs)?;
                context.set("n", n + 1)?;
            }
            Work::Branch => _ = BRANCHES.fetch_add(1, Relaxed),
            Work::End => return Ok(TaskResult::new(None, NextAction::End)),
        }
        Ok(TaskResult::new(None, NextAction::ContinueAndExecute))
    }
}

fn count(context: &Context) -> u64 {
    context.get("n").unwrap_or(0)
}

fn node(name: &str, work: Work) -> Arc<dyn Task> {
    Arc::new(Node(name.to_owned(), work))
}

fn cycle(steps: u64, work: Work) -> Graph {
    let g =
        GraphBuilder::new("cycle").add_task(node("a", work)).add_task(node("b", work)).add_task(node("z", Work::End));
    g.add_edge("a", "b").add_conditional_edge("b", move |context| count(context) >= steps, "z", "a").build().unwrap()
}

fn fan_out(branches: u64) -> Graph {
    let children = (0..branches).map(|n| node(&n.to_string(), Work::Branch)).collect();
    let each = FanOutTask::new("each", children).with_next_action(NextAction::ContinueAndExecute);
    let g = GraphBuilder::new("fan").add_task(node("a", Work::Nothing)).add_task(each).add_task(node("z", Work::End));
    g.add_edge("a", "each").add_edge("each", "z").build().unwrap()
}

async fn run(graph: &Graph, mut session: Session) -> (u64, Session) {
    graph.execute_session(&mut session).await.unwrap();
    (count(&session.context) + BRANCHES.load(Relaxed), session)
}

#[tokio::main(worker_threads = 2)]
async fn main() {
    let job = harness::job();
    let session = || Session::new_from_task("run".into(), "a");
    if job.workload == "memory" {
        let graph = &*Box::leak(Box::new(cycle(RUN_STEPS, Work::Nap)));
        return measure_many(job.size, || run(graph, session())).await;
    }
    let graph = if job.workload == "cycle" { cycle(job.size, Work::Count) } else { fan_out(job.size) };
    let start = session();
    start.context.set("msgs", &job.preload).unwrap();
    measure(run(&graph, start)).await;
}
