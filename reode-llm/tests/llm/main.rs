//! Tests through the public API. Every request goes to a loopback server that the test has started.
//! All replies are synthetic, except in `recordings` and `local_model`.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod budget;
mod clouds;
mod errors;
mod history;
mod known_bugs;
mod limits;
mod local_model;
mod names;
mod recordings;
mod requests;
mod schemas;
mod secrets;
mod server;
mod streams;
mod synthetic;
mod transport;
