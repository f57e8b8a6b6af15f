//! Long runs, saved runs, conversations, canvases and repairs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use reode_harness::canvas::{Canvas, Registry, Workflow};
use reode_harness::graph::Journal;
use reode_harness::llm::{Chunk, Message, Script, Turn};
use reode_harness::tools::{ConversationStore, FnTool, MemoryConversations, Sandbox};
use reode_harness::{CommandProject, Harness, Input, Repairer};
use serde_json::{Value, json};

use crate::support::{Result, Timed, call, documents, model, prose, timed};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Page {
    number: usize,
}

/// An agent that reads so many pages, one in each turn.
fn reader(pages: usize) -> Result<Harness> {
    let turns = AtomicUsize::new(0);
    let model = model(move |request| match request.tools.is_empty() {
        true => Chunk::Text("A summary.".into()),
        false => match turns.fetch_add(1, Ordering::Relaxed) {
            number if number < pages => call(number, "read", json!({"number": number})),
            _ => Chunk::Text("Done.".into()),
        },
    });
    let read = FnTool::new("read", "Reads a page", async |Page { number }| Ok(prose(number, 120)));
    Ok(Harness::builder(model).tool(read.read_only()).max_rounds(u32::try_from(pages)? + 1).build()?)
}

pub async fn turns(pages: usize) -> Timed {
    let agent = reader(pages)?;
    timed(async { Ok(agent.run("Read it all").await?.end.accepted().is_some()) }).await
}

pub async fn durable(pages: usize) -> Timed {
    let (agent, folder) = (reader(pages)?, tempfile::tempdir()?);
    let journal = Journal::sqlite(folder.path().join("runs.db")).await?;
    timed(async { Ok(agent.run("Read it all").durable(&journal, "run").await?.end.accepted().is_some()) }).await
}

pub async fn memory(exchanges: usize) -> Timed {
    let store = MemoryConversations::new();
    for at in 0..exchanges {
        store.append("chat", &[Message::user(prose(at, 20)), Message::assistant(prose(at, 50))]).await?;
    }
    let agent =
        Harness::builder(model(|request| Chunk::Text(request.messages.len().to_string()))).memory(store).build()?;
    timed(async {
        Ok(agent.run(Input::new("Go on").session("chat")).await?.end.accepted().is_some_and(|seen| seen != "1"))
    })
    .await
}

pub fn edge(source: &str, from: &str, target: &str, to: &str) -> Value {
    json!({"source": source, "sourceHandle": from, "target": target, "targetHandle": to})
}

pub async fn canvas(agents: usize) -> Timed {
    let agent = |at| json!({"id": format!("n{at}"), "type": "harness", "data": {"model": "bench"}});
    let ends = [json!({"id": "start", "type": "input"}), json!({"id": "end", "type": "output"})];
    let mut edges = vec![edge("start", "text", "n1", "input"), edge(&format!("n{agents}"), "output", "end", "result")];
    edges.extend((1..agents).map(|at| edge(&format!("n{at}"), "output", &format!("n{}", at + 1), "input")));
    let file = json!({"id": "chain", "nodes": (1..=agents).map(agent).chain(ends).collect::<Vec<_>>(), "edges": edges});
    let registry = Registry::new(|_| Ok(model(|_| Chunk::Text("Done.".into()))));
    timed(async {
        let workflow = Workflow::compile(&Canvas::parse(file.to_string(), ".")?, &registry)?;
        Ok(workflow.run().input("text", "Begin").await?["result"] == "Done.")
    })
    .await
}

pub async fn repair(files: usize) -> Timed {
    let (folder, out) = (documents(files)?, tempfile::tempdir()?);
    let fix = Turn::text("Hypothesis: a file is missing.").and_call("run_bash", r#"{"command": "touch done"}"#);
    let repairer = Repairer::new(Script::new([fix, Turn::text("I made it.")]).model());
    let project = Arc::new(CommandProject::new(Sandbox::builder(folder.path()).build().await?, "ls done"));
    timed(async { Ok(repairer.run(&project, out.path()).await?.verification.passed()) }).await
}
