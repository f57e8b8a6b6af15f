//! One call from start to end: check, clamp, reserve, send, fold, settle, retry.

use async_stream::try_stream;
use futures::{Stream, StreamExt};

use crate::{Adjustment, Attempt, Chunk, Effort, Error, Model, Reply, Request, Result, tab::Tab};

/// The cap when the provider or a budget needs one and the request has none.
const DEFAULT_MAX_TOKENS: u32 = 32_000;

pub(crate) enum Event {
    Chunk(Chunk),
    Done(Box<Reply>),
}

pub(crate) fn run(model: Model, mut request: Request<'_>, restarts: bool) -> impl Stream<Item = Result<Event>> + Send {
    try_stream! {
        model.check(&request)?;
        if request.messages.is_empty() {
            Err(Error::Request("there is no message to answer".into()))?;
        }
        let thinking_off = model.profile().must_stop_thinking(&request).then_some(Adjustment::ThinkingOff);
        if thinking_off.is_some() {
            request.effort = Some(Effort::Off);
        }
        let (asked, mut retried, mut relearned) = (request.max_tokens, 0, false);
        loop {
            let mut adjustments = Vec::from_iter(thinking_off);
            request.max_tokens = clamp(&model, &request, asked, &mut adjustments);
            let mut tab = Tab::open(&model, &mut request, &mut adjustments).await?;
            let attempt = Attempt { request: &request, profile: model.profile(), origin: model.origin(), timeouts: model.0.timeouts };
            let failure = match model.0.backend.send(attempt).await {
                Err(error) => Some(error),
                Ok(mut chunks) => loop {
                    let Some(next) = chunks.next().await else { break None };
                    match next.and_then(|chunk| tab.fold.push(&chunk).map(|()| chunk)) {
                        Ok(chunk) => yield Event::Chunk(chunk),
                        Err(error) => break Some(error),
                    }
                },
            };
            let fold = tab.close(failure.as_ref());
            let shown = fold.has_output();
            let error = match failure.map_or_else(|| fold.finish(&model, adjustments, retried), Err) {
                Ok(reply) => {
                    yield Event::Done(Box::new(reply));
                    break;
                }
                Err(error) => error,
            };
            if !shown && !relearned && model.0.learned.learn(&error, request.max_tokens) {
                relearned = true;
                continue;
            }
            let pause = model.0.retry.pause(&error, retried).filter(|_| restarts || !shown).ok_or_else(|| error.clone())?;
            retried += 1;
            tracing::warn!(%error, ?pause, retried, "retrying a call to a model");
            if shown {
                yield Event::Chunk(Chunk::Restart);
            }
            tokio::time::sleep(pause).await;
        }
    }
}

fn clamp(model: &Model, request: &Request<'_>, asked: Option<u32>, adjustments: &mut Vec<Adjustment>) -> Option<u32> {
    let needed = model.0.backend.needs_max_tokens() || model.0.budgets.iter().any(|budget| budget.limit().is_some());
    let wanted = asked.or(needed.then_some(DEFAULT_MAX_TOKENS))?;
    let limit = model.0.learned.ceiling(model.profile(), request);
    adjustments.extend(asked.filter(|asked| *asked > limit).map(|asked| Adjustment::Clamped { asked, limit }));
    Some(wanted.min(limit))
}
