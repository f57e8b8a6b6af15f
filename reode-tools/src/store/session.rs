//! Fields that the agents of one session share.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::cells::{Write, assemble, find};
use super::{SessionStore, StoreError, normalize_key, required};

const FIELDS: &str = "fields";
const SUBMITTED: &str = "submitted";

/// The JSON fields of one session, and apart from them what its agents have submitted.
///
/// A list of objects is merged, item by item and property by property, with the list that is there. Any other value
/// replaces the old one, but never a merged list. Each write is atomic. Fields, properties and merge keys match as
/// [`normalize_key`] says.
///
/// ```
/// use reode_tools::{MemorySessions, Session};
/// use serde_json::json;
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let session = Session::new(MemorySessions::new(), "request-7")?.merge_by("no");
/// session.set("files", json!([{"no": 2, "code": "pass"}])).await?;
/// session.set("files", json!([{"no": 1, "code": "fail"}])).await?;
/// assert_eq!(session.get("files").await?, Some(json!([{"no": 1, "code": "fail"}, {"no": 2, "code": "pass"}])));
/// assert_eq!(session.tools().len(), 3);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Session {
    store: Arc<dyn SessionStore>,
    id: String,
    pub(super) merge_key: String,
    pub(super) list_keys: HashMap<String, String>,
}

impl Session {
    /// The session `id`, which must not be empty.
    pub fn new(store: impl SessionStore + 'static, id: &str) -> Result<Self, StoreError> {
        Ok(Self { store: Arc::new(store), id: required(id)?.into(), merge_key: "id".into(), list_keys: HashMap::new() })
    }

    /// Names the property that identifies an item of a list. The default is `id`.
    #[must_use]
    pub fn merge_by(self, key: impl Into<String>) -> Self {
        Self { merge_key: key.into(), ..self }
    }

    /// Names another such property for the list `field`.
    #[must_use]
    pub fn merge_list_by(mut self, field: &str, key: impl Into<String>) -> Self {
        self.list_keys.insert(normalize_key(field), key.into());
        self
    }

    /// The session's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// One field.
    pub async fn get(&self, field: &str) -> Result<Option<Value>, StoreError> {
        Ok(find(&self.fields().await?, field).cloned())
    }

    /// All the fields.
    pub async fn fields(&self) -> Result<Map<String, Value>, StoreError> {
        assemble(self.store.read(&self.table(FIELDS)).await?)
    }

    /// Sets one field, or merges into it.
    pub async fn set(&self, field: &str, value: Value) -> Result<(), StoreError> {
        self.write(FIELDS, &Map::from_iter([(field.into(), value)])).await
    }

    /// Merges the fields of `payload` into what was submitted before. [`set`](Self::set) cannot change those.
    pub async fn submit(&self, payload: &Map<String, Value>) -> Result<(), StoreError> {
        self.write(SUBMITTED, payload).await
    }

    /// All submissions, merged.
    pub async fn submitted(&self) -> Result<Map<String, Value>, StoreError> {
        assemble(self.store.read(&self.table(SUBMITTED)).await?)
    }

    /// Forgets the fields and the submissions.
    pub async fn clear(&self) -> Result<(), StoreError> {
        self.store.remove(&self.table(SUBMITTED)).await?;
        self.store.remove(&self.table(FIELDS)).await
    }

    async fn write(&self, part: &str, fields: &Map<String, Value>) -> Result<(), StoreError> {
        let mut write = Write::default();
        for (field, value) in fields {
            write.add(field, value, self.list_keys.get(&normalize_key(field)).unwrap_or(&self.merge_key))?;
        }
        let unless: Vec<_> = write.guards.keys().map(String::as_str).collect();
        let Some(mark) = self.store.write(&self.table(part), &write.cells, &unless).await? else { return Ok(()) };
        let field = write.guards.get(&mark).unwrap_or(&mark);
        Err(StoreError::Refused(format!("`{field}` is a list of objects, which this would erase; give such a list")))
    }

    /// The version is that of the cells' format.
    fn table(&self, part: &str) -> String {
        format!("session:v1:{part}:{}", self.id)
    }
}
