//! The state of a run, and the changes that the stages make to it. The changes are what a journal holds.

use std::{borrow::Cow, collections::HashSet, ops::Range, sync::Arc};

use reode_graph::State;
use reode_judge::Verdict;
use reode_llm::{Arguments, Content, Message, Part, Spent, ToolCall, ToolResult};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Answer, Approval, Counts, End, Explanation, Outcome, live::Live, output::join, text};

/// What begins each message that the engine writes itself.
pub(crate) const NOTE: &str = "[harness] ";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Agent {
    /// Not in a run with a journal of its own, whose nodes capture it.
    #[serde(skip)]
    pub live: Option<Arc<Live>>,
    pub session: Option<String>,
    pub system: String,
    /// What the model is shown.
    pub messages: Vec<Message>,
    /// The passages and the task, which are never compacted.
    pub head: Range<usize>,
    /// The transcript up to the last compaction. It goes on at `messages[fresh]`.
    archive: Vec<Message>,
    fresh: usize,
    pub retrieved: bool,
    /// The size of the next request, as reported and estimated since.
    pub tokens: u64,
    /// The window, once the provider has refused a request as too long.
    pub window: Option<u64>,
    /// Such refusals since the last reply.
    pub overflows: u32,
    /// The last reply, until it has been dealt with.
    pub round: Option<Round>,
    /// The batches of the submission, once the model has been asked for batches.
    pub parts: Option<Map<String, Value>>,
    /// The beginning of a text that was cut off.
    pub draft: String,
    /// Hashes of the calls so far, each with its result.
    pub seen: HashSet<u64>,
    pub streaks: Streaks,
    /// Whether the model has been told that its rounds are used up.
    pub last_turn: bool,
    pub counts: Counts,
    pub spent: Spent,
    pub end: Option<End<Value>>,
}

/// Rounds in a row.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Streaks {
    pub cutoffs: u32,
    pub failures: u32,
    /// Of calls and results that were all seen before.
    pub stale: u32,
    /// Of the very calls of the round before, whose hash is `calls`.
    pub identical: u32,
    pub calls: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Round {
    pub flaw: Option<Flaw>,
    pub calls: Vec<Call>,
    /// Whether the judge has passed the submission among the calls.
    pub passed: bool,
    /// Why the last of the denied calls was denied.
    pub denial: Option<String>,
}

/// Why a reply cannot be used.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Flaw {
    /// By the token limit, in a call to this tool or else in its text.
    CutOff(Option<String>),
    BadArguments(String),
    Refused,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Call {
    /// Its place among the parts of the last message.
    part: usize,
    pub kind: Kind,
    pub status: Status,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Read,
    Write,
    Part,
    Submit,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Unchecked,
    /// By this rule.
    Held(String),
    Allowed,
    Done(ToolResult),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    Settings(Explanation),
    Task {
        content: Vec<Content>,
        session: Option<String>,
    },
    History(Vec<Message>),
    System(String),
    Tools {
        names: Vec<String>,
        tokens: u64,
    },
    Passages(Option<String>),
    Compacted {
        summary: String,
        kept_from: usize,
    },
    Overflow {
        window: u64,
    },
    Reply {
        message: Message,
        tokens: u64,
        flaw: Option<Flaw>,
    },
    Resent(u32),
    Checked {
        call: usize,
        kind: Kind,
        status: Status,
    },
    Denied {
        call: usize,
        reason: String,
    },
    Approved {
        call: usize,
    },
    Result {
        call: usize,
        result: ToolResult,
    },
    Part(Map<String, Value>),
    Verdict(Verdict),
    CutOff {
        batches: bool,
        text: String,
    },
    QualityRetry,
    ToolRound {
        seen: Vec<u64>,
        streaks: Streaks,
        last: bool,
    },
    /// Ends the round, and tells the model what is given.
    Close(Option<String>),
    Spent(Spent),
    End(End<Value>),
}

impl State for Agent {
    type Update = Vec<Change>;

    fn apply(&mut self, changes: Vec<Change>) {
        changes.into_iter().for_each(|change| self.change(change));
    }
}

impl Agent {
    pub fn carrying(live: Arc<Live>) -> Self {
        Self { live: Some(live), ..Self::default() }
    }

