//! The records since a base, and replaying them. Nothing here does I/O.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use uuid::Uuid;

use super::record::{Agenda, Json, Kind, Path, Place, Record, decode, extend, label, parse, the};
use crate::{
    Data, JournalError, Pending, RunError, State,
    scheduler::{Routes, Schedule},
};

#[derive(Default)]
pub(crate) struct Tape(pub BTreeMap<(Path, Kind), Json>);

impl Tape {
    pub fn insert(&mut self, Record { kind, at, value }: Record) {
        // A migration can turn a map into a plain node, or the reverse, in mid-step. The later record counts.
        let rival = match kind {
            Kind::List => Some(Kind::Update),
            Kind::Update => Some(Kind::List),
            _ => None,
        };
        if let Some(rival) = rival {
            self.0.remove(&(at.clone(), rival));
        }
        self.0.insert((at, kind), value);
    }

    pub fn get(&self, kind: Kind, at: &[Place]) -> Option<&Json> {
        self.0.get(&(at.to_vec(), kind))
    }

    pub fn records(&self) -> impl Iterator<Item = Record> {
        self.0.iter().map(|((at, kind), value)| Record { kind: *kind, at: at.clone(), value: value.clone() })
    }

    /// Forgets the root graph's steps up to and including `step`.
    pub fn forget(&mut self, step: u64) {
        self.0 = self.0.split_off(&(vec![Place::step(step + 1)], Kind::Base));
    }

    pub fn agenda(&self, scope: &[Place], step: u64) -> Result<Option<Agenda>, JournalError> {
        self.get(Kind::Step, &extend(scope, Place::step(step))).map(|json| parse(json.get())).transpose()
    }

    /// A step's updates in the order in which they apply, if it has them all.
    pub fn updates(
        &self,
        scope: &[Place],
        step: u64,
        agenda: &Agenda,
    ) -> Result<Option<Vec<(Path, &Json)>>, JournalError> {
        let mut updates = Vec::new();
        for node in &agenda.ready {
            let at = |branch| extend(scope, Place(step, node.clone(), branch));
            let branches = match self.get(Kind::List, &at(None)) {
                Some(list) => (0..parse::<Vec<IgnoredAny>>(list.get())?.len()).map(Some).collect(),
                None => vec![None],
            };
            for at in branches.into_iter().map(at) {
                let Some(update) = self.get(Kind::Update, &at) else { return Ok(None) };
                updates.push((at, update));
            }
        }
        Ok((!agenda.ready.is_empty()).then_some(updates))
    }

    /// Applies the finished steps of a scope that follow `step`, up to `until`, and says what is next.
    pub fn replay<S: State<Update: Data>>(
        &self,
        routes: &Routes<S>,
        scope: &[Place],
        (mut step, mut agenda): (u64, Agenda),
        until: u64,
        state: &mut S,
    ) -> Result<Schedule, RunError> {
        while step < until
            && let Some(updates) = self.updates(scope, step + 1, &agenda)?
        {
            for (at, update) in updates {
                state.apply(decode(update, the("update", &at))?);
            }
            // The saved choice wins over a test that might now say otherwise.
            agenda = match self.agenda(scope, step + 2)? {
                Some(saved) => saved,
                None => {
                    let mut schedule = agenda.schedule(step, routes)?;
                    schedule.advance(routes, state);
                    Agenda::of(&schedule, &routes.names)
                }
            };
            step += 1;
        }
        agenda.schedule(step, routes)
    }

    /// The questions that have no answer.
    pub fn questions(&self, seed: Uuid) -> Result<Vec<Pending>, RunError> {
        let settled = |at: &[Place]| (1..=at.len()).any(|depth| self.get(Kind::Update, &at[..depth]).is_some());
        let open = self.0.iter().filter(|((at, kind), _)| *kind == Kind::Question && !settled(at));
        open.map(|((at, _), question)| {
            Ok(Pending { id: question_id(seed, at), node: label(at), question: decode(question, the("question", at))? })
        })
        .collect()
    }
}

pub(crate) fn question_id(seed: Uuid, at: &[Place]) -> String {
    at.iter().fold(seed, |seed, place| place.key(seed)).to_string()
}
