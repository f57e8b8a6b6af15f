//! What a remedy is given to work on.

use std::collections::BTreeSet;

use super::Changes;
use crate::error::Error;
use crate::java::Java;
use crate::level::Target;
use crate::pom::{Edits, Model};
use crate::project::{Module, Project};
use crate::rules::book::Rule;
use crate::rules::evidence::Sightings;
use crate::text::{Replacement, Splice};
use crate::tree::FileEdit;

pub fn fill(text: &str, target: Target, captures: &[String]) -> String {
    let text = text.replace("{target}", &target.to_string());
    captures.iter().zip(1..).fold(text, |text, (capture, number)| text.replace(&format!("{{{number}}}"), capture))
}

/// A rule, and the part of the project that it applies to.
pub struct Case<'a> {
    pub target: Target,
    pub rule: &'a Rule,
    pub project: &'a Project,
    pub original: &'a Project,
    pub sightings: &'a Sightings,
    /// Sorted by path.
    pub modules: Vec<&'a Module>,
    pub captures: &'a [String],
    /// The files whose diagnostics showed the symptom.
    pub files: &'a BTreeSet<String>,
}

impl<'a> Case<'a> {
    pub(super) fn fill(&self, text: &str) -> String {
        fill(text, self.target, self.captures)
    }

    /// Gathers the POM edits of all the modules.
    pub(super) fn edit_poms(
        &self,
        mut edit: impl FnMut(&mut Edits<'a>, &'a Module, &'a Model) -> Result<(), Error>,
    ) -> Changes {
        let mut edits = Edits::default();
        self.modules.iter().try_for_each(|module| edit(&mut edits, module, &module.model))?;
        Ok(edits.finish())
    }

    pub(super) fn covers(&self, file: &str) -> bool {
        self.project
            .module_of(file)
            .is_some_and(|owner| self.modules.binary_search_by_key(&&owner.path, |module| &module.path).is_ok())
    }

    /// The Java files that have the rule's evidence.
    pub(super) fn sighted(&self) -> Vec<&'a str> {
        self.sightings.files(self.rule).map(|(file, _)| file).filter(|file| self.covers(file)).collect()
    }

    /// The Java files that showed the symptom, or else those that have the rule's evidence.
    pub(super) fn concerned(&self) -> Vec<&'a str> {
        Some(self.failing()).filter(|files| !files.is_empty()).unwrap_or_else(|| self.sighted())
    }

    /// The Java files that showed the symptom.
    pub(super) fn failing(&self) -> Vec<&'a str> {
        self.files
            .iter()
            .map(String::as_str)
            .filter(|file| file.ends_with(".java") && self.project.tree().contains(file))
            .collect()
    }

    pub(super) fn rewrite(&self, files: Vec<&str>, rewrite: impl Fn(&Java) -> Vec<Replacement>) -> Changes {
        let edit = |file: &str| {
            let java = Java::read(self.project, file)?;
            Ok(FileEdit { path: file.to_owned(), splices: java.text.splices(rewrite(&java)) })
        };
        files.into_iter().map(edit).collect()
    }

    /// Gives a file other bytes, or removes it if there are none.
    pub(super) fn overwrite(&self, file: &str, bytes: Vec<u8>) -> Result<FileEdit, Error> {
        let range = 0..self.project.tree().read(file)?.len();
        Ok(FileEdit { path: file.to_owned(), splices: vec![Splice { range, bytes }] })
    }

    /// Adds a line to a file, which is created if need be.
    pub(super) fn append_line(&self, file: &str, line: &str) -> Result<FileEdit, Error> {
        let text = self.project.text(file)?;
        let (old, path) = (text.as_str(), file.to_owned());
        let gap = if old.is_empty() || old.ends_with('\n') { "" } else { "\n" };
        let splices = text.splices(vec![Replacement::insert(old.len(), format!("{gap}{line}\n"))]);
        Ok(FileEdit { path, splices })
    }
}
