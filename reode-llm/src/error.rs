//! Everything that can go wrong, grouped by what the caller does next.

use std::{fmt, time::Duration};

use crate::{Limit, Reply, Stop};

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model could not be found or did not answer. Transient errors have already been retried.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No provider claims the name, so nothing was sent.
    #[error(
        "unknown model `{name}`. {}A name starts with one of {}, or is PROVIDER/NAME with one of {}",
        nearest.as_ref().map(|nearest| format!("Did you mean `{nearest}`? ")).unwrap_or_default(),
        prefixes.join(", "),
        providers.join(", ")
    )]
    UnknownModel {
        /// The name as given.
        name: String,
        /// The known name that is most like it.
        nearest: Option<String>,
        /// The prefixes that choose a provider.
        prefixes: Vec<String>,
        /// The names of the providers.
        providers: Vec<String>,
    },
    /// A key, an address or a region is not set.
    #[error("`{model}` needs {variable} to be set")]
    MissingVariable {
        /// The model's name as given.
        model: String,
        /// The variable, and any that can stand in for it.
        variable: String,
    },
    /// A variable, a catalogue or a credential cannot be used.
    #[error("{0}")]
    Config(String),
    /// The model cannot honour a setting, so nothing was sent.
    #[error("`{model}` cannot take this {setting}: {reason}")]
    Unsupported {
        /// The model's name as given.
        model: String,
        /// The setting.
        setting: &'static str,
        /// Why not, and what to do.
        reason: String,
    },
    /// No model could take the request, so nothing was sent.
    #[error("invalid request: {0}")]
    Request(String),
    /// A limit on money was put on a model whose price is not known.
    #[error(
        "the price of `{model}` is unknown, so a limit on money cannot hold; add the price to a catalogue file named by REODE_MODELS, or limit tokens instead"
    )]
    UnknownPrice {
        /// The model's name as given.
        model: String,
    },
    /// The budget cannot pay for the call, so nothing was sent.
    #[error("the budget of {limit} has {left} left, and the next call may take {needed}; raise it to go on")]
    Budget {
        /// The budget's size.
        limit: Limit,
        /// What is left of it.
        left: Limit,
        /// What the shortest useful call could take.
        needed: Limit,
    },
    /// The provider refused or failed.
    #[error(transparent)]
    Provider(Box<Fault>),
    /// The provider could not be reached, or the connection broke.
    #[error("{0}")]
    Transport(String),
    /// One of the [`Timeouts`](crate::Timeouts) ran out.
    #[error("the {kind} time-out of {after:?} ran out")]
    Timeout {
        /// Which one.
        kind: TimeoutKind,
        /// Its length.
        after: Duration,
    },
    /// The stream ended before the model said why it stopped.
    #[error("the reply broke off before its stop reason")]
    Incomplete,
    /// What came back does not follow the provider's protocol.
    #[error("the reply cannot be read: {0}")]
    Malformed(String),
    /// A tool call's arguments were cut off or do not parse. No call of the reply may be run.
    #[error(transparent)]
    Arguments(Box<BadArguments>),
    /// A structured answer was cut off, refused or of the wrong shape.
    #[error(transparent)]
    Output(Box<BadOutput>),
    /// A [`Script`](crate::Script) was called more often than it has turns.
    #[error("the script has no turn left for call {0}")]
    ScriptEnded(usize),
}

impl Error {
    /// Whether the same call could succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Provider(fault) => fault.transient,
            Self::Timeout { kind, .. } => *kind != TimeoutKind::Total,
            Self::Transport(_) | Self::Incomplete => true,
            _ => false,
        }
    }

    /// Whether a tool call or a structured answer failed because it ran out of tokens.
    pub fn is_truncated(&self) -> bool {
        self.reply().is_some_and(|reply| matches!(reply.stop, Stop::MaxTokens | Stop::ContextWindow))
    }

    /// The class of the provider's error, if this is one.
    pub fn fault_kind(&self) -> Option<FaultKind> {
        if let Self::Provider(fault) = self { Some(fault.kind) } else { None }
    }

    /// The reply that came but could not be used, with its usage and cost.
    pub fn reply(&self) -> Option<&Reply> {
        match self {
            Self::Arguments(bad) => Some(&bad.reply),
            Self::Output(bad) => Some(&bad.reply),
            _ => None,
        }
    }
}

/// An error that a provider reported.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub struct Fault {
    /// Its class.
    pub kind: FaultKind,
    /// Whether it is retried. This follows from the class, unless the provider says otherwise.
    pub transient: bool,
    /// The HTTP status, unless it came inside a successful response.
    pub status: Option<u16>,
    /// The provider's own code.
    pub code: Option<String>,
    /// The provider's own words, without any key that it echoed.
    pub message: String,
    /// How long the provider asked to wait.
    pub retry_after: Option<Duration>,
    /// The most output tokens that the model allows, if the error says.
    pub max_output: Option<u32>,
    /// The model's context window, if the error says.
    pub context: Option<u32>,
}

impl Fault {
    /// A fault with no details.
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            transient: matches!(kind, FaultKind::RateLimit | FaultKind::Server),
            status: None,
            code: None,
            message: message.into(),
            retry_after: None,
            max_output: None,
            context: None,
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Provider(Box::new(fault))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            FaultKind::Auth => "the provider refused the key or its permissions",
            FaultKind::Quota => "the account's balance or quota is used up",
            FaultKind::Invalid => "the provider refused the request",
            FaultKind::NotFound => "the provider knows no such model or address",
            FaultKind::ContextOverflow => "the conversation is too long for the model",
            FaultKind::Filtered => "the provider's content filter refused the request",
            FaultKind::RateLimit => "the provider's rate limit was reached",
            FaultKind::Server => "the provider failed or is overloaded",
        })?;
        let status = self.status.map(|status| format!("HTTP {status}"));
        let wait = self.retry_after.map(|wait| format!("retry after {wait:?}"));
        let details: Vec<_> = [status, self.code.clone(), wait].into_iter().flatten().collect();
        if !details.is_empty() {
            write!(f, " ({})", details.join(", "))?;
        }
        write!(f, ": {}", self.message)
    }
}

/// The class of a provider's error. Only the last two are transient.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// The key is wrong or lacks a permission.
    Auth,
    /// The balance, the plan or a daily quota is used up.
    Quota,
    /// The request is invalid.
    Invalid,
    /// There is no such model or path.
    NotFound,
    /// The input is longer than the context window.
    ContextOverflow,
    /// A content filter refused the input.
    Filtered,
    /// Too many requests or tokens for the moment.
    RateLimit,
    /// The provider failed or is overloaded.
    Server,
}

/// Which of the [`Timeouts`](crate::Timeouts) ran out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeoutKind {
    /// No connection was made.
    Connect,
    /// The provider fell silent.
    Idle,
    /// The whole call took too long.
    Total,
}

impl fmt::Display for TimeoutKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Connect => "connect",
            Self::Idle => "idle",
            Self::Total => "total",
        })
    }
}

/// A tool call that cannot be run.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the arguments of the call to `{tool}` {problem}")]
#[non_exhaustive]
pub struct BadArguments {
    /// The tool's name.
    pub tool: String,
    /// The arguments as far as they came.
    pub text: String,
    /// What is wrong with them.
    pub problem: String,
    /// The reply without its calls.
    pub reply: Reply,
}

/// A structured answer that cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the answer is not the JSON that was asked for: {problem}")]
#[non_exhaustive]
pub struct BadOutput {
    /// What is wrong with it.
    pub problem: String,
    /// The reply.
    pub reply: Reply,
}