    fn change(&mut self, change: Change) {
        match change {
            Change::Settings(_) => {}
            Change::Task { content, session } => {
                self.push(Message::User(content));
                (self.head, self.session) = (0..1, session);
            }
            Change::History(messages) => {
                self.head = messages.len()..messages.len() + 1;
                self.prepend(0, messages);
            }
            Change::System(system) => {
                self.tokens += text::tokens_in(system.len());
                self.system = system;
            }
            Change::Tools { names: _, tokens } => self.tokens += tokens,
            Change::Passages(passages) => {
                self.retrieved = true;
                self.head.end += usize::from(passages.is_some());
                self.prepend(self.head.start, Vec::from_iter(passages.map(Message::user)));
            }
            Change::Compacted { summary, kept_from } => self.compact(&summary, kept_from),
            Change::Overflow { window } => (self.window, self.overflows) = (Some(window), self.overflows + 1),
            Change::Reply { message, tokens, flaw } => self.open(message, tokens, flaw),
            Change::Resent(times) => self.counts.transport_retries += times,
            Change::Checked { call, kind, status } => {
                self.with_call(call, |call| (call.kind, call.status) = (kind, status))
            }
            Change::Denied { call, reason } => self.deny(call, reason),
            Change::Approved { call } => self.with_call(call, |call| call.status = Status::Allowed),
            Change::Result { call, result } => self.with_call(call, |call| call.status = Status::Done(result)),
            Change::Part(part) => _ = join(self.parts.get_or_insert_default(), part),
            Change::Verdict(verdict) => self.round.iter_mut().for_each(|round| round.passed = verdict.passed()),
            Change::CutOff { batches, text } => {
                self.counts.cutoffs += 1;
                self.streaks.cutoffs += 1;
                self.parts = self.parts.take().or(batches.then(Map::new));
                self.draft += &text;
            }
            Change::QualityRetry => {
                self.counts.quality_retries += 1;
                self.streaks.cutoffs = 0;
                self.parts.iter_mut().for_each(Map::clear);
                self.draft.clear();
            }
            Change::ToolRound { seen, streaks, last } => {
                self.counts.tool_rounds += 1;
                self.seen.extend(seen);
                self.draft.clear();
                (self.streaks, self.last_turn) = (streaks, last);
            }
            Change::Close(note) => {
                self.close();
                note.into_iter().for_each(|note| self.push(Message::user(format!("{NOTE}{note}"))));
            }
            // Parallel calls report in the order of the calls, not in that of their ends.
            Change::Spent(spent) if spent.usage.total_tokens() < self.spent.usage.total_tokens() => {}
            Change::Spent(spent) => self.spent = spent,
            Change::End(end) => self.end = Some(end),
        }
    }

    fn push(&mut self, message: Message) {
        self.tokens += text::tokens(&message);
        self.messages.push(message);
    }

    /// Puts messages that are no part of the transcript ahead of the task.
    fn prepend(&mut self, at: usize, messages: Vec<Message>) {
        self.tokens += messages.iter().map(text::tokens).sum::<u64>();
        self.fresh += messages.len();
        self.messages.splice(at..at, messages);
    }

    fn compact(&mut self, summary: &str, kept_from: usize) {
        self.archive.extend_from_slice(&self.messages[self.fresh..]);
        let summary = Message::user(format!("{NOTE}Earlier messages were replaced by this summary:\n\n{summary}"));
        self.tokens += text::tokens(&summary);
        let mut freed: u64 = self.messages.splice(self.head.end..kept_from, [summary]).map(|m| text::tokens(&m)).sum();
        freed += self.messages.drain(..self.head.start).map(|old| text::tokens(&old)).sum::<u64>();
        self.tokens = self.tokens.saturating_sub(freed);
        (self.head, self.fresh) = (0..self.head.len(), self.messages.len());
        // What was read before may have to be read again.
        self.seen.clear();
        self.counts.compactions += 1;
    }

    fn open(&mut self, message: Message, tokens: u64, flaw: Option<Flaw>) {
        let places = text::parts(&message).iter().enumerate().filter(|(_, part)| part.as_call().is_some());
        let calls = places.map(|(part, _)| Call { part, kind: Kind::Write, status: Status::Unchecked }).collect();
        self.round = Some(Round { flaw, calls, passed: false, denial: None });
        self.push(message);
        self.tokens = if tokens > 0 { tokens } else { self.tokens };
        self.overflows = 0;
        self.counts.replies += 1;
    }

    fn deny(&mut self, call: usize, reason: String) {
        let Some(result) = self.call(call).map(|call| call.error(format!("This call was not run: {reason}."))) else {
            return;
        };
        self.with_call(call, |call| call.status = Status::Done(result));
        self.round.iter_mut().for_each(|round| round.denial = Some(reason.clone()));
        self.counts.denials += 1;
    }

    fn with_call(&mut self, call: usize, change: impl FnOnce(&mut Call)) {
        if let Some(call) = self.round.as_mut().and_then(|round| round.calls.get_mut(call)) {
            change(call);
        }
    }

