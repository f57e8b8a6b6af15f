//! Calls the model. Streamed and plain runs differ only in whether somebody listens.

use futures::StreamExt;
use reode_llm::{Budget, Effort, Error, FaultKind, Limit, Model, Reply, Request, Retry, Stop};

use super::{Changes, tool::ToolStage};
use crate::engine::{
    BuildError, Event, Explanation, Origin, Stage,
    live::Cx,
    settings::ModelSettings,
    state::{Change, Flaw},
};

pub(crate) struct ModelStage {
    pub model: Model,
    /// Shared with other runs.
    pub budget: Option<Budget>,
    /// Of each run by itself.
    pub limits: Vec<Limit>,
    max_tokens: Option<u32>,
    temperature: Option<f64>,
    effort: Option<Effort>,
    cache: bool,
}

impl ModelStage {
    pub fn new(
        settings: ModelSettings,
        model: Model,
        budget: Option<Budget>,
        tools: &ToolStage,
        told: &mut Explanation,
    ) -> Result<Self, BuildError> {
        let ModelSettings { mut max_tokens, temperature, effort, cache, transport_retries, budget_usd, budget_tokens } =
            settings;
        if let Some(limit) = model.profile().max_output.filter(|limit| max_tokens > Some(*limit)) {
            max_tokens = Some(limit);
            told.set("max_tokens", &limit, Origin::Model, Stage::Model);
        }
        let model = transport_retries.into_iter().fold(model, |model, retries| {
            let retry = Retry { retries, ..model.retry() };
            model.with_retry(retry)
        });
        let money = budget_usd.map(TryInto::try_into).transpose()?.map(Limit::Money);
        let limits = money.into_iter().chain(budget_tokens.map(Limit::Tokens)).collect();
        let stage = Self { model, budget, limits, max_tokens, temperature, effort, cache };
        let charged = stage.budgets().try_fold(stage.model.clone(), |model, budget| model.with_budget(&budget))?;
        charged.check(&stage.tune(Request::new(&[])).tools(tools.specs(true)))?;
        Ok(stage)
    }

    /// Budgets like those of a run, to check beforehand that a model has the price that they need.
    pub fn budgets(&self) -> impl Iterator<Item = Budget> {
        self.limits.iter().copied().map(Budget::new).chain(self.budget.clone())
    }

    fn tune<'a>(&self, request: Request<'a>) -> Request<'a> {
        request.max_tokens(self.max_tokens).temperature(self.temperature).effort(self.effort).cache(self.cache)
    }

    pub async fn run(&self, cx: &Cx) -> Changes {
        let tools = cx.engine().tool.specs(cx.parts.is_some());
        let request = self.tune(Request::new(&cx.messages).system(cx.system.as_str()).tools(tools));
        let mut stream = cx.live.model()?.stream_with_restarts(request);
        while let Some(Ok(chunk)) = stream.next().await {
            cx.emit(|| Event::Chunk(chunk));
        }
        Ok(match stream.reply().await {
            Ok(reply) => replied(reply, None),
            Err(Error::Arguments(bad)) => {
                let problem = bad.to_string();
                replied(bad.reply, Some((bad.tool, problem)))
            }
            Err(Error::Provider(fault)) if fault.kind == FaultKind::ContextOverflow => {
                vec![Change::Overflow { window: fault.context.map_or(cx.tokens, |known| cx.tokens.min(known.into())) }]
            }
            Err(error) => return Err(error.into()),
        })
    }
}

/// `broken` is the tool of a call that cannot be run, and what is wrong with it.
fn replied(reply: Reply, broken: Option<(String, String)>) -> Vec<Change> {
    let flaw = match reply.stop {
        Stop::MaxTokens | Stop::ContextWindow => Some(Flaw::CutOff(broken.map(|(tool, _)| tool))),
        Stop::Refusal => Some(Flaw::Refused),
        _ => broken.map(|(_, problem)| Flaw::BadArguments(problem)),
    };
    let tokens = if reply.usage.prompt_tokens() > 0 { reply.usage.total_tokens() } else { 0 };
    let full = (reply.stop == Stop::ContextWindow && tokens > 0).then_some(Change::Overflow { window: tokens });
    let mut changes = Vec::with_capacity(2);
    changes.extend((reply.retries > 0).then_some(Change::Resent(reply.retries)));
    changes.push(Change::Reply { message: reply.into(), tokens, flaw });
    changes.extend(full);
    changes
}
