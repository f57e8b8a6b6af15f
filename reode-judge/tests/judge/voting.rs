//! Samples and panels. Time is tokio's paused clock.

use proptest::{prelude::*, test_runner::RngSeed};
use reode_judge::*;
use reode_llm::Script;
use tokio::time::Instant;

use crate::fixture::*;

#[tokio::test]
async fn no_more_seats_are_asked_than_the_outcome_needs() {
    for (scores, calls, agreement) in [([9, 9, 9, 0, 0], 3, 1.0), ([9, 0, 9, 9, 0], 4, 0.75), ([9, 0, 9, 0, 0], 5, 0.6)]
    {
        let script = Script::from_fn(move |call, request| mark(request, scores[call]));
        let grading = grader(Panel::from(script.model()).samples(5)).grade(&submission()).await;
        assert_eq!((script.requests().len(), grading.agreement()), (calls, Some(agreement)));
    }
}

#[tokio::test(start_paused = true)]
async fn seats_are_asked_at_once_and_an_eager_panel_waits_for_no_straggler() {
    let panel = Panel::new([seat(Some(9), 50), seat(Some(9), 10), seat(Some(9), 10)]);
    for (panel, seconds, votes) in
        [(panel.clone(), 50, 2), (panel.clone().eager(true), 10, 2), (panel.early_stop(false), 50, 3)]
    {
        let start = Instant::now();
        let grading = grader(panel).grade(&submission()).await;
        assert_eq!((start.elapsed().as_secs(), grading.votes.len()), (seconds, votes));
    }
}

#[tokio::test]
async fn every_model_is_heard_before_any_is_sampled_again_and_feedback_is_the_harshest() {
    let panel = Panel::new([seat(Some(5), 0).with_name("a"), seat(Some(2), 0).with_name("b")]).samples(3);
    let grading = grader(panel).grade(&submission()).await;
    assert_eq!(Vec::from_iter(grading.votes.iter().map(|vote| vote.model.as_str())), ["a", "b", "a"]);
    assert_eq!(grading.verdict.findings(), [Finding::new("accurate", "worth 2")]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn early_stopping_gives_the_verdict_of_the_full_vote(
        seats in prop::collection::vec((prop::option::weighted(0.8, 3..=10u8), 0..20u64), 1..10),
    ) {
        let count = |passes| seats.iter().filter(|(score, _)| score.is_some_and(|score| (score >= 7) == passes)).count();
        let expected = match (2 * count(true) > seats.len(), 2 * count(false) >= seats.len()) {
            (false, false) => None,
            (passed, _) => Some(passed),
        };
        let panel = Panel::new(seats.iter().map(|(score, seconds)| seat(*score, *seconds)));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let vote = |panel| runtime.block_on(grader(panel).grade(&submission()));
        let full = vote(panel.clone().early_stop(false));
        prop_assert_eq!((full.passed(), full.votes.len()), (expected, seats.len()));
        prop_assert_eq!(vote(panel.clone()).passed(), expected);
        prop_assert_eq!(vote(panel.eager(true)).passed(), expected);
    }
}
