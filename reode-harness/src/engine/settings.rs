//! Every setting, declared once with its type, its default and the one stage that reads it.

use std::path::Path;

use reode_llm::Effort;
use reode_tools::Rule;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BuildError, Builder, Effective, Origin, Stage};
use crate::file;

macro_rules! first_type {
    ($first:ty $(, $rest:ty)?) => {
        $first
    };
}

/// Makes [`Settings`], a setter for each setting, and for each stage a private struct of the values in force. A stage
/// destructures its struct, so a setting that nothing reads does not compile.
macro_rules! settings {
    ($($stage:ident => $group:ident {
        $($(#[doc = $doc:literal])* $name:ident $(($param:ty))?: $given:ty => $effective:ty = $default:expr,)*
    })*) => {
        /// An agent's settings as data, for a file or a canvas. An unknown key is refused, and so is a setting that
        /// nothing in the agent would read. [`Builder`] has a setter of the same name for each.
        ///
        /// ```
        /// # use reode_harness::Settings;
        /// let settings: Settings = serde_json::from_str(r#"{"model": "glm-5", "max_tokens": 8000}"#)?;
        /// assert_eq!(settings.max_tokens, Some(8000));
        /// assert!(serde_json::from_str::<Settings>(r#"{"max_token": 8000}"#).is_err());
        /// # Ok::<(), serde_json::Error>(())
        /// ```
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Settings {
            /// The model's name.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub model: Option<String>,
            /// The name of the model that summarises old messages. By default, the agent's own.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub summary_model: Option<String>,
            $($(
                $(#[doc = $doc])*
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $name: Option<$given>,
            )*)*
        }

        $(pub(crate) struct $group { $(pub $name: $effective,)* })*

        /// The values in force, by stage.
        pub(crate) struct Resolved($(pub $group,)*);

        impl<T> Builder<T> {
            $($(
                $(#[doc = $doc])*
                #[allow(clippy::useless_conversion)]
                pub fn $name(mut self, $name: first_type!($($param,)? $given)) -> Self {
                    self.parts.coded.$name = Some($name.into());
                    self
                }
            )*)*
        }

        /// Merges what came as data with what code set. The two models are objects by now, and the builder's concern.
        #[allow(clippy::useless_conversion)]
        pub(crate) fn resolve(data: Settings, coded: Settings) -> Result<(Resolved, Vec<Effective>), BuildError> {
            data.check()?;
            coded.check()?;
            let mut listed = Vec::new();
            let resolved = Resolved($($group {$($name: {
                let (given, origin) = choose(stringify!($name), data.$name, coded.$name)?;
                let value: $effective = given.map_or($default, Into::into);
                listed.push(Effective::new(stringify!($name), &value, origin, Stage::$stage));
                value
            },)*},)*);
            Ok((resolved, listed))
        }
    };
}

settings! {
    Model => ModelSettings {
        /// The most tokens in one reply. A value above the model's limit is lowered to it. By default the provider
        /// decides.
        max_tokens: u32 => Option<u32> = None,
        /// The sampling temperature. By default none is sent.
        temperature: f64 => Option<f64> = None,
        /// How hard the model thinks. By default the provider decides.
        effort: Effort => Option<Effort> = None,
        /// Whether to ask for prompt caching. On by default.
        cache: bool => bool = true,
        /// How often a call is sent again after a transient fault. By default, as often as the model is set to.
        transport_retries: u32 => Option<u32> = None,
        /// The most dollars that one run may spend, with its judge, summaries and sub-agents. No limit by default.
        budget_usd: f64 => Option<f64> = None,
        /// The most tokens that one run may use, with its judge, summaries and sub-agents. No limit by default.
        budget_tokens: u64 => Option<u64> = None,
    }
    History => HistorySettings {
        /// How many earlier runs of the session the model is shown. By default, all.
        history_turns: u32 => Option<u32> = None,
    }
    Prompt => PromptSettings {
        /// The system prompt. Empty by default.
        instructions(impl Into<String>): String => String = String::new(),
    }
    Tool => ToolSettings {
        /// The names of the connected tools to bind. By default, all.
        only_tools: Vec<String> => Option<Vec<String>> = None,
    }
    Policy => PolicySettings {
        /// Rules that allow, deny or hold calls, tried after those of the policy chain. None by default.
        rules: Vec<Rule> => Vec<Rule> = Vec::new(),
        /// The mode that rules are matched against, such as `plan`. None by default.
        mode(impl Into<String>): String => Option<String> = None,
        /// The role that rules are matched against, such as `reviewer`. None by default.
        role(impl Into<String>): String => Option<String> = None,
    }
    Context => ContextSettings {
        /// The context window in tokens. By default the model's, or 128,000 if that is not known.
        context_window: u32 => Option<u32> = None,
        /// The share of the window at which old messages are summarised. The default is 0.75.
        compact_at: f64 => f64 = 0.75,
    }
    Act => ActSettings {
        /// The most read-only calls that run at once. The default is 16.
        max_parallel_calls: u32 => u32 = 16,
        /// The seconds after which a call is stopped, and the model told so. By default each tool keeps its own time.
        tool_timeout_seconds: f64 => Option<f64> = None,
        /// The most text of one result that the model is shown; the middle is left out. The default is 100,000, or
        /// what fills a quarter of the context window if that is less.
        max_result_bytes: u32 => Option<u32> = None,
    }
    Decide => DecideSettings {
        /// The most rounds of tool calls, after which the model has one turn to answer. The default is 100.
        max_rounds: u32 => u32 = 100,
        /// How often a rejected answer may be made again. The default is 2.
        quality_retries: u32 => u32 = 2,
        /// How many replies in a row may be cut off by the token limit. The default is 3.
        max_cutoffs: u32 => u32 = 3,
        /// How many rounds in a row may only repeat earlier calls and get the same results. The default is 5.
        max_repeats: u32 => u32 = 5,
        /// How many rounds in a row may have only failing calls. The default is 10.
        max_tool_failures: u32 => u32 = 10,
        /// How many calls of a run may be denied before it ends as blocked. The default is 5.
        max_denials: u32 => u32 = 5,
    }
}

fn choose<V: PartialEq + Serialize>(
    setting: &'static str,
    data: Option<V>,
    coded: Option<V>,
) -> Result<(Option<V>, Origin), BuildError> {
    match (data, coded) {
        (Some(data), Some(coded)) if data != coded => Err(BuildError::conflict(setting, &data, &coded)),
        (Some(data), _) => Ok((Some(data), Origin::Settings)),
        (None, Some(coded)) => Ok((Some(coded), Origin::Builder)),
        (None, None) => Ok((None, Origin::Default)),
    }
}

impl Settings {
    /// Reads and checks a JSON file, in UTF-8 or with a byte order mark.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, BuildError> {
        let path = path.as_ref();
        let read = || file::json::<Self>(&file::read(path, file::LARGEST_JSON)?);
        let settings = read().map_err(|cause| BuildError::Read { path: path.to_owned(), cause })?;
        settings.check().map(|()| settings)
    }

    /// Refuses a value that no agent could use. [`Builder::build`] does this too.
    pub fn check(&self) -> Result<(), BuildError> {
        let within = |value: Option<f64>, low: f64, high: f64| value.is_none_or(|value| (low..=high).contains(&value));
        let ranges = [
            ("max_tokens", self.max_tokens != Some(0), "at least 1"),
            ("budget_usd", within(self.budget_usd, 0.0, 1e9), "from 0 to 1,000,000,000"),
            ("context_window", self.context_window.is_none_or(|tokens| tokens >= 256), "at least 256"),
            ("compact_at", within(self.compact_at, 0.1, 0.95), "from 0.1 to 0.95"),
            ("max_parallel_calls", self.max_parallel_calls.is_none_or(|n| (1..=1024).contains(&n)), "from 1 to 1,024"),
            ("tool_timeout_seconds", within(self.tool_timeout_seconds, 0.001, 1e7), "from 0.001 to 10,000,000"),
            ("max_result_bytes", self.max_result_bytes.is_none_or(|bytes| bytes >= 100), "at least 100"),
            ("max_rounds", self.max_rounds != Some(0), "at least 1"),
        ];
        let broken = ranges.into_iter().find(|(_, holds, _)| !holds);
        broken.map_or(Ok(()), |(setting, _, range)| Err(BuildError::Range { setting, range }))
    }
}
