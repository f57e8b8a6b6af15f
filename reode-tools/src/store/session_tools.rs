//! A session as tools.

use reode_llm::ToolSpec;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::cells::find;
use super::{Session, StoreError};
use crate::{FnTool, ToolError, Toolbox, ToolboxError};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Get {
    /// The field to read; everything if left out.
    key: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Set {
    /// The field to write.
    key: String,
    /// Any JSON value.
    value: Value,
}

impl Session {
    /// `get`, `set` and `submit`. The last is the [submission](crate::Tool::is_submission), and its arguments are the
    /// payload, which may be any object.
    pub fn tools(&self) -> Toolbox {
        let submit = self.submit_tool(json!({"type": "object", "additionalProperties": true}));
        Toolbox::built_in([self.get_tool(), self.set_tool(), submit])
    }

    /// The same tools, with a `submit` that takes only payloads of this JSON Schema.
    pub fn tools_with_schema(&self, schema: Value) -> Result<Toolbox, ToolboxError> {
        Toolbox::built_in([self.get_tool(), self.set_tool()]).with(self.submit_tool(schema))
    }

    fn get_tool(&self) -> FnTool {
        let description = "Reads this session's saved `fields`, and what has been `submitted` so far.";
        let get = FnTool::with_state("get", description, self.clone(), async |session, Get { key }| {
            let (fields, submitted) = (session.fields().await?, session.submitted().await?);
            let Some(key) = key else { return Ok(json!({"fields": fields, "submitted": submitted})) };
            match (find(&fields, &key), find(&submitted, &key)) {
                (Some(saved), Some(submitted)) => Ok(json!({"saved": saved, "submitted": submitted})),
                (Some(value), None) | (None, Some(value)) => Ok(value.clone()),
                (None, None) => {
                    let known: Vec<_> = fields.keys().chain(submitted.keys()).collect();
                    Err(ToolError::Failed(format!("There is no `{key}`. The keys are: {}", json!(known))))
                }
            }
        });
        get.read_only()
    }

    fn set_tool(&self) -> FnTool {
        let description = format!("Saves one field of this session. {}", self.merging());
        FnTool::with_state("set", description, self.clone(), async |session, Set { key, value }| {
            Ok(session.set(&key, value).await.map(|()| "Saved.")?)
        })
    }

    fn submit_tool(&self, schema: Value) -> FnTool {
        let session = self.clone();
        let spec = ToolSpec::new("submit", format!("Submits your result. {}", self.merging()), schema);
        let submit = FnTool::with_spec(spec, move |payload: Map<String, Value>| {
            let session = session.clone();
            async move {
                if payload.is_empty() {
                    return Err(ToolError::failed("The submission is empty. Pass the result as the arguments."));
                }
                Ok(session.submit(&payload).await.map(|()| "Submitted.")?)
            }
        });
        submit.submission()
    }

    fn merging(&self) -> String {
        let mut others: Vec<_> = self.list_keys.iter().map(|(list, key)| format!(" (in `{list}`, `{key}`)")).collect();
        others.sort();
        format!(
            "A list of objects is merged with the stored one by each item's `{}`{}, so send only your own items.",
            self.merge_key,
            others.concat()
        )
    }
}

impl From<StoreError> for ToolError {
    fn from(error: StoreError) -> Self {
        if matches!(error, StoreError::Refused(_)) { Self::failed(error) } else { Self::broken(error) }
    }
}
