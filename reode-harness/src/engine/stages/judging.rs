//! Judges an answer before anything is committed.

use reode_judge::{Cause, Finding, Grader, Submission, Verdict};
use reode_llm::{Content, Message, ToolCall, ToolResult};
use serde_json::Value;

use super::{Changes, model::ModelStage};
use crate::engine::{
    BuildError, End, Error, Event, Explanation, Origin, Stage,
    live::Cx,
    state::{Change, NOTE},
    text,
};

pub(super) struct Judging {
    retries: u32,
    judge: Option<Grader>,
}

/// A verdict, or why the budget allowed none.
type Judged = Result<Verdict, String>;

impl Judging {
    pub fn new(
        retries: u32,
        judge: Option<Grader>,
        model: &ModelStage,
        told: &mut Explanation,
    ) -> Result<Self, BuildError> {
        if let Some(judge) = &judge {
            drop(model.budgets().try_fold(judge.clone(), |judge, budget| judge.with_budget(&budget))?);
        }
        if let Some((rubric, panel)) = judge.as_ref().and_then(Grader::settings) {
            let models = Vec::from_iter(panel.models().iter().map(|model| model.name()));
            let criteria = Vec::from_iter(rubric.criteria.iter().map(|criterion| &criterion.name));
            told.set("judge", &models, Origin::Judge, Stage::Decide);
            told.set("criteria", &criteria, Origin::Judge, Stage::Decide);
            told.set("threshold", &rubric.threshold, Origin::Judge, Stage::Decide);
        }
        Ok(Self { retries, judge })
    }

    /// A reply without calls. It is the answer only if none has to be submitted.
    pub async fn text(&self, cx: &Cx) -> Changes {
        let text = cx.draft.clone() + &cx.messages.last().map(Message::text).unwrap_or_default();
        let missing = match &cx.engine().tool.submit {
            Some(submit) => Some(format!("nothing was submitted; call `{}` with your answer", submit.spec.name())),
            None => text.trim().is_empty().then(|| "the answer is empty".to_owned()),
        };
        let (judged, payload) = match missing {
            Some(missing) => (Ok(Verdict::Fail(vec![Finding::new("answer", missing)])), Value::Null),
            None => {
                let payload = Value::String(text);
                (self.grade(cx, &payload).await?, payload)
            }
        };
        Ok(match judged {
            Ok(Verdict::Pass) => vec![Change::Verdict(Verdict::Pass), Change::End(End::Accepted(payload))],
            judged => self.refuse(cx, judged, payload, None),
        })
    }

    /// A call of the submission tool. Only a pass lets it run.
    pub async fn submission(&self, cx: &Cx, index: usize, whole: &ToolCall) -> Changes {
        let stage = &cx.engine().tool;
        let Some(submit) = &stage.submit else { return Ok(Vec::new()) };
        let payload = submit.payload(whole.arguments.to_value());
        let judged = match (submit.check(&payload), stage.tools.check(whole)) {
            (Err(error), _) => Ok(Verdict::Unjudged(error.to_string())),
            (Ok(findings), _) if !findings.is_empty() => Ok(Verdict::Fail(findings)),
            (_, Err(refusal)) => Ok(refused_by(whole, &refusal)),
            _ => self.grade(cx, &payload).await?,
        };
        Ok(match judged {
            Ok(Verdict::Pass) => vec![Change::Verdict(Verdict::Pass)],
            judged => self.refuse(cx, judged, payload, Some((index, whole))),
        })
    }

    /// What the submission tool said to a payload that had passed.
    pub fn committed(&self, cx: &Cx, whole: &ToolCall, result: &ToolResult) -> Vec<Change> {
        let arguments = whole.arguments.to_value();
        let payload = cx.engine().tool.submit.iter().fold(arguments, |arguments, submit| submit.payload(arguments));
        match result.is_error {
            false => vec![Change::End(End::Accepted(payload))],
            true => self.refuse(cx, Ok(refused_by(whole, result)), payload, None),
        }
    }

