//! Building a graph, and opening a saved run.

use reode_harness::graph::{END, Graph, Journal, NodeResult, START, State};

use crate::support::{Timed, prose, timed};

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Notes(Vec<String>);

impl State for Notes {
    type Update = String;

    fn apply(&mut self, note: String) {
        self.0.push(note);
    }
}

pub async fn build(nodes: usize) -> Timed {
    timed(async {
        let mut g = Graph::<Notes>::builder();
        let node = |at| g.node(format!("n{at}"), async |_| -> NodeResult<Notes> { Ok(String::new()) });
        let chain: Vec<_> = (0..nodes).map(node).collect();
        g.from(START).to(chain[0]);
        for pair in chain.windows(2) {
            g.from(pair[0]).to(pair[1]);
        }
        g.from(chain[nodes - 1]).to(END);
        g.step_limit(nodes as u64 + 1);
        let graph = g.build()?;
        Ok(graph.mermaid().lines().count() > nodes && graph.run(Notes::default()).await?.0.len() == nodes)
    })
    .await
}

pub async fn resume(steps: usize) -> Timed {
    let mut g = Graph::<Notes>::builder();
    let note = g.node("note", async |cx| -> NodeResult<Notes> { Ok(prose(cx.0.len(), 200)) });
    g.from(START).to(note);
    g.from(note).when("enough", move |notes| notes.0.len() == steps, END).otherwise(note);
    g.step_limit(steps as u64 + 1);
    let (graph, folder) = (g.build()?, tempfile::tempdir()?);
    let file = folder.path().join("runs.db");
    graph.durable(&Journal::sqlite(&file).await?, "run").run(Notes::default()).await?.finished().ok_or("it paused")?;
    timed(async {
        let run = graph.durable(&Journal::sqlite(&file).await?, "run");
        let (state, middle) = (run.resume().await?.finished(), run.state_at(steps as u64 / 2).await?);
        Ok(state.is_some_and(|notes| notes.0.len() == steps)
            && !middle.0.is_empty()
            && run.history().await?.len() >= steps)
    })
    .await
}
