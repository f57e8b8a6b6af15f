//! The command, with real Maven, JDKs and the sandbox. The first run installs them and fills the user's cache.
#![cfg(test)]

mod bad_input;
mod batch;
mod interruption;
mod rules;
mod sample;
mod support;
mod upgrade;
mod verify;
mod workspace;
