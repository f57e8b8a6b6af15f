//! Checks, rubrics and verdicts for the work of agents.
//!
//! | To | Use |
//! |---|---|
//! | Check a value with code | [`Judge::require`], [`Judge::check`], [`Schema`] |
//! | Have a model grade it | [`Grader`], [`Rubric`], [`Submission`] |
//! | Steady a verdict with several samples or models | [`Panel`], [`Grading::agreement`] |
//! | Tell why there is no verdict | [`Grading::cause`] |
//! | Pick the better of two, in both orders | [`Panel::compare`] |
//! | Measure a judge against labels, and fit its threshold | [`Grader::calibrate`], [`Calibration`], [`Threshold`] |
//! | Test without a model | [`scripted`] |
//!
//! # Checks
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
//!
//! # Rubrics
//!
//! A [`Grader`] judges a JSON payload with its task and evidence. Checks and a JSON Schema come first, and can fail it
//! without a call. Then a model, or a [`Panel`] of them, scores each criterion of a [`Rubric`], and code does the
//! arithmetic. Models and budgets come from the crate `reode-llm`.
//!
//! ```
//! use reode_judge::{Criterion, Grader, Rubric, Submission};
//! use reode_llm::Budget;
//! use serde_json::json;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // let model = reode_llm::Model::from_env("glm-5")?;
//! let model = reode_judge::scripted(|_, _| (2, "The invoice says 120.".into())).model();
//!
//! let rubric = Rubric::new([Criterion::new("accurate", "Every figure is in the evidence").hard()]);
//! let budget = Budget::tokens(100_000);
//! let grader = Grader::new().schema(&json!({"required": ["total"]}))?.rubric(rubric, model)?.with_budget(&budget)?;
//!
//! let submission = Submission::new("Read the invoice", json!({"total": 210})).evidence(["Total due: 120"]);
//! let grading = grader.grade(&submission).await;
//! assert_eq!(grading.verdict.to_string(), "failed:\n- The invoice says 120. [accurate]");
//! # Ok(()) }
//! ```

mod calibration;
mod check;
mod compare;
mod error;
mod grader;
mod grading;
mod judge;
mod panel;
mod prompt;
mod rubric;
mod schema;
mod scoring;
mod script;
mod submission;
mod tally;
mod trial;
mod verdict;
mod vote;

pub use calibration::{Calibration, Threshold};
pub use check::{Check, CheckError};
pub use compare::{Choice, Comparison, Pair, Preference, Side};
pub use error::Error;
pub use grader::Grader;
pub use grading::Grading;
pub use judge::Judge;
pub use panel::Panel;
pub use rubric::{Criterion, Grade, Rubric};
pub use schema::Schema;
pub use scoring::Scorecard;
pub use script::{scripted, scripted_answer};
pub use submission::Submission;
pub use trial::Trial;
pub use verdict::{Finding, Verdict};
pub use vote::{Abstention, Cause, Vote};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