    async fn grade(&self, cx: &Cx, payload: &Value) -> Result<Judged, Error> {
        let Some(judge) = &self.judge else { return Ok(Ok(Verdict::Pass)) };
        let judge = cx.live.budgets().iter().try_fold(judge.clone(), Grader::with_budget)?;
        let task =
            [cx.engine().prompt.instructions.as_str(), &cx.task().map(Message::text).unwrap_or_default()].join("\n\n");
        let grading = judge.grade(&Submission::new(task.trim(), payload.clone()).evidence(evidence(cx))).await;
        cx.emit(|| Event::Graded(grading.clone()));
        Ok(match (grading.verdict, grading.cause) {
            (Verdict::Unjudged(cause), Some(Cause::Budget)) => Err(cause),
            (verdict, _) => Ok(verdict),
        })
    }

    /// Gives the feedback as the result of the `call`, or else as a note, and ends the run if no retry is left.
    fn refuse(&self, cx: &Cx, judged: Judged, payload: Value, call: Option<(usize, &ToolCall)>) -> Vec<Change> {
        let verdict = match judged {
            Ok(verdict) => verdict,
            Err(cause) => return vec![Change::End(End::OutOfBudget(cause))],
        };
        let retries = matches!(verdict, Verdict::Fail(_)) && cx.counts.quality_retries < self.retries;
        let advice = match &cx.parts {
            _ if !retries => "",
            Some(parts) if !parts.is_empty() => {
                "\nYour batches were discarded. Correct the answer and give all of it again."
            }
            _ => "\nCorrect it, and give your whole answer again.",
        };
        let mut feedback = Some(format!("Your answer was not accepted. It {verdict}{advice}"));
        let mut changes = vec![Change::Verdict(verdict.clone())];
        if let Some((call, written)) = call {
            changes.extend(feedback.take().map(|feedback| Change::Result { call, result: written.error(feedback) }));
        }
        match verdict {
            Verdict::Unjudged(cause) => changes.push(Change::End(End::Unjudged { cause, payload })),
            _ if retries => changes.extend([Change::QualityRetry, Change::Close(feedback)]),
            verdict => changes.push(Change::End(End::Rejected { verdict, payload })),
        }
        changes
    }
}

fn refused_by(call: &ToolCall, result: &ToolResult) -> Verdict {
    Verdict::Fail(vec![Finding::new(&call.name, result.text())])
}

/// All that the model was shown and did not write itself. Its remarks and the feedback on earlier answers are not in it.
fn evidence(cx: &Cx) -> Vec<Content> {
    let (tools, task) = (&cx.engine().tool, cx.head.end - 1);
    let (mut evidence, mut reply) = (Vec::new(), None);
    let open = Vec::from_iter(cx.results());
    for (at, message) in cx.messages.iter().chain(&open).enumerate() {
        let content = text::content(message).iter().cloned();
        match message {
            Message::Assistant { .. } => reply = Some(message),
            Message::User(_) if at == task => evidence.extend(content.filter(|content| content.as_image().is_some())),
            // The message after the task can only be the summary of what was compacted.
            Message::User(_) if at != task + 1 && message.text().starts_with(NOTE) => {}
            Message::User(_) => evidence.extend(content),
            Message::Tool(result) => {
                let call = reply.into_iter().flat_map(Message::tool_calls).find(|call| call.id == result.call_id);
                let is_work = |call: &&ToolCall| tools.tools.get(&call.name).is_some_and(|tool| !tool.is_submission());
                if let Some(call) = call.filter(is_work) {
                    evidence.push(format!("`{}` with {} gave:\n{}", call.name, call.arguments, message.text()).into());
                    evidence.extend(content.filter(|content| content.as_image().is_some()));
                }
            }
        }
    }
    evidence
}
