//! An agent as a tool, and as a node.

use std::sync::Arc;

use reode_graph::{END, Graph, Journal, NodeResult, START, State};
use reode_tools::{ConversationStore, MemoryConversations, Tool};

use crate::support::*;

#[tokio::test]
async fn an_agent_is_a_tool_in_its_callers_session_and_budget() {
    let (memory, budget) = (MemoryConversations::new(), Budget::tokens(100_000));
    let inner = Script::new([Turn::call("submit", json!({"total": 120})).usage(Usage::new(30, 0))]);
    let adder = Harness::builder(inner.model()).memory(Arc::new(memory.clone())).output::<Total>().build().unwrap();
    let adder = adder.tool("adder", "Adds");
    assert!(adder.is_read_only());
    let outer = Script::new([Turn::call("adder", json!({"task": "Add it"})).usage(Usage::new(4, 0)), "Done".into()]);
    let agent = Harness::builder(outer.model()).tool(adder).budget(budget.clone()).build().unwrap();
    let outcome = agent.run(Input::new("Go").session("s-1")).await.unwrap();
    assert!(last_shown(&outer).contains(r#"{"total":120}"#));
    assert_eq!(memory.load("s-1").await.unwrap()[0].text(), "Add it");
    assert_eq!((outcome.spent.usage.input_tokens, budget.spent().usage.input_tokens), (34, 34));
}

#[tokio::test]
async fn a_sub_agent_without_an_answer_is_a_failed_call() {
    let inner = Harness::builder(always("I refuse to submit".into()).model()).output::<Total>().build().unwrap();
    let outer = Script::new([Turn::call("adder", json!({"task": "Add it"})), "Done".into()]);
    let agent = Harness::builder(outer.model()).tool(inner.tool("adder", "Adds")).build().unwrap();
    let outcome = agent.run("Go").await.unwrap();
    assert!(matches!(&outcome.transcript[2], Message::Tool(result) if result.is_error));
    assert!(last_shown(&outer).contains("rejected"));
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Notes(Vec<String>);

impl State for Notes {
    type Update = String;

    fn apply(&mut self, note: String) {
        self.0.push(note);
    }
}

#[tokio::test]
async fn an_agent_is_a_node_that_pauses_and_resumes_with_its_graph() {
    let (journal, log) = (Journal::memory(), Log::default());
    let graph = |turns: Vec<Turn>| {
        let agent = Harness::builder(Script::new(turns).model()).tool(log.tool("read")).tool(log.tool("pay"));
        let agent = agent.rules(vec![Rule::ask("payments").tools(["pay"])]).build().unwrap();
        let mut g = Graph::<Notes>::builder();
        let first = g.node("first", async |_| -> NodeResult<Notes> { Ok("Pay".into()) });
        let clerk =
            agent.node(&mut g, "clerk", |notes| Input::new(&notes.0[0]), |outcome| outcome.end.accepted().unwrap());
        g.from(START).to(first);
        g.from(first).to(clerk);
        g.from(clerk).to(END);
        g.build().unwrap()
    };
    assert_eq!(graph(vec!["Hello".into()]).run(Notes::default()).await.unwrap().0, ["Pay", "Hello"]);

    let run = graph(vec![Turn::call("read", "{}"), Turn::call("pay", "{}")]).durable(&journal, "r");
    let reode_graph::Outcome::Paused(open) = run.run(Notes::default()).await.unwrap() else { panic!() };
    assert_eq!(open[0].read::<Approval>().unwrap().call.name, "pay");
    let run = graph(vec!["Paid".into()]).durable(&journal, "r");
    let notes = run.answer::<Approval>(&open[0].id, Answer::Allow).await.unwrap().finished().unwrap();
    assert_eq!((notes.0, log.all()), (vec!["Pay".into(), "Paid".into()], vec!["read {}".into(), "pay {}".into()]));
}
