//! Makes any history acceptable to any model, without changing what is stored.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet, VecDeque},
    sync::LazyLock,
};

use crate::{Content, Error, Message, Part, Reasoning, Result, ToolCall, ToolResult, profile::is_identifier};

/// The longest call id that every provider takes.
const LONGEST_ID: usize = 40;

static UNANSWERED: LazyLock<ToolResult> = LazyLock::new(|| ToolResult {
    call_id: String::new(),
    content: vec!["This call was not run.".into()],
    is_error: true,
});

/// What a model said, and all that it was told before the next answer. The first step has only the latter.
#[derive(Default)]
pub(super) struct Step<'a> {
    pub(super) parts: &'a [Part],
    /// Whether the model that is being asked wrote `parts`.
    pub(super) own: bool,
    /// One for each call in `parts`, in the same order.
    pub(super) exchanges: Vec<Exchange<'a>>,
    /// What the user added.
    pub(super) told: Vec<&'a Content>,
}

pub(super) struct Exchange<'a> {
    /// The id to send, which no other call has.
    pub(super) id: Cow<'a, str>,
    pub(super) call: &'a ToolCall,
    pub(super) result: &'a ToolResult,
}

impl<'a> Step<'a> {
    pub(super) fn texts(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.parts.iter().filter_map(Part::as_text)
    }

    /// The reasoning that the model may be given back.
    pub(super) fn reasoning(&self) -> impl Iterator<Item = &'a Reasoning> + Clone + use<'a> {
        (if self.own { self.parts } else { &[] }).iter().filter_map(Part::as_reasoning)
    }

    /// Whether the model said anything. Providers refuse a turn that is empty or only reasoning.
    pub(super) fn spoke(&self) -> bool {
        !self.exchanges.is_empty() || self.texts().any(|text| !is_blank(text))
    }
}

pub(super) fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

/// Pairs each call with its result. The ids depend only on earlier messages, so a longer history keeps its prefix.
pub(super) fn steps<'a>(messages: &'a [Message], model: &str) -> Result<Vec<Step<'a>>> {
    let (mut steps, mut step) = (Vec::with_capacity(messages.len() / 2 + 1), Step::default());
    let mut ids = Ids { used: HashSet::with_capacity(messages.len() / 2), next: 0 };
    let mut open = Open::default();
    for message in messages {
        match message {
            Message::Assistant { parts, origin } => {
                let own = origin.as_deref() == Some(model);
                let calls = parts.iter().filter_map(Part::as_call);
                let exchanges =
                    calls.map(|call| Exchange { id: ids.admit(&call.id, own), call, result: &UNANSWERED }).collect();
                steps.push(std::mem::replace(&mut step, Step { parts, own, exchanges, told: Vec::new() }));
                open = Open::default();
            }
            Message::User(content) => {
                step.told.extend(content.iter().filter(|content| !content.as_text().is_some_and(is_blank)))
            }
            Message::Tool(result) => match open.take(&step.exchanges, &result.call_id) {
                Some(index) => step.exchanges[index].result = result,
                None => {
                    let id = &result.call_id;
                    return Err(Error::Request(format!(
                        "the result for `{id}` answers no open call of the assistant message before it"
                    )));
                }
            },
        }
    }
    steps.push(step);
    match steps.iter().any(|step| step.spoke() || !step.told.is_empty()) {
        true => Ok(steps),
        false => Err(Error::Request("every message is empty".into())),
    }
}

struct Ids<'a> {
    used: HashSet<Cow<'a, str>>,
    next: usize,
}

impl<'a> Ids<'a> {
    /// A model gets its own ids back as it wrote them, unless it repeated one.
    fn admit(&mut self, id: &'a str, own: bool) -> Cow<'a, str> {
        let mut id = Cow::Borrowed(id);
        let mut fit = if own { !id.is_empty() } else { is_identifier(&id, LONGEST_ID) };
        while !(fit && self.used.insert(id.clone())) {
            self.next += 1;
            (id, fit) = (Cow::Owned(format!("call_moved_{}", self.next)), true);
        }
        id
    }
}

/// The calls of a step that have no result yet.
#[derive(Default)]
struct Open<'a> {
    /// How many were answered in order, as nearly all are.
    answered: usize,
    /// The rest by id, once a result has come out of order.
    by_id: Option<HashMap<&'a str, VecDeque<usize>>>,
}

impl<'a> Open<'a> {
    fn take(&mut self, exchanges: &[Exchange<'a>], id: &str) -> Option<usize> {
        if self.by_id.is_none() && exchanges.get(self.answered).is_some_and(|next| next.call.id == id) {
            self.answered += 1;
            return Some(self.answered - 1);
        }
        let by_id = self.by_id.get_or_insert_with(|| {
            let mut by_id = HashMap::<_, VecDeque<_>>::new();
            for (index, exchange) in exchanges.iter().enumerate().skip(self.answered) {
                by_id.entry(exchange.call.id.as_str()).or_default().push_back(index);
            }
            by_id
        });
        by_id.get_mut(id)?.pop_front()
    }
}
