//! Rewrites JSON Schemas into the forms that providers understand.

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::transform_subschemas};
use serde_json::{Map, Value, json};

/// The most bytes that inlining may add to a schema, since shared definitions can multiply without bound.
const INLINE_BYTES: usize = 1 << 20;
/// The most schemas and definitions around one that is inlined, since their depths add up.
const INLINE_DEPTH: usize = 64;
const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];
const ANNOTATIONS: [&str; 4] = ["description", "title", "default", "examples"];
const STRING_FORMATS: [&str; 9] =
    ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

pub(crate) fn derive<T: JsonSchema + ?Sized>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The same schema, spelled so that every provider reads it: GLM and MiniMax turn what is behind a `$ref` into
/// a string, Gemini ignores `const`, and Kimi refuses `$schema`.
pub(crate) fn portable(root: Value) -> Value {
    let Value::Object(mut object) = root.clone() else { return root };
    let definitions: Vec<_> = DEFINITIONS.into_iter().filter_map(|key| object.shift_remove_entry(key)).collect();
    object.shift_remove("$schema");
    object.shift_remove("title");
    let mut schema = Schema::from(object);
    let mut rewriter = Rewriter { root: &root, open: Vec::new(), depth: 0, room: INLINE_BYTES, refs_left: false };
    rewriter.rewrite(&mut schema);
    let object = schema.ensure_object();
    if rewriter.refs_left {
        object.extend(definitions);
    }
    if object.get("type").is_some_and(|kind| kind == "object") {
        object.entry("properties").or_insert_with(|| json!({}));
    }
    schema.to_value()
}

struct Rewriter<'a> {
    root: &'a Value,
    open: Vec<String>,
    /// The schemas around the present one.
    depth: usize,
    room: usize,
    refs_left: bool,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, schema: &mut Schema) {
        let Some(object) = schema.as_object_mut() else { return };
        if let Some(reference) = self.inline(object) {
            self.open.push(reference);
            self.rewrite(schema);
            self.open.pop();
            return;
        }
        self.refs_left |= object.contains_key("$ref");
        if !object.contains_key("enum")
            && let Some(only) = object.shift_remove("const")
        {
            object.insert("enum".into(), json!([only]));
        }
        // Formats such as `uint32` are Rust's own.
        if has_type(object, "integer") || has_type(object, "number") {
            object.shift_remove("format");
        }
        self.depth += 1;
        transform_subschemas(&mut |inner: &mut Schema| self.rewrite(inner), schema);
        self.depth -= 1;
    }

    /// Replaces the object's `$ref` by its target and returns it, unless that would recurse or change the meaning.
    fn inline(&mut self, object: &mut Map<String, Value>) -> Option<String> {
        let reference = object.get("$ref")?.as_str()?.to_owned();
        let pointer = reference.strip_prefix('#').filter(|pointer| !pointer.is_empty())?;
        let alone = object.keys().all(|key| key == "$ref" || ANNOTATIONS.contains(&key.as_str()));
        if !alone || self.room == 0 || self.open.contains(&reference) || self.open.len() + self.depth >= INLINE_DEPTH {
            return None;
        }
        let target = self.root.pointer(pointer)?;
        self.room = self.room.saturating_sub(target.to_string().len());
        let target = target.as_object()?;
        object.shift_remove("$ref");
        for (key, value) in target {
            object.entry(key).or_insert_with(|| value.clone());
        }
        Some(reference)
    }
}

/// Puts a schema that is not an object's under the property `value`, as providers demand an object at the root.
pub(crate) fn wrap(root: Value) -> Value {
    fn reroot(schema: &mut Schema) {
        if let Some(Value::String(reference)) = schema.get_mut("$ref")
            && reference.starts_with('#')
        {
            reference.insert_str(1, "/properties/value");
        }
        transform_subschemas(&mut reroot, schema);
    }
    let mut schema = Schema::try_from(root).unwrap_or_default();
    reroot(&mut schema);
    json!({"type": "object", "properties": {"value": schema}, "required": ["value"]})
}

/// The schema in the subset that both OpenAI and Anthropic can enforce, or `None` if it has maps, recursion or
/// free-form values. Bounds are left out; the prompt carries the whole schema.
pub(crate) fn strict(schema: &Value) -> Option<Value> {
    const KEPT: [&str; 3] = ["type", "description", "enum"];
    const BEYOND: [&str; 6] = ["$ref", "allOf", "prefixItems", "patternProperties", "not", "if"];
    let object = schema.as_object().filter(|object| !BEYOND.iter().any(|key| object.contains_key(*key)))?;
    let mut out: Map<_, _> = object.clone().into_iter().filter(|(key, _)| KEPT.contains(&key.as_str())).collect();
    if let Some(format) = object.get("format").filter(|format| STRING_FORMATS.iter().any(|known| *format == known)) {
        out.insert("format".into(), format.clone());
    }
    if let Some(choices) = object.get("anyOf").or(object.get("oneOf")) {
        let choices = choices.as_array()?.iter().map(strict).collect::<Option<Value>>()?;
        out.insert("anyOf".into(), choices);
        return (!object.contains_key("type")).then_some(out.into());
    }
    if has_type(object, "array") {
        out.insert("items".into(), strict(object.get("items")?)?);
    }
    if has_type(object, "object") {
        let closed = object.get("additionalProperties").map(|more| more == false);
        let properties = object.get("properties")?.as_object()?;
        if !closed.unwrap_or(!properties.is_empty()) {
            return None;
        }
        let each = properties.iter().map(|(name, schema)| Some((name.clone(), strict(schema)?)));
        out.insert("properties".into(), each.collect::<Option<Map<_, _>>>()?.into());
        out.insert("required".into(), properties.keys().cloned().collect());
        out.insert("additionalProperties".into(), false.into());
    }
    (out.contains_key("type") || out.contains_key("enum")).then_some(out.into())
}

/// How many places of a strict schema allow more than one type.
#[cfg(feature = "http")]
pub(crate) fn unions(schema: &Value) -> usize {
    let own = schema["type"].is_array() || schema["anyOf"].is_array();
    let properties = schema["properties"].as_object().into_iter().flat_map(Map::values);
    let inner = properties.chain(schema["anyOf"].as_array().into_iter().flatten()).chain(schema.get("items"));
    usize::from(own) + inner.map(unions).sum::<usize>()
}

fn has_type(object: &Map<String, Value>, name: &str) -> bool {
    match object.get("type") {
        Some(Value::Array(names)) => names.iter().any(|each| each == name),
        other => other.is_some_and(|only| only == name),
    }
}
