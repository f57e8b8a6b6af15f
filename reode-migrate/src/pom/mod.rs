//! POMs: what they mean to Maven, and how to change them.

mod activation;
mod arguments;
mod artifact;
mod catalog;
mod edit;
mod model;
mod place;
mod reactor;
mod resolve;
#[cfg(test)]
mod tests;

pub use activation::accepts_jdk;
pub use arguments::{Argument, arguments};
pub use artifact::{Artifact, Pattern};
pub use catalog::Catalog;
pub use edit::{Edits, Node};
pub use model::{Model, Setting};
pub use place::{Place, Pom};
pub use reactor::Reactor;
pub use resolve::{Library, Resolution};

/// The plugins that settings are most often looked up in.
pub const COMPILER: &str = "org.apache.maven.plugins:maven-compiler-plugin";
pub const SUREFIRE: &str = "org.apache.maven.plugins:maven-surefire-plugin";
pub const FAILSAFE: &str = "org.apache.maven.plugins:maven-failsafe-plugin";
