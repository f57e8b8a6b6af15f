//! A canvas as React Flow saves it.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use reode_graph::BoxError;
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{MapAccess, Visitor},
};
use serde_json::{Map, Value};

use super::Error;
use crate::file;

const VERSION: u32 = 1;

/// One workflow as it was drawn, not yet checked. It serialises to the same format, with the editor's own keys.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Canvas {
    pub(super) drawing: Drawing,
    /// What its paths are relative to.
    #[serde(skip)]
    pub(super) folder: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Drawing {
    #[serde(default = "version")]
    version: u32,
    #[serde(default)]
    pub id: String,
    pub nodes: Vec<DrawnNode>,
    #[serde(default)]
    pub edges: Vec<DrawnEdge>,
    #[serde(flatten)]
    editor: Map<String, Value>,
}

fn version() -> u32 {
    VERSION
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct DrawnNode {
    pub id: String,
    #[serde(default, rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub data: Entries,
    #[serde(flatten)]
    pub editor: Map<String, Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct DrawnEdge {
    pub source: String,
    source_handle: Option<String>,
    pub target: String,
    target_handle: Option<String>,
    #[serde(flatten)]
    editor: Map<String, Value>,
}

impl DrawnEdge {
    /// The source's port and the target's.
    pub fn ports(&self) -> (Option<&str>, Option<&str>) {
        let [from, to] =
            [&self.source_handle, &self.target_handle].map(|port| port.as_deref().filter(|it| !it.is_empty()));
        (from, to)
    }
}

/// An object with every entry, since a map would keep only the last value of a key that is there twice.
#[derive(Clone, Debug, Default)]
pub(super) struct Entries(pub Vec<(String, Value)>);

impl Serialize for Entries {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of settings")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

impl Canvas {
    /// Reads a file of at most 64 MiB. Without an `id`, the workflow has the file's name.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let read = || -> Result<Self, BoxError> {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            Self::decode(&file::read(path, file::LARGEST_JSON)?, &name, path.parent().unwrap_or(path))
        };
        read().map_err(|cause| Error::Read { path: path.to_owned(), cause })
    }

    /// Reads JSON, whose paths are relative to `folder`. Without an `id`, the workflow is named `workflow`.
    pub fn parse(json: impl AsRef<[u8]>, folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        Self::decode(json.as_ref(), "workflow", folder).map_err(|cause| Error::Read { path: folder.to_owned(), cause })
    }

    /// The workflow's id.
    pub fn id(&self) -> &str {
        &self.drawing.id
    }

    fn decode(bytes: &[u8], name: &str, folder: &Path) -> Result<Self, BoxError> {
        let mut drawing: Drawing = file::json(bytes)?;
        if drawing.version != VERSION {
            return Err(format!("its version is {}, and this release reads {VERSION}", drawing.version).into());
        }
        if drawing.id.is_empty() {
            name.clone_into(&mut drawing.id);
        }
        Ok(Self { drawing, folder: std::path::absolute(Path::new(".").join(folder))? })
    }
}
