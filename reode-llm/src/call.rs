//! One call from start to end: check, clamp, reserve, send, fold, settle, retry.

use async_stream::try_stream;
use futures::{Stream, StreamExt};

use crate::{
    Adjustment, Attempt, Chunk, Effort, Error, Model, Reply, Request, Result, Spent, TimeoutKind, Usage,
    budget::{Estimate, Hold},
    fold::Fold,
    profile::LEAST_THINKING,
};

/// The cap when the provider or a budget needs one and the request has none.
const DEFAULT_MAX_TOKENS: u32 = 32_000;
/// A budget does not lower the cap below this.
const LEAST_MAX_TOKENS: u32 = 256;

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

/// What one attempt owes to the model's budgets. It is paid however the attempt ends, even by being dropped.
struct Tab<'a> {
    model: &'a Model,
    fold: Fold,
    /// The bounds of input and output, until the tab is paid.
    bounds: Option<Usage>,
    _holds: Vec<Hold>,
}

impl<'a> Tab<'a> {
    async fn open(model: &'a Model, request: &mut Request<'_>, adjustments: &mut Vec<Adjustment>) -> Result<Self> {
        let (mut holds, mut bounds) = (Vec::new(), None);
        if !model.0.budgets.is_empty() {
            let asked = request.max_tokens.unwrap_or(u32::MAX);
            let thinking = if model.profile().budgets_thinking(request) { LEAST_THINKING } else { 0 };
            let mut call = Estimate {
                price: model.profile().price.as_ref(),
                input: request.input_bound().min(model.profile().context.map_or(u64::MAX, u64::from)),
                output: asked,
                least_output: LEAST_MAX_TOKENS + thinking,
            };
            for budget in &model.0.budgets {
                holds.extend(budget.reserve(&mut call).await?);
            }
            if call.output < asked {
                request.max_tokens = Some(call.output);
                adjustments.push(Adjustment::Budgeted { asked, limit: call.output });
            }
            bounds = Some(Usage::new(call.input, call.output.into()));
        }
        Ok(Self { model, fold: Fold::default(), bounds, _holds: holds })
    }

    fn close(mut self, failure: Option<&Error>) -> Fold {
        // A provider that fell silent may have been at work; one that refused was not.
        let refused = failure.is_some_and(|error| !matches!(error, Error::Timeout { kind: TimeoutKind::Idle, .. }));
        if refused && !self.fold.has_output() && self.fold.usage.is_none() {
            self.bounds = None;
        }
        self.pay();
        std::mem::take(&mut self.fold)
    }

    fn pay(&mut self) {
        let Some(bounds) = self.bounds.take() else { return };
        let mut usage = self.fold.usage.unwrap_or_default();
        if self.fold.usage.is_none() || self.fold.stop.is_none() {
            if usage.prompt_tokens() == 0 {
                usage.input_tokens = bounds.input_tokens;
            }
            usage.output_tokens = usage.output_tokens.max(self.fold.written.min(bounds.output_tokens));
        }
        let spent = Spent { usage, cost: self.model.profile().price.as_ref().map(|price| price.cost(usage)) };
        self.model.0.budgets.iter().for_each(|budget| budget.charge(spent));
    }
}

impl Drop for Tab<'_> {
    fn drop(&mut self) {
        self.pay();
    }
}
