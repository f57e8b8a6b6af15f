//! Checks and verdicts for the work of agents.
//!
//! A [`Check`] looks at a submission and returns [`Finding`]s. A [`Judge`] runs its checks and gives one [`Verdict`]:
//! pass, fail with every finding, or could not judge. A check that cannot run never counts as a pass.
//!
//! ```
//! use reode_judge::{CheckError, Finding, Judge, Verdict};
//!
//! fn no_todo(code: &str) -> Result<Vec<Finding>, CheckError> {
//!     let open = code.lines().zip(1..).filter(|(line, _)| line.contains("TODO"));
//!     Ok(open.map(|(_, number)| Finding::new("no-todo", "work is left").at("main.rs", number)).collect())
//! }
//!
//! let judge = Judge::new().check(no_todo);
//! assert_eq!(judge.judge("fn main() {}"), Verdict::Pass);
//! let verdict = judge.judge("fn main() {\n    // TODO\n}");
//! assert_eq!(verdict.findings()[0].to_string(), "main.rs:2: work is left [no-todo]");
//! ```

mod check;
mod judge;
mod verdict;

pub use check::{Check, CheckError};
pub use judge::Judge;
pub use verdict::{Finding, Verdict};
