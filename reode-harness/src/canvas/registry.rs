//! The node types, and what the program lends them.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    sync::{Arc, Mutex, PoisonError},
};

use reode_llm::Model;
use reode_tools::{ConversationStore, Isolation, MemoryConversations, MemorySessions, SessionStore};
use serde_json::{Map, Value, json};

use super::{NodeType, nodes};

type Finder = dyn Fn(&str) -> reode_llm::Result<Model> + Send + Sync;

/// The node types that canvases may use, and the models and stores behind them. Clones share the stores.
#[derive(Clone)]
#[must_use]
pub struct Registry {
    pub(super) types: BTreeMap<String, Arc<NodeType>>,
    /// Kept apart from the types, so that registering one again does not enable it.
    pub(super) disabled: BTreeMap<String, String>,
    pub(super) host: Host,
}

#[derive(Clone)]
pub(super) struct Host {
    find: Arc<Finder>,
    /// So that all nodes share a model's connections and learned limits.
    found: Arc<Mutex<HashMap<String, Model>>>,
    pub default_model: Option<String>,
    pub sessions: Arc<dyn SessionStore>,
    pub conversations: Arc<dyn ConversationStore>,
    pub isolation: Isolation,
}

impl Host {
    pub fn model(&self, name: Option<&str>) -> reode_llm::Result<Model> {
        let unnamed =
            || reode_llm::Error::Config("no model is named; set `model`, or give the program a default model".into());
        let name = name.or(self.default_model.as_deref()).ok_or_else(unnamed)?;
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        if !found.contains_key(name) {
            found.insert(name.to_owned(), (self.find)(name)?.with_name(name));
        }
        Ok(found[name].clone())
    }
}

impl Registry {
    /// The built-in node types, with stores in memory. `models` gives the model of a name, as `Model::from_env` does.
    pub fn new(models: impl Fn(&str) -> reode_llm::Result<Model> + Send + Sync + 'static) -> Self {
        let host = Host {
            find: Arc::new(models),
            found: Arc::default(),
            default_model: None,
            sessions: Arc::new(MemorySessions::new()),
            conversations: Arc::new(MemoryConversations::new()),
            isolation: Isolation::default(),
        };
        nodes::built_in()
            .into_iter()
            .fold(Self { types: BTreeMap::new(), disabled: BTreeMap::new(), host }, Self::register)
    }

    /// Adds a node type, in place of any other of its name.
    pub fn register(mut self, kind: NodeType) -> Self {
        self.types.insert(kind.name.clone(), Arc::new(kind));
        self
    }

    /// Refuses canvases that use the type `name`, with this reason or remedy.
    pub fn disable(mut self, name: impl Into<String>, remedy: impl Into<String>) -> Self {
        self.disabled.insert(name.into(), remedy.into());
        self
    }

    /// Names the model of every harness and judge that names none.
    pub fn default_model(mut self, name: impl Into<String>) -> Self {
        self.host.default_model = Some(name.into());
        self
    }

    /// Sets the store of every `session_store` node that has no `url`.
    pub fn sessions(mut self, store: impl SessionStore + 'static) -> Self {
        self.host.sessions = Arc::new(store);
        self
    }

    /// Sets the store of every `memory` node that has no `url`.
    pub fn conversations(mut self, store: impl ConversationStore + 'static) -> Self {
        self.host.conversations = Arc::new(store);
        self
    }

    /// Chooses the boundary of `sandbox_tools` and `ocr` nodes. No canvas can.
    pub fn isolation(mut self, isolation: Isolation) -> Self {
        self.host.isolation = isolation;
        self
    }

    /// The JSON Schema of a canvas, for an editor's forms. Each node type is under `$defs`, with its settings as `data`,
    /// its ports as `x-inputs` and `x-outputs`, and the remedy as `x-disabled` if it is.
    pub fn catalogue(&self) -> Value {
        let types = Map::from_iter(self.types.iter().map(|(name, kind)| (name.clone(), self.entry(kind))));
        let nodes = Vec::from_iter(types.values().map(|entry| json!({"$ref": entry["$id"]})));
        let (text, handle) = (json!({"type": "string"}), json!({"type": ["string", "null"]}));
        let edge = json!({
            "type": "object",
            "required": ["source", "target"],
            "properties": {"source": text, "sourceHandle": handle, "target": text, "targetHandle": handle},
        });
        json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": "Canvas",
            "type": "object",
            "required": ["nodes"],
            "properties": {
                "version": {"const": 1},
                "id": text,
                "nodes": {"type": "array", "items": {"oneOf": nodes}},
                "edges": {"type": "array", "items": edge},
            },
            "$defs": types,
        })
    }

    pub(super) fn remedy<'a>(&'a self, kind: &'a NodeType) -> Option<&'a String> {
        self.disabled.get(&kind.name).or(kind.disabled.as_ref())
    }

    fn entry(&self, kind: &NodeType) -> Value {
        let settings = kind.settings.iter().map(|(name, setting)| (name.clone(), setting.schema.clone()));
        let constants =
            kind.inputs.iter().filter(|port| !port.kind.is_live()).map(|port| (port.name.clone(), json!({})));
        // A setting that an edge can give is required of the node, not of its `data`.
        let required = kind.settings.values().filter(|it| it.fixed && it.port.required).map(|it| &it.port.name);
        let connectable = kind
            .settings
            .values()
            .filter(|setting| !setting.fixed && !setting.is_secret())
            .map(|setting| &setting.port);
        let id = String::from_iter(kind.name.bytes().map(|byte| match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'_' => char::from(byte).to_string(),
            other => format!("-{other:02x}"),
        }));
        let mut entry = json!({
            // An id of its own makes the references inside its settings point at its own definitions.
            "$id": format!("urn:reode:node:{id}"),
            "title": kind.name,
            "description": kind.description,
            "type": "object",
            "required": ["id", "type"],
            "properties": {
                "id": {"type": "string"},
                "type": {"const": kind.name},
                "data": {
                    "type": "object",
                    "properties": Map::from_iter(settings.chain(constants)),
                    "required": Vec::from_iter(required),
                    "additionalProperties": kind.open,
                },
            },
            "$defs": kind.definitions,
            "x-inputs": Vec::from_iter(kind.inputs.iter().chain(connectable)),
            "x-outputs": kind.outputs,
        });
        if let Some(remedy) = self.remedy(kind) {
            entry["x-disabled"] = remedy.as_str().into();
        }
        entry
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Registry ")?;
        f.debug_list().entries(self.types.keys()).finish()
    }
}
