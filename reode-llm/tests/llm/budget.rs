//! Usage, cost and budgets.

use std::time::Duration;

use futures::{TryStreamExt, future::join_all};
use proptest::{collection::vec, prelude::*};
use reode_llm::*;
use serde_json::json;
use tokio::time::Instant;

use crate::{
    server::{End, Response, Server, decode},
    synthetic::*,
};

fn usd(text: &str) -> Option<Usd> {
    Some(text.parse().unwrap())
}

/// Takes a second, and writes as much as it is allowed to.
fn greedy() -> Script {
    Script::from_fn(|_, request| {
        let usage = Usage::new(request.messages[0].text().len() as u64, request.max_tokens.unwrap().into());
        Turn::text("Hello").usage(usage).after(Duration::from_secs(1))
    })
}

fn priced(script: &Script, budget: &Budget) -> Model {
    script.model().with_price(Price::dollars(100, 1_000).unwrap()).with_budget(budget).unwrap()
}

#[tokio::test]
async fn cost_comes_from_the_models_own_price_with_cache_tokens() {
    let usage = json!({"input_tokens": 1_000, "cache_read_input_tokens": 20_000, "cache_creation_input_tokens": 4_000, "output_tokens": 500});
    let claude = Response::new(200, json!({"content": [], "stop_reason": "end_turn", "usage": usage}));
    assert_eq!(decode(CLAUDE, claude.clone()).await.unwrap().cost, usd("0.0315"));
    assert_eq!(decode("claude-opus-4-6", claude.clone()).await.unwrap().cost, usd("0.0525"));
    assert_eq!(decode("claude-next", claude).await.unwrap().cost, None);

    let gpt = |input: u64| {
        let details = json!({"cached_tokens": 200_000, "cache_write_tokens": 40_000});
        let usage = json!({"input_tokens": input, "input_tokens_details": details, "output_tokens": 1_000});
        decode(GPT, Response::new(200, json!({"status": "completed", "usage": usage})))
    };
    assert_eq!(gpt(272_000).await.unwrap().cost, usd("0.097"));
    assert_eq!(gpt(300_000).await.unwrap().cost, usd("0.2475"));
}

#[tokio::test]
async fn unreported_usage_is_not_free() {
    let server = Server::start([sse([
        json!({"choices": [{"delta": {"content": "Hello"}, "finish_reason": "stop"}], "usage": {}}),
    ])])
    .await;
    let budget = Budget::dollars(1);
    assert_eq!(server.model(GLM).with_budget(&budget).unwrap().complete("Hi").await.unwrap().cost, None);
    assert!(budget.spent().cost > Some(Usd::ZERO) && budget.spent().usage.output_tokens == 5);
}

#[tokio::test]
async fn a_money_limit_needs_a_price_and_a_token_limit_does_not() {
    let model = Script::new([Turn::text("Hello").usage(Usage::new(7, 3))]).model();
    assert!(matches!(model.clone().with_budget(&Budget::dollars(5)), Err(Error::UnknownPrice { .. })));
    let stripped = priced(&greedy(), &Budget::dollars(5)).with_profile(Profile::default());
    assert!(matches!(stripped.complete("Hi").await, Err(Error::UnknownPrice { .. })));

    let budget = Budget::tokens(1_000);
    model.with_budget(&budget).unwrap().complete("Hi").await.unwrap();
    assert_eq!(budget.spent(), Spent { usage: Usage::new(7, 3), cost: None });
}

#[tokio::test(start_paused = true)]
async fn calls_run_together_while_they_fit_and_the_rest_are_never_sent() {
    let (script, budget, start) = (greedy(), Budget::dollars(10.5), Instant::now());
    let model = priced(&script, &budget);
    let outcomes = join_all((0..100).map(|_| model.complete(Request::user("Hi").max_tokens(1_000)))).await;
    let replies: Vec<_> = outcomes.iter().flatten().collect();
    assert_eq!((replies.len(), script.requests().len(), start.elapsed().as_secs()), (11, 11, 2));
    let lowered: Vec<_> = replies.iter().flat_map(|reply| &reply.adjustments).collect();
    assert!(matches!(lowered[..], [Adjustment::Budgeted { asked: 1_000, limit: 490..500 }]), "{lowered:?}");
    assert_eq!(outcomes.iter().filter(|outcome| matches!(outcome, Err(Error::Budget { .. }))).count(), 89);
    assert_eq!(budget.spent().cost, replies.iter().map(|reply| reply.cost).sum());
    assert!(budget.spent().cost <= usd("10.5"));
}

