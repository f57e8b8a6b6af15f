//! Every way that a run ends, each with its transcript and its cost.

use std::time::Duration;

use reode_graph::CancellationToken;
use reode_llm::{Fault, FaultKind, Stop};
use reode_tools::{Access, Effect, Permissions};

use crate::support::*;

/// An agent whose every reply costs a dollar.
fn costly(turn: Turn) -> (Builder, Script) {
    let script = always(turn.usage(Usage::new(1_000, 0)));
    (Harness::builder(script.model().with_price(Price::dollars(1_000, 0).unwrap())), script)
}

fn ends<T>(outcome: Outcome<T>, replies: u32) -> End<T> {
    assert_eq!(outcome.spent.cost, Some(f64::from(replies).try_into().unwrap()));
    assert_eq!(outcome.transcript[0].text(), "Go");
    let said = outcome.transcript.iter().filter(|message| matches!(message, Message::Assistant { .. }));
    assert_eq!(said.count(), replies as usize);
    assert_paired(&outcome.transcript);
    outcome.end
}

async fn end_of<T: 'static>(agent: Builder<T>, replies: u32) -> End<T> {
    ends(agent.build().unwrap().run("Go").await.unwrap(), replies)
}

fn work() -> FnTool {
    Log::default().tool("work")
}

#[tokio::test]
async fn accepted_and_rejected() {
    assert_eq!(end_of(costly(Turn::text("Done")).0, 1).await, End::Accepted("Done".into()));
    assert!(matches!(end_of(costly(Turn::text(" ")).0, 3).await, End::Rejected { .. }));
    let wrong = costly(Turn::call("submit", json!({"total": 1}))).0.output::<Total>().judge(wants_120());
    assert!(matches!(end_of(wrong, 3).await, End::Rejected { payload, .. } if payload == json!({"total": 1})));
}

#[tokio::test]
async fn what_could_not_be_judged_is_neither_retried_nor_committed() {
    let (log, broken) = (Log::default(), |_: &Submission| Err(std::io::Error::other("no disk").into()));
    let agent = costly(Turn::call("save", "{}")).0.tool(log.tool("save").submission());
    let end = end_of(agent.judge(Grader::new().check(broken)), 1).await;
    assert!(matches!(end, End::Unjudged { cause, .. } if cause.contains("no disk")));
    assert!(log.all().is_empty());
}

#[tokio::test]
async fn blocked_names_the_rule() {
    let log = Log::default();
    let ruled = |rule| {
        let (agent, script) = costly(Turn::call("work", "{}"));
        (agent.tool(log.tool("work")).policy(PolicyChain::new().rule(rule)).max_denials(1), script)
    };
    let (agent, script) = ruled(Rule::deny("hands off"));
    assert!(matches!(end_of(agent, 2).await, End::Blocked(why) if why.contains("hands off")));
    assert!(last_shown(&script).contains("hands off"));
    assert!(matches!(end_of(ruled(Rule::ask("ask first")).0, 1).await, End::Blocked(why) if why.contains("ask first")));
    assert!(log.all().is_empty());
    assert!(matches!(end_of(costly(Turn::text("No").stop(Stop::Refusal)).0, 1).await, End::Blocked(_)));
}

#[tokio::test]
async fn out_of_budget() {
    let budget = Budget::dollars(3);
    let (agent, script) = costly(Turn::call("work", "{}"));
    let end = end_of(agent.tool(work()).budget(budget.clone()), 2).await;
    assert!(matches!(end, End::OutOfBudget(why) if why.contains("$3.00")));
    assert_eq!((script.requests().len(), budget.spent().cost), (2, Some("2".parse().unwrap())));
}

