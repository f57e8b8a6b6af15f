//! Each promise of the sandbox, tried against files and loopback servers that the test sets up. `users` runs them all
//! again for a user who is not root.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::panic)]

mod environment;
mod files;
mod installs;
mod jvm;
mod network;
mod policy;
mod privileges;
mod processes;
mod programs;
mod refusals;
mod support;
mod toolbox;
mod users;
