//! The names of the stages.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One of the engine's ten stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Calls the model.
    Model,
    /// Turns text and images into the first message.
    Input,
    /// Loads the session's earlier turns.
    History,
    /// Writes the system prompt.
    Prompt,
    /// Binds the tools.
    Tool,
    /// Allows, denies or holds each call.
    Policy,
    /// Retrieves passages, and keeps the conversation inside the window.
    Context,
    /// Runs the calls.
    Act,
    /// Has an answer judged, and chooses between going on and ending.
    Decide,
    /// Saves the turn and hands over the outcome.
    Finalize,
}

impl Stage {
    /// All ten.
    pub const ALL: [Self; 10] = {
        use Stage::*;
        [Model, Input, History, Prompt, Tool, Policy, Context, Act, Decide, Finalize]
    };
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
