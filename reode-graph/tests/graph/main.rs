//! The crate's behaviour, through its public API.
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests fail as tests do")]

mod building;
mod control;
mod damage;
mod durable;
mod engine;
mod fixture;
mod flow;
mod migration;
mod pause;
mod properties;
#[cfg(all(unix, any(feature = "sqlite", feature = "postgres")))]
mod stores;
#[cfg(all(unix, feature = "temporal"))]
mod temporal;
