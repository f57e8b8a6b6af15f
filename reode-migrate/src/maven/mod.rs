//! Running Maven in the sandbox, and reading what a build left.

mod build;
mod classes;
mod diagnostic;
mod inspect;
mod log;
mod reports;
mod runner;
mod toolchain;

pub use build::Build;
pub use classes::Classes;
pub use diagnostic::{Diagnostic, DiagnosticKind, fingerprint};
pub use reports::{TestOutcome, TestResult, lost, newly_failing};
pub use runner::Maven;
