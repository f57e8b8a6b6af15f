//! What a kind of node is: settings, ports and a factory.

use std::{collections::BTreeMap, fmt, sync::LazyLock};

use futures::future::BoxFuture;
use jsonschema::Validator;
use reode_graph::BoxError;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Call, Check, Outputs, Port, PortType};

type Factory = dyn Fn(Value, Call) -> BoxFuture<'static, Result<Outputs, BoxError>> + Send + Sync;
type Checker = dyn Fn(&mut Check<'_>) + Send + Sync;
type Lazy<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

/// A kind of node, for a [`Registry`](super::Registry). The [module's page](super) has an example.
#[must_use]
pub struct NodeType {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) settings: BTreeMap<String, Setting>,
    /// What recursive settings refer to.
    pub(super) definitions: Value,
    /// Reads an object as the type's settings, only to see that it can.
    pub(super) fits: fn(Value) -> serde_json::Result<()>,
    pub(super) inputs: Vec<Port>,
    pub(super) outputs: Vec<Port>,
    pub(super) role: Role,
    pub(super) check: Option<Box<Checker>>,
    pub(super) does_work: bool,
    /// Whether each node has further ports of its own.
    pub(super) open: bool,
    pub(super) disabled: Option<String>,
}

/// Only a factory is code of the type's own. The others are the structure of the graph.
pub(super) enum Role {
    Factory(Box<Factory>),
    Input,
    Output,
    Workflow,
    Foreach,
}

pub(super) struct Setting {
    /// The port through which an edge can give it.
    pub port: Port,
    pub schema: Value,
    /// Whether it shapes the plan, so that no edge can give it.
    pub fixed: bool,
    validator: Lazy<Result<Validator, String>>,
}

impl Setting {
    pub fn is_secret(&self) -> bool {
        self.schema["writeOnly"] == true
    }

    pub fn validate(&self, value: &Value) -> Result<(), String> {
        let Err(error) = self.validator.as_ref()?.validate(value) else { return Ok(()) };
        let place = format!("the value{}", error.instance_path().as_str().replacen('/', " at /", 1));
        let message = error.masked_with(&place).to_string();
        let choices = self.schema["oneOf"].as_array().into_iter().flatten().filter_map(|choice| choice.get("const"));
        Err(match Vec::from_iter(choices.map(Value::to_string)).join(", ") {
            choices if !choices.is_empty() => format!("{place} must be one of {choices}"),
            _ if message.contains(&place) => message,
            _ => format!("{message} in {place}"),
        })
    }
}

impl NodeType {
    /// A type whose settings are the fields of the struct `S`, or `()` for none. Each is given in a node's `data` or
    /// by an edge. A field with `#[schemars(extend("writeOnly" = true))]` is a secret: only `data` can give it, and
    /// it is in no message, explanation, hash or journal.
    ///
    /// `build` is called once in each run of the node's workflow, when its inputs have arrived, and its error stops the
    /// run. A resumed run calls it again only for live objects that are still needed.
    pub fn new<S, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        build: impl Fn(S, Call) -> F + Send + Sync + 'static,
    ) -> Self
    where
        S: DeserializeOwned + JsonSchema,
        F: Future<Output = Result<Outputs, BoxError>> + Send + 'static,
    {
        let factory = move |settings, call| -> BoxFuture<'static, _> {
            match read::<S>(settings) {
                Ok(settings) => Box::pin(build(settings, call)),
                Err(error) => Box::pin(std::future::ready(Err(format!("its settings cannot be used: {error}").into()))),
            }
        };
        Self::with_role::<S>(name, description, Role::Factory(Box::new(factory)))
    }

    pub(super) fn with_role<S: DeserializeOwned + JsonSchema>(
        name: impl Into<String>,
        description: impl Into<String>,
        role: Role,
    ) -> Self {
        let generator = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true).into_generator();
        let whole = generator.into_root_schema_for::<S>().to_value();
        let definitions = whole.get("$defs").cloned().unwrap_or_else(|| json!({}));
        let settings = whole["properties"].as_object().into_iter().flatten().map(|(name, schema)| {
            let required = whole["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
            let port = Port { required, ..Port::new(name, PortType::of(schema)) };
            let alone = json!({"allOf": [schema], "$defs": definitions});
            let validator = Lazy::new(Box::new(move || jsonschema::validator_for(&alone).map_err(|it| it.to_string())));
            (name.clone(), Setting { port, schema: schema.clone(), fixed: false, validator })
        });
        Self {
            name: name.into(),
            description: description.into(),
            settings: settings.collect(),
            definitions,
            fits: |settings| read::<S>(settings).map(drop),
            inputs: Vec::new(),
            outputs: Vec::new(),
            role,
            check: None,
            does_work: false,
            open: false,
            disabled: None,
        }
    }

    /// Adds an input.
    pub fn input(mut self, port: Port) -> Self {
        self.inputs.push(port);
        self
    }

    /// Adds an output.
    pub fn output(mut self, port: Port) -> Self {
        self.outputs.push(port);
        self
    }

    /// Declares that a node takes time and has effects of its own, as a harness does. Its outputs may then go unread.
    /// Such nodes start together, after every other node that can be built without them.
    pub fn does_work(self) -> Self {
        Self { does_work: true, ..self }
    }

    /// Has `check` look at each node when its canvas is compiled, to refuse it or to give it further ports.
    pub fn check(self, check: impl Fn(&mut Check<'_>) + Send + Sync + 'static) -> Self {
        Self { check: Some(Box::new(check)), ..self }
    }

    /// Declares that the [check](Self::check) adds inputs, so that the catalogue allows further keys in `data`.
    pub fn open(self) -> Self {
        Self { open: true, ..self }
    }

    /// Keeps the type in the catalogue, but refuses a canvas that uses it, naming this remedy.
    pub fn disabled(self, remedy: impl Into<String>) -> Self {
        Self { disabled: Some(remedy.into()), ..self }
    }

    pub(super) fn fixed(mut self, names: &[&str]) -> Self {
        self.settings.iter_mut().for_each(|(name, setting)| setting.fixed = names.contains(&name.as_str()));
        self
    }

    /// Whether it has a setting or an input of this name.
    pub(super) fn takes(&self, name: &str) -> bool {
        self.settings.contains_key(name) || self.inputs.iter().any(|port| port.name == name)
    }
}

fn read<S: DeserializeOwned>(settings: Value) -> serde_json::Result<S> {
    let empty = settings == json!({});
    S::deserialize(settings).or_else(|error| S::deserialize(Value::Null).ok().filter(|_| empty).ok_or(error))
}

impl fmt::Debug for NodeType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NodeType").field(&self.name).finish()
    }
}
