//! Canvases, seen from outside: what is refused, what reaches the model, and what is stored.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod checks;
mod durable;
mod faults;
mod files;
mod flow;
mod fuzz;
mod nesting;
mod nodes;
mod showing;
mod support;
