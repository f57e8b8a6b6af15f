//! Converting a run that other code saved.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use serde_json::{Value, value::RawValue};

use super::{
    record::{Agenda, Kind, Path, Place, Record, decode, encode, extend, label, ours, parse, the, the_state},
    segment::Segment,
    tape::Tape,
};
use crate::{BoxError, RunError};

pub(crate) type Hook = Arc<dyn Fn(&mut Migration) -> Result<(), BoxError> + Send + Sync>;

/// A value that a node saved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Saved {
    /// The value as JSON.
    pub value: Value,
    at: Path,
}

impl Saved {
    pub(crate) fn new(at: &[Place], json: &RawValue) -> Result<Self, RunError> {
        Ok(Self { value: decode(json, the("record", at))?, at: at.to_vec() })
    }

    /// The node's name when the value was saved. A node in a subgraph is named `outer/inner`.
    pub fn node(&self) -> String {
        label(&self.at)
    }

    /// The item's place in a map's list.
    pub fn branch(&self) -> Option<usize> {
        self.at.last().and_then(|place| place.2)
    }
}

/// A run as other code saved it, for the hook of [`Durable::migrate`](crate::Durable::migrate) to rewrite in place.
#[derive(Debug)]
pub struct Migration {
    /// The [`State::VERSION`](crate::State::VERSION) that it was saved under.
    pub version: u32,
    /// Each difference from the present graph, in words.
    pub changes: Vec<String>,
    /// The last whole state that was saved.
    pub state: Value,
    /// The updates since then, which the present reducer will apply.
    pub updates: Vec<Saved>,
    /// The lists of the maps since then.
    pub lists: Vec<Saved>,
    /// The questions since then.
    pub questions: Vec<Saved>,
    renames: HashMap<String, Arc<str>>,
}

impl Migration {
    /// Says that the node saved as `old` (`outer/inner` in a subgraph) now has the name `new` in its own graph.
    /// Its idempotency keys and the ids of its questions change with it.
    pub fn rename(&mut self, old: &str, new: &str) {
        self.renames.insert(old.to_owned(), new.into());
    }

    pub(crate) fn apply(hook: &Hook, changes: Vec<String>, segment: &mut Segment) -> Result<(), RunError> {
        let Segment { base, tape, .. } = segment;
        let saved = |wanted| -> Result<_, _> {
            tape.0.iter().filter(|((_, kind), _)| *kind == wanted).map(|((at, _), json)| Saved::new(at, json)).collect()
        };
        let mut run = Self {
            version: base.version,
            changes,
            state: decode(&base.state, the_state)?,
            updates: saved(Kind::Update)?,
            lists: saved(Kind::List)?,
            questions: saved(Kind::Question)?,
            renames: HashMap::new(),
        };
        hook(&mut run).map_err(RunError::Migration)?;

        let mut converted = Tape::default();
        for (kind, values) in [(Kind::Update, &run.updates), (Kind::List, &run.lists), (Kind::Question, &run.questions)]
        {
            for Saved { value, at } in values {
                converted.insert(Record { kind, at: run.path(at), value: encode(value, ours)? });
            }
        }
        for ((at, _), json) in tape.0.iter().filter(|((_, kind), _)| *kind == Kind::Step) {
            let agenda = run.agenda(at.split_last().map_or(&[], |(_, scope)| scope), &parse(json.get())?)?;
            converted.insert(Record { kind: Kind::Step, at: run.path(at), value: encode(&agenda, ours)? });
        }
        (base.state, base.agenda, *tape) = (encode(&run.state, the_state)?, run.agenda(&[], &base.agenda)?, converted);
        Ok(())
    }

    fn name(&self, scope: &[Place], old: &Arc<str>) -> Arc<str> {
        Arc::clone(self.renames.get(&label(&extend(scope, Place(0, Arc::clone(old), None)))).unwrap_or(old))
    }

    fn path(&self, at: &[Place]) -> Path {
        at.iter().enumerate().map(|(depth, place)| Place(place.0, self.name(&at[..depth], &place.1), place.2)).collect()
    }

    fn agenda(&self, scope: &[Place], old: &Agenda) -> Result<Agenda, RunError> {
        let rename = |names: &[Arc<str>]| Vec::from_iter(names.iter().map(|name| self.name(scope, name)));
        let (agenda, mut seen) = (Agenda { ready: rename(&old.ready), waiting: rename(&old.waiting) }, HashSet::new());
        match agenda.ready.iter().find(|&name| !seen.insert(Arc::clone(name))) {
            Some(name) => Err(RunError::Migration(format!("two nodes of one step would be named `{name}`").into())),
            None => Ok(agenda),
        }
    }
}
