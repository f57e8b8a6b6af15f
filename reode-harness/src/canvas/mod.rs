//! Workflows drawn on a canvas, whose ports map to the engine's slots.
//!
//! A canvas is the JSON that React Flow saves. A [`Registry`] has the node types, a [`Workflow`] is a canvas that has
//! passed every check, and a [`Run`] of it runs on reode-graph. Edges carry data, or the very objects that Rust code
//! gives the [`Builder`](crate::Builder).
//!
//! ```
//! use reode_harness::canvas::{Call, Canvas, NodeType, Outputs, Port, Registry, Workflow};
//! use reode_harness::llm::{Script, Turn};
//! use reode_harness::tools::{FnTool, Toolbox};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Shop { currency: String }
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Article { name: String }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // A node type of your own.
//! let shop = NodeType::new("shop", "Looks up prices", async |Shop { currency }, _: Call| {
//!     let price = FnTool::new("price", "An article's price", move |Article { name }| {
//!         std::future::ready(Ok(format!("{name}: 3 {currency}")))
//!     });
//!     Ok(Outputs::new().live("tools", Toolbox::new().with(price)?))
//! });
//!
//! // let registry = Registry::new(reode_harness::llm::Model::from_env);
//! let script = Script::new([Turn::call("price", r#"{"name": "tea"}"#), Turn::text("Tea is 3 euros.")]);
//! let registry = Registry::new(move |_| Ok(script.model())).register(shop.output(Port::live::<Toolbox>("tools")));
//!
//! // Or `Workflow::open("ask.json", &registry)`.
//! let canvas = Canvas::parse(r#"{
//!   "nodes": [
//!     {"id": "start", "type": "input"},
//!     {"id": "shop", "type": "shop", "data": {"currency": "EUR"}},
//!     {"id": "clerk", "type": "harness", "data": {"model": "glm-5"}},
//!     {"id": "end", "type": "output"}],
//!   "edges": [
//!     {"source": "start", "sourceHandle": "text", "target": "clerk", "targetHandle": "input"},
//!     {"source": "shop", "sourceHandle": "tools", "target": "clerk", "targetHandle": "tools"},
//!     {"source": "clerk", "sourceHandle": "output", "target": "end", "targetHandle": "result"}]
//! }"#, ".")?;
//! let output = Workflow::compile(&canvas, &registry)?.run().input("text", "How much is tea?").await?;
//! assert_eq!(output["result"], "Tea is 3 euros.");
//! # Ok(()) }
//! ```
//!
//! | A harness's port | Takes | Stage |
//! |---|---|---|
//! | `input`, `images` | text, files | input |
//! | `memory` | [`Memory`] | history |
//! | `tools` | [`Toolbox`](reode_tools::Toolbox) | tool |
//! | `policy` | [`PolicyChain`](reode_tools::PolicyChain) | policy |
//! | `context` | `Arc<dyn` [`Retriever`](reode_tools::Retriever)`>` | context |
//! | `schema` | a JSON Schema | decide, finalize |
//! | `judge` | [`Grader`](reode_judge::Grader) | decide |
//!
//! | To | Use |
//! |---|---|
//! | Show an editor the node types, or what is wrong | [`Registry::catalogue`], [`Error::problems`] |
//! | See what is in force | [`Workflow::explain`], [`Workflow::mermaid`] |
//! | Survive a restart, or pause for approval | [`Run::durable`], [`Run::answer`], [`Workflow::log`] |
//! | Nest and clone workflows | [`Library`] |
//!
//! The `ocr` node and the `images` port need the feature `images`, the `mcp_tools` node needs `mcp`, and a store's
//! `url` needs `redis`.

mod call;
mod check;
mod compile;
mod document;
mod error;
mod explain;
mod flow;
mod library;
mod mermaid;
mod names;
mod node_type;
mod nodes;
mod plan;
mod port;
mod registry;
mod run;
mod steps;
mod workflow;

pub use call::{Call, Outputs};
pub use check::Check;
pub use document::Canvas;
pub use error::{Error, Problem, ProblemKind};
pub use explain::{Effective, ExplainedNode, Explanation, Mapping, Origin};
pub use library::Library;
pub use node_type::NodeType;
pub use port::{Live, Memory, Port, PortType};
pub use registry::Registry;
pub use run::Run;
pub use workflow::{Log, Workflow};
