//! The class files that a build made.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{At, Error};
use crate::level::Level;

/// The classes that a build compiled from the project's sources.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Classes {
    /// For each module, how many classes it has at each level, with one of them as an example.
    pub levels: BTreeMap<String, BTreeMap<Level, (usize, String)>>,
    /// The source files in the project, tests included, that were compiled.
    pub sources: Vec<String>,
}

impl Classes {
    pub(super) fn add(&mut self, module: &str, file: &Path, name: &str) -> Result<(), Error> {
        let level = File::open(file).and_then(crate::level::of_class).at(file)?;
        self.levels.entry(module.to_owned()).or_default().entry(level).or_insert_with(|| (0, name.to_owned())).0 += 1;
        Ok(())
    }

    /// How many classes there are at each level.
    pub fn totals(&self) -> BTreeMap<Level, usize> {
        self.levels.values().flatten().fold(BTreeMap::new(), |mut totals, (level, (count, _))| {
            *totals.entry(*level).or_default() += count;
            totals
        })
    }
}
