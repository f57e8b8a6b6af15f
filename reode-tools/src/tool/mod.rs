//! What a model can call.

mod closure;
mod toolbox;

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use reode_llm::{Arguments, Content, Image, ToolSpec};
use serde_json::Value;

pub use closure::FnTool;
pub use toolbox::{BrokenTool, Toolbox, ToolboxError};

use crate::BoxError;

/// Something that a model can call. [`FnTool`] makes one from a closure.
///
/// ```
/// use reode_tools::llm::{Arguments, ToolSpec};
/// use reode_tools::{Tool, ToolError, ToolOutput, Toolbox, async_trait};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Lookup { article: String }
///
/// struct Prices { spec: ToolSpec, cents: std::collections::HashMap<String, u32> }
///
/// #[async_trait]
/// impl Tool for Prices {
///     fn spec(&self) -> &ToolSpec {
///         &self.spec
///     }
///
///     async fn call(&self, arguments: &Arguments) -> Result<ToolOutput, ToolError> {
///         let Lookup { article } = arguments.parse().map_err(ToolError::failed)?;
///         Ok(self.cents.get(&article).ok_or(ToolError::failed("no such article"))?.to_string().into())
///     }
/// }
///
/// let spec = ToolSpec::of::<Lookup>("price", "An article's price in cents");
/// let tools = Toolbox::new().with(Prices { spec, cents: [("tea".into(), 300)].into() })?;
/// assert!(tools.get("price").is_some());
/// # Ok::<(), reode_tools::ToolboxError>(())
/// ```
#[async_trait]
pub trait Tool: Send + Sync {
    /// Its name, its description and the schema of its arguments.
    fn spec(&self) -> &ToolSpec;

    /// Whether it changes nothing, so that calls may run side by side.
    fn is_read_only(&self) -> bool {
        false
    }

    /// Whether calling it commits the agent's answer. An engine calls it only with a payload that has been accepted.
    fn is_submission(&self) -> bool {
        false
    }

    /// Runs the tool. A [`Toolbox`] has checked the arguments against the schema by then.
    async fn call(&self, arguments: &Arguments) -> Result<ToolOutput, ToolError>;
}

#[async_trait]
impl<T: Tool + ?Sized> Tool for Arc<T> {
    fn spec(&self) -> &ToolSpec {
        T::spec(self)
    }

    fn is_read_only(&self) -> bool {
        T::is_read_only(self)
    }

    fn is_submission(&self) -> bool {
        T::is_submission(self)
    }

    async fn call(&self, arguments: &Arguments) -> Result<ToolOutput, ToolError> {
        T::call(self, arguments).await
    }
}

/// What a tool gives the model: text and images. Made with `into()` from a string, JSON, an image or a list.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolOutput(pub Vec<Content>);

impl From<Vec<Content>> for ToolOutput {
    fn from(content: Vec<Content>) -> Self {
        Self(content)
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self(vec![text.into()])
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> Self {
        Self(vec![text.into()])
    }
}

impl From<Image> for ToolOutput {
    fn from(image: Image) -> Self {
        Self(vec![image.into()])
    }
}

impl From<Value> for ToolOutput {
    fn from(json: Value) -> Self {
        json.to_string().into()
    }
}

/// Why a call gave no output. The two cases differ in who can do something about it.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    /// The model can act on it, and gets this text as the call's result: a missing file, a failing command.
    #[error("{0}")]
    Failed(String),
    /// The model cannot, and the run stops: a lost database, a sandbox that does not start.
    #[error(transparent)]
    Broken(BoxError),
}

impl ToolError {
    /// A failure to tell the model about.
    pub fn failed(message: impl fmt::Display) -> Self {
        Self::Failed(message.to_string())
    }

    /// A failure of the infrastructure.
    pub fn broken(cause: impl Into<BoxError>) -> Self {
        Self::Broken(cause.into())
    }
}
