//! What a model can do, and the check of a request against it.

use std::collections::HashSet;

use serde::Deserialize;

use crate::{Effort, Error, Price, Request, Result, ToolChoice};

/// The smallest thinking budget that the Messages dialect takes.
pub(crate) const LEAST_THINKING: u32 = 1_024;

/// The facts about a model: one entry of the catalogue. The default describes a model of which nothing is known,
/// and leaves every refusal to the provider.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// The context window, in tokens.
    pub context: Option<u32>,
    /// The most tokens that it writes in one reply.
    pub max_output: Option<u32>,
    /// Its price.
    pub price: Option<Price>,
    /// Whether it refuses images.
    pub text_only: bool,
    /// Whether it thinks unless told not to.
    pub thinks: bool,
    /// The efforts that it takes; `None` if they are not known.
    pub efforts: Option<Vec<Effort>>,
    /// How its thinking is steered in the Messages dialect.
    pub thinking: Thinking,
    /// Whether its thinking blocks are valid only while everything before them is unchanged.
    pub bound_thinking: bool,
    /// When it takes a temperature.
    pub temperature: Allowed,
    /// The highest temperature that it takes.
    pub max_temperature: Option<f64>,
    /// When it can be made to call a tool.
    pub forced_tool: Allowed,
    /// How far the provider enforces a structured answer.
    pub structured: Structured,
    /// Whether it caches only on request in the Chat dialect, as it would in Messages.
    pub explicit_cache: bool,
}

/// When a model takes a setting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Allowed {
    /// In every call.
    #[default]
    Always,
    /// Only while it does not think.
    WithoutThinking,
    /// In no call.
    Never,
}

/// How thinking is steered in the Messages dialect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Thinking {
    /// By an effort.
    #[default]
    Adaptive,
    /// By an effort, and turned off with the type `between_tools`.
    BetweenTools,
    /// By a number of tokens.
    Budget,
}

/// How far a provider enforces a structured answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Structured {
    /// It enforces the schema.
    #[default]
    Schema,
    /// It ensures a JSON object of any shape.
    Json,
    /// Not at all: the prompt alone asks for it.
    Prompt,
}

impl Profile {
    /// Whether the model thinks when it is given this effort.
    pub fn thinks_at(&self, effort: Option<Effort>) -> bool {
        effort.map_or(self.thinks, |effort| effort != Effort::Off)
    }

    /// Whether the model takes this effort, as far as is known.
    pub fn takes(&self, effort: Effort) -> bool {
        self.efforts.as_ref().is_none_or(|efforts| efforts.contains(&effort))
    }

    /// Whether a forced tool can be had by turning off thinking that the request did not ask for.
    pub(crate) fn must_stop_thinking(&self, request: &Request<'_>) -> bool {
        let in_the_way = self.thinks && request.effort.is_none() && self.forced_tool == Allowed::WithoutThinking;
        in_the_way && request.tool_choice.is_forced() && self.takes(Effort::Off)
    }

    /// Whether `max_tokens` has to leave room for a thinking budget.
    pub(crate) fn budgets_thinking(&self, request: &Request<'_>) -> bool {
        self.thinking == Thinking::Budget && self.thinks_at(request.effort)
    }

    pub(crate) fn check(&self, model: &str, request: &Request<'_>) -> Result<()> {
        check_tools(request)?;
        let refuse = |setting, reason: String| Err(Error::Unsupported { model: model.into(), setting, reason });
        let thinking = self.thinks_at(request.effort) && !self.must_stop_thinking(request);
        let allow = |setting, allowed| match allowed {
            Allowed::Never => refuse(setting, "leave it unset".into()),
            Allowed::WithoutThinking if thinking && self.takes(Effort::Off) => {
                refuse(setting, "not while it thinks; leave it unset, or set the effort to `off`".into())
            }
            Allowed::WithoutThinking if thinking => refuse(setting, "it always thinks; leave it unset".into()),
            _ => Ok(()),
        };
        if let Some(effort) = request.effort.filter(|effort| !self.takes(*effort)) {
            let taken: Vec<_> = self.efforts.iter().flatten().map(Effort::to_string).collect();
            return refuse("effort", format!("`{effort}` is not among its efforts, [{}]", taken.join(", ")));
        }
        if let Some(temperature) = request.temperature {
            allow("temperature", self.temperature)?;
            let most = self.max_temperature.unwrap_or(2.0);
            if !(0.0..=most).contains(&temperature) {
                return refuse("temperature", format!("{temperature} is not between 0 and {most}"));
            }
        }
        if request.tool_choice.is_forced() {
            allow("tool_choice", self.forced_tool)?;
        }
        let least = if self.budgets_thinking(request) { LEAST_THINKING + 1 } else { 1 };
        if request.max_tokens.is_some_and(|max_tokens| max_tokens < least) {
            return refuse("max_tokens", format!("at this effort it must be at least {least}"));
        }
        let mut content = request.messages.iter().flat_map(|message| message.content());
        if self.text_only && content.any(|content| content.as_image().is_some()) {
            return refuse("image", "it reads only text; choose a model that sees".into());
        }
        Ok(())
    }
}

/// Whether every provider takes `text` as the name of a tool or the id of a call.
pub(crate) fn is_identifier(text: &str, longest: usize) -> bool {
    (1..=longest).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-')
}

fn check_tools(request: &Request<'_>) -> Result<()> {
    let mut names = HashSet::with_capacity(request.tools.len());
    for tool in request.tools.iter() {
        let problem = match tool.name() {
            name if !is_identifier(name, 64) => "needs a name of 1 to 64 ASCII letters, digits, `_` or `-`",
            name if !names.insert(name) => "is offered twice",
            _ if tool.schema()["type"] != "object" => {
                "must take an object: make its arguments a struct with named fields"
            }
            _ => continue,
        };
        return Err(Error::Request(format!("the tool `{}` {problem}", tool.name())));
    }
    match &request.tool_choice {
        ToolChoice::Named(name) if !names.contains(name.as_str()) => {
            Err(Error::Request(format!("the tool `{name}` is forced but not offered")))
        }
        ToolChoice::Required if names.is_empty() => {
            Err(Error::Request("a tool is required but none is offered".into()))
        }
        _ => Ok(()),
    }
}
