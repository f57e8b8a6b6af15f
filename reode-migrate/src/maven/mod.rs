//! Running Maven in the sandbox, and reading what a build left.

mod build;
mod classes;
mod comparison;
mod diagnostic;
mod goals;
mod inspect;
mod log;
mod order;
mod outputs;
mod reports;
mod runner;
mod stage;
mod toolchain;
mod tuning;

pub use build::{Build, Built, copy_for_build};
pub use classes::Classes;
pub use comparison::{forgive, lost, newly_failing};
pub use diagnostic::{Diagnostic, DiagnosticKind, fingerprint, normalise};
pub use goals::Goal;
pub use order::{Conditions, Order};
pub use outputs::{Folders, is_source};
pub use reports::{TestOutcome, TestResult};
pub use runner::{Maven, tool};
pub use stage::{Stage, joined};
