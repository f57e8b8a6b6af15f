use std::{fmt, sync::Arc};

use crate::{Check, CheckError, Finding, Verdict};

/// Runs checks on submissions of type `T`.
pub struct Judge<T: ?Sized> {
    checks: Vec<Arc<dyn Check<T>>>,
}

impl<T: ?Sized> Judge<T> {
    /// A judge with no checks yet.
    pub fn new() -> Self {
        Self { checks: Vec::new() }
    }

    /// Adds a check.
    #[must_use]
    pub fn check(mut self, check: impl Check<T> + 'static) -> Self {
        self.checks.push(Arc::new(check));
        self
    }

    /// Adds a check that gives one finding, with this rule and message, unless `holds`.
    ///
    /// ```
    /// let judge = reode_judge::Judge::<str>::new().require("short", "use at most 9 bytes", |title| title.len() <= 9);
    /// assert!(judge.judge("Fix typo").passed());
    /// assert_eq!(judge.judge("Fix a few typos").to_string(), "failed:\n- use at most 9 bytes [short]");
    /// ```
    #[must_use]
    pub fn require(
        self,
        rule: impl Into<String>,
        message: impl Into<String>,
        holds: impl Fn(&T) -> bool + Send + Sync + 'static,
    ) -> Self {
        let finding = Finding::new(rule, message);
        self.check(move |submission: &T| Ok(if holds(submission) { Vec::new() } else { vec![finding.clone()] }))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.checks.is_empty()
    }

    /// Runs every check, so that one verdict has all that needs fixing.
    pub fn judge(&self, submission: &T) -> Verdict {
        match self.findings(submission) {
            Ok(findings) if findings.is_empty() => Verdict::Pass,
            Ok(findings) => Verdict::Fail(findings),
            Err(error) => Verdict::Unjudged(error.to_string()),
        }
    }

    /// What all the checks find. If that is nothing, a check that could not run counts.
    pub(crate) fn findings(&self, submission: &T) -> Result<Vec<Finding>, CheckError> {
        let mut findings = Vec::new();
        let mut broken = self.is_empty().then(|| CheckError::other("the judge has no checks; add one with `check`"));
        for check in &self.checks {
            match check.check(submission) {
                Ok(found) => findings.extend(found),
                Err(error) => broken = broken.or(Some(error)),
            }
        }
        broken.filter(|_| findings.is_empty()).map_or(Ok(findings), Err)
    }
}

impl<T: ?Sized> Clone for Judge<T> {
    fn clone(&self) -> Self {
        Self { checks: self.checks.clone() }
    }
}

impl<T: ?Sized> Default for Judge<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: ?Sized> fmt::Debug for Judge<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Judge").field("checks", &self.checks.len()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(rule: &'static str) -> impl Check<u8> {
        move |_: &u8| Ok(vec![Finding::new(rule, "wrong")])
    }

    fn broken(_: &u8) -> Result<Vec<Finding>, CheckError> {
        Err(std::io::Error::other("disk").into())
    }

    #[test]
    fn a_failure_has_the_findings_of_every_check_in_order() {
        let verdict = Judge::new().check(finds("b")).check(broken).check(finds("a")).judge(&0);
        assert_eq!(verdict, Verdict::Fail(vec![Finding::new("b", "wrong"), Finding::new("a", "wrong")]));
    }

    #[test]
    fn a_check_that_cannot_run_is_no_pass() {
        let verdict = Judge::new().check(|_: &u8| Ok(vec![])).check(broken).judge(&0);
        assert_eq!(verdict, Verdict::Unjudged("a check could not read its input: disk".into()));
    }

    #[test]
    fn a_judge_without_checks_passes_nothing() {
        assert!(!Judge::<u8>::new().judge(&0).passed());
    }
}
