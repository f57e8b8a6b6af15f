//! Decides which call a delta belongs to, since servers omit, repeat and reuse both `index` and `id`.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    CallDelta, Result,
    wire::text::{Text, arguments, filled},
};

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Delta<'a> {
    pub(super) index: Option<i64>,
    id: Option<Text<'a>>,
    function: Option<Function<'a>>,
    extra_content: Option<Extra>,
}

#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Function<'a> {
    name: Option<Text<'a>>,
    arguments: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Extra {
    google: Option<Google>,
}

#[derive(Deserialize)]
struct Google {
    thought_signature: Option<String>,
}

#[derive(Default)]
struct Call {
    id: Option<String>,
    name: Option<String>,
    /// Whether the arguments so far end as a whole object would.
    closed: bool,
}

#[derive(Default)]
pub(super) struct Calls {
    calls: Vec<Call>,
    by_index: HashMap<i64, usize>,
    by_id: HashMap<String, usize>,
}

impl Calls {
    pub(super) fn read(&mut self, delta: Delta<'_>) -> Result<Option<CallDelta>> {
        let function = delta.function.unwrap_or_default();
        let (id, name, arguments) = (filled(delta.id), filled(function.name), arguments(function.arguments)?);
        let signature = delta.extra_content.and_then(|extra| extra.google?.thought_signature);
        if id.is_none() && name.is_none() && arguments.is_empty() && signature.is_none() {
            return Ok(None);
        }
        let latest = match delta.index {
            Some(index) => self.by_index.get(&index).copied(),
            None => self.calls.len().checked_sub(1),
        };
        let known = id.as_ref().and_then(|id| self.by_id.get(id).copied()).filter(|_| latest.is_some());
        let same = |old: &Option<String>, new: &Option<String>| old.is_none() || new.is_none() || old == new;
        let continues = |index: &usize| {
            let call = &self.calls[*index];
            let starts_over = id.is_none() && name.is_some() && call.closed && arguments.trim_start().starts_with('{');
            same(&call.id, &id) && same(&call.name, &name) && !starts_over
        };
        let index = latest.filter(continues).or(known.filter(continues)).unwrap_or(self.calls.len());
        if index == self.calls.len() {
            self.calls.push(Call::default());
            self.by_index.insert(delta.index.unwrap_or_default(), index);
        }
        let call = &mut self.calls[index];
        let (id, name) = (id.filter(|_| call.id.is_none()), name.filter(|_| call.name.is_none()));
        self.by_id.extend(id.clone().map(|id| (id, index)));
        call.id = call.id.take().or(id.clone());
        call.name = call.name.take().or(name.clone());
        call.closed = arguments.trim_end().chars().next_back().map_or(call.closed, |last| last == '}');
        Ok(Some(CallDelta { index, id, name, arguments, signature }))
    }
}
