//! Reserving one attempt with a model's budgets, and paying for it.

use crate::{
    Adjustment, Error, Model, Request, Result, Spent, TimeoutKind, Usage,
    budget::{Estimate, Hold},
    fold::Fold,
    profile::LEAST_THINKING,
};

/// A budget does not lower the cap below this.
const LEAST_MAX_TOKENS: u32 = 256;

/// What one attempt owes to the model's budgets. It is paid however the attempt ends, even by being dropped.
pub(crate) struct Tab<'a> {
    model: &'a Model,
    pub(crate) fold: Fold,
    /// The bounds of input and output, until the tab is paid.
    bounds: Option<Usage>,
    _holds: Vec<Hold>,
}

impl<'a> Tab<'a> {
    pub(crate) async fn open(
        model: &'a Model,
        request: &mut Request<'_>,
        adjustments: &mut Vec<Adjustment>,
    ) -> Result<Self> {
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

    pub(crate) fn close(mut self, failure: Option<&Error>) -> Fold {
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
