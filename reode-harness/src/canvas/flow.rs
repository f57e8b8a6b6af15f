//! The state of one run of one workflow.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, PoisonError},
};

use reode_graph::State;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::OnceCell;

use super::{
    Error, ProblemKind,
    call::Object,
    error::Report,
    names,
    plan::{Feed, Node, Plan, SESSION_ID, Wire},
    port::brief,
};

/// Data by port. A value is shared by all who read it.
pub(super) type Values = BTreeMap<String, Arc<Value>>;
/// One node's live objects, by port.
pub(super) type Objects = Arc<OnceCell<BTreeMap<String, Object>>>;

/// The output of a foreach.
pub(super) const RESULTS: &str = "results";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Flow {
    /// The plan's hash.
    pub plan: String,
    pub session: Option<String>,
    pub inputs: Values,
    /// What each node that has run gave. A live object stands here as null.
    done: BTreeMap<String, Values>,
    /// Empty after a resume, and filled again as objects are asked for.
    #[serde(skip)]
    objects: Mutex<HashMap<usize, Objects>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Change {
    Plan(String),
    Gave {
        node: String,
        ports: Values,
    },
    /// One more result of a foreach.
    Result {
        node: String,
        value: Value,
    },
    Nothing,
}

impl State for Flow {
    type Update = Change;

    fn apply(&mut self, change: Change) {
        match change {
            Change::Gave { node, ports } => drop(self.done.insert(node, ports)),
            Change::Result { node, value } => {
                let results = self.done.get_mut(&node).and_then(|ports| ports.get_mut(RESULTS));
                if let Some(Value::Array(results)) = results.map(Arc::make_mut) {
                    results.push(value);
                }
            }
            Change::Plan(_) | Change::Nothing => {}
        }
    }
}

impl Flow {
    /// The start of a run. Its session is its input `session_id`, or else the `inherited` one.
    pub fn new(plan: &Plan, mut inputs: Values, inherited: Option<&String>) -> Self {
        let defaults = plan.nodes.iter().filter(|node| node.is_input()).flat_map(|node| &node.defaults);
        let inherited = inherited.map(|id| (SESSION_ID.to_owned(), Arc::new(id.as_str().into())));
        for (name, value) in inherited.into_iter().chain(defaults.map(|(name, value)| (name.clone(), value.clone()))) {
            inputs.entry(name).or_insert(value);
        }
        for (name, value) in &mut inputs {
            // What does not fit is left for `admit` to report.
            if let Some(Ok(fitted)) = plan.inputs.get(name).map(|entry| entry.port.kind.fit(value.clone())) {
                *value = fitted;
            }
        }
        let session = inputs.get(SESSION_ID).and_then(|id| match &**id {
            Value::String(id) => Some(id.clone()).filter(|id| !id.trim().is_empty()),
            Value::Number(id) => Some(id.to_string()),
            _ => None,
        });
        Self { plan: plan.hash.clone(), session, inputs, ..Self::default() }
    }

    /// Checks the run's inputs against all that reads them.
    pub fn admit(&self, plan: &Plan, report: &mut Report) {
        let start = plan.nodes.iter().find(|node| node.is_input()).map_or("", |node| &node.id);
        for name in self.inputs.keys().filter(|name| !plan.inputs.contains_key(*name) && *name != SESSION_ID) {
            let hint = names::hint(name, plan.inputs.keys());
            report.add(ProblemKind::Unread, start, name, format!("nothing reads the run's input `{name}`; {hint}"));
        }
        for (name, entry) in &plan.inputs {
            let value = self.inputs.get(name).filter(|_| name != SESSION_ID || self.session.is_some());
            for (reader, port) in &entry.readers {
                let node = &plan.nodes[*reader];
                let Some(value) = value else {
                    report.add(
                        ProblemKind::MissingInput,
                        &node.id,
                        port,
                        format!("the run has no input `{name}`; give it one"),
                    );
                    continue;
                };
                if let Err(fault) = entry.port.kind.fit(value.clone()).and_then(|value| fit(node, port, value)) {
                    report.add(
                        ProblemKind::TypeMismatch,
                        &node.id,
                        port,
                        format!("the run's input `{name}` does not fit: {fault}"),
                    );
                }
            }
        }
        if let (Some(node), None) = (&plan.needs_session, &self.session) {
            report.add(
                ProblemKind::MissingInput,
                node,
                SESSION_ID,
                "it needs a session id; give the run the input `session_id`, or connect one",
            );
        }
    }

    pub fn check(&self, plan: &Plan) -> Result<(), Error> {
        let mut report = Report::new(&plan.id);
        self.admit(plan, &mut report);
        report.finish()
    }

    pub fn has_run(&self, node: &Node) -> bool {
        node.is_input() || self.done.contains_key(&node.id)
    }

    /// What an edge brings, unless its branch was not taken.
    pub fn along(&self, plan: &Plan, wire: &Wire) -> Option<&Arc<Value>> {
        let source = &plan.nodes[wire.node];
        if source.is_input() { &self.inputs } else { self.done.get(&source.id)? }.get(&wire.port)
    }

    /// Whether the edges that carry only order let the node run.
    fn lets_run(&self, plan: &Plan, node: &Node) -> bool {
        let follows = node.after.is_empty() || node.after.iter().any(|&before| self.has_run(&plan.nodes[before]));
        follows && (node.gates.is_empty() || self.brings(plan, &node.gates))
    }

    fn brings(&self, plan: &Plan, wires: &[Wire]) -> bool {
        wires.iter().any(|wire| self.along(plan, wire).is_some())
    }

    /// Whether no branch skips the node: each connected port has got something.
    pub fn reaches(&self, plan: &Plan, node: &Node) -> bool {
        self.lets_run(plan, node) && node.feeds.values().all(|feed| self.brings(plan, &feed.wires))
    }

    /// The value of one setting or data port, from `data`, an edge or the session.
    pub fn value(&self, plan: &Plan, node: &Node, name: &str) -> Result<Option<Arc<Value>>, String> {
        let Some(feed) = node.feeds.get(name) else {
            let session = self.session.as_deref().filter(|_| name == SESSION_ID && node.inherits_session());
            return Ok(node.data.get(name).cloned().or(session.map(|id| Arc::new(id.into()))));
        };
        let arrived = self.arrived(plan, feed)?.into_iter().map(|value| fit(node, name, value));
        let mut values = arrived.collect::<Result<Vec<_>, _>>().map_err(|fault| format!("port `{name}`: {fault}"))?;
        Ok(match feed.port.many {
            true => Some(Arc::new(values.into_iter().map(Arc::unwrap_or_clone).collect())),
            false => values.pop(),
        })
    }

    /// The values of those settings and data ports that `wanted` picks.
    pub fn values(&self, plan: &Plan, node: &Node, wanted: impl Fn(&str) -> bool) -> Result<Values, String> {
        let mut values = Values::new();
        for port in node.ports().filter(|port| !port.kind.is_live() && wanted(&port.name)) {
            values.extend(self.value(plan, node, &port.name)?.map(|value| (port.name.clone(), value)));
        }
        Ok(values)
    }

    /// What has reached the output nodes.
    pub fn output(&self, plan: &Plan) -> Result<Values, String> {
        let mut output = Values::new();
        for node in plan.nodes.iter().filter(|node| node.is_output() && self.lets_run(plan, node)) {
            for (name, value) in self.values(plan, node, |_| true)? {
                if output.insert(name.clone(), value.clone()).is_some_and(|other| other != value) {
                    return Err(format!("two output nodes give `{name}` different values"));
                }
            }
        }
        Ok(output)
    }

    /// The same, moved out of the state. The run's last step has seen that there is no conflict.
    pub fn into_output(self, plan: &Plan) -> Map<String, Value> {
        let output = self.output(plan).unwrap_or_default();
        drop(self);
        output.into_iter().map(|(name, value)| (name, Arc::unwrap_or_clone(value))).collect()
    }

    pub fn objects(&self, node: usize) -> Objects {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner).entry(node).or_default().clone()
    }

    fn arrived(&self, plan: &Plan, feed: &Feed) -> Result<Vec<Arc<Value>>, String> {
        let values = Vec::from_iter(feed.wires.iter().filter_map(|wire| self.along(plan, wire)).cloned());
        match values.windows(2).find(|pair| !feed.port.many && pair[0] != pair[1]) {
            Some([one, other]) => {
                Err(format!("port `{}` got both {} and {}", feed.port.name, brief(one), brief(other)))
            }
            _ => Ok(values),
        }
    }
}

/// A value from an edge as the port takes it. One for a setting must follow the schema, as one in `data` must.
fn fit(node: &Node, name: &str, value: Arc<Value>) -> Result<Arc<Value>, String> {
    let value = node.port(name).into_iter().try_fold(value, |value, port| port.kind.fit(value))?;
    node.kind.settings.get(name).map_or(Ok(()), |setting| setting.validate(&value))?;
    Ok(value)
}
