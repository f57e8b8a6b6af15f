use serde_json::Value;

use crate::{Check, CheckError, Error, Finding};

/// More findings than this would bury the feedback.
const MOST_FINDINGS: usize = 50;

/// A [`Check`] that a value follows a JSON Schema, formats included. No file or address is ever read for a `$ref`.
///
/// ```
/// use reode_judge::{Judge, Schema};
/// use serde_json::json;
///
/// let judge = Judge::new().check(Schema::new(&json!({"items": {"type": "integer"}}))?);
/// let verdict = judge.judge(&json!([1, "two"]));
/// assert_eq!(verdict.findings()[0].message, r#"the value at /1 is not of type "integer""#);
/// # Ok::<(), reode_judge::Error>(())
/// ```
#[derive(Debug)]
pub struct Schema(jsonschema::Validator);

impl Schema {
    /// Compiles a schema of draft 4 to 2020-12, which is the default.
    pub fn new(schema: &Value) -> Result<Self, Error> {
        let options = jsonschema::options().should_validate_formats(true).with_retriever(Offline);
        options.build(schema).map(Self).map_err(|error| Error::Schema(error.to_string()))
    }
}

/// Stands in for the validator's own retriever, which another crate in the build could switch on.
struct Offline;

impl jsonschema::Retrieve for Offline {
    fn retrieve(&self, _: &jsonschema::Uri<String>) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        Err("other documents are not read; put the definition under `$defs`".into())
    }
}

impl Check<Value> for Schema {
    fn check(&self, value: &Value) -> Result<Vec<Finding>, CheckError> {
        let mut errors = self.0.iter_errors(value);
        let mut findings = Vec::new();
        for error in errors.by_ref().take(MOST_FINDINGS) {
            // The place stands for the value, which may be the whole payload.
            let place = match error.instance_path().as_str() {
                "" => "the submission".to_owned(),
                path => format!("the value at {path}"),
            };
            let message = error.masked_with(&place).to_string();
            let message = if message.contains(&place) { message } else { format!("{message} in {place}") };
            findings.push(Finding::new("schema", message));
        }
        if let more @ 1.. = errors.count() {
            findings.push(Finding::new("schema", format!("and {more} more")));
        }
        Ok(findings)
    }
}
