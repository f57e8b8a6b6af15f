//! A tool from a closure.

use std::{fmt, pin::Pin, sync::Arc};

use async_trait::async_trait;
use reode_llm::{Arguments, ToolSpec};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{Tool, ToolError, ToolOutput};

type Call = Pin<Box<dyn Future<Output = Result<ToolOutput, ToolError>> + Send>>;
type Start = dyn Fn(&Arguments) -> serde_json::Result<Call> + Send + Sync;

/// A tool whose schema is derived from the argument of a closure. Clones share both.
///
/// ```
/// use reode_tools::{FnTool, Tool, ToolError};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Divide {
///     dividend: i64,
///     divisor: i64,
/// }
///
/// let divide = FnTool::new("divide", "Divides two integers", |Divide { dividend, divisor }| async move {
///     let quotient = dividend.checked_div(divisor).ok_or(ToolError::failed("choose another divisor"))?;
///     Ok(quotient.to_string())
/// });
/// assert!(divide.read_only().is_read_only());
/// ```
#[derive(Clone)]
pub struct FnTool {
    spec: ToolSpec,
    start: Arc<Start>,
    read_only: bool,
    submission: bool,
}

impl FnTool {
    /// A tool whose arguments are the fields of the struct `A`. One that needs a client or a pool takes it through
    /// [`with_state`](Self::with_state).
    pub fn new<A, O, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        run: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        O: Into<ToolOutput>,
        F: Future<Output = Result<O, ToolError>> + Send + 'static,
    {
        Self::with_spec(ToolSpec::of::<A>(name, description), run)
    }

    /// The same, with a clone of `state` for each call. An async closure cannot capture a client or a pool by itself.
    ///
    /// ```
    /// use reode_tools::{Files, FnTool, Toolbox, llm::ToolCall};
    ///
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Count { path: String }
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let folder = tempfile::tempdir()?;
    /// let files = Files::open(folder.path())?;
    /// files.write("a", b"one\ntwo\n")?;
    /// let count = FnTool::with_state("count", "Counts lines", files, async |files, Count { path }| {
    ///     Ok(files.read_text(path)?.lines().count().to_string())
    /// });
    /// let call = ToolCall::new("1", "count", r#"{"path": "a"}"#.parse()?);
    /// assert_eq!(Toolbox::new().with(count)?.call(&call).await?, call.result("2"));
    /// # Ok(()) }
    /// ```
    pub fn with_state<S, A, O, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        state: S,
        run: impl Fn(S, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        S: Clone + Send + Sync + 'static,
        A: DeserializeOwned + JsonSchema,
        O: Into<ToolOutput>,
        F: Future<Output = Result<O, ToolError>> + Send + 'static,
    {
        Self::new(name, description, move |arguments| run(state.clone(), arguments))
    }

    /// A tool whose schema is known only at run time. `A` may be `serde_json::Value`.
    pub fn with_spec<A, O, F>(spec: ToolSpec, run: impl Fn(A) -> F + Send + Sync + 'static) -> Self
    where
        A: DeserializeOwned,
        O: Into<ToolOutput>,
        F: Future<Output = Result<O, ToolError>> + Send + 'static,
    {
        let start = move |arguments: &Arguments| {
            let running = run(arguments.parse()?);
            Ok(Box::pin(async move { running.await.map(Into::into) }) as Call)
        };
        Self { spec, start: Arc::new(start), read_only: false, submission: false }
    }

    /// Declares that it changes nothing. See [`Tool::is_read_only`].
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// Declares that calling it is the commit. See [`Tool::is_submission`].
    #[must_use]
    pub fn submission(self) -> Self {
        Self { submission: true, ..self }
    }
}

#[async_trait]
impl Tool for FnTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_read_only(&self) -> bool {
        self.read_only
    }

    fn is_submission(&self) -> bool {
        self.submission
    }

    async fn call(&self, arguments: &Arguments) -> Result<ToolOutput, ToolError> {
        (self.start)(arguments).map_err(|error| ToolError::Failed(format!("Invalid arguments: {error}")))?.await
    }
}

impl fmt::Debug for FnTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FnTool").field(&self.spec.name()).finish()
    }
}
