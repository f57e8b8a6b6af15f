//! Pairs, in both orders.

use reode_judge::*;
use reode_llm::{Model, Request, Script, Turn};
use serde_json::json;

use crate::fixture::outage;

fn pick(request: &Request<'_>, better: &str) -> Turn {
    scripted_answer(request, json!({"reason": "-", "better": better}))
}

fn shows_first(request: &Request<'_>, this: &str, other: &str) -> bool {
    let text = request.messages[0].text();
    text.find(this).unwrap() < text.find(other).unwrap()
}

fn fond_of(this: &'static str, other: &'static str) -> Script {
    Script::from_fn(move |_, request| pick(request, if shows_first(request, this, other) { "A" } else { "B" }))
}

async fn compare(models: impl IntoIterator<Item = Model>) -> Comparison {
    let (panel, pair) = (Panel::new(models), Pair::new("Name Norway's capital", "Bergen", "Oslo"));
    tokio::spawn(async move { panel.compare(&pair).await.unwrap() }).await.unwrap()
}

#[tokio::test]
async fn the_winner_of_both_orders_wins() {
    let comparison = compare([fond_of("Oslo", "Bergen").model()]).await;
    assert_eq!((comparison.preference, comparison.orders), (Preference::For(Side::Second), [Some(Side::Second); 2]));
    assert_eq!(compare([fond_of("Bergen", "Oslo").model()]).await.preference, Preference::For(Side::First));
}

#[tokio::test]
async fn a_liking_for_one_position_and_an_even_split_are_ties() {
    let biased = compare([Script::from_fn(|_, request| pick(request, "B")).model()]).await;
    assert_eq!((biased.preference, biased.orders), (Preference::Tie, [Some(Side::Second), Some(Side::First)]));
    let split = compare([fond_of("Oslo", "Bergen").model(), fond_of("Bergen", "Oslo").model()]).await;
    assert_eq!((split.preference, split.orders), (Preference::Tie, [None; 2]));
}

#[tokio::test]
async fn one_order_alone_decides_nothing() {
    let half = Script::from_fn(|_, it| if shows_first(it, "Oslo", "Bergen") { pick(it, "A") } else { outage() });
    let vague = Script::from_fn(|_, request| pick(request, "AB"));
    for (script, cause) in [(half, Cause::Call), (vague, Cause::Malformed)] {
        assert!(matches!(compare([script.model()]).await.preference, Preference::Unjudged(why) if why.cause == cause));
    }
}

#[tokio::test]
async fn instructions_and_evidence_reach_both_orders() {
    let script = fond_of("Oslo", "Bergen");
    let pair = Pair::new("Name a city", "Bergen", "Oslo").instructions("Larger is better.").evidence(["a census"]);
    let _ = Panel::from(script.model()).compare(&pair).await.unwrap();
    let told =
        |it: &&Request<'_>| it.system.contains("Larger is better.") && it.messages[0].text().contains("a census");
    assert_eq!(script.requests().iter().filter(told).count(), 2);
    assert!(matches!(Panel::new([]).compare(&pair).await, Err(Error::Panel(_))));
}
