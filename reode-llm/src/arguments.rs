//! The arguments of a tool call.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize, Serializer, de::DeserializeOwned};
use serde_json::Value;

/// A whole JSON object, kept as the model spelled it so that a replay hits the provider's cache.
///
/// It is stored as a string, which survives every serde format.
///
/// ```
/// use reode_llm::Arguments;
///
/// let arguments: Arguments = r#"{"city": "Paris"}"#.parse()?;
/// assert_eq!(arguments.to_value()["city"], "Paris");
/// assert!(r#"{"city": "Par"#.parse::<Arguments>().is_err());
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Arguments(String);

impl Arguments {
    /// The JSON of `value`, which must serialise to an object.
    pub fn of(value: &impl Serialize) -> serde_json::Result<Self> {
        serde_json::to_string(value)?.try_into()
    }

    /// Reads the arguments as the tool's own type.
    pub fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(&self.0)
    }

    /// The arguments as a [`Value::Object`].
    pub fn to_value(&self) -> Value {
        // Cannot fail: the same parse admitted the text.
        Value::Object(self.parse().unwrap_or_default())
    }

    /// The JSON text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for Arguments {
    fn default() -> Self {
        Self("{}".into())
    }
}

impl TryFrom<String> for Arguments {
    type Error = serde_json::Error;

    fn try_from(text: String) -> serde_json::Result<Self> {
        text.parse()
    }
}

impl FromStr for Arguments {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> serde_json::Result<Self> {
        // A map reads `null` as empty, so the type is checked here.
        match serde_json::from_str(text)? {
            Value::Object(_) => Ok(Self(text.into())),
            _ => Err(serde::de::Error::custom("expected a JSON object")),
        }
    }
}

impl Serialize for Arguments {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl fmt::Display for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
