//! Measures against labels.

use std::{collections::HashMap, fs, iter, path::PathBuf};

use proptest::{prelude::*, test_runner::RngSeed};
use reode_judge::*;
use reode_llm::Script;

use crate::fixture::*;

#[test]
fn kappa_matches_a_worked_example() {
    let table = [(true, true, 20), (true, false, 5), (false, true, 10), (false, false, 15)];
    let cases = table.into_iter().flat_map(|(label, verdict, count)| iter::repeat_n((label, [Some(verdict)]), count));
    let calibration = Calibration::of(cases).unwrap();
    assert_eq!((calibration.cases, calibration.accuracy, calibration.flip_rate), (50, 0.7, None));
    assert!((calibration.kappa.unwrap() - 0.4).abs() < 1e-12);
}

#[test]
fn no_verdict_is_neither_right_nor_a_flip() {
    let (yes, no) = (Some(true), Some(false));
    let it = Calibration::of([(true, [yes, yes, no, None]), (false, [no, no, None, None])]).unwrap();
    assert_eq!((it.accuracy, it.unjudged, it.flip_rate, it.always_right), (0.5, 0.375, Some(0.5), 0.0));
}

#[test]
fn what_cannot_be_measured_is_none() {
    assert_eq!(Calibration::of([(true, [])]), None);
    assert_eq!(Calibration::of([(true, [Some(true)])]).unwrap().kappa, None);
    assert_eq!(Threshold::best([(true, 0.5), (false, f64::NAN)]), None);
}

#[tokio::test]
async fn the_fitted_threshold_gives_the_accuracy_that_it_promises() {
    let seat = |offset: u8| {
        let script = Script::from_fn(move |_, request| {
            let text = request.messages[0].text();
            mark(request, text.split("worth:").nth(1).unwrap()[..1].parse::<u8>().unwrap() + offset)
        });
        script.model()
    };
    let panel = Panel::new([seat(0), seat(4), seat(1)]);
    let cases = [(1, false), (2, false), (4, true), (6, true)];
    let cases = cases.map(|(worth, label)| (Submission::new("", format!("worth:{worth}")), label));
    let (first, owned) = (grader(panel.clone()), cases.clone());
    let trial = tokio::spawn(async move { first.calibrate(&owned, 2).await }).await.unwrap();
    let (before, best) = (trial.calibration.unwrap(), trial.best_threshold.unwrap());
    assert_eq!((before.accuracy, before.flip_rate, best.value, best.accuracy), (0.75, Some(0.0), 0.4, 1.0));
    let fitted = Grader::new().rubric(rubric().threshold(best.value), panel).unwrap();
    assert_eq!(fitted.calibrate(&cases, 1).await.calibration.unwrap().accuracy, 1.0);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_threshold_beats_the_best(mut cases in prop::collection::vec((any::<bool>(), 0..=10u8), 2..30)) {
        (cases[0].0, cases[1].0) = (true, false);
        let cases: Vec<_> = cases.into_iter().map(|(label, score)| (label, f64::from(score) / 10.0)).collect();
        let accuracy = |at: f64| cases.iter().filter(|(label, score)| *label == (*score >= at)).count() as f64 / cases.len() as f64;
        let best = Threshold::best(cases.clone()).unwrap();
        prop_assert!(rubric().threshold(best.value).validate().is_ok());
        prop_assert_eq!(accuracy(best.value), best.accuracy);
        prop_assert!((1..=20).all(|step| accuracy(f64::from(step) / 20.0) <= best.accuracy));
    }
}

/// LLMBar: Zeng et al., ICLR 2024.
#[test]
#[ignore = "needs LLMBar's recorded verdicts in REODE_TEST_DATA"]
fn llmbar_verdicts_give_the_published_statistics() {
    #[derive(serde::Deserialize)]
    struct Recorded {
        subset: String,
        label: u8,
        recorded: HashMap<String, [Option<u8>; 2]>,
    }
    let folder = PathBuf::from(std::env::var_os("REODE_TEST_DATA").expect("REODE_TEST_DATA is not set")).join("llmbar");
    let read = |name| fs::read_to_string(folder.join(name)).unwrap();
    let pairs: Vec<Recorded> = read("pairs.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let published = read("published.tsv");
    assert_eq!((pairs.len(), published.lines().count()), (419, 26));
    for row in published.lines().skip(1) {
        let [subset, judge, ..] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let cases = pairs.iter().filter(|pair| pair.subset == subset).map(|pair| (pair.label, pair.recorded[judge]));
        let it = Calibration::of(cases).unwrap();
        let figures = [it.accuracy, it.always_right, it.consistency].map(|share| format!("{:.1}", 100.0 * share));
        assert_eq!(format!("{subset}\t{judge}\t{}", figures.join("\t")), row);
    }
}
