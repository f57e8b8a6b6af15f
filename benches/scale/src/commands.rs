//! The example programs, from their start to their exit.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener};
use std::process::Command;

use reode_harness::tools::{self, McpClient};
use serde_json::json;

use crate::harness::edge;
use crate::support::{Timed, documents, program, timed, timed_command, write};

pub async fn chat(events: usize) -> Timed {
    let event = |delta, stop| format!("data: {}\n\n", json!({"choices": [{"delta": delta, "finish_reason": stop}]}));
    let words: String = (1..=events).map(|at| event(json!({"content": format!("w{at} ")}), None)).collect();
    let reply = format!("HTTP/1.1 200 OK\r\n\r\n{words}{}data: [DONE]\n\n", event(json!({}), Some("stop")));
    let server = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/v1", server.local_addr()?);
    std::thread::spawn(move || {
        let (mut client, _) = server.accept()?;
        BufReader::new(&client).read_line(&mut String::new())?;
        client.write_all(reply.as_bytes())?;
        client.shutdown(Shutdown::Write)?;
        io::copy(&mut client, &mut io::sink())
    });
    let mut chat = Command::new(program("chat")?);
    timed_command(chat.args(["--model", "vllm/bench", "Count"]).env("VLLM_BASE_URL", url), &format!("w{events} ")).await
}

pub async fn workflow(items: usize) -> Timed {
    let canvas = |node, [from, to, result]: [&str; 3]| {
        let nodes = json!([{"id": "start", "type": "input"}, node, {"id": "end", "type": "output"}]);
        json!({"nodes": nodes, "edges": [edge("start", from, "n", to), edge("n", result, "end", "result")]}).to_string()
    };
    let each = json!({"id": "n", "type": "foreach", "data": {"workflow": "one"}});
    let one = json!({"id": "n", "type": "template", "data": {"template": "item {{ item }}."}});
    let folder = tempfile::tempdir()?;
    write(folder.path(), "all.json", canvas(each, ["items", "items", "results"]))?;
    write(folder.path(), "one.json", canvas(one, ["item", "item", "text"]))?;
    let (mut workflow, input) =
        (Command::new(program("workflow")?), format!("items={}", json!(Vec::from_iter(1..=items))));
    workflow.current_dir(folder.path()).args(["all.json", "--journal", "runs.db", "--run", "1", "--input", &input]);
    timed_command(&mut workflow, &format!("item {items}.")).await
}

pub async fn mcp(calls: usize) -> Timed {
    let folder = documents(1)?;
    let server = tools::Command::new(program("mcp-server")?).arg(folder.path());
    let variables =
        std::env::vars().filter(|(name, _)| ["PATH", "HOME", "XDG_CACHE_HOME", "REODE_CACHE"].contains(&&**name));
    let server = variables.fold(server, |server, (name, value)| server.env(name, value));
    timed(async {
        let tools = McpClient::new().start(server).await?;
        for _ in 0..calls {
            crate::tools::call(&tools, "read_file", json!({"path": "0/0.md"})).await?;
        }
        Ok(true)
    })
    .await
}
