//! What must be true of a module for a rule to apply to it.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::book::{Book, Expression, Rule};
use super::classpath;
use crate::error::Error;
use crate::pom::Pattern;
use crate::project::{Module, Project};
use crate::text::pattern;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Evidence {
    /// Found in the module's Java, outside comments.
    pub code: Option<Expression>,
    /// A file that has this too does not count.
    without: Option<Expression>,
    /// Found in its POM, or in that of a parent in the project.
    pom: Option<Expression>,
    /// Found in one of its configuration files.
    config: Option<Expression>,
    /// Libraries or plugins that it has, all of them.
    has: Vec<Pattern>,
    /// One that it had before the upgrade.
    had: Option<Pattern>,
    /// One that it does not have.
    lacks: Option<Pattern>,
    /// Whether it relies on the compiler finding an annotation processor on the class path.
    processor: bool,
}

/// A Java file without its comments.
pub struct Code(String);

impl Code {
    pub fn of(project: &Project, file: &str) -> Result<Self, Error> {
        static COMMENT_OR_STRING: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|//.*|(?s:/\*.*?\*/)"#));
        let text = project.text(file)?;
        let code = COMMENT_OR_STRING.replace_all(text.as_str(), |found: &regex::Captures| match found.get(1) {
            Some(string) => string.as_str().to_owned(),
            None => found[0].matches('\n').collect(),
        });
        Ok(Self(code.into_owned()))
    }

    /// The first line that has `expression`, unless `without` is found too.
    pub fn find(&self, expression: &Regex, without: Option<&Expression>) -> Option<usize> {
        let found = expression
            .find(&self.0)
            .filter(|_| without.is_none_or(|Expression(without)| !without.is_match(&self.0)))?;
        Some(1 + self.0[..found.start()].matches('\n').count())
    }
}

/// Where the `code` of each rule is found: by rule, the files and the first line in each.
#[derive(Clone, Debug, Default)]
pub struct Sightings(HashMap<String, BTreeMap<String, usize>>);

impl Sightings {
    pub fn of(rules: &[&Rule], project: &Project) -> Result<Self, Error> {
        let mut sightings = Self::default();
        project.java_files().try_for_each(|file| sightings.scan(rules, project, file))?;
        Ok(sightings)
    }

    pub fn scan(&mut self, rules: &[&Rule], project: &Project, file: &str) -> Result<(), Error> {
        let code = Code::of(project, file)?;
        for rule in rules {
            let Some(Expression(expression)) = &rule.evidence.code else { continue };
            let files = self.0.entry(rule.id.clone()).or_default();
            match code.find(expression, rule.evidence.without.as_ref()) {
                Some(line) => files.insert(file.to_owned(), line),
                None => files.remove(file),
            };
        }
        Ok(())
    }

    pub fn files(&self, rule: &Rule) -> impl Iterator<Item = (&str, usize)> {
        self.0.get(&rule.id).into_iter().flatten().map(|(file, line)| (file.as_str(), *line))
    }

    pub fn in_module<'a>(
        &'a self,
        rule: &Rule,
        project: &'a Project,
        module: &'a Module,
    ) -> impl Iterator<Item = &'a str> {
        let files = self.0.get(&rule.id).into_iter().flat_map(|files| files.range(module.folder().to_owned()..));
        files
            .map(|(file, _)| file.as_str())
            .take_while(|file| file.starts_with(module.folder()))
            .filter(|file| project.owns(module, file))
    }
}

impl Rule {
    pub(super) fn holds(
        &self,
        book: &Book,
        module: &Module,
        project: &Project,
        original: &Project,
        sightings: &Sightings,
    ) -> Result<bool, Error> {
        if self.evidence.code.is_some() && sightings.in_module(self, project, module).next().is_none() {
            return Ok(false);
        }
        if let Some(floor) = self.floor_at(book.target)
            && floor.unmet_by(project.uses(module)?).is_none()
        {
            return Ok(false);
        }
        self.evidence.is_in_build(module, project, original)
    }
}

impl Evidence {
    /// Whether `module` shows all of it that is not code.
    pub(super) fn is_in_build(&self, module: &Module, project: &Project, original: &Project) -> Result<bool, Error> {
        let Self { code: _, without: _, pom, config, has, had, lacks, processor } = self;
        let uses = |project: &Project, module, pattern: &Pattern| {
            Ok::<_, Error>(project.uses(module)?.iter().any(|used| pattern.matches(used)))
        };
        let is_in_poms = |Expression(pom): &Expression| {
            module.model.local_poms().any(|own| pom.is_match(own.document.text.as_str()))
        };
        for pattern in has {
            if !uses(project, module, pattern)? {
                return Ok(false);
            }
        }
        Ok(match (had, original.module(&module.path)) {
            (Some(had), Some(before)) => uses(original, before, had)?,
            (had, _) => had.is_none(),
        } && pom.iter().all(is_in_poms)
            && !lacks.as_ref().map_or(Ok(false), |lacks| uses(project, module, lacks))?
            && config.as_ref().map_or(Ok(true), |Expression(config)| is_configured(project, module, config))?
            && (!processor || classpath::finds_processor(project, module)?))
    }
}

fn is_configured(project: &Project, module: &Module, expression: &Regex) -> Result<bool, Error> {
    for file in project.config_files_of(module) {
        if expression.is_match(project.text(file)?.as_str()) {
            return Ok(true);
        }
    }
    Ok(false)
}
