//! A session's fields as independent cells. Each property of each list item is a cell, so a merge is a plain write
//! that reads nothing, and writers cannot undo one another.
//!
//! A cell's name is a JSON list of normalised keys, and its value is `[spelling, value]`:
//!
//! | Name | Holds |
//! |---|---|
//! | `[field]` | a value, or `[]` for a merged list |
//! | `[field, ""]` | nothing; it marks a merged list |
//! | `[field, item, property]` | one property of one item |

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use unicode_normalization::UnicodeNormalization;

use super::StoreError;

/// The form in which keys are compared: NFKC, without spaces and invisible characters. Case counts.
///
/// ```
/// # use reode_tools::normalize_key;
/// assert_eq!(normalize_key("완 제품"), normalize_key("완제품"));
/// assert_eq!(normalize_key("Ｎｏ.\u{a0}１"), "No.1");
/// ```
pub fn normalize_key(key: &str) -> String {
    let invisible = |it| matches!(it, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{1160}' | '\u{feff}');
    key.nfkd().filter(|&it| !it.is_whitespace() && !invisible(it)).nfc().collect()
}

/// One atomic write.
#[derive(Default)]
pub(super) struct Write {
    pub cells: Vec<(String, String)>,
    /// The marks of the lists that it would overwrite, each with its field.
    pub guards: BTreeMap<String, String>,
}

impl Write {
    pub fn add(&mut self, field: &str, value: &Value, merge_key: &str) -> Result<(), StoreError> {
        let key = normalize_key(field);
        let items = match value {
            Value::Array(items) if items.is_empty() || items.iter().any(Value::is_object) => items,
            _ => {
                self.guards.insert(json!([key, ""]).to_string(), field.into());
                return self.cell(&[&key], field, value);
            }
        };
        self.cell(&[&key], field, &json!([]))?;
        if !items.is_empty() {
            self.cell(&[&key, ""], field, &Value::Null)?;
        }
        for (index, item) in items.iter().enumerate() {
            let keyed = item.as_object().and_then(|item| Some((identity(item, merge_key)?, item)));
            let (identity, item) = keyed.ok_or_else(|| {
                let number = index + 1;
                StoreError::Refused(format!(
                    "item {number} of `{field}` needs a `{merge_key}`, a text or a number by which the list is merged"
                ))
            })?;
            for (property, value) in item {
                self.cell(&[&key, &identity, &normalize_key(property)], property, value)?;
            }
        }
        Ok(())
    }

    fn cell(&mut self, name: &[&str], spelling: &str, value: &Value) -> Result<(), StoreError> {
        let stored = json!([spelling, value]).to_string();
        // One cell that cannot be read back would take the whole session with it.
        if serde_json::from_str::<Value>(&stored).is_err() {
            return Err(StoreError::Refused(format!("`{spelling}` is nested more than 126 levels deep")));
        }
        self.cells.push((json!(name).to_string(), stored));
        Ok(())
    }
}

/// The value of the property whose name matches `key`.
pub(super) fn find<'a>(fields: &'a Map<String, Value>, key: &str) -> Option<&'a Value> {
    let key = normalize_key(key);
    fields.iter().find(|(name, _)| normalize_key(name) == key).map(|(_, value)| value)
}

/// The same for `7`, `7.0` and `"7"`.
fn identity(item: &Map<String, Value>, merge_key: &str) -> Option<String> {
    let text = match find(item, merge_key)? {
        Value::String(text) => normalize_key(text),
        Value::Number(number) => number.to_string().trim_end_matches(".0").into(),
        _ => return None,
    };
    Some(text).filter(|text| !text.is_empty())
}

/// The fields again. Items are in the order of their keys, numbers first, whichever writer came first.
pub(super) fn assemble(mut cells: Vec<(String, String)>) -> Result<Map<String, Value>, StoreError> {
    let mut fields = BTreeMap::new();
    let mut lists: BTreeMap<String, BTreeMap<_, Map<_, _>>> = BTreeMap::new();
    cells.sort_unstable();
    for (name, stored) in cells {
        let name: Vec<String> = serde_json::from_str(&name).map_err(StoreError::backend)?;
        let (spelling, value): (String, Value) = serde_json::from_str(&stored).map_err(StoreError::backend)?;
        match name.as_slice() {
            [field] => drop(fields.insert(field.clone(), (spelling, value))),
            [field, item, _] => {
                let place = (item.parse().unwrap_or(u64::MAX), item.clone());
                lists.entry(field.clone()).or_default().entry(place).or_default().insert(spelling, value);
            }
            _ => {}
        }
    }
    let whole = |(field, (spelling, value))| match lists.remove::<String>(&field) {
        Some(items) => (spelling, items.into_values().collect()),
        None => (spelling, value),
    };
    Ok(fields.into_iter().map(whole).collect())
}
