//! Puts retrieved passages into the first request, and keeps every request inside the window.

use std::sync::Arc;

use futures::future::try_join_all;
use reode_llm::{Message, Model};
use reode_tools::Retriever;

use super::{Changes, model::ModelStage, summary::summarise};
use crate::engine::{
    BuildError, Compactor, End, Error, Explanation, Limit, Origin, Stage, live::Cx, settings::ContextSettings,
    state::Change, text,
};

/// For a model whose window is not known. If it is smaller, the provider's refusal tells.
const ASSUMED_WINDOW: u32 = 128_000;
/// Refusals in a row, each answered by compacting further.
const MOST_OVERFLOWS: u32 = 3;

pub(crate) struct ContextStage {
    pub window: u64,
    compact_at: f64,
    retrievers: Vec<Arc<dyn Retriever>>,
    summary_model: Option<Model>,
    compactor: Option<Box<dyn Compactor>>,
}

impl ContextStage {
    pub fn new(
        ContextSettings { context_window, compact_at }: ContextSettings,
        model: &ModelStage,
        retrievers: Vec<Arc<dyn Retriever>>,
        summary_model: Option<Model>,
        compactor: Option<Box<dyn Compactor>>,
        told: &mut Explanation,
    ) -> Result<Self, BuildError> {
        let known = model.model.profile().context;
        let window = context_window.into_iter().chain(known).min().unwrap_or(ASSUMED_WINDOW);
        if context_window != Some(window) {
            let origin = if known.is_some() { Origin::Model } else { Origin::Default };
            told.set("context_window", &window, origin, Stage::Context);
        }
        if let Some(summary_model) = &summary_model {
            model.budgets().try_fold(summary_model.clone(), |model, budget| model.with_budget(&budget))?;
        }
        Ok(Self { window: window.into(), compact_at, retrievers, summary_model, compactor })
    }

    pub async fn run(&self, cx: &Cx) -> Changes {
        let window = cx.window.map_or(self.window, |learned| learned.min(self.window));
        let is_full = |tokens: u64| tokens as f64 >= window as f64 * self.compact_at;
        if cx.retrieved || self.retrievers.is_empty() {
            let compacts = is_full(cx.tokens) || cx.overflows > 0;
            return if compacts { Box::pin(self.compact(cx, window)).await } else { Ok(Vec::new()) };
        }
        let passages = Box::pin(self.retrieve(cx)).await?;
        let tokens = cx.tokens + text::tokens_in(passages.as_ref().map_or(0, String::len));
        let mut changes = if is_full(tokens) { Box::pin(self.compact(cx, window)).await? } else { Vec::new() };
        changes.push(Change::Passages(passages));
        Ok(changes)
    }

    async fn retrieve(&self, cx: &Cx) -> Result<Option<String>, Error> {
        let query = cx.task().map(Message::text).unwrap_or_default();
        let found = try_join_all(self.retrievers.iter().map(|retriever| retriever.retrieve(&query))).await?;
        let passages = String::from_iter(found.iter().flatten().map(|passage| format!("\n\n{passage}")));
        Ok((!passages.is_empty()).then(|| format!("Reference passages for the task that follows:{passages}")))
    }

    /// Replaces the history and the older rounds by a summary.
    async fn compact(&self, cx: &Cx, window: u64) -> Changes {
        let kept_from = self.first_kept(cx, window);
        let (history, rounds) = (&cx.messages[..cx.head.start], &cx.messages[cx.head.end..kept_from]);
        let freed: u64 = history.iter().chain(rounds).map(text::tokens).sum();
        if cx.overflows > MOST_OVERFLOWS || (cx.overflows > 0 && freed == 0) {
            return Ok(vec![Change::End(End::Limit(Limit::Context))]);
        }
        // Otherwise a task that fills the window by itself would have its last summary summarised in every round.
        if cx.overflows == 0 && freed <= window / 8 {
            return Ok(Vec::new());
        }
        let old = [history, rounds].concat();
        let summary = match &self.compactor {
            Some(compactor) => compactor.compact(&old).await.map_err(Stage::Context.failed())?,
            None => {
                let model = self.summary_model.as_ref().unwrap_or(&cx.engine().model.model);
                let room = model.profile().context.map_or(window, |own| window.min(own.into()));
                let summary = summarise(&cx.live.charged(model)?, cx.task(), &old, room).await?;
                text::clip(&summary, text::bytes_in(window / 10)).into_owned()
            }
        };
        Ok(vec![Change::Compacted { summary, kept_from }])
    }

    /// Where the rounds that stay begin. It is always at a reply, so that no call is parted from its result.
    fn first_kept(&self, cx: &Cx, window: u64) -> usize {
        let head: u64 = cx.messages[cx.head.clone()].iter().map(text::tokens).sum();
        // The model has not seen the last results yet, so they stay if they fit at all.
        let mut room = match cx.overflows {
            0 | 1 => (window * 4 / 5).saturating_sub(head + text::tokens_in(cx.system.len())),
            _ => 0,
        };
        let (mut first, mut tokens) = (cx.messages.len(), 0);
        for (at, message) in cx.messages.iter().enumerate().skip(cx.head.end).rev() {
            tokens += text::tokens(message);
            if tokens > room {
                break;
            }
            if matches!(message, Message::Assistant { .. }) {
                (first, room) = (at, room.min((window as f64 * self.compact_at / 3.0) as u64));
            }
        }
        // After a refusal something has to go.
        if cx.overflows > 0 && cx.head.start == 0 && first == cx.head.end { cx.messages.len() } else { first }
    }
}
