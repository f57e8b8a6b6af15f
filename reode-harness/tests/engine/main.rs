//! The engine, seen from outside: what reaches the model, the tools and the stores, and how runs end.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod calls;
mod compaction;
mod durable;
mod effects;
mod endings;
mod faults;
mod inputs;
mod local_model;
mod nesting;
mod repair;
mod settings;
mod slots;
mod submission;
mod support;