#[tokio::test(start_paused = true)]
async fn a_call_waits_for_reservations_that_will_not_be_used_up() {
    let script = Script::from_fn(|_, _| Turn::text("Hello").usage(Usage::new(1, 1)).after(Duration::from_secs(1)));
    let model = priced(&script, &Budget::dollars(2.5));
    let outcomes = join_all((0..10).map(|_| model.complete(Request::user("Hi").max_tokens(1_000)))).await;
    assert!(outcomes.into_iter().all(|outcome| outcome.unwrap().adjustments.is_empty()));
}

#[tokio::test(start_paused = true)]
async fn budgets_add_up_and_each_is_charged_once() {
    let (all, part) = (Budget::tokens(5_000), Budget::unlimited());
    all.charge(Spent { usage: Usage::new(4_000, 0), cost: None });
    let model = priced(&greedy(), &all).with_budget(&part).unwrap().with_budget(&all).unwrap();
    let reply = model.complete("Hi").await.unwrap();
    assert!(matches!(reply.adjustments[..], [Adjustment::Budgeted { asked: 32_000, limit: 900..1_000 }]));
    assert_eq!((part.spent().usage, part.spent().cost), (reply.usage, reply.cost));
    assert_eq!(all.spent().usage, reply.usage + Usage::new(4_000, 0));
    assert!(model.complete("Hi").await.unwrap_err().to_string().starts_with("the budget of 5000 tokens has"));
}

#[tokio::test]
async fn a_refused_call_is_free_and_a_broken_or_cancelled_one_is_not() {
    let [_, _, (_, truncated)] = call_in_each_dialect(&["{"], true);
    let begun = sse([delta(json!({"content": "Hel"}))]).end(End::Hang);
    let server = Server::start([Response::new(401, "{}"), truncated, begun, chat_text("Hello")]).await;
    let budget = Budget::tokens(1_000);
    let model = server.model(GLM).with_budget(&budget).unwrap();

    model.complete("Hi").await.unwrap_err();
    assert_eq!(budget.spent(), Spent::default());
    model.complete("Hi").await.unwrap_err();
    assert_eq!(budget.spent().usage, Usage::new(10, 5));

    let mut stream = model.stream("Hi");
    while !matches!(stream.try_next().await.unwrap(), Some(Chunk::Text(_))) {}
    drop(stream);
    assert!(budget.spent().usage.input_tokens > 10 && budget.spent().usage.output_tokens == 8);
    // This would wait for ever if the cancelled call still held the budget.
    model.complete("Hi").await.unwrap();
}

#[tokio::test]
async fn an_amount_that_is_no_money_allows_nothing() {
    for dollars in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(matches!(priced(&greedy(), &Budget::dollars(dollars)).complete("Hi").await, Err(Error::Budget { .. })));
    }
    assert!(["-1", "nan", "1,50", ""].iter().all(|text| text.parse::<Usd>().is_err()));
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn calls_on_many_threads_never_overshoot(cents in 0..2_000_u32, calls in vec((1..3_000_usize, 1..3_000_u32), 1..40)) {
        let script = Script::from_fn(|index, request| {
            let usage = Usage { cache_write_tokens: request.messages[0].text().len() as u64, ..Usage::new(0, request.max_tokens.unwrap().into()) };
            Turn::text("Hello").usage(usage).after(Duration::from_millis(index as u64 % 2))
        });
        let budget = Budget::dollars(f64::from(cents) / 100.0);
        let price = Price { cache_write: usd("125"), ..Price::dollars(100, 1_000).unwrap() };
        let model = priced(&script, &budget).with_price(price);
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(4).enable_time().build().unwrap();
        let spawn = |(length, cap): (usize, u32)| runtime.spawn(model.stream(Request::user("x".repeat(length)).max_tokens(cap)).reply());
        let outcomes = runtime.block_on(join_all(calls.into_iter().map(spawn)));
        let paid: Option<Usd> = outcomes.into_iter().flat_map(Result::unwrap).map(|reply| reply.cost).sum();
        prop_assert_eq!(budget.spent().cost, paid);
        prop_assert!(paid.unwrap().nanos() <= u64::from(cents) * 10_000_000);
    }

    #[test]
    fn money_survives_json(nanos in 0..1_000_000_000_000_000_u64) {
        let amount = Usd::from_nanos(nanos);
        prop_assert_eq!(serde_json::from_value::<Usd>(json!(amount)).unwrap(), amount);
        prop_assert_eq!(usd(&amount.to_string()), Some(amount));
    }
}
