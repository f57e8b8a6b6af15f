use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// What stands between a command and the machine. As text, `native` or `external`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    /// bubblewrap with a seccomp filter on Linux, Seatbelt on macOS.
    #[default]
    Native,
    /// The caller's container or virtual machine. Commands can read, write and reach all that this process can.
    External,
}

/// The text names no [`Isolation`].
#[derive(Debug, thiserror::Error)]
#[error("unknown isolation `{0}`; use `native` or `external`")]
pub struct UnknownIsolation(String);

impl FromStr for Isolation {
    type Err = UnknownIsolation;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "native" => Ok(Self::Native),
            "external" => Ok(Self::External),
            _ => Err(UnknownIsolation(text.into())),
        }
    }
}

impl fmt::Display for Isolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Native => "native",
            Self::External => "external",
        })
    }
}
