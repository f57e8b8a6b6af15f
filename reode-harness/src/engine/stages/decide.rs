//! The one owner of termination: after each reply, the run goes on or gets its end.

use std::hash::{DefaultHasher, Hash, Hasher};

use reode_judge::Grader;
use reode_llm::{Content, Message};

use super::{Changes, judging::Judging, model::ModelStage};
use crate::engine::{
    Advice, BuildError, Decider, End, Explanation, Limit, Stage,
    live::Cx,
    output::SUBMIT_PART,
    settings::DecideSettings,
    state::{Change, Flaw, Kind, Round, Status, Streaks},
};

/// The round of identical calls in which the model is told so, even though the results differ.
const IDENTICAL_NOTICED: u32 = 3;

pub(crate) struct DecideStage {
    max_rounds: u32,
    max_cutoffs: u32,
    max_repeats: u32,
    max_tool_failures: u32,
    max_denials: u32,
    judging: Judging,
    decider: Option<Box<dyn Decider>>,
}

impl DecideStage {
    pub fn new(
        settings: DecideSettings,
        judge: Option<Grader>,
        decider: Option<Box<dyn Decider>>,
        model: &ModelStage,
        told: &mut Explanation,
    ) -> Result<Self, BuildError> {
        let DecideSettings { max_rounds, quality_retries, max_cutoffs, max_repeats, max_tool_failures, max_denials } =
            settings;
        let judging = Judging::new(quality_retries, judge, model, told)?;
        Ok(Self { max_rounds, max_cutoffs, max_repeats, max_tool_failures, max_denials, judging, decider })
    }

    pub async fn run(&self, cx: &Cx) -> Changes {
        let Some(round) = &cx.round else { return Ok(Vec::new()) };
        let submission = cx.each_call().find(|(_, call, _)| call.kind == Kind::Submit);
        match (&round.flaw, submission) {
            (Some(Flaw::Refused), _) => Ok(end(End::Blocked("the model, or its provider's filter, refused".into()))),
            (Some(Flaw::CutOff(tool)), _) => Ok(self.cut_off(cx, tool.as_deref())),
            (Some(Flaw::BadArguments(problem)), _) => {
                let note = format!("No call of your reply was run: {problem}. Make the calls again.");
                self.tool_round(cx, round, Vec::new(), Some(note)).await
            }
            (None, None) if round.calls.is_empty() => Box::pin(self.judging.text(cx)).await,
            (None, None) => self.tool_round(cx, round, Vec::new(), None).await,
            (None, Some((index, call, written))) => {
                let failed = |status: &Status| matches!(status, Status::Done(result) if result.is_error);
                let refusal = match (&call.status, cx.joined(written)) {
                    (Status::Done(result), Ok(whole)) if round.passed && round.denial.is_none() => {
                        return Ok(self.judging.committed(cx, &whole, result));
                    }
                    (Status::Done(_), _) => None,
                    (_, Err(refusal)) => Some(refusal),
                    _ if round.calls.iter().any(|other| failed(&other.status)) => {
                        Some(written.error("Nothing was submitted, because another call of this reply failed."))
                    }
                    (_, Ok(whole)) => return Box::pin(self.judging.submission(cx, index, &whole)).await,
                };
                let refused = Vec::from_iter(refusal.map(|result| Change::Result { call: index, result }));
                self.tool_round(cx, round, refused, None).await
            }
        }
    }

    /// Asks for less at a time. What was cut off is never taken for an answer.
    fn cut_off(&self, cx: &Cx, tool: Option<&str>) -> Vec<Change> {
        let submit = cx.engine().tool.submit.as_ref().map(|submit| submit.spec.name());
        let (mut batches, mut text) = (false, String::new());
        let advice = match (tool, submit) {
            (Some(tool), _) if Some(tool) != submit && tool != SUBMIT_PART => {
                "Do the same work in several smaller calls.".to_owned()
            }
            (_, Some(submit)) => {
                batches = true;
                format!(
                    "Give your answer in smaller batches, one in each reply: call `{SUBMIT_PART}` with each batch but \
                     the last, then `{submit}` with the last. Batches that were saved are kept; do not repeat them."
                )
            }
            (_, None) => {
                text = cx.messages.last().map(Message::text).unwrap_or_default();
                "Go on exactly where it stopped, and repeat nothing.".to_owned()
            }
        };
        let next = match cx.streaks.cutoffs < self.max_cutoffs {
            true => Change::Close(Some(format!(
                "Your reply was cut off by the token limit, and no call of it was run. {advice}"
            ))),
            false => Change::End(End::Limit(Limit::OutputTokens)),
        };
        vec![Change::CutOff { batches, text }, next]
    }

