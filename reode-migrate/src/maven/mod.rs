//! Running Maven in the sandbox, and reading what a build left.

mod build;
mod classes;
mod diagnostic;
mod goals;
mod inspect;
mod log;
mod order;
mod reports;
mod runner;
mod stage;
mod toolchain;

pub use build::{Build, Built, Folders, copy_for_build, is_source};
pub use classes::Classes;
pub use diagnostic::{Diagnostic, DiagnosticKind, fingerprint, normalise};
pub use goals::Goal;
pub use order::{Conditions, Order};
pub use reports::{TestOutcome, TestResult, forgive, lost, newly_failing};
pub use runner::{Maven, tool};
pub use stage::{Stage, joined};
