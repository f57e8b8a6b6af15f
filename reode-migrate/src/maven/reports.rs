//! Test results, from Surefire's and Failsafe's XML reports.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use serde::{Deserialize, Serialize};

use super::diagnostic::abridge;
use crate::error::{At, Error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestOutcome {
    Passed,
    Failed,
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    /// The path of the module's POM.
    pub module: String,
    pub class: String,
    pub name: String,
    pub outcome: TestOutcome,
    /// The stack trace of a failure.
    pub trace: String,
    pub milliseconds: u64,
}

impl TestResult {
    pub fn passed(&self) -> bool {
        self.outcome == TestOutcome::Passed
    }

    pub fn full_name(&self) -> String {
        format!("{}#{}", self.class, self.name)
    }

    fn exact(&self) -> (&str, &str, &str) {
        (&self.module, &self.class, &self.name)
    }

    /// The method without its parameters, whose spelling depends on the JDK, the plugin and hash codes.
    fn method(&self) -> (&str, &str, &str) {
        let method = self.name.split(['(', '[', '{', ' ', ':']).next().unwrap_or_default();
        (&self.module, &self.class, method)
    }
}

/// Reads one report as a stream, because it holds all that the tests printed. A report that breaks off, as when a
/// JVM dies, gives the tests that it completes.
pub fn read(file: &Path, module: &str) -> Result<Vec<TestResult>, Error> {
    let mut reader = Reader::from_reader(BufReader::new(File::open(file).at(file)?));
    reader.config_mut().expand_empty_elements = true;
    let (mut results, mut buffer, mut suite) = (Vec::new(), Vec::new(), String::new());
    let (mut test, mut in_failure) = (None::<TestResult>, false);
    loop {
        match (reader.read_event_into(&mut buffer), &mut test) {
            (Ok(Event::Start(tag)), None) if tag.name().as_ref() == b"testsuite" => suite = attribute(&tag, "name"),
            (Ok(Event::Start(tag)), None) if tag.name().as_ref() == b"testcase" => {
                let (module, name) = (module.to_owned(), attribute(&tag, "name"));
                // With an old vintage engine, Surefire writes the method in the place of the class.
                let class = Some(attribute(&tag, "classname"))
                    .filter(|class| !class.is_empty() && *class != name)
                    .unwrap_or_else(|| suite.clone());
                let milliseconds = (1000.0 * attribute(&tag, "time").replace(',', "").parse().unwrap_or(0.0)) as u64;
                let (outcome, trace) = (TestOutcome::Passed, String::new());
                test = Some(TestResult { module, class, name, outcome, trace, milliseconds });
            }
            (Ok(Event::Start(tag)), Some(test)) => match tag.name().as_ref() {
                b"failure" | b"error" => (test.outcome, in_failure) = (TestOutcome::Failed, true),
                // TestNG skips a test whose set-up failed, and says why.
                b"skipped" => (test.outcome, in_failure) = (TestOutcome::Skipped, true),
                _ => {}
            },
            (Ok(Event::End(tag)), _) if tag.name().as_ref() == b"testcase" => {
                results.extend(test.take().map(|test| TestResult { trace: abridge(test.trace.trim()), ..test }));
            }
            (Ok(Event::End(_)), _) => in_failure = false,
            (Ok(Event::Eof) | Err(_), _) => return Ok(results),
            (Ok(content), Some(test)) if in_failure => crate::xml::append_text(&mut test.trace, &content),
            _ => {}
        }
        buffer.clear();
    }
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    let raw = tag.try_get_attribute(name).ok().flatten().map(|attribute| attribute.value).unwrap_or_default();
    let raw = String::from_utf8_lossy(&raw);
    // A test's name can hold characters that XML does not allow.
    quick_xml::escape::unescape(&raw).map_or_else(|_| raw.to_string(), |value| value.into_owned())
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

    fn results(cases: &str) -> Vec<TestResult> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("<testsuite name='T'>{cases}")).unwrap();
        read(file.path(), "pom.xml").unwrap()
    }

    fn lost_names(before: &str, after: &str) -> Vec<String> {
        lost(&results(before), &results(after)).iter().map(|(test, _)| test.full_name()).collect()
    }

    #[test]
    fn a_report_gives_each_outcome_and_drops_an_unfinished_test() {
        let read = results(
            "<testcase name='a' classname='p.A'/><testcase name='b'><error>x &lt; <![CDATA[y]]></error><system-out>no</system-out></testcase>
             <testcase name='c'><skipped/></testcase><testcase name='d'>",
        );
        let seen: Vec<_> = read.iter().map(|test| (test.full_name(), test.outcome, test.trace.as_str())).collect();
        let (a, b, c) = ("p.A#a".to_owned(), "T#b".to_owned(), "T#c".to_owned());
        assert_eq!(
            seen,
            [(a, TestOutcome::Passed, ""), (b, TestOutcome::Failed, "x < y"), (c, TestOutcome::Skipped, "")]
        );
    }

    #[test]
    fn a_fuzzed_report_has_no_more_tests_than_it_names_and_loses_none_to_itself() {
        let report = "<testsuite name='T'><testcase name='a[1]' classname='p.A' time='1,000.5'/><testcase name='b'>
            <error>x &lt; <![CDATA[y]]></error><system-out>no</system-out></testcase><testcase><skipped/></testcase>";
        let file = tempfile::NamedTempFile::new().unwrap();
        crate::fuzz::run(
            &[report],
            &["<testcase>", "</testcase>", "<failure/>", "&#0;", "&x;", "'", "<!--"],
            |bytes| {
                std::fs::write(&file, bytes).unwrap();
                let tests = read(file.path(), "pom.xml").unwrap();
                assert!(tests.len() <= String::from_utf8_lossy(bytes).matches("<testcase").count());
                assert!(lost(&tests, &tests).is_empty());
            },
        );
    }

    #[test]
    fn a_class_name_that_is_only_the_method_is_the_suites() {
        assert_eq!(results("<testcase name='t' classname='t'/>")[0].full_name(), "T#t");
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
