//! The tools, and each promise of the sandbox, tried against files and loopback servers that the test sets up. `users`
//! runs them again for a user who is not root.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::panic)]

mod bash;
mod confinement;
mod editor;
mod environment;
mod files;
mod fuzz;
mod images;
mod installs;
mod jvm;
mod mcp;
mod network;
mod policy;
mod privileges;
mod processes;
mod programs;
mod reading;
mod refusals;
mod retrieval;
mod scans;
mod stores;
mod support;
mod toolbox;
mod users;