#[tokio::test]
async fn the_judge_spends_from_the_same_budget() {
    let grading = Script::from_fn(|_, request| {
        reode_judge::scripted_answer(request, json!({"cites": {"reason": "Yes", "score": 10}})).usage(Usage::new(70, 0))
    });
    let agent = |tokens| {
        let model = always(Turn::text("Done").usage(Usage::new(1_000, 0))).model();
        Harness::builder(model).judge(judged_by(grading.model(), 0.7)).budget(Budget::tokens(tokens)).build().unwrap()
    };
    assert_eq!(agent(100_000).run("Go").await.unwrap().spent.usage.total_tokens(), 1_070);
    assert!(matches!(agent(1_100).run("Go").await.unwrap().end, End::OutOfBudget(_)));
    assert_eq!(grading.requests().len(), 1);
}

#[tokio::test]
async fn at_the_limit_of_rounds_the_model_has_one_turn_to_answer() {
    let ((agent, script), log) = (costly(Turn::call("work", "{}")), Log::default());
    assert_eq!(end_of(agent.tool(log.tool("work")).max_rounds(2), 3).await, End::Limit(Limit::Rounds));
    assert!(last_shown(&script).contains("Give your answer now"));
    assert_eq!(log.all().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn on_cancel_every_call_gets_a_result() {
    let turn = Turn::call("read", "{}").and_call("read", json!({"seconds": 60})).and_call("work", "{}");
    let (log, stop) = (Log::default(), CancellationToken::new());
    let agent = costly(turn).0.tool(log.tool("read").read_only()).tool(log.tool("work")).build().unwrap();
    let (outcome, ()) = tokio::join!(agent.run("Go").cancel_on(&stop), async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        stop.cancel();
    });
    let outcome = outcome.unwrap();
    let results = Vec::from_iter(outcome.transcript[2..].iter().map(Message::text));
    assert_eq!(results[0], "read saw {}");
    assert!(results[1..].iter().all(|result| result.contains("stopped before")), "{results:?}");
    assert_eq!(ends(outcome, 1), End::Cancelled);
    assert_eq!(log.all().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_reply_is_paid_for() {
    let (script, stop) = (always(Turn::text("Late").after(Duration::from_secs(60))), CancellationToken::new());
    let agent = Harness::builder(script.model()).build().unwrap();
    let (outcome, ()) = tokio::join!(agent.run("Go").cancel_on(&stop), async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        stop.cancel();
    });
    let Outcome { end, spent, .. } = outcome.unwrap();
    assert!(end == End::Cancelled && spent.usage.input_tokens > 0);
    assert_eq!(agent.run("Go").cancel_on(&stop).await.unwrap().end, End::Cancelled);
    assert_eq!(script.requests().len(), 1);
}

#[tokio::test]
async fn a_permanent_error_is_never_retried() {
    let script = always(Turn::error(Fault::new(FaultKind::Invalid, "max_tokens is too large")));
    let failure = Harness::builder(script.model()).build().unwrap().run("Go").await.unwrap_err();
    assert!(matches!(*failure.cause, Error::Model(_)), "{failure}");
    assert_eq!(script.requests().len(), 1);
}

#[tokio::test]
async fn broken_infrastructure_stops_the_run_and_keeps_the_transcript_and_the_cost() {
    let agent = costly(Turn::call("work", json!({"broken": "the database is gone"}))).0.tool(work());
    let failure = agent.build().unwrap().run("Go").await.unwrap_err();
    assert_eq!(failure.to_string(), "the tool `work` is broken: the database is gone");
    assert_eq!((failure.transcript.len(), failure.spent.cost), (3, Some("1".parse().unwrap())));
    assert_paired(&failure.transcript);
}

#[tokio::test]
async fn a_failed_permission_lookup_stops_the_run() {
    struct Directory;
    #[async_trait]
    impl Permissions for Directory {
        async fn effect(&self, _: &Access<'_>) -> Result<Option<Effect>, BoxError> {
            Err("timed out".into())
        }
    }
    let log = Log::default();
    let agent = costly(Turn::call("work", "{}")).0.tool(log.tool("work"));
    let agent = agent.policy(PolicyChain::new().lookup("directory", Directory)).build().unwrap();
    let failure = agent.run("Go").await.unwrap_err();
    assert_eq!(failure.to_string(), "the permission lookup `directory` failed: timed out");
    assert!(log.all().is_empty());
}
