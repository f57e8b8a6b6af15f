//! The sentences that the page and the summary share.

use super::{Report, Verdict};
use crate::DiagnosticKind;
use crate::progress::count;

pub fn dollars(cost: Option<f64>) -> String {
    match cost {
        None => "unknown".to_owned(),
        Some(cost) if cost > 0.0 && cost < 0.01 => format!("${cost:.4}"),
        Some(cost) => format!("${cost:.2}"),
    }
}

impl Report {
    /// What the proof could not cover, a sentence each.
    pub(super) fn gaps(&self) -> Vec<String> {
        let mut gaps = self.missing_databases.clone();
        if self.needs_older_maven {
            gaps.push("built with Maven 3.9, as the untouched project or some of its tests failed on 3.10".into());
        }
        if !self.needed_hosts.is_empty() || self.tests_needing_hosts > 0 {
            let grants: String = self.needed_hosts.iter().map(|host| format!(" --allow-host {host}")).collect();
            let remedy = if grants.is_empty() { String::new() } else { format!("; to grant it, pass{grants}") };
            gaps.push(format!(
                "{} could not run without another host{remedy}",
                count(self.tests_needing_hosts, "test")
            ));
        }
        gaps.extend(self.failing_goals.iter().map(|goal| format!("already failed after the tests: {goal}")));
        gaps.extend(self.flaky_tests.iter().map(|test| format!("{test} is flaky: it failed once and passed once")));
        let unstarted = self.startup.iter().filter(|check| !check.before.started);
        gaps.extend(unstarted.map(|check| format!("{} did not start before, so it was not started now", check.module)));
        gaps
    }

    /// The verdict's grounds, in a sentence.
    pub(super) fn grounds(&self) -> String {
        let Self { to, tests, .. } = self;
        match self.verdict {
            Verdict::Verified => format!("It builds on JDK {to}, and every test that passed before passes now."),
            Verdict::Untested => {
                format!("It builds on JDK {to}, but no test passed before, so there is nothing to compare.")
            }
            Verdict::Rejected => {
                format!("The integrity rules are broken in {}.", count(self.violations.len(), "place"))
            }
            Verdict::Failed if !self.build.succeeded => format!("It does not build on JDK {to}."),
            Verdict::Failed if !tests.lost.is_empty() => {
                format!("It builds on JDK {to}, but has lost {}.", count(tests.lost.len(), "test"))
            }
            Verdict::Failed if self.problems.iter().any(|problem| problem.kind == DiagnosticKind::Test) => {
                format!("It builds on JDK {to}, but a test fails that did not fail before.")
            }
            Verdict::Failed if self.problems.iter().any(|problem| problem.kind == DiagnosticKind::Startup) => {
                format!("It builds on JDK {to}, but the application does not run as it did.")
            }
            Verdict::Failed => format!("It builds on JDK {to}, but is not fit to run on it."),
        }
    }
}
