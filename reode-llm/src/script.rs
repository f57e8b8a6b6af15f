//! A backend for tests, which needs no key and no network.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use futures::{StreamExt, stream};

use crate::{Attempt, Backend, CallDelta, Chunk, Chunks, Error, Model, Request, Result, Stop, Usage};

type Answer = dyn Fn(usize, &Request<'_>) -> Turn + Send + Sync;

/// Answers with prepared turns, and records what it was asked. Clones share the turns and the record.
///
/// Its model runs the same checks, retries and budget as any other.
///
/// ```
/// # use reode_llm::*;
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
/// let script = Script::new([Turn::call("weather", r#"{"city": "Oslo"}"#), Turn::text("Cold.")]);
/// let reply = script.model().complete("How is Oslo?").await?;
/// assert_eq!(reply.stop, Stop::ToolUse);
/// assert_eq!(script.requests()[0].messages[0].text(), "How is Oslo?");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Script {
    answer: Arc<Answer>,
    requests: Arc<Mutex<Vec<Request<'static>>>>,
}

impl Script {
    /// Plays the turns in order, one for each attempt, and then fails with [`Error::ScriptEnded`].
    pub fn new<T: Into<Turn>>(turns: impl IntoIterator<Item = T>) -> Self {
        let turns: Vec<Turn> = turns.into_iter().map(Into::into).collect();
        Self::from_fn(move |index, _| turns.get(index).cloned().unwrap_or(Turn::error(Error::ScriptEnded(index + 1))))
    }

    /// Computes each turn from the attempt's number, counted from 0, and its request.
    pub fn from_fn(answer: impl Fn(usize, &Request<'_>) -> Turn + Send + Sync + 'static) -> Self {
        Self { answer: Arc::new(answer), requests: Arc::default() }
    }

    /// A model named `script` that this script answers for. Its price is unknown until you set one.
    pub fn model(&self) -> Model {
        Model::new("script", "script", self.clone())
    }

    /// Every request so far, as it was after clamping.
    pub fn requests(&self) -> Vec<Request<'static>> {
        self.record().clone()
    }

    fn record(&self) -> MutexGuard<'_, Vec<Request<'static>>> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Backend for Script {
    async fn send(&self, attempt: Attempt<'_>) -> Result<Chunks> {
        let index = {
            let mut record = self.record();
            record.push(attempt.request.clone().into_owned());
            record.len() - 1
        };
        let Turn { mut chunks, end, delay } = (self.answer)(index, attempt.request);
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        for chunk in &mut chunks {
            if let Chunk::Call(call @ CallDelta { id: None, name: Some(_), .. }) = chunk {
                call.id = Some(format!("call_{index}_{}", call.index));
            }
        }
        Ok(stream::iter(chunks.into_iter().map(Ok).chain(end.transpose().map(|end| end.map(Chunk::Stop)))).boxed())
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Script").field("requests", &self.record().len()).finish_non_exhaustive()
    }
}

/// One scripted reply. Unless told otherwise it ends cleanly and reports that it used no tokens.
#[derive(Clone, Debug)]
pub struct Turn {
    chunks: Vec<Chunk>,
    end: Result<Option<Stop>>,
    delay: Duration,
}

impl Turn {
    /// Exactly these chunks, with no stop reason or usage added.
    pub fn chunks(chunks: impl IntoIterator<Item = Chunk>) -> Self {
        Self { chunks: chunks.into_iter().collect(), end: Ok(None), delay: Duration::ZERO }
    }

    /// A text. For a structured answer, pass a [`serde_json::Value`].
    pub fn text(text: impl ToString) -> Self {
        Self::chunks([Chunk::Text(text.to_string())]).usage(Usage::default()).stop(Stop::EndTurn)
    }

    /// A tool call. The arguments are a [`serde_json::Value`] or JSON text, which may be broken on purpose.
    pub fn call(tool: impl Into<String>, arguments: impl ToString) -> Self {
        Self::chunks([]).usage(Usage::default()).stop(Stop::EndTurn).and_call(tool, arguments)
    }

    /// A failure before any output.
    pub fn error(error: impl Into<Error>) -> Self {
        Self::chunks([]).then_fail(error)
    }

    /// Adds a call.
    pub fn and_call(mut self, tool: impl Into<String>, arguments: impl ToString) -> Self {
        let index =
            self.chunks.iter().filter(|chunk| matches!(chunk, Chunk::Call(call) if call.name.is_some())).count();
        let (name, arguments) = (Some(tool.into()), arguments.to_string());
        self.chunks.push(Chunk::Call(CallDelta { index, name, arguments, ..CallDelta::default() }));
        self
    }

    /// Sets the usage.
    pub fn usage(mut self, usage: Usage) -> Self {
        self.chunks.retain(|chunk| !matches!(chunk, Chunk::Usage(_)));
        self.chunks.push(Chunk::Usage(usage));
        self
    }

    /// Sets the stop reason.
    pub fn stop(self, stop: Stop) -> Self {
        Self { end: Ok(Some(stop)), ..self }
    }

    /// Fails in place of the stop reason.
    pub fn then_fail(self, error: impl Into<Error>) -> Self {
        Self { end: Err(error.into()), ..self }
    }

    /// Waits before the first chunk.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }
}

impl From<&str> for Turn {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl From<String> for Turn {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}
