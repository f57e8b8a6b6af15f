//! Staying inside the context window.

use proptest::prelude::*;
use reode_llm::{Fault, FaultKind};

use crate::support::*;

const WINDOW: usize = 4_000;

/// A tool whose result has as many bytes as it is asked for.
fn pages() -> FnTool {
    let spec = ToolSpec::new("page", "", json!({"type": "object"}));
    FnTool::with_spec(spec, async |page: Value| {
        Ok(format!("{page}{}", "x".repeat(page["bytes"].as_u64().unwrap() as usize)))
    })
}

/// A model that makes these rounds of calls. With `refuses`, it turns down a request that is over the window.
fn reader(rounds: Vec<Vec<usize>>, refuses: bool) -> Script {
    let made = Log::default();
    Script::from_fn(move |_, request| {
        if refuses && shown(request).len() > 3 * WINDOW {
            return Turn::error(Fault::new(FaultKind::ContextOverflow, "too long"));
        }
        made.push("");
        let round = made.all().len();
        let call = |turn: Turn, bytes| turn.and_call("page", json!({"round": round, "bytes": bytes}));
        rounds.get(round - 1).into_iter().flatten().fold(Turn::text("Reading"), call)
    })
}

fn agent(script: &Script, scout: &Script) -> Builder {
    Harness::builder(script.model()).tool(pages()).summary_model(scout.model())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_request_fills_the_window_or_parts_a_call_from_its_result(
        rounds in prop::collection::vec(prop::collection::vec(0..5_000_usize, 1..5), 1..20),
    ) {
        let (script, scout) = (reader(rounds.clone(), false), always(Turn::text("Some pages were read.")));
        let agent = agent(&script, &scout).context_window(WINDOW as u32).build().unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let outcome = runtime.block_on(agent.run("Read it all").into_future()).unwrap();
        prop_assert_eq!(outcome.end, End::Accepted("Reading".into()));
        for request in script.requests().iter().chain(&scout.requests()) {
            prop_assert!(shown(request).len() < 3 * WINDOW);
            prop_assert!(shown(request).contains("Read it all"));
            assert_paired(&request.messages);
        }
        prop_assert_eq!(outcome.transcript.len(), 2 + rounds.iter().map(|calls| 1 + calls.len()).sum::<usize>());
        assert_paired(&outcome.transcript);
    }
}

#[tokio::test]
async fn the_summary_stands_in_for_old_rounds_and_the_newest_stays() {
    let script = reader(vec![vec![2_000]; 5], false);
    let scout = always(Turn::text("Four pages were read.").usage(Usage::new(9, 0)));
    let outcome = agent(&script, &scout).context_window(WINDOW as u32).build().unwrap().run("Read").await.unwrap();
    let last = last_shown(&script);
    assert!(last.contains("Four pages were read.") && last.contains(r#""round":5"#) && !last.contains(r#""round":1"#));
    assert!(last_shown(&scout).contains(r#""round":1"#));
    assert_eq!((outcome.counts.compactions, outcome.spent.usage.input_tokens), (1, 9));
}

#[tokio::test]
async fn what_the_provider_counts_wins_over_the_estimate() {
    let page = |round, tokens| Turn::call("page", json!({"round": round, "bytes": 2_000})).usage(Usage::new(tokens, 0));
    let (script, scout) = (Script::new([page(1, 10), page(2, 3_500), "Done".into()]), always("Read".into()));
    let outcome = agent(&script, &scout).context_window(WINDOW as u32).build().unwrap().run("Read").await.unwrap();
    assert_eq!(outcome.counts.compactions, 1);
}

#[tokio::test]
async fn an_unknown_window_is_learned_from_the_providers_refusal() {
    let (script, scout) = (reader(vec![vec![2_500]; 20], true), always("Read".into()));
    let outcome = agent(&script, &scout).build().unwrap().run("Read").await.unwrap();
    assert_eq!(outcome.end, End::Accepted("Reading".into()));
    assert_eq!(script.requests().len(), 22, "one refusal is enough");
}

#[tokio::test]
async fn a_task_that_does_not_fit_is_sent_once() {
    let (script, scout) = (reader(Vec::new(), true), always("Read".into()));
    let outcome = agent(&script, &scout).build().unwrap().run("x".repeat(20_000)).await.unwrap();
    assert_eq!((outcome.end, script.requests().len()), (End::Limit(Limit::Context), 1));
}
