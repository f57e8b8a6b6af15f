//! Variables, from the program or from the environment.

use std::{collections::BTreeMap, env, fmt};

use crate::{Error, Result};

#[derive(Clone, Default)]
pub(super) struct Vars {
    pub(super) given: BTreeMap<String, String>,
    pub(super) environment: bool,
}

impl Vars {
    /// The value without the white space that a file of variables can leave on it. Empty counts as unset.
    pub(super) fn get(&self, name: &str) -> Result<Option<String>> {
        let value = match self.given.get(name) {
            Some(value) => value.clone(),
            None => match env::var_os(name).filter(|_| self.environment) {
                Some(value) => {
                    value.into_string().map_err(|_| Error::Config(format!("{name} is not valid Unicode")))?
                }
                None => return Ok(None),
            },
        };
        Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty()))
    }

    /// The first of `names` that is set, with its value.
    pub(super) fn first<'n>(&self, names: &[&'n str]) -> Result<Option<(&'n str, String)>> {
        names.iter().find_map(|name| self.get(name).map(|value| Some((*name, value?))).transpose()).transpose()
    }

    pub(super) fn require(&self, model: &str, names: &[&str]) -> Result<String> {
        self.first(names)?.map(|(_, value)| value).ok_or_else(|| missing(model, names))
    }
}

pub(super) fn missing(model: &str, names: &[&str]) -> Error {
    Error::MissingVariable { model: model.into(), variable: names.join(" or ") }
}

impl fmt::Debug for Vars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.given.keys()).finish()
    }
}
