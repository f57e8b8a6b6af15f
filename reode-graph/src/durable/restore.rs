//! Finding where a saved run stands, under the present code.

use uuid::Uuid;

use super::{
    Durable, Migration, Nested,
    record::{Agenda, Base, Json, Kind, Record, decode, encode, ours, round_trip, the_state},
    segment::Segment,
    shape::Shape,
};
use crate::{
    Data, RunError, State,
    journal::{FORMAT, Writer},
    scheduler::Schedule,
};

/// A run between two steps, as the present code sees it.
pub(crate) struct Restored<S> {
    pub state: S,
    pub schedule: Schedule,
    pub segment: Segment,
    pub migrated: bool,
}

impl<S: State<Update: Data> + Data> Durable<S> {
    /// Finds where the run stands, and queues a base if it is new or was migrated.
    pub(crate) async fn open(&self, writer: &mut Writer, start: Option<S>) -> Result<Restored<S>, RunError> {
        let Some(segment) = Segment::last(&self.journal, &self.id).await? else {
            let (json, state) = round_trip(&start.ok_or_else(|| self.missing())?, the_state)?;
            let schedule = Schedule::start(&self.graph.0.routes, &state);
            let base = self.base(json, &schedule, Uuid::new_v4(), 0);
            push_base(writer, &base)?;
            return Ok(Restored { state, schedule, segment: Segment::new(base), migrated: false });
        };
        writer.position = segment.end;
        let mut run = self.restore(segment, u64::MAX)?;
        if run.migrated {
            let Segment { base, tape, end, .. } = &mut run.segment;
            *base = self.base(round_trip(&run.state, the_state)?.0, &run.schedule, base.seed, *end);
            let carried = tape.records().map(|record| encode(&record, ours)).collect::<Result<Vec<_>, _>>()?;
            push_base(writer, base)?;
            carried.into_iter().for_each(|json| writer.push(json));
        }
        Ok(run)
    }

    pub(crate) async fn latest(&self) -> Result<Option<Restored<S>>, RunError> {
        let segment = Segment::last(&self.journal, &self.id).await?;
        segment.map(|segment| self.restore(segment, u64::MAX)).transpose()
    }

    pub(super) async fn restore_at(&self, step: u64) -> Result<Restored<S>, RunError> {
        let segments = Segment::all(&self.journal, &self.id).await?;
        let segment = segments.into_iter().rfind(|segment| segment.base.step <= step);
        let run = segment.map(|segment| self.restore(segment, step)).transpose()?;
        run.filter(|run| run.schedule.step == step).ok_or(RunError::NoSuchStep(step))
    }

    fn restore(&self, mut segment: Segment, until: u64) -> Result<Restored<S>, RunError> {
        let (saved, shape) = (segment.base.version, Shape::of(&self.graph.0));
        let version = (saved != S::VERSION).then(|| format!("the state's version was {saved} and is {}", S::VERSION));
        let changes = Vec::from_iter(version.into_iter().chain(shape.changes_since(&segment.base.shape)));
        let migrated = !changes.is_empty();
        match &self.migrate {
            _ if !migrated => {}
            Some(hook) => Migration::apply(hook, changes, &mut segment)?,
            None => return Err(RunError::Changed { run: self.id.clone(), changes }),
        }
        let Segment { base, tape, .. } = &mut segment;
        let mut state = decode(&base.state, the_state)?;
        let schedule = tape.replay(&self.graph.0.routes, &[], (base.step, base.agenda.clone()), until, &mut state)?;
        tape.forget(schedule.step);
        if migrated {
            // Once a migration is saved its hook is not called again, so what it carries over must fit now.
            tape.records().try_for_each(|record| self.graph.check(tape, 0, &record))?;
        }
        Ok(Restored { state, schedule, segment, migrated })
    }

    /// A base to be written at `position`.
    pub(super) fn base(&self, state: Json, schedule: &Schedule, seed: Uuid, position: u64) -> Base {
        let (shape, agenda) = (Shape::of(&self.graph.0), Agenda::of(schedule, &self.graph.0.routes.names));
        Base {
            format: FORMAT,
            version: S::VERSION,
            shape,
            seed,
            step: schedule.step,
            agenda,
            position: position + 1,
            state,
        }
    }
}

pub(super) fn push_base(writer: &mut Writer, base: &Base) -> Result<(), RunError> {
    writer.push(encode(&Record { kind: Kind::Base, at: Vec::new(), value: encode(base, ours)? }, ours)?);
    Ok(())
}
