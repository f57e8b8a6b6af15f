//! Upgrades a Java Maven project, and proves that nothing broke.
//!
//! The `reode-migrate` command is a thin layer over four functions:
//!
//! | Function | Job |
//! |---|---|
//! | [`upgrade`] | Upgrades a copy of a project, and gives a [`Report`] with a [`Verdict`] and a patch |
//! | [`plan`] | Says what an upgrade would start with, without building |
//! | [`verify`] | Holds anyone's upgrade to the same standard |
//! | [`batch::run`] | Upgrades many projects, and writes one table |
//!
//! With the feature `temporal`, the module `fleet` spreads a batch over many machines.
//!
//! ```
//! use reode_migrate::{Error, Options, Then, upgrade};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Error> {
//! # let folder = tempfile::tempdir().unwrap();
//! # let project = folder.path();
//! match upgrade(project, &Options::new("21".parse()?), Then::Keep).await {
//!     Ok(report) => println!("{}: {} tests pass", report.verdict, report.tests.passed_after),
//!     Err(Error::NoPom(folder)) => println!("{} is no Maven project", folder.display()),
//!     Err(error) => return Err(error),
//! }
//! # Ok(())
//! # }
//! ```
//!
//! They need tokio's multi-threaded runtime. JDKs, Maven and bubblewrap are installed into the user's cache if the
//! machine does not have them.

#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

pub mod batch;
mod checkpoint;
mod coverage;
mod database;
mod digest;
mod disk;
mod error;
#[cfg(feature = "temporal")]
pub mod fleet;
#[cfg(test)]
mod fuzz;
mod git_history;
mod hosts;
mod integrity;
mod java;
mod level;
mod loopback;
mod maven;
mod mirror;
mod model_fix;
mod openrewrite;
mod options;
mod out;
mod patch;
mod pins;
mod pipeline;
mod plain;
mod pom;
mod progress;
mod project;
mod properties;
mod report;
mod rules;
mod startup;
#[cfg(test)]
mod testing;
mod text;
mod tree;
mod version;
mod war;
mod workspace;
mod xml;

pub use coverage::{Coverage, Lines};
pub use error::Error;
pub use level::Target;
pub use maven::{Diagnostic, DiagnosticKind};
pub use model_fix::{Question, Roles};
pub use openrewrite::Recipe;
pub use options::Options;
pub use patch::PatchSize;
pub use pipeline::{Then, plan, upgrade, verify};
pub use plain::{MavenRun, plain_maven};
pub use progress::Progress;
pub use reode_harness::Edit;
pub use reode_judge::Finding;
pub use reode_llm::{Budget, Limit, Usd};
pub use reode_tools::Isolation;
pub use report::{Attempt, AttemptResult, BuildSummary, Change, Plan, Readiness, Report, Tests, Verdict};
pub use rules::Risk;
pub use startup::{Start, Startup};
pub use tokio_util::sync::CancellationToken;
