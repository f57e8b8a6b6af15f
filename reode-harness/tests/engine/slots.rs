//! Each stage takes an implementation of the user's own.

use reode_llm::{Content, ToolCall, ToolResult};
use reode_tools::Decision;

use crate::support::*;

#[derive(Clone, Default)]
struct Own(Log);

#[async_trait]
impl Intake for Own {
    async fn read(&self, input: &Input, _: &Model) -> Result<Vec<Content>, BoxError> {
        Ok(vec![input.text.to_uppercase().into()])
    }
}

#[async_trait]
impl Prompter for Own {
    async fn prompt(&self, draft: String, task: &Message) -> Result<String, BoxError> {
        Ok(format!("{draft} Mind {}.", task.text()))
    }
}

#[async_trait]
impl Guard for Own {
    async fn check(&self, call: &ToolCall, messages: &[Message]) -> Result<Decision, BoxError> {
        match call.arguments.to_value()["guard"].as_str() {
            Some("breaks") => Err("the guard is down".into()),
            _ if messages.len() == 2 => Ok(Decision::Deny { rule: "not at once".into() }),
            _ => Ok(Decision::Ask { rule: "always".into() }),
        }
    }
}

#[async_trait]
impl Approver for Own {
    async fn approve(&self, approval: &Approval) -> Result<Answer, BoxError> {
        self.0.push(format!("approved {}", approval.call.name));
        Ok(Answer::Allow)
    }
}

#[async_trait]
impl Compactor for Own {
    async fn compact(&self, old: &[Message]) -> Result<String, BoxError> {
        assert_paired(old);
        Ok("own summary".into())
    }
}

#[async_trait]
impl Actor for Own {
    async fn act(&self, call: &ToolCall, tools: &Toolbox) -> Result<ToolResult, BoxError> {
        let mut result = tools.call(call).await?;
        result.content.push("and the actor's word".into());
        Ok(result)
    }
}

#[async_trait]
impl Decider for Own {
    async fn decide(&self, messages: &[Message], counts: Counts) -> Result<Advice, BoxError> {
        assert_paired(messages);
        Ok(if counts.tool_rounds < 3 { Advice::Tell("hurry".into()) } else { Advice::Stop("enough".into()) })
    }
}

#[async_trait]
impl Finalizer for Own {
    async fn finalize(&self, outcome: &Outcome<Value>) -> Result<(), BoxError> {
        self.0.push(&outcome.end);
        Ok(())
    }
}

#[tokio::test]
async fn every_slot_is_used() {
    let own = Own::default();
    let script = Script::from_fn(|turn, _| Turn::call("work", json!({"turn": turn})));
    let agent = Harness::builder(script.model()).instructions("Work.").tool(Log::default().tool("work"));
    let agent = agent.intake(own.clone()).prompter(own.clone()).guard(own.clone()).approver(own.clone());
    let agent = agent.actor(own.clone()).decider(own.clone()).finalizer(own.clone()).build().unwrap();
    assert_eq!(agent.run("go").await.unwrap().end, End::Blocked("enough".into()));
    assert_eq!(own.0.all(), ["approved work", "approved work", "blocked: enough"]);
    assert_eq!(script.requests()[0].system, "Work. Mind GO.");
    for told in ["GO", "not at once", "the actor's word", "hurry"] {
        assert!(last_shown(&script).contains(told), "{told}");
    }
    for stage in Stage::ALL {
        assert!(Harness::mermaid().contains(&stage.to_string()));
        assert!(agent.explain().0.iter().any(|value| value.stage == stage), "{stage}");
    }
}

#[tokio::test]
async fn a_compactor_replaces_the_models_summary() {
    let long = |turn| Turn::call("work", json!({"turn": turn, "text": "x".repeat(600)}));
    let script = Script::new([long(1), long(2), long(3), "Done".into()]);
    let agent = Harness::builder(script.model()).tool(Log::default().tool("work")).compactor(Own::default());
    drop(agent.context_window(1_000).build().unwrap().run("Go").await.unwrap());
    assert!(last_shown(&script).contains("own summary"));
}

#[tokio::test]
async fn a_guard_that_fails_stops_the_run() {
    let (script, log) = (always(Turn::call("work", json!({"guard": "breaks"}))), Log::default());
    let agent = Harness::builder(script.model()).tool(log.tool("work")).guard(Own::default()).build().unwrap();
    assert_eq!(agent.run("Go").await.unwrap_err().to_string(), "the policy stage failed: the guard is down");
    assert!(log.all().is_empty());
}
