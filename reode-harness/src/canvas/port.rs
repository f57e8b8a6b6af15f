//! What flows along edges.

use std::{fmt, sync::Arc};

use reode_judge::Grader;
use reode_tools::{ConversationStore, PolicyChain, Retriever, Toolbox};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Stage;

/// An object that a port carries as it is. It is never journalled; a resumed run builds it again.
pub trait Live: Clone + Send + Sync + 'static {
    /// The name of its port type, which no other Rust type may have.
    const NAME: &'static str;
}

impl Live for Toolbox {
    const NAME: &'static str = "tools";
}

impl Live for Arc<dyn Retriever> {
    const NAME: &'static str = "context";
}

impl Live for Grader {
    const NAME: &'static str = "judge";
}

impl Live for PolicyChain {
    const NAME: &'static str = "policy";
}

/// One session's conversation, for a harness's `memory` port.
#[derive(Clone, Debug)]
pub struct Memory {
    /// Where it is kept.
    pub store: Arc<dyn ConversationStore>,
    /// The id that it is kept under.
    pub session: String,
}

impl Live for Memory {
    const NAME: &'static str = "memory";
}

/// The type of a port.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PortType {
    /// Any JSON. It may go to any port for data, and is checked when it arrives.
    #[default]
    Json,
    /// A string. Numbers, booleans, lists and objects arrive as their JSON.
    Text,
    /// A number.
    Number,
    /// True or false.
    Boolean,
    /// A list.
    List,
    /// An object.
    Object,
    /// Paths of files. One path arrives as a list of one.
    Files,
    /// A JSON Schema.
    Schema,
    /// The live object of this name.
    #[serde(skip)]
    Live(LiveName),
}

/// Under its own name serde would try to borrow it.
type LiveName = &'static str;

impl PortType {
    /// That of the property with this JSON Schema.
    pub(super) fn of(schema: &Value) -> Self {
        let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        match Vec::from_iter(types.iter().filter_map(Value::as_str).filter(|name| *name != "null"))[..] {
            ["string"] => Self::Text,
            ["integer" | "number"] => Self::Number,
            ["boolean"] => Self::Boolean,
            ["array"] => Self::List,
            ["object"] => Self::Object,
            _ => Self::Json,
        }
    }

    pub(super) fn is_live(self) -> bool {
        matches!(self, Self::Live(_))
    }

    /// Whether an edge may bring a `source`.
    pub(super) fn takes(self, source: Self) -> bool {
        use PortType::*;
        match (self, source) {
            (Live(_), _) | (_, Live(_)) => self == source,
            (Json, _) | (_, Json) | (Text, Number | Boolean | List | Object) => true,
            (Files, Text | List) | (List, Files) | (Schema, Object) | (Object, Schema) => true,
            _ => self == source,
        }
    }

    /// `value` as this type. A text is read as JSON where no text will do, since a command line has nothing else.
    pub(super) fn fit(self, value: Arc<Value>) -> Result<Arc<Value>, String> {
        let fits = |value: &Value| match self {
            Self::Json => true,
            Self::Text => value.is_string(),
            Self::Number => value.is_number(),
            Self::Boolean => value.is_boolean(),
            Self::List => value.is_array(),
            Self::Object | Self::Schema => value.is_object(),
            Self::Files => value.as_array().is_some_and(|paths| paths.iter().all(Value::is_string)),
            Self::Live(_) => false,
        };
        let converted = match &*value {
            Value::Number(_) if self == Self::Number => Some((*value).clone()),
            fitting if fits(fitting) => return Ok(value),
            Value::Null => None,
            other if self == Self::Text => Some(other.to_string().into()),
            Value::String(text) => {
                serde_json::from_str(text).ok().filter(fits).or_else(|| (self == Self::Files).then(|| json!([text])))
            }
            _ => None,
        };
        converted
            .map(|value| Arc::new(whole(value)))
            .ok_or_else(|| format!("it takes the type {self}, and got {}", brief(&value)))
    }
}

/// `5.0` as `5`, which a setting of whole numbers takes too.
pub(super) fn whole(value: Value) -> Value {
    let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < 1e15;
    value.as_f64().filter(is_whole).map_or(value, |number| (number as i64).into())
}

/// The start of a value, for a message.
pub(super) fn brief(value: &Value) -> String {
    let text = value.to_string();
    text.char_indices().nth(80).map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

impl fmt::Display for PortType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Live(name) => f.write_str(name),
            data => f.write_str(&format!("{data:?}").to_lowercase()),
        }
    }
}

impl Serialize for PortType {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// An input or an output of a node.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Port {
    pub(super) name: String,
    #[serde(rename = "type")]
    pub(super) kind: PortType,
    pub(super) required: bool,
    pub(super) many: bool,
    pub(super) conditional: bool,
    /// The engine's stages that read it.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(super) slots: &'static [Stage],
}

impl Port {
    /// A port for data. As an input, it can also be given its value in the node's `data`.
    pub fn new(name: impl Into<String>, kind: PortType) -> Self {
        Self { name: name.into(), kind, required: false, many: false, conditional: false, slots: &[] }
    }

    /// A port for a live object.
    pub fn live<T: Live>(name: impl Into<String>) -> Self {
        Self::new(name, PortType::Live(T::NAME))
    }

    /// Makes it an input that must be given. One named `session_id` that has no edge gets the run's session id.
    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    /// Makes it an input that takes any number of edges. Data then arrives as a list, in the order of the edges.
    pub fn many(self) -> Self {
        Self { many: true, ..self }
    }

    /// Makes it an output that the node may leave out. The nodes that wait for it are then skipped.
    pub fn conditional(self) -> Self {
        Self { conditional: true, ..self }
    }

    pub(super) fn slots(self, slots: &'static [Stage]) -> Self {
        Self { slots, ..self }
    }
}
