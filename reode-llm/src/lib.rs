//! Language models from many providers, chosen by the model's name alone.
//!
//! `Model::from_env("glm-5")` finds the provider, the wire dialect, the address and the key. Anthropic, OpenAI, GLM,
//! Qwen, Kimi, MiniMax, Gemini, DeepSeek, OpenRouter, Claude on Bedrock and Vertex, Ollama, vLLM and llama.cpp are
//! built in. The examples here use a [`Script`] in its place, as your tests can.
//!
//! | To | Use |
//! |---|---|
//! | Get a reply, whole or as it is written | [`Model::complete`], [`Model::stream`] |
//! | Set a system prompt, an effort or a cap | [`Request`] |
//! | Get a value of your own type | [`Model::extract`] |
//! | Let the model call your functions | [`ToolSpec`], and the loop [below](#calling-tools) |
//! | Show an image | [`Image`], in a [`Message::User`] |
//! | Move a conversation to another provider | the same [`Message`]s with another [`Model`] |
//! | Limit and count spending | [`Budget`] |
//! | Tell failures apart | [`Error`], [`FaultKind`] |
//! | Change retries and time-outs | [`Retry`], [`Timeouts`] |
//! | Add a vendor, a price or a token callback | `Providers` |
//! | Test without a key or a network | [`Script`] |
//! | Answer from something other than HTTP | [`Backend`] |
//!
//! # Calling tools
//!
//! A tool's arguments are a struct that derives `Deserialize` from serde and `JsonSchema` from schemars 1.
//!
//! ```
//! use reode_llm::{Message, Request, Script, ToolSpec, Turn};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Weather {
//!     city: String,
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // let model = reode_llm::Model::from_env("glm-5")?;
//! let model = Script::new([Turn::call("weather", r#"{"city": "Oslo"}"#), Turn::text("Take a coat.")]).model();
//!
//! let tools = [ToolSpec::of::<Weather>("weather", "Today's weather in a city")];
//! let mut history = vec![Message::user("What should I wear in Oslo?")];
//! let answer = loop {
//!     let reply = model.complete(Request::new(&history).tools(&tools)).await?;
//!     let mut results = Vec::new();
//!     for call in reply.tool_calls() {
//!         let Weather { city } = call.arguments.parse()?;
//!         results.push(call.result(format!("-3 °C in {city}")).into());
//!     }
//!     if results.is_empty() {
//!         break reply.text();
//!     }
//!     history.push(reply.into());
//!     history.extend(results);
//! };
//! assert_eq!(answer, "Take a coat.");
//! # Ok(()) }
//! ```
//!
//! # Features
//!
//! - `http` (default): the providers. Everything else works without it.
//! - `sigv4`: AWS credentials for Bedrock. A Bedrock API key needs no feature.

#![cfg_attr(docsrs, feature(doc_cfg))]

mod arguments;
mod backend;
mod budget;
mod call;
mod ceiling;
mod error;
mod fold;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(feature = "http")]
mod http;
mod message;
mod model;
mod money;
mod patience;
mod price;
mod profile;
#[cfg(feature = "http")]
mod providers;
mod reply;
mod request;
mod schema;
mod script;
mod spec;
mod stream;
mod tab;
mod telemetry;
mod usage;
#[cfg(feature = "http")]
mod wire;

pub use arguments::Arguments;
pub use backend::{Attempt, Backend, Chunks};
pub use budget::{Budget, Limit, Spent};
pub use error::{BadArguments, BadOutput, Error, Fault, FaultKind, Result, TimeoutKind};
pub use message::{Content, Image, Message, Part, Reasoning, Signature, ToolCall, ToolResult};
pub use model::Model;
pub use money::Usd;
pub use patience::{Retry, Timeouts};
pub use price::{LongPrompt, Price};
pub use profile::{Allowed, Profile, Structured, Thinking};
#[cfg(feature = "http")]
pub use providers::{Dialect, Provider, Providers, Quirks, ThinkingSwitch};
pub use reply::{Adjustment, CallDelta, Chunk, Extracted, Reply, Stop};
pub use request::{Effort, Request, ToolChoice};
pub use script::{Script, Turn};
pub use spec::{OutputSpec, ToolSpec};
pub use stream::ReplyStream;
pub use usage::Usage;

#[cfg(all(doctest, feature = "http"))]
#[doc = include_str!("../README.md")]
struct Readme;
