//! POMs: what they mean to Maven, and how to change them.

mod activation;
mod artifact;
mod catalog;
mod edit;
mod model;
mod resolve;

pub use activation::accepts_jdk;
pub use artifact::{Artifact, Pattern};
pub use catalog::{Catalog, Reactor};
pub use edit::{Edits, Node};
pub use model::{Model, Place, Pom, Setting};
pub use resolve::{Library, Resolution};

/// The plugins that settings are most often looked up in.
pub const COMPILER: &str = "org.apache.maven.plugins:maven-compiler-plugin";
pub const SUREFIRE: &str = "org.apache.maven.plugins:maven-surefire-plugin";
pub const FAILSAFE: &str = "org.apache.maven.plugins:maven-failsafe-plugin";
#[cfg(test)]
mod tests;
