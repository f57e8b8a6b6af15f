//! Test results, from Surefire's and Failsafe's XML reports.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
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
}

/// Reads one report as a stream, because it holds all that the tests printed. A report that breaks off, as when a
/// JVM dies, gives the tests that it completes.
pub fn read(file: &Path, module: &str) -> Result<Vec<TestResult>, Error> {
    // Tests print bytes that are not UTF-8, at which the parser would stop.
    let text = DecodeReaderBytesBuilder::new().encoding(Some(UTF_8)).build(File::open(file).at(file)?);
    let mut reader = Reader::from_reader(BufReader::new(text));
    reader.config_mut().expand_empty_elements = true;
    let (mut results, mut buffer, mut suite) = (Vec::new(), Vec::new(), String::new());
    let (mut test, mut in_failure) = (None::<TestResult>, false);
    loop {
        match (reader.read_event_into(&mut buffer), &mut test) {
            (Ok(Event::Start(tag)), None) if tag.name().as_ref() == "testsuite" => suite = attribute(&tag, "name"),
            (Ok(Event::Start(tag)), None) if tag.name().as_ref() == "testcase" => {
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
                "failure" | "error" => (test.outcome, in_failure) = (TestOutcome::Failed, true),
                // TestNG skips a test whose set-up failed, and says why.
                "skipped" => (test.outcome, in_failure) = (TestOutcome::Skipped, true),
                _ => {}
            },
            (Ok(Event::End(tag)), _) if tag.name().as_ref() == "testcase" => {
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
    // A test's name can hold characters that XML does not allow.
    quick_xml::escape::unescape(&raw).map_or_else(|_| raw.to_string(), |value| value.into_owned())
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::maven::lost;

    pub fn results(cases: &str) -> Vec<TestResult> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("<testsuite name='T'>{cases}")).unwrap();
        read(file.path(), "pom.xml").unwrap()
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
    fn bytes_that_are_not_utf_8_lose_no_test() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cases = b"<testcase name='caf\xE9'><system-out>\xC4\xE3</system-out></testcase><testcase name='b'/>";
        std::fs::write(&file, cases).unwrap();
        let names: Vec<_> = read(file.path(), "pom.xml").unwrap().into_iter().map(|test| test.name).collect();
        assert_eq!(names, ["caf\u{FFFD}", "b"]);
    }

    #[test]
    fn a_class_name_that_is_only_the_method_is_the_suites() {
        assert_eq!(results("<testcase name='t' classname='t'/>")[0].full_name(), "T#t");
    }
}
