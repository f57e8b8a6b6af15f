//! The shape of an answer, and the tools through which it is given.

use reode_judge::{Check, CheckError, Finding, Schema};
use reode_llm::{OutputSpec, ToolSpec};
use reode_tools::{FnTool, ToolError, Toolbox, ToolboxError};
use serde_json::{Map, Value};

use super::BuildError;

/// The engine's own submission tool.
const SUBMIT: &str = "submit";
/// The tool that takes a submission in batches.
pub(crate) const SUBMIT_PART: &str = "submit_part";

/// What an answer must be.
pub(crate) struct Shape {
    pub schema: Option<Value>,
    /// Reads a payload as the user's type, only to see that it can.
    pub fits: fn(&Value) -> serde_json::Result<()>,
}

/// How an answer is submitted.
pub(crate) struct Submit {
    pub spec: ToolSpec,
    /// Whether the tool is the user's, so that calling it is a commit.
    pub connected: bool,
    /// Whether the payload is the argument `value`, as one that is no object has to be.
    wrapped: bool,
    schema: Option<Schema>,
    fits: fn(&Value) -> serde_json::Result<()>,
    /// What the system prompt says about it.
    pub instruction: String,
}

impl Submit {
    /// Adds the engine's own tool, if there is a schema and no connected tool declares itself the submission.
    pub fn bind(Shape { schema, fits }: Shape, tools: Toolbox) -> Result<(Option<Self>, Toolbox), BuildError> {
        let compiled = schema.as_ref().map(Schema::new).transpose()?;
        let connected = tools.submission().map(|tool| tool.spec().clone());
        let (spec, wrapped, shown) = match (&connected, schema) {
            (None, None) => return Ok((None, tools)),
            (Some(spec), None) => (spec.clone(), false, None),
            (Some(spec), Some(schema)) => {
                let narrowed = ToolSpec::new(spec.name(), spec.description(), schema.clone());
                let takes_anything = spec.schema()["properties"].as_object().is_none_or(Map::is_empty);
                match narrowed.schema()["type"].as_str() {
                    Some("object") if takes_anything => (narrowed, false, None),
                    Some("object") | None => (spec.clone(), false, Some(schema)),
                    Some(_) => return Err(BuildError::NoObject(spec.name().to_owned())),
                }
            }
            (None, Some(schema)) => {
                let wrapped = ToolSpec::new(SUBMIT, "", schema.clone()).schema()["type"] != "object";
                let arguments = OutputSpec::new(schema).schema().clone();
                (ToolSpec::new(SUBMIT, "Submits your final answer.", arguments), wrapped, None)
            }
        };
        let mut instruction = format!(
            "Give your final answer by calling the tool `{}`, once, when your work is done. Only what you submit counts.",
            spec.name()
        );
        instruction.extend(shown.map(|schema| format!(" Its arguments must also follow this JSON Schema:\n{schema}")));
        if tools.get(SUBMIT_PART).is_some() {
            return Err(ToolboxError::Duplicate(SUBMIT_PART.into()).into());
        }
        let accept = async |_: Value| Ok::<_, ToolError>("Accepted.");
        let connected = connected.is_some();
        let tools = if connected { tools } else { tools.with(FnTool::with_spec(spec.clone(), accept).submission())? };
        Ok((Some(Self { spec, connected, wrapped, schema: compiled, fits, instruction }), tools))
    }

    /// The tool for batches, which takes the same arguments and needs none of them.
    pub fn part_spec(&self) -> ToolSpec {
        let mut schema = self.spec.schema().clone();
        schema.as_object_mut().map(|schema| schema.shift_remove("required"));
        let name = self.spec.name();
        let description =
            format!("Saves one batch of an answer that is too long for one `{name}`. Lists are joined in order.");
        ToolSpec::new(SUBMIT_PART, description, schema)
    }

    pub fn payload(&self, mut arguments: Value) -> Value {
        if self.wrapped { arguments.get_mut("value").map(Value::take).unwrap_or_default() } else { arguments }
    }

    /// Where the payload departs from the schema and the type.
    pub fn check(&self, payload: &Value) -> Result<Vec<Finding>, CheckError> {
        let mut findings = self.schema.as_ref().map_or(Ok(Vec::new()), |schema| schema.check(payload))?;
        if findings.is_empty() {
            findings.extend((self.fits)(payload).err().map(|error| Finding::new("schema", error.to_string())));
        }
        Ok(findings)
    }
}

/// Adds a batch to those before it. Lists are joined and objects merged. A second value for any other field would lose
/// the first, so it is an error that gives the field's name.
pub(crate) fn join(whole: &mut Map<String, Value>, part: Map<String, Value>) -> Result<(), String> {
    for (key, new) in part {
        match (whole.get_mut(&key), new) {
            (Some(Value::Object(old)), Value::Object(new)) => join(old, new)?,
            // A model may send its records again from the first.
            (Some(Value::Array(old)), Value::Array(new))
                if old.iter().all(Value::is_object) && new.starts_with(old) =>
            {
                *old = new;
            }
            (Some(Value::Array(old)), Value::Array(new)) => old.extend(new),
            (None | Some(Value::Null), new) => _ = whole.insert(key, new),
            (Some(old), new) if *old == new || new.is_null() => {}
            (Some(_), _) => return Err(key),
        }
    }
    Ok(())
}
