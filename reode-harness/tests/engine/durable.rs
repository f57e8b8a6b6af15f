//! Runs with a journal. Each restart is a new agent on a newly opened SQLite file.

use std::time::Duration;

use reode_graph::{CancellationToken, Journal};

use crate::support::*;

struct Disk(tempfile::TempDir);

impl Disk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    async fn open(&self) -> Journal {
        Journal::sqlite(self.0.path().join("runs.db")).await.unwrap()
    }
}

fn clerk(script: &Script, log: &Log) -> Builder {
    let agent = Harness::builder(script.model()).tool(log.tool("read").read_only()).tool(log.tool("pay"));
    agent.policy(PolicyChain::new().rule(Rule::ask("payments").tools(["pay", "save"])))
}

#[tokio::test]
async fn a_run_pauses_for_approval_and_resumes_after_a_restart() {
    for (answer, paid) in [(Answer::Allow, true), (Answer::Deny("too much".into()), false)] {
        let (disk, log) = (Disk::new(), Log::default());
        let before =
            Script::new([Turn::call("read", "{}").usage(Usage::new(5, 0)), Turn::call("pay", json!({"cents": 9}))]);
        let outcome = clerk(&before, &log).build().unwrap().run("Pay").durable(&disk.open().await, "r").await.unwrap();
        let End::Waiting(approval) = outcome.end else { panic!("{outcome:?}") };
        assert_eq!((approval.call.name.as_str(), approval.rule.as_str()), ("pay", "payments"));
        assert_eq!(log.all(), ["read {}"]);

        let after = Script::new([Turn::text("Done").usage(Usage::new(7, 0))]);
        let (agent, journal) = (clerk(&after, &log).build().unwrap(), disk.open().await);
        assert_eq!(agent.resume(&journal, "r").await.unwrap().end, End::Waiting(approval.clone()));
        let outcome = agent.resume(&journal, "r").answer(approval.id, answer).await.unwrap();
        assert_eq!((&outcome.end, outcome.spent.usage.input_tokens), (&End::Accepted("Done".into()), 12));
        assert_eq!(log.all().len(), 1 + usize::from(paid));
        assert_eq!(last_shown(&after).contains("too much"), !paid);
        assert_eq!(agent.run("Pay").durable(&journal, "r").await.unwrap(), outcome);
    }
}

#[tokio::test]
async fn approval_is_asked_only_for_a_submission_that_has_passed() {
    let (journal, log) = (Journal::memory(), Log::default());
    let script = Script::new([1, 120].map(|total| Turn::call("save", json!({"total": total}))));
    let agent = clerk(&script, &log).tool(log.tool("save").submission()).judge(wants_120()).build().unwrap();
    let End::Waiting(approval) = agent.run("Add").durable(&journal, "r").await.unwrap().end else { panic!() };
    assert_eq!((approval.call.arguments.as_str(), log.all().len()), (r#"{"total":120}"#, 0));
    let outcome = agent.resume(&journal, "r").answer(approval.id, Answer::Allow).await.unwrap();
    assert!(outcome.end.accepted().is_some() && log.all() == [r#"save {"total":120}"#]);
}

#[tokio::test]
async fn after_a_crash_or_a_cancellation_no_finished_tool_runs_again() {
    for crashes in [true, false] {
        let (disk, log, stop) = (Disk::new(), Log::default(), CancellationToken::new());
        let agent = |turn: Turn, hangs: bool| {
            let stop = stop.clone();
            let slow = FnTool::with_spec(ToolSpec::new("slow", "", json!({"type": "object"})), move |_: Value| {
                let stop = stop.clone();
                async move {
                    if hangs {
                        stop.cancel();
                        tokio::time::sleep(Duration::from_secs(3_600)).await;
                    }
                    Ok("slow is done")
                }
            });
            Harness::builder(Script::new([turn]).model()).tool(log.tool("write")).tool(slow).build().unwrap()
        };
        let turn = Turn::call("write", json!({"n": 1})).and_call("slow", "{}").and_call("write", json!({"n": 2}));
        let run = agent(turn, true).run("Go").durable(&disk.open().await, "r");
        if crashes {
            assert!(stop.run_until_cancelled(run.into_future()).await.is_none());
        } else {
            let outcome = run.cancel_on(&stop).await.unwrap();
            assert_eq!(outcome.end, End::Cancelled);
            assert_paired(&outcome.transcript);
        }
        let outcome = agent("Done".into(), false).resume(&disk.open().await, "r").await.unwrap();
        assert_eq!(log.all(), [r#"write {"n":1}"#, r#"write {"n":2}"#]);
        assert_eq!((outcome.transcript[3].text(), outcome.end), ("slow is done".into(), End::Accepted("Done".into())));
    }
}

#[tokio::test]
async fn a_restart_does_not_refill_the_budget_and_a_larger_one_goes_on() {
    let (journal, log) = (Journal::memory(), Log::default());
    let script = Script::new([Turn::call("read", "{}").usage(Usage::new(9_500, 0)), "Done".into()]);
    let agent = |tokens| clerk(&script, &log).budget(Budget::tokens(tokens)).build().unwrap();
    for _ in 0..2 {
        assert!(matches!(agent(10_000).run("Go").durable(&journal, "r").await.unwrap().end, End::OutOfBudget(_)));
    }
    assert_eq!(agent(20_000).resume(&journal, "r").await.unwrap().end, End::Accepted("Done".into()));
    assert_eq!(log.all().len(), 1);
}

#[tokio::test]
async fn the_journal_is_the_run_log() {
    let (journal, script) = (Journal::memory(), Script::new([Turn::call("read", "{}"), "Done".into()]));
    let agent = clerk(&script, &Log::default()).max_tokens(777).build().unwrap();
    drop(agent.run("Go").durable(&journal, "r").await.unwrap());
    let steps = Harness::log(&journal, "r").await.unwrap();
    let stages = Vec::from_iter(steps.iter().map(|step| step.nodes.join("+"))).join(" ");
    assert_eq!(
        stages,
        "input history prompt tool context model policy act decide context model policy decide finalize"
    );
    for (step, entry) in [(0, "777"), (7, "read saw {}"), (12, "accepted")] {
        assert!(format!("{:?}", steps[step].updates).contains(entry), "{:?}", steps[step]);
    }
    let unknown = agent.resume(&journal, "other").await.unwrap_err();
    assert!(unknown.to_string().contains("no run `other`"));
}
