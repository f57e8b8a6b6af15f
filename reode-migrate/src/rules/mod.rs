//! The rule book: known causes of failure, how to recognise each, and its remedy.

mod book;
mod boot;
mod classpath;
mod draft;
mod evidence;
mod remedy;
mod risks;
#[cfg(test)]
mod tests;

pub use book::Book;
pub use classpath::Shift;
pub use draft::{Draft, Step};
pub use risks::{Risk, incompatibilities, risks, unread_properties};
