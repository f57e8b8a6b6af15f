use std::fmt;

use serde::{Deserialize, Serialize};

/// A promise that a [`Sandbox`](crate::Sandbox) keeps. It displays as a sentence for a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Guarantee {
    /// Only the project and private folders can be written.
    WritesConfined,
    /// Only those, system folders and the paths that the caller lists can be read.
    ReadsConfined,
    /// The `.git` that the project had when the sandbox was built cannot be changed.
    GitReadOnly,
    /// Each command has a loopback of its own, and reaches nothing else but mapped ports.
    PrivateNetwork,
    /// Connections can be made only to the host's loopback, with every service on it.
    SharedLoopback,
    /// Only whitelisted variables and those that the caller sets are passed on.
    CleanEnvironment,
    /// Other processes, and so their variables, cannot be seen.
    HostProcessesHidden,
    /// A command has no capabilities and a seccomp filter.
    SystemCallsFiltered,
    /// Every descendant ends with the command.
    ProcessTreeEnds,
    /// Descendants end with the command unless they leave its process group.
    ProcessGroupEnds,
    /// No amount of output exhausts memory, and no background child holds up the call.
    BoundedOutput,
}

impl fmt::Display for Guarantee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::WritesConfined => "Commands write only the project, a private temporary folder and a private home.",
            Self::ReadsConfined => "Commands read only what they may write, system folders and the toolchain.",
            Self::GitReadOnly => "The project's .git is read-only.",
            Self::PrivateNetwork => "The network is a private loopback, plus the ports that were mapped to the host.",
            Self::SharedLoopback => "Commands connect only to the host's loopback, but to every service on it.",
            Self::CleanEnvironment => "The environment is cleared, then filled from a whitelist.",
            Self::HostProcessesHidden => "The host's processes and their environments are invisible.",
            Self::SystemCallsFiltered => "Commands have no privileges and cannot trace, mount or create namespaces.",
            Self::ProcessTreeEnds => {
                "Every process that a command starts ends with it, also on a time-out or a cancel."
            }
            Self::ProcessGroupEnds => {
                "A command's process group ends with it; a process that leaves the group lives on."
            }
            Self::BoundedOutput => "Output is bounded, and a background process cannot hang a command.",
        })
    }
}
