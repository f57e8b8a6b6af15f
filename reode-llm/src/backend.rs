//! The seam between a [`Model`](crate::Model) and whatever answers for it.

use std::fmt::Debug;

use async_trait::async_trait;
use futures::stream::BoxStream;

use crate::{Chunk, Profile, Request, Result, Timeouts};

/// The chunks of one attempt. They must include a [`Chunk::Stop`].
pub type Chunks = BoxStream<'static, Result<Chunk>>;

/// One attempt at a request that has been checked, clamped and reserved.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Attempt<'a> {
    /// What to ask.
    pub request: &'a Request<'a>,
    /// The facts about the model.
    pub profile: &'a Profile,
    /// The model as `provider/model`, to compare with the origin of earlier messages.
    pub origin: &'a str,
    /// The backend keeps the connect and idle time-outs; the model keeps the total one.
    pub timeouts: Timeouts,
}

/// A source of replies. The [`Model`](crate::Model) around it checks, clamps, retries, folds and keeps the budget.
///
/// ```
/// use futures::{StreamExt, stream};
/// use reode_llm::*;
///
/// #[derive(Debug)]
/// struct Echo;
///
/// #[async_trait::async_trait]
/// impl Backend for Echo {
///     async fn send(&self, attempt: Attempt<'_>) -> Result<Chunks> {
///         let text = attempt.request.messages.iter().map(Message::text).collect();
///         Ok(stream::iter([Ok(Chunk::Text(text)), Ok(Chunk::Stop(Stop::EndTurn))]).boxed())
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
/// assert_eq!(Model::new("local", "echo", Echo).complete("Hi").await?.text(), "Hi");
/// # Ok(()) }
/// ```
#[async_trait]
pub trait Backend: Debug + Send + Sync + 'static {
    /// Makes one attempt. Dropping the future or the stream must cancel it.
    async fn send(&self, attempt: Attempt<'_>) -> Result<Chunks>;

    /// Whether every request must have `max_tokens`.
    fn needs_max_tokens(&self) -> bool {
        false
    }

    /// Where requests go, without credentials.
    fn url(&self) -> Option<&str> {
        None
    }
}
