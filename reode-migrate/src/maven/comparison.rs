//! Compares the test results of two builds.

use std::collections::{HashMap, HashSet};

use super::{TestOutcome, TestResult};

impl TestResult {
    fn exact(&self) -> (&str, &str, &str) {
        (&self.module, &self.class, &self.name)
    }

    /// The method without its parameters, whose spelling depends on the JDK, the plugin and hash codes.
    fn method(&self) -> (&str, &str, &str) {
        let method = self.name.split(['(', '[', '{', ' ', ':']).next().unwrap_or_default();
        (&self.module, &self.class, method)
    }
}

/// The tests that passed `before` and do not pass `after`, each with what became of it, if it ran.
///
/// A test is found by its name. Only if that name is gone may another new run of the same method stand in for it.
pub fn lost<'a>(before: &'a [TestResult], after: &'a [TestResult]) -> Vec<(&'a TestResult, Option<&'a TestResult>)> {
    fn group<'a, K: Eq + std::hash::Hash>(
        mut tests: Vec<&'a TestResult>,
        key: fn(&'a TestResult) -> K,
    ) -> HashMap<K, Vec<&'a TestResult>> {
        tests.sort_by_key(|test| test.passed());
        tests.into_iter().fold(HashMap::new(), |mut groups, test| {
            groups.entry(key(test)).or_default().push(test);
            groups
        })
    }
    let mut before: Vec<_> = before.iter().collect();
    before.sort_by_key(|test| !test.passed());
    let mut by_name = group(after.iter().collect(), TestResult::exact);
    let mut pairs: Vec<_> =
        before.into_iter().map(|test| (test, by_name.get_mut(&test.exact()).and_then(Vec::pop))).collect();
    let mut by_method = group(by_name.into_values().flatten().collect(), TestResult::method);
    for (test, now) in pairs.iter_mut().filter(|(_, now)| now.is_none()) {
        *now = by_method.get_mut(&test.method()).and_then(Vec::pop);
    }
    pairs.retain(|(test, now)| test.passed() && !now.is_some_and(TestResult::passed));
    pairs
}

/// Counts as passed each test that fails `now` and passed `earlier`, in a build of the same files. Gives the names of
/// the tests that did one and then the other.
pub fn forgive(now: &mut [TestResult], earlier: &[TestResult]) -> Vec<String> {
    // Tests can share a name, and then count as one.
    let mut passed = HashMap::new();
    for test in earlier.iter().filter(|test| test.outcome != TestOutcome::Skipped) {
        *passed.entry(test.exact()).or_insert(true) &= test.passed();
    }
    let mut flaky = Vec::new();
    for test in now.iter_mut().filter(|test| test.outcome != TestOutcome::Skipped) {
        if passed.get(&test.exact()) == Some(&!test.passed()) {
            flaky.push(test.full_name());
            (test.outcome, test.trace) = (TestOutcome::Passed, String::new());
        }
    }
    flaky
}

/// The tests that fail `after` and neither passed nor failed `before`, because they were skipped or did not exist. A
/// class that had only failures may fail under other names.
pub fn newly_failing<'a>(before: &[TestResult], after: &'a [TestResult]) -> Vec<&'a TestResult> {
    let classes = |outcome| {
        before
            .iter()
            .filter(|test| test.outcome == outcome)
            .map(|test| (&test.module, &test.class))
            .collect::<HashSet<_>>()
    };
    let broken = &classes(TestOutcome::Failed) - &classes(TestOutcome::Passed);
    let ran: HashSet<_> =
        before.iter().filter(|test| test.outcome != TestOutcome::Skipped).map(TestResult::method).collect();
    let is_new = |test: &&TestResult| !ran.contains(&test.method()) && !broken.contains(&(&test.module, &test.class));
    after.iter().filter(|test| test.outcome == TestOutcome::Failed).filter(is_new).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maven::reports::tests::results;

    fn lost_names(before: &str, after: &str) -> Vec<String> {
        lost(&results(before), &results(after)).iter().map(|(test, _)| test.full_name()).collect()
    }

    #[test]
    fn tests_that_fail_in_turns_are_flaky_and_one_that_fails_twice_is_not() {
        let run = |passes: &str, fails: &str| {
            results(&format!(
                "<testcase name='{passes}'/><testcase name='{fails}'><error/></testcase><testcase name='c'><error/></testcase>"
            ))
        };
        let mut second = run("b", "a");
        assert_eq!(forgive(&mut second, &run("a", "b")), ["T#b", "T#a"]);
        assert_eq!(second.iter().map(TestResult::passed).collect::<Vec<_>>(), [true, true, false]);
    }

    #[test]
    fn a_test_is_lost_if_it_fails_is_skipped_or_is_gone() {
        let before =
            "<testcase name='a'/><testcase name='b'/><testcase name='c'/><testcase name='d'><failure/></testcase>";
        let after =
            "<testcase name='a'><failure/></testcase><testcase name='b'><skipped/></testcase><testcase name='new'/>";
        assert_eq!(lost_names(before, after), ["T#a", "T#b", "T#c"]);
    }

    #[test]
    fn parameters_may_be_spelled_differently_but_every_run_counts() {
        let before = "<testcase name='m[@1a]'/><testcase name='m[@2b]'/>";
        assert!(lost_names(before, "<testcase name='m(int)[1]'/><testcase name='m(int)[2]'/>").is_empty());
        assert_eq!(lost_names(before, "<testcase name='m[@3c]'/>"), ["T#m[@2b]"]);
    }

    #[test]
    fn only_a_test_that_already_failed_may_fail() {
        let fails =
            |class: &str, name: &str| format!("<testcase classname='{class}' name='{name}'><failure/></testcase>");
        let before = results(&format!(
            "<testcase name='a'/><testcase name='off'><skipped/></testcase>{}{}",
            fails("T", "old"),
            fails("Broken", "x")
        ));
        let after = results(&[fails("T", "old"), fails("T", "off"), fails("T", "new"), fails("Broken", "y")].concat());
        assert_eq!(
            newly_failing(&before, &after).iter().map(|test| test.full_name()).collect::<Vec<_>>(),
            ["T#off", "T#new"]
        );
    }

    #[test]
    fn a_run_that_now_passes_does_not_hide_one_that_now_fails() {
        let before = "<testcase name='m[0]'/><testcase name='m[1]'><failure/></testcase>";
        let after = "<testcase name='m[0]'><failure/></testcase><testcase name='m[1]'/>";
        assert_eq!(lost_names(before, after), ["T#m[0]"]);
    }
}
