//! The command, with real Maven, JDKs and the sandbox. The first run installs them and fills the user's cache.
#![cfg(test)]

mod bad_input;
mod batch;
mod databases;
mod interruption;
mod jakarta;
mod model;
mod recipes;
mod rot;
mod rules;
mod sample;
mod startup;
mod support;
mod terminal;
mod time;
mod upgrade;
mod verify;
mod workspace;
