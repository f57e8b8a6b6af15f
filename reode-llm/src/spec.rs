//! What a model is told about tools and about the shape of its answer.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{BadOutput, Error, Part, Reply, Result, Stop, schema};

/// A tool as a model sees it. The schema is serialised once, and clones share it.
///
/// ```
/// # use reode_llm::ToolSpec;
/// #[derive(schemars::JsonSchema)]
/// struct Weather {
///     /// The city's name in English.
///     city: String,
/// }
///
/// let spec = ToolSpec::of::<Weather>("weather", "Today's weather in a city");
/// assert_eq!(spec.schema()["properties"]["city"]["description"], "The city's name in English.");
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct ToolSpec(Arc<Tool>);

#[derive(Debug, PartialEq)]
struct Tool {
    name: String,
    description: String,
    schema: Value,
    json: String,
}

impl ToolSpec {
    /// A tool whose arguments are the fields of the struct `T`.
    pub fn of<T: JsonSchema>(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self::new(name, description, schema::derive::<T>())
    }

    /// A tool whose schema is known only at run time. The name must be 1 to 64 ASCII letters, digits, `_` or `-`,
    /// and the schema must describe an object; a call with any other tool fails before it is sent.
    pub fn new(name: impl Into<String>, description: impl Into<String>, schema: Value) -> Self {
        let schema = schema::portable(schema);
        Self(Arc::new(Tool { name: name.into(), description: description.into(), json: schema.to_string(), schema }))
    }

    /// The name by which the model calls it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What the model is told that it does.
    pub fn description(&self) -> &str {
        &self.0.description
    }

    /// The JSON Schema of its arguments, with references inlined.
    pub fn schema(&self) -> &Value {
        &self.0.schema
    }

    pub(crate) fn json(&self) -> &str {
        &self.0.json
    }
}

/// The shape of a structured answer.
///
/// The schema always goes into the system prompt, and the provider enforces it where it can. No tool is forced,
/// so it works while the model thinks and beside real tools.
#[derive(Clone, Debug, PartialEq)]
pub struct OutputSpec(Arc<Output>);

#[derive(Debug, PartialEq)]
struct Output {
    schema: Value,
    strict: Option<Value>,
    instruction: String,
    wrapped: bool,
}

impl OutputSpec {
    /// An answer of the type `T`.
    pub fn of<T: JsonSchema>() -> Self {
        Self::new(schema::derive::<T>())
    }

    /// An answer whose schema is known only at run time. Anything but an object is asked for as `{"value": ...}`,
    /// which [`parse`](Self::parse) unwraps.
    pub fn new(schema: Value) -> Self {
        let schema = schema::portable(schema);
        let wrapped = schema["type"] != "object";
        let schema = if wrapped { schema::wrap(schema) } else { schema };
        let instruction =
            format!("Answer with one JSON object and nothing else. It must follow this JSON Schema:\n{schema}");
        Self(Arc::new(Output { strict: schema::strict(&schema), schema, instruction, wrapped }))
    }

    /// The JSON Schema that the model is shown.
    pub fn schema(&self) -> &Value {
        &self.0.schema
    }

    /// The schema in the subset that providers can enforce, if it fits there.
    pub fn strict_schema(&self) -> Option<&Value> {
        self.0.strict.as_ref()
    }

    /// The sentence and schema that end the system prompt.
    pub fn instruction(&self) -> &str {
        &self.0.instruction
    }

    /// Reads a finished reply whose text is JSON, bare or in one code fence. JSON is never fished out of prose,
    /// where it could be a quotation. The check is that of `T`'s `Deserialize`, not of the schema.
    pub fn parse<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T> {
        #[derive(Deserialize)]
        struct Wrapped<T> {
            value: T,
        }
        let bad = |problem| Error::Output(Box::new(BadOutput { problem, reply: reply.clone() }));
        if reply.stop != Stop::EndTurn {
            return Err(bad(format!("the reply stopped with `{}`", reply.stop)));
        }
        let last_phase = reply.parts.rsplit(|part| matches!(part, Part::Phase(_))).next().unwrap_or_default();
        let text: String = last_phase.iter().filter_map(Part::as_text).collect();
        let json = unfence(text.trim());
        let parsed = match self.0.wrapped {
            true => serde_json::from_str(json).map(|Wrapped { value }| value),
            false => serde_json::from_str(json),
        };
        parsed.map_err(|error| bad(error.to_string()))
    }
}

fn unfence(text: &str) -> &str {
    let inside = text.strip_circumfix("```", "```");
    inside.map_or(text, |inside| inside.trim_start_matches(|c: char| c.is_ascii_alphabetic()))
}
