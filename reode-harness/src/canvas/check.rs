//! A node type's own look at a node, before anything runs.

use std::{collections::BTreeSet, fmt, path::Path};

use reode_llm::Model;
use serde::de::DeserializeOwned;

use super::{Port, ProblemKind, error::Report, plan::Node, registry::Host};

/// One node as it is compiled, for [`NodeType::check`](super::NodeType::check).
pub struct Check<'a> {
    pub(super) node: &'a mut Node,
    /// The inputs that edges name.
    pub(super) connected: &'a BTreeSet<String>,
    /// The settings whose values were refused.
    pub(super) refused: &'a BTreeSet<String>,
    pub(super) host: &'a Host,
    pub(super) folder: &'a Path,
    pub(super) report: &'a mut Report,
}

impl Check<'_> {
    /// The value that the node's `data` gives a setting, unless it was refused.
    pub fn setting<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(&**self.node.data.get(name)?).ok()
    }

    /// All the settings that the node's `data` gives, unless one that `S` requires is not among them.
    pub fn settings<S: DeserializeOwned>(&self) -> Option<S> {
        S::deserialize(self.node.settings()).ok()
    }

    /// Whether `data` or an edge gives this setting or input.
    pub fn is_given(&self, name: &str) -> bool {
        self.node.data.contains_key(name) || self.connected.contains(name) || self.refused.contains(name)
    }

    /// Gives this node a further input.
    pub fn input(&mut self, port: Port) {
        self.node.inputs.insert(port.name.clone(), port);
    }

    /// Gives this node a further output.
    pub fn output(&mut self, port: Port) {
        self.node.outputs.insert(port.name.clone(), port);
    }

    /// Reports a problem at a port or setting. One that is [unavailable](ProblemKind::Unavailable) lets the canvas
    /// compile and be explained, but not run.
    pub fn problem(&mut self, kind: ProblemKind, port: &str, message: impl fmt::Display) {
        self.report.add(kind, &self.node.id, port, message);
    }

    /// Finds the model that `setting` names, or else the default one.
    pub(super) fn model(&mut self, setting: &str, name: Option<&str>) -> Option<Model> {
        let error = match self.host.model(name) {
            Ok(model) => return Some(model),
            Err(error) => error,
        };
        let kind = match error {
            _ if name.or(self.host.default_model.as_deref()).is_none() => ProblemKind::Unavailable,
            reode_llm::Error::MissingVariable { .. } => ProblemKind::Unavailable,
            _ => ProblemKind::Invalid,
        };
        self.problem(kind, setting, error);
        None
    }

    /// Reports it if the folder that `setting` names is not there.
    pub(super) fn folder(&mut self, setting: &str) {
        let path = self.setting::<String>(setting).map(|path| self.folder.join(path));
        if let Some(path) = path.filter(|path| !path.is_dir()) {
            self.problem(
                ProblemKind::Unavailable,
                setting,
                format!("{} is no folder; paths are relative to the canvas", path.display()),
            );
        }
    }

    /// Reports it if `name` is given although the cargo feature that reads it is off.
    pub(super) fn feature(&mut self, name: &str, feature: &str, is_on: bool) {
        if !is_on && self.is_given(name) {
            self.problem(ProblemKind::Disabled, name, format!("it is disabled; {}", turn_on(feature)));
        }
    }
}

pub(super) fn turn_on(feature: &str) -> String {
    format!("build reode-harness with the cargo feature `{feature}`")
}

impl fmt::Debug for Check<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check").field("node", &self.node.id).finish_non_exhaustive()
    }
}
