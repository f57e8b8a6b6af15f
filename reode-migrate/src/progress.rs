//! What a run tells the person who waits for it.

use std::io::{Write, stderr};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Where a run reports its progress. The default is nowhere.
#[derive(Clone, Debug)]
pub struct Progress {
    bars: MultiProgress,
    status: ProgressBar,
    shown: bool,
    /// In a batch, the project's name and a colon.
    project: String,
}

impl Default for Progress {
    fn default() -> Self {
        Self {
            bars: MultiProgress::with_draw_target(ProgressDrawTarget::hidden()),
            status: ProgressBar::hidden(),
            shown: false,
            project: String::new(),
        }
    }
}

impl Progress {
    /// Standard error: a line for each result, and a live line for what is running. That is left out unless standard
    /// error is a terminal and `NO_COLOR` is not set.
    pub fn stderr() -> Self {
        let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let target = if is_plain { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        Self::on(MultiProgress::with_draw_target(target), String::new())
    }

    /// The same place, with a live line of its own and `name` on every line.
    pub(crate) fn of_project(&self, name: &str) -> Self {
        if self.shown { Self::on(self.bars.clone(), printable(&format!("{name}: "))) } else { Self::default() }
    }

    fn on(bars: MultiProgress, project: String) -> Self {
        let style = ProgressStyle::with_template("{spinner} {prefix} {elapsed} {wide_msg}");
        let status =
            bars.add(ProgressBar::new_spinner().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner())));
        if !bars.is_hidden() {
            status.enable_steady_tick(Duration::from_millis(120));
        }
        Self { bars, status, shown: true, project }
    }

    pub(crate) fn bars(&self) -> &MultiProgress {
        &self.bars
    }

    pub(crate) fn stage(&self, stage: &str) {
        self.status.set_prefix(stage.to_owned());
        self.status.set_message(self.project.clone());
    }

    pub(crate) fn detail(&self, detail: String) {
        self.status.set_message(self.project.clone() + &printable(&detail));
    }

    /// A line that stays, under the name of the current stage.
    pub(crate) fn say(&self, line: impl AsRef<str>) {
        if self.shown {
            let (stage, line) = (self.status.prefix(), printable(line.as_ref()));
            // A closed pipe must not end the run.
            self.bars.suspend(|| writeln!(stderr(), "{stage:>9}  {}{line}", self.project).ok());
        }
    }

    pub(crate) fn finish(&self) {
        self.status.finish_and_clear();
    }
}

/// Keeps what a build printed from steering the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

/// `1 test`, `2 tests`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