    async fn tool_round(&self, cx: &Cx, round: &Round, mut changes: Vec<Change>, note: Option<String>) -> Changes {
        if cx.last_turn {
            changes.push(Change::End(End::Limit(Limit::Rounds)));
            return Ok(changes);
        }
        let (seen, streaks) = tally(cx);
        let rounds = cx.counts.tool_rounds + 1;
        changes.push(Change::ToolRound { seen, streaks, last: rounds >= self.max_rounds });
        let mut ending = match &round.denial {
            Some(denial) if cx.counts.denials > self.max_denials => Some(End::Blocked(denial.clone())),
            _ if streaks.failures > self.max_tool_failures => Some(End::Limit(Limit::ToolFailures)),
            _ if streaks.stale > self.max_repeats => Some(End::Limit(Limit::Repeats)),
            _ => None,
        };
        let mut notes = Vec::from_iter(note);
        if streaks.stale > 0 {
            notes.push("You made these calls before, and got the same results. Do something else, or answer.".into());
        } else if streaks.identical == IDENTICAL_NOTICED {
            notes.push("You keep making the very same calls. Go on only if each brings you something new.".into());
        }
        if rounds >= self.max_rounds {
            notes.push("Your rounds of tool calls are used up. Give your answer now.".into());
        }
        if let (Some(decider), None) = (&self.decider, &ending) {
            let messages = Vec::from_iter(cx.messages.iter().cloned().chain(cx.results()));
            let counts = crate::Counts { tool_rounds: rounds, ..cx.counts };
            match decider.decide(&messages, counts).await.map_err(Stage::Decide.failed())? {
                Advice::Proceed => {}
                Advice::Tell(note) => notes.push(note),
                Advice::Stop(reason) => ending = Some(End::Blocked(reason)),
            }
        }
        changes.push(ending.map_or_else(|| Change::Close((!notes.is_empty()).then(|| notes.join("\n"))), Change::End));
        Ok(changes)
    }
}

fn end(end: End<serde_json::Value>) -> Vec<Change> {
    vec![Change::End(end)]
}

/// The hashes of the round's calls with their results, where they are new, and the streaks after the round.
fn tally(cx: &Cx) -> (Vec<u64>, Streaks) {
    let (mut new, mut all_calls, mut all_failed) = (Vec::new(), DefaultHasher::new(), true);
    for (_, call, written) in cx.each_call() {
        let mut hasher = DefaultHasher::new();
        (&written.name, &written.arguments).hash(&mut hasher);
        all_calls.write_u64(hasher.finish());
        if let Status::Done(result) = &call.status {
            all_failed &= result.is_error;
            result.content.iter().for_each(|content| match content {
                Content::Text(text) => text.hash(&mut hasher),
                Content::Image(image) => image.base64().hash(&mut hasher),
            });
        }
        new.extend(Some(hasher.finish()).filter(|hash| !cx.seen.contains(hash)));
    }
    let (before, calls, called) = (cx.streaks, all_calls.finish(), !cx.calls().is_empty());
    let streak = |holds: bool, so_far: u32| if holds { so_far.saturating_add(1) } else { 0 };
    let streaks = Streaks {
        cutoffs: 0,
        failures: streak(all_failed, before.failures),
        stale: streak(called && new.is_empty(), before.stale),
        identical: streak(called && calls == before.calls, before.identical).max(1),
        calls,
    };
    (new, streaks)
}
