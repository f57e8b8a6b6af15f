//! The handle through which every call is made.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::{
    Backend, Budget, Extracted, OutputSpec, Price, Profile, Reply, ReplyStream, Request, Result, Retry, Timeouts,
    ceiling::Learned,
};

/// A model bound to its provider. Clones are cheap, and share connections and learned limits.
///
/// Calls need a tokio runtime with its timer enabled. Dropping a call's future or stream cancels the request.
#[derive(Clone, Debug)]
pub struct Model(pub(crate) Arc<Inner>);

#[derive(Clone, Debug)]
pub(crate) struct Inner {
    name: String,
    origin: String,
    profile: Profile,
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) learned: Arc<Learned>,
    pub(crate) budgets: Vec<Budget>,
    pub(crate) retry: Retry,
    pub(crate) timeouts: Timeouts,
}

impl Model {
    /// A model on a backend of your own, with a [`Profile`] in which nothing is known.
    pub fn new(provider: &str, id: &str, backend: impl Backend) -> Self {
        Self(Arc::new(Inner {
            name: id.into(),
            origin: format!("{provider}/{id}"),
            profile: Profile::default(),
            backend: Arc::new(backend),
            learned: Arc::default(),
            budgets: Vec::new(),
            retry: Retry::default(),
            timeouts: Timeouts::default(),
        }))
    }

    /// Finds the provider, dialect, address and key from the name, as [`Providers::model`](crate::Providers::model)
    /// describes. Nothing is sent yet.
    ///
    /// ```
    /// let error = reode_llm::Model::from_env("cluade-sonnet-4-6").unwrap_err();
    /// assert!(error.to_string().contains("Did you mean `claude-sonnet-4-6`?"));
    /// ```
    #[cfg(feature = "http")]
    pub fn from_env(name: &str) -> Result<Self> {
        crate::Providers::from_env()?.model(name)
    }

    fn with(mut self, change: impl FnOnce(&mut Inner)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// Sets the name by which errors and reports call the model. What is sent does not change.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        self.with(|model| model.name = name.into())
    }

    /// Replaces the facts about the model.
    pub fn with_profile(self, profile: Profile) -> Self {
        self.with(|model| model.profile = profile)
    }

    /// Sets the price.
    pub fn with_price(self, price: Price) -> Self {
        self.with(|model| model.profile.price = Some(price))
    }

    /// Sets when transient errors are retried.
    pub fn with_retry(self, retry: Retry) -> Self {
        self.with(|model| model.retry = retry)
    }

    /// Sets the time-outs.
    pub fn with_timeouts(self, timeouts: Timeouts) -> Self {
        self.with(|model| model.timeouts = timeouts)
    }

    /// Charges every call to `budget`, as well as to the budgets that the model already has.
    /// Fails if the budget limits money and the model's price is unknown.
    pub fn with_budget(self, budget: &Budget) -> Result<Self> {
        budget.check_price(self.name(), self.profile().price.as_ref())?;
        Ok(self.with(|model| {
            if let Err(place) = model.budgets.binary_search_by_key(&budget.identity(), Budget::identity) {
                model.budgets.insert(place, budget.clone());
            }
        }))
    }

    /// The name as it was given.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The model as `provider/model`.
    pub fn origin(&self) -> &str {
        &self.0.origin
    }

    /// The provider's name.
    pub fn provider(&self) -> &str {
        self.origin().split_once('/').unwrap_or_default().0
    }

    /// The name as the provider spells it.
    pub fn id(&self) -> &str {
        self.origin().split_once('/').unwrap_or_default().1
    }

    /// Where requests go, without credentials; `None` for a backend that has no address.
    pub fn url(&self) -> Option<&str> {
        self.0.backend.url()
    }

    /// The facts about the model.
    pub fn profile(&self) -> &Profile {
        &self.0.profile
    }

    /// When transient errors are retried.
    ///
    /// ```
    /// # use reode_llm::*;
    /// assert_eq!(Script::new(["Hello"]).model().with_retry(Retry::never()).retry().retries, 0);
    /// ```
    pub fn retry(&self) -> Retry {
        self.0.retry
    }

    /// Fails if the model cannot honour the request's settings or tools. Every call does this first; do it
    /// yourself, with no messages, to refuse a bad configuration at start-up.
    pub fn check(&self, request: &Request<'_>) -> Result<()> {
        self.0.budgets.iter().try_for_each(|budget| budget.check_price(self.name(), self.profile().price.as_ref()))?;
        self.profile().check(self.name(), request)
    }

    /// Streams a reply. A transient error is retried only until the first output, so nothing comes twice.
    ///
    /// ```
    /// # use reode_llm::*;
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
    /// # let model = Script::new(["Hello"]).model();
    /// let mut stream = model.stream("Hi");
    /// while let Some(chunk) = stream.chunk().await? {
    ///     if let Chunk::Text(text) = chunk {
    ///         print!("{text}");
    ///     }
    /// }
    /// assert_eq!(stream.reply().await?.stop, Stop::EndTurn);
    /// # Ok(()) }
    /// ```
    pub fn stream<'a>(&self, request: impl Into<Request<'a>>) -> ReplyStream<'a> {
        ReplyStream::new(self, request.into(), false)
    }

    /// Streams a reply, and retries even after output has begun. [`Chunk::Restart`](crate::Chunk::Restart) then
    /// tells the caller to discard what came before.
    pub fn stream_with_restarts<'a>(&self, request: impl Into<Request<'a>>) -> ReplyStream<'a> {
        ReplyStream::new(self, request.into(), true)
    }

    /// The whole reply: the chunks of [`stream_with_restarts`](Self::stream_with_restarts), folded.
    pub async fn complete<'a>(&self, request: impl Into<Request<'a>>) -> Result<Reply> {
        self.stream_with_restarts(request).reply().await
    }

    /// Asks for an answer of the type `T`, as [`OutputSpec`] describes.
    ///
    /// ```
    /// # use reode_llm::*;
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct City {
    ///     name: String,
    /// }
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
    /// # let model = Script::new([r#"{"name": "Seoul"}"#]).model();
    /// let city = model.extract::<City>("What is the capital of South Korea?").await?.value;
    /// assert_eq!(city.name, "Seoul");
    /// # Ok(()) }
    /// ```
    pub async fn extract<'a, T>(&self, request: impl Into<Request<'a>>) -> Result<Extracted<T>>
    where
        T: DeserializeOwned + JsonSchema,
    {
        let output = OutputSpec::of::<T>();
        let reply = self.complete(request.into().output(output.clone())).await?;
        Ok(Extracted { value: output.parse(&reply)?, reply })
    }
}
