//! Reports and plans as text for a terminal.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use super::wording::dollars;
use super::{Plan, Report};
use crate::progress::{count, printable};
use crate::text::head;

/// How many problems or violations the summary lists.
const SHOWN: usize = 5;
/// The most bytes of each.
const WIDTH: usize = 400;

fn list<T: Display>(f: &mut Formatter, label: &str, items: &[T]) -> fmt::Result {
    for item in items.iter().take(SHOWN).map(|item| printable(&item.to_string())) {
        writeln!(f, "  {label:<9} {}", head(&item, WIDTH))?;
    }
    if items.len() > SHOWN { writeln!(f, "  {label:<9} and {} more", items.len() - SHOWN) } else { Ok(()) }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { verdict, from, to, tests, patch, .. } = self;
        writeln!(f, "{verdict}: Java {from} → {to}. {}", self.grounds())?;
        let failing = if tests.failed_before.is_empty() {
            String::new()
        } else {
            format!("; {} already failed", tests.failed_before.len())
        };
        writeln!(f, "  tests     {} passed before, {} after{failing}", tests.passed_before, tests.passed_after)?;
        let applied = if self.applied { ", applied" } else { "" };
        writeln!(f, "  patch     {}, +{} -{}{applied}", count(patch.files, "file"), patch.added, patch.removed)?;
        list(f, "violation", &self.violations)?;
        list(f, "left", &self.problems)?;
        list(f, "removed", &self.forced_out)?;
        list(f, "caution", &self.changes.iter().filter_map(|change| change.caution.as_ref()).collect::<Vec<_>>())?;
        list(f, "caution", &self.readiness.unread_properties)?;
        list(f, "unproven", &self.gaps())?;
        list(f, "run with", &self.readiness.jvm_flags)?;
        list(f, "run in", self.readiness.servlet_container.as_slice())?;
        if let [first, ..] = &self.readiness.stale_jars[..] {
            let stale = count(self.readiness.stale_jars.len(), "stale jar");
            list(f, "delete", &[format!("{stale} that would be packed into the war, such as {first}")])?;
        }
        let by_models = self.attempts.iter().filter(|attempt| attempt.model.is_some()).count();
        if by_models > 0 || self.cost_usd != Some(0.0) {
            writeln!(f, "  models    {}, cost {}", count(by_models, "attempt"), dollars(self.cost_usd))?;
        }
        let builds: BTreeSet<_> = self.attempts.iter().map(|attempt| &attempt.build.log).collect();
        writeln!(f, "  time      {:.0} s, {} on JDK {to}", self.seconds, count(builds.len(), "build"))?;
        write!(f, "  report    {}", self.out.join("report.html").display())
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "Java {} → {}, clarity {:.2}", self.from, self.to, self.clarity)?;
        if !self.risks.is_empty() {
            writeln!(f, "\nRisks")?;
        }
        for risk in &self.risks {
            writeln!(f, "  {}", printable(&risk.to_string()))?;
        }
        writeln!(f, "\nSteps")?;
        for (step, number) in self.steps.iter().zip(1..) {
            writeln!(f, "{number:>3}. {}: {}", step.rule, printable(&step.reason))?;
            step.files.iter().try_for_each(|file| writeln!(f, "       {}", printable(file)))?;
        }
        write!(f, "\nNothing was built or changed. The builds may show that more is needed.")
    }
}