    fn close(&mut self) {
        let (Some(round), reply) = (self.round.take(), self.messages.len().saturating_sub(1)) else { return };
        for Call { part, status, .. } in round.calls {
            let result = match status {
                Status::Done(result) => Some(result),
                _ => text::parts(&self.messages[reply]).get(part).and_then(Part::as_call).map(unfinished),
            };
            result.into_iter().for_each(|result| self.push(result.into()));
        }
    }

    pub fn calls(&self) -> &[Call] {
        self.round.as_ref().map_or(&[], |round| &round.calls)
    }

    /// What the model wrote for a call of the open round.
    pub fn call(&self, index: usize) -> Option<&ToolCall> {
        text::parts(self.messages.last()?).get(self.calls().get(index)?.part)?.as_call()
    }

    /// The calls of the open round, each with what the model wrote.
    pub fn each_call(&self) -> impl Iterator<Item = (usize, &Call, &ToolCall)> {
        self.calls().iter().enumerate().filter_map(|(index, call)| Some((index, call, self.call(index)?)))
    }

    /// A submission or a batch, joined to the batches before it. The error is the result for the model.
    pub fn joined<'a>(&self, call: &'a ToolCall) -> Result<Cow<'a, ToolCall>, ToolResult> {
        let Some(mut whole) = self.parts.clone().filter(|parts| !parts.is_empty()) else {
            return Ok(Cow::Borrowed(call));
        };
        join(&mut whole, call.arguments.parse().unwrap_or_default()).map_err(|field| {
            call.error(format!("An earlier batch gave `{field}` another value. Leave it out; only lists are joined."))
        })?;
        let arguments = Arguments::of(&whole).map_err(|error| call.error(error.to_string()))?;
        Ok(Cow::Owned(ToolCall { arguments, ..call.clone() }))
    }

    /// The calls whose turn has come. That of a submission comes when the judge has passed it.
    fn due(&self) -> impl Iterator<Item = (usize, &Call)> {
        let passed = self.round.as_ref().is_some_and(|round| round.passed);
        self.calls().iter().enumerate().filter(move |(_, call)| passed || call.kind != Kind::Submit)
    }

    /// The calls that wait for approval.
    pub fn held(&self) -> impl Iterator<Item = (usize, Approval)> {
        self.due().filter_map(|(index, call)| {
            let Status::Held(rule) = &call.status else { return None };
            let written = self.call(index)?;
            let whole = if call.kind == Kind::Submit { self.joined(written).ok()? } else { Cow::Borrowed(written) };
            Some((index, Approval { id: String::new(), call: whole.into_owned(), rule: rule.clone() }))
        })
    }

    pub fn is_held(&self) -> bool {
        self.due().any(|(_, call)| matches!(call.status, Status::Held(_)))
    }

    /// The calls to run next: reads that follow each other, or else one call alone.
    pub fn runnable(&self) -> impl Iterator<Item = usize> {
        let mut allowed = self.due().filter(|(_, call)| matches!(call.status, Status::Allowed));
        let first = allowed.next();
        let reads = first.is_some_and(|(_, call)| call.kind == Kind::Read);
        let more = allowed.take_while(move |(_, call)| reads && call.kind == Kind::Read);
        first.into_iter().chain(more).map(|(index, _)| index)
    }

    pub fn task(&self) -> Option<&Message> {
        self.messages.get(self.head.end.checked_sub(1)?)
    }

    /// The results of the open round, with one for each call that has none yet.
    pub fn results(&self) -> impl Iterator<Item = Message> {
        self.each_call().map(|(_, call, written)| match &call.status {
            Status::Done(result) => result.clone().into(),
            _ => unfinished(written).into(),
        })
    }

    pub fn transcript(&self) -> Vec<Message> {
        self.archive.iter().chain(&self.messages[self.fresh..]).cloned().chain(self.results()).collect()
    }

    pub fn into_outcome(mut self, end: End<Value>) -> Outcome<Value> {
        self.close();
        self.messages.splice(..self.fresh, self.archive);
        Outcome { end, transcript: self.messages, spent: self.spent, counts: self.counts }
    }
}

impl Answer {
    pub(crate) fn change(self, call: usize) -> Change {
        match self {
            Self::Allow => Change::Approved { call },
            Self::Deny(reason) => Change::Denied { call, reason: format!("approval was refused ({reason})") },
        }
    }
}

fn unfinished(call: &ToolCall) -> ToolResult {
    call.error("The run stopped before this call finished.")
}
