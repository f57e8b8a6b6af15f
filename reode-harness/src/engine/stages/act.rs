//! Runs one call.

use std::{borrow::Cow, sync::Arc, time::Duration};

use reode_llm::{Content, ToolCall, ToolResult};
use reode_tools::BrokenTool;

use super::Changes;
use crate::engine::{
    Actor, Error, Event, Explanation, Origin, Stage,
    live::{CALLER, Cx},
    settings::ActSettings,
    state::{Change, Kind},
    text,
};

const MOST_RESULT_BYTES: usize = 100_000;

pub(crate) struct ActStage {
    pub max_parallel_calls: usize,
    timeout: Option<Duration>,
    max_result_bytes: usize,
    actor: Option<Box<dyn Actor>>,
}

impl ActStage {
    pub fn new(settings: ActSettings, actor: Option<Box<dyn Actor>>, window: u64, told: &mut Explanation) -> Self {
        let ActSettings { max_parallel_calls, tool_timeout_seconds, max_result_bytes } = settings;
        let max_result_bytes = max_result_bytes.map(|bytes| bytes as usize).unwrap_or_else(|| {
            let bytes = text::bytes_in(window / 4).min(MOST_RESULT_BYTES);
            told.set("max_result_bytes", &bytes, Origin::Default, Stage::Act);
            bytes
        });
        let timeout = tool_timeout_seconds.map(Duration::from_secs_f64);
        Self { max_parallel_calls: max_parallel_calls as usize, timeout, max_result_bytes, actor }
    }

    pub async fn run(&self, cx: &Cx, call: usize) -> Changes {
        let Some(written) = cx.call(call) else { return Ok(Vec::new()) };
        let kind = cx.calls()[call].kind;
        let whole =
            if matches!(kind, Kind::Part | Kind::Submit) { cx.joined(written) } else { Ok(Cow::Borrowed(written)) };
        let mut changes = Vec::with_capacity(1);
        cx.emit(|| Event::Call(whole.as_deref().ok().filter(|_| kind == Kind::Submit).unwrap_or(written).clone()));
        let result = match whole {
            Err(refusal) => refusal,
            Ok(_) if kind == Kind::Part => {
                changes.push(Change::Part(written.arguments.parse().unwrap_or_default()));
                written.result("The batch is saved. Go on with the next, and give the last one to the submission tool.")
            }
            Ok(whole) => self.timed(cx, &whole).await?,
        };
        cx.emit(|| Event::Result(result.clone()));
        changes.push(Change::Result { call, result });
        Ok(changes)
    }

    async fn timed(&self, cx: &Cx, call: &ToolCall) -> Result<ToolResult, Error> {
        let answer = CALLER.scope((Arc::clone(&cx.live), cx.session.clone()), self.answer(cx, call));
        let mut result = match self.timeout {
            None => answer.await?,
            Some(limit) => Box::pin(tokio::time::timeout(limit, answer))
                .await
                .unwrap_or_else(|_| Ok(call.error(format!("This call was stopped after {limit:?}."))))?,
        };
        let blind = cx.engine().model.model.profile().text_only;
        let share = self.max_result_bytes / result.content.iter().filter_map(Content::as_text).count().max(1);
        let too_long =
            result.content.iter().filter_map(Content::as_text).map(str::len).sum::<usize>() > self.max_result_bytes;
        for content in &mut result.content {
            match content {
                Content::Text(text) if too_long => *text = text::clip(text, share).into_owned(),
                Content::Image(_) if blind => *content = "[An image, which you cannot see.]".into(),
                _ => {}
            }
        }
        Ok(result)
    }

    async fn answer(&self, cx: &Cx, call: &ToolCall) -> Result<ToolResult, Error> {
        let stage = &cx.engine().tool;
        let Some(actor) = self.actor.as_ref().filter(|_| stage.is_connected(&call.name)) else {
            return Ok(stage.tools.call(call).await?);
        };
        match actor.act(call, &stage.tools).await {
            Ok(result) => Ok(ToolResult { call_id: call.id.clone(), ..result }),
            Err(error) => {
                Err(error.downcast::<BrokenTool>().map_or_else(Stage::Act.failed(), |broken| (*broken).into()))
            }
        }
    }
}
