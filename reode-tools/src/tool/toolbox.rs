//! One list of tools, for advertising and for calling.

use std::{fmt, sync::Arc};

use jsonschema::Validator;
use reode_llm::{ToolCall, ToolResult, ToolSpec};

use super::{FnTool, Tool, ToolError, ToolOutput};
use crate::BoxError;

/// How many faults of one call's arguments the model is told.
const FAULTS_SHOWN: usize = 10;

/// Tools with distinct names. Each schema is compiled once, and a clone costs one reference count.
///
/// ```
/// use reode_tools::llm::ToolCall;
/// use reode_tools::{FnTool, Toolbox};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Greet {
///     name: String,
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let greet = FnTool::new("greet", "Greets someone", |Greet { name }| async move { Ok(format!("Hello, {name}")) });
/// let tools = Toolbox::new().with(greet)?;
/// assert_eq!(tools.specs()[0].name(), "greet");
///
/// let call = ToolCall::new("1", "greet", r#"{"name": "Ada"}"#.parse()?);
/// assert_eq!(tools.call(&call).await?, call.result("Hello, Ada"));
/// assert!(tools.call(&ToolCall::new("2", "greet", r#"{"name": 7}"#.parse()?)).await?.is_error);
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
pub struct Toolbox(Arc<Tools>);

#[derive(Clone, Default)]
struct Tools {
    specs: Vec<ToolSpec>,
    entries: Vec<Entry>,
}

#[derive(Clone)]
struct Entry {
    tool: Arc<dyn Tool>,
    validator: Arc<Validator>,
}

impl Toolbox {
    /// No tools.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tool.
    pub fn with(self, tool: impl Tool + 'static) -> Result<Self, ToolboxError> {
        let (name, schema) = (tool.spec().name(), tool.spec().schema());
        let portable = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        if !(1..=64).contains(&name.len()) || !name.bytes().all(portable) {
            return Err(ToolboxError::Name(name.into()));
        }
        let unusable = |problem: String| ToolboxError::Schema { tool: name.into(), problem };
        if schema["type"] != "object" {
            return Err(unusable("it must describe an object, as that of a struct with named fields does".into()));
        }
        let validator = jsonschema::validator_for(schema).map_err(|error| unusable(error.to_string()))?;
        self.push(Entry { tool: Arc::new(tool), validator: Arc::new(validator) })
    }

    pub(crate) fn built_in(tools: impl IntoIterator<Item = FnTool>) -> Self {
        tools.into_iter().fold(Self::new(), Self::with_built_in)
    }

    #[expect(clippy::expect_used, reason = "no input reaches the names and schemas of this crate's own tools")]
    pub(crate) fn with_built_in(self, tool: impl Tool + 'static) -> Self {
        self.with(tool).expect("a built-in tool is valid")
    }

    /// Adds all the tools of another toolbox.
    pub fn merge(self, other: &Self) -> Result<Self, ToolboxError> {
        if self.is_empty() {
            return Ok(other.clone());
        }
        other.0.entries.iter().cloned().try_fold(self, Self::push)
    }

    /// The tools for which `keep` holds.
    #[must_use]
    pub fn filter(&self, mut keep: impl FnMut(&dyn Tool) -> bool) -> Self {
        let entries: Vec<_> = self.0.entries.iter().filter(|entry| keep(&*entry.tool)).cloned().collect();
        Self(Arc::new(Tools { specs: entries.iter().map(|entry| entry.tool.spec().clone()).collect(), entries }))
    }

    /// What to tell the model, in the order that the tools were added.
    pub fn specs(&self) -> &[ToolSpec] {
        &self.0.specs
    }

    /// The tools, in the order that they were added.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Tool>> {
        self.0.entries.iter().map(|entry| &entry.tool)
    }

    /// How many tools there are.
    pub fn len(&self) -> usize {
        self.0.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.entries.is_empty()
    }

    /// The tool of this name.
    pub fn get(&self, name: &str) -> Option<&Arc<dyn Tool>> {
        self.entry(name).map(|entry| &entry.tool)
    }

    /// The tool that declares itself the submission.
    pub fn submission(&self) -> Option<&Arc<dyn Tool>> {
        self.iter().find(|tool| tool.is_submission())
    }

    /// Finds the tool and validates the arguments, without running it. The error is the result for the model.
    pub fn check(&self, call: &ToolCall) -> Result<&Arc<dyn Tool>, ToolResult> {
        let Some(Entry { tool, validator }) = self.entry(&call.name) else {
            return Err(call.error(format!("There is no tool `{}`. The tools are: {self:?}", call.name)));
        };
        let arguments = call.arguments.to_value();
        if validator.is_valid(&arguments) {
            return Ok(tool);
        }
        // Masked, since a value may be a whole file.
        let faults = validator.iter_errors(&arguments).take(FAULTS_SHOWN);
        let faults = faults.map(|fault| format!("\n- arguments{}: {}", fault.instance_path(), fault.masked()));
        Err(call.error(format!("Invalid arguments:{}", faults.collect::<String>())))
    }

    /// Answers a call. An unknown name, invalid arguments and [`ToolError::Failed`] are results with `is_error` set.
    pub async fn call(&self, call: &ToolCall) -> Result<ToolResult, BrokenTool> {
        let tool = match self.check(call) {
            Ok(tool) => tool,
            Err(refusal) => return Ok(refusal),
        };
        match tool.call(&call.arguments).await {
            Ok(ToolOutput(content)) => Ok(ToolResult { call_id: call.id.clone(), content, is_error: false }),
            Err(ToolError::Failed(message)) => Ok(call.error(message)),
            Err(ToolError::Broken(cause)) => Err(BrokenTool { tool: call.name.clone(), cause }),
        }
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.0.specs.iter().zip(&self.0.entries).find(|(spec, _)| spec.name() == name).map(|(_, entry)| entry)
    }

    fn push(mut self, entry: Entry) -> Result<Self, ToolboxError> {
        let spec = entry.tool.spec();
        if self.entry(spec.name()).is_some() {
            return Err(ToolboxError::Duplicate(spec.name().into()));
        }
        if let Some(first) = self.submission().filter(|_| entry.tool.is_submission()) {
            return Err(ToolboxError::TwoSubmissions(first.spec().name().into(), spec.name().into()));
        }
        let tools = Arc::make_mut(&mut self.0);
        tools.specs.push(spec.clone());
        tools.entries.push(entry);
        Ok(self)
    }
}

impl fmt::Debug for Toolbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.specs().iter().map(ToolSpec::name)).finish()
    }
}

/// Why a tool cannot join a [`Toolbox`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ToolboxError {
    /// The name is taken.
    #[error("two tools are named `{0}`; rename one or leave it out")]
    Duplicate(String),
    /// Another tool is the submission already.
    #[error("both `{0}` and `{1}` declare themselves the submission; keep one")]
    TwoSubmissions(String, String),
    /// Providers refuse the name.
    #[error("`{0}` cannot name a tool; use 1 to 64 ASCII letters, digits, `_` or `-`")]
    Name(String),
    /// The schema of the arguments cannot be used.
    #[error("the schema of the tool `{tool}` cannot be used: {problem}")]
    Schema {
        /// The tool's name.
        tool: String,
        /// What is wrong with it.
        problem: String,
    },
}

/// A tool's infrastructure failed, which no model can repair.
#[derive(Debug, thiserror::Error)]
#[error("the tool `{tool}` is broken: {cause}")]
pub struct BrokenTool {
    /// The tool's name.
    pub tool: String,
    /// What went wrong.
    pub cause: BoxError,
}
