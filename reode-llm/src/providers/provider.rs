//! One row of the provider table.

use crate::FaultKind;

/// A wire protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Anthropic's Messages, at `BASE/v1/messages`.
    Messages,
    /// OpenAI's Responses, at `BASE/responses`.
    Responses,
    /// OpenAI's Chat Completions, at `BASE/chat/completions`.
    Chat,
}

/// A vendor: its names, address and dialect. A provider named `x` reads `X_API_KEY` and `X_BASE_URL`.
///
/// ```
/// use reode_llm::{Dialect, Provider, Providers};
///
/// let acme = Provider::new("acme", Dialect::Chat, "https://api.acme.example/v1").prefix("acme-");
/// let model = Providers::new().provider(acme).var("ACME_API_KEY", "secret").model("acme-large")?;
/// assert_eq!(model.url(), Some("https://api.acme.example/v1/chat/completions"));
/// # Ok::<(), reode_llm::Error>(())
/// ```
#[derive(Clone)]
pub struct Provider {
    pub(crate) name: String,
    pub(crate) dialect: Dialect,
    /// Empty if the address has to come from variables.
    pub(crate) base_url: String,
    pub(crate) prefixes: Vec<String>,
    pub(crate) needs_key: bool,
    pub(crate) quirks: Quirks,
    /// The vendor's other names for its key variable.
    pub(crate) other_keys: &'static [&'static str],
    pub(crate) host: Host,
}

/// The kind of service, which decides how names and addresses are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Host {
    /// It serves its own models, and no others.
    Maker,
    /// It serves its own models, in Messages under `/anthropic` and in Chat under `/v1`.
    MakerWithChat,
    /// It may serve any model.
    Market,
    /// A server of the user's own, whose address may be given without `/v1`.
    Local,
    Bedrock,
    Vertex,
}

impl Provider {
    /// A provider that is reached as `name/MODEL`, and needs a key.
    pub fn new(name: &str, dialect: Dialect, base_url: impl Into<String>) -> Self {
        Self {
            name: name.to_ascii_lowercase(),
            dialect,
            base_url: base_url.into(),
            prefixes: Vec::new(),
            needs_key: true,
            quirks: Quirks::default(),
            other_keys: &[],
            host: Host::Market,
        }
    }

    /// Also claims the bare names that start with `prefix`, in any letter case. The longest prefix wins.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefixes.push(prefix.into());
        self
    }

    /// Sends a key only if one is set.
    pub fn key_optional(self) -> Self {
        Self { needs_key: false, ..self }
    }

    /// Sets how it departs from its dialect. By default it does not.
    pub fn quirks(self, quirks: Quirks) -> Self {
        Self { quirks, ..self }
    }

    /// The name of its variable `X_{suffix}`.
    pub(crate) fn variable(&self, suffix: &str) -> String {
        format!("{}_{suffix}", self.name.to_ascii_uppercase().replace('-', "_"))
    }
}

impl std::fmt::Debug for Provider {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // An address can hold a password.
        f.debug_struct("Provider").field("name", &self.name).field("dialect", &self.dialect).finish_non_exhaustive()
    }
}

/// How a provider departs from its dialect. All but the first two fields concern Chat only.
#[derive(Clone, Copy, Debug)]
pub struct Quirks {
    /// Error codes that mean something else here than their status, or than they do elsewhere.
    pub codes: &'static [(FaultKind, &'static [&'static str])],
    /// The same for fragments of error messages, in lower case.
    pub phrases: &'static [(FaultKind, &'static [&'static str])],
    /// The name of the output cap: `max_tokens` by default.
    pub max_tokens_field: &'static str,
    /// How thinking is turned on and off.
    pub thinking: ThinkingSwitch,
    /// The field in which reasoning is sent back: `reasoning_content` by default.
    pub reasoning_field: Option<&'static str>,
    /// What to send there when tools are in use and the model has no reasoning of its own for a turn.
    pub reasoning_placeholder: Option<&'static str>,
    /// What to send as the thought signature of a call that another model made.
    pub signature_placeholder: Option<&'static str>,
    /// Whether a reply may start with reasoning between `<think>` tags.
    pub think_tags: bool,
    /// Fields that are `true` in every request.
    pub flags: &'static [&'static str],
    /// Fields that are `true` in every request with tools.
    pub tool_flags: &'static [&'static str],
}

impl Default for Quirks {
    fn default() -> Self {
        Self {
            codes: &[],
            phrases: &[],
            max_tokens_field: "max_tokens",
            thinking: ThinkingSwitch::Effort,
            reasoning_field: Some("reasoning_content"),
            reasoning_placeholder: None,
            signature_placeholder: None,
            think_tags: false,
            flags: &[],
            tool_flags: &[],
        }
    }
}

/// How thinking is turned on and off in the Chat dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThinkingSwitch {
    /// By `reasoning_effort` alone.
    Effort,
    /// By `thinking.type`, as at Kimi and DeepSeek.
    Type,
    /// By `thinking.type`, with `clear_thinking: false` to keep earlier reasoning, as at GLM.
    TypeKept,
    /// By `enable_thinking`, as at Qwen.
    Flag,
    /// By the `reasoning` object, as at OpenRouter.
    Object,
}
