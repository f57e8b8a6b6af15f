//! The judge, through its public API.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "helpers of tests fail as tests do")]

mod calibration;
mod comparing;
mod fixture;
mod grading;
mod known_bugs;
mod voting;
