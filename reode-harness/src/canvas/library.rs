//! Workflows that can find each other.

use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
};

use serde_json::Value;

use super::{Canvas, Error, Registry, Workflow, compile, names, nodes::nesting};

/// Canvases by their ids. A sub-workflow is found by its id alone, whatever its file's name and whoever saved it.
#[derive(Clone, Debug, Default)]
pub struct Library {
    /// Two files of a folder may claim one id, which matters only if that id is asked for.
    canvases: BTreeMap<String, Vec<Canvas>>,
    /// Why files of the folder are not among them.
    unread: Vec<String>,
}

impl Library {
    /// An empty library.
    pub fn new() -> Self {
        Self::default()
    }

    /// The canvases among the `.json` files that lie directly in `folder`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let listed = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let paths: Vec<_> = listed.map_err(|cause| Error::Read { path: folder.to_owned(), cause: cause.into() })?;
        let mut library = Self::new();
        for path in paths
            .iter()
            .filter(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")) && path.is_file())
        {
            match Canvas::open(path) {
                Ok(canvas) => library.canvases.entry(canvas.id().to_owned()).or_default().push(canvas),
                Err(error) => library.unread.push(error.to_string()),
            }
        }
        library.unread.sort();
        Ok(library)
    }

    /// Adds a canvas, in place of any other with its id.
    #[must_use]
    pub fn with(mut self, canvas: Canvas) -> Self {
        self.canvases.insert(canvas.id().to_owned(), vec![canvas]);
        self
    }

    /// The canvas of this id.
    pub fn get(&self, id: &str) -> Result<&Canvas, Error> {
        Err(Error::Library(match self.canvases.get(id).map(Vec::as_slice) {
            Some([canvas]) => return Ok(canvas),
            Some(many) => format!("{} files have the workflow id `{id}`; give each its own", many.len()),
            None => {
                let unread = String::from_iter(self.unread.iter().take(5).map(|cause| format!(" ({cause})")));
                format!("no workflow has the id `{id}`; {}{unread}", names::hint(id, self.canvases.keys()))
            }
        }))
    }

    /// Checks the workflow `id` and those that it runs, and gives all their problems at once.
    pub fn compile(&self, id: &str, registry: &Registry) -> Result<Workflow, Error> {
        compile::compile(self.get(id)?, self, registry)
    }

    /// Clones the workflow `id` and all that it runs, at any depth. Each clone gets the id that `rename` gives for its
    /// original, and refers to clones only. They are added to the library and returned, that of `id` first.
    pub fn clone_workflow(&mut self, id: &str, mut rename: impl FnMut(&str) -> String) -> Result<Vec<Canvas>, Error> {
        let (mut clones, mut ids) = (Vec::new(), BTreeMap::from([(id.to_owned(), rename(id))]));
        let (mut waiting, mut taken) = (vec![id.to_owned()], HashSet::new());
        while let Some(original) = waiting.pop() {
            let mut clone = self.get(&original)?.clone();
            clone.drawing.id.clone_from(&ids[&original]);
            if clone.id().is_empty() || self.canvases.contains_key(clone.id()) || !taken.insert(clone.id().to_owned()) {
                return Err(Error::Library(format!(
                    "the clone of `{original}` cannot be `{}`; pick a free id",
                    clone.id()
                )));
            }
            let nested = clone.drawing.nodes.iter_mut().filter(|node| nesting::nests(&node.kind));
            for (key, value) in nested.flat_map(|node| &mut node.data.0) {
                if let (nesting::WORKFLOW, Value::String(reference)) = (key.as_str(), value) {
                    let renamed = ids.entry(reference.clone()).or_insert_with_key(|original| {
                        waiting.push(original.clone());
                        rename(original)
                    });
                    reference.clone_from(renamed);
                }
            }
            clones.push(clone);
        }
        *self = clones.iter().cloned().fold(std::mem::take(self), Self::with);
        Ok(clones)
    }
}
