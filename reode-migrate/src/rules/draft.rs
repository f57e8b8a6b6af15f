//! An upgrade in the making: the untouched project, and the steps taken so far.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::book::{Book, Expression, Rule};
use super::evidence::Sightings;
use super::remedy::{self, Case, Remedy};
use crate::error::Error;
use crate::maven::Diagnostic;
use crate::project::Project;
use crate::tree::FileEdit;

/// How often the rules are read through, since one step can be the evidence for an earlier rule.
const MAX_ROUNDS: usize = 4;

/// One rule, applied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub rule: String,
    pub reason: String,
    pub caution: Option<String>,
    /// Every byte that it changes.
    pub edits: Vec<FileEdit>,
    /// The JVM flags that it adds and that production does not need.
    pub test_only_flags: Vec<String>,
    trigger: Trigger,
}

impl Step {
    /// A step that is not from the book.
    pub fn new(rule: &str, reason: String, edits: Vec<FileEdit>) -> Self {
        Self {
            rule: rule.into(),
            reason,
            caution: None,
            edits,
            test_only_flags: Vec::new(),
            trigger: Trigger::default(),
        }
    }
}

/// What a rule is applied to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Trigger {
    /// The groups of its symptom.
    captures: Vec<String>,
    /// The files whose diagnostics showed the symptom. If there are none, it is for the whole project.
    files: BTreeSet<String>,
}

pub struct Draft<'a> {
    book: &'a Book,
    rules: Vec<&'a Rule>,
    original: &'a Project,
    withdrawn: &'a [String],
    sightings: Sightings,
    pub project: Project,
    pub steps: Vec<Step>,
}

impl<'a> Draft<'a> {
    /// The project after `steps`. The rules in `withdrawn` are not used again.
    pub fn new(book: &'a Book, original: &'a Project, steps: &[Step], withdrawn: &'a [String]) -> Result<Self, Error> {
        let tree = original.tree().with(steps.iter().flat_map(|step| &step.edits))?;
        let project = original.reopen(tree, book.target.level())?;
        let rules = book.rules_for(original)?;
        Ok(Self {
            book,
            original,
            withdrawn,
            sightings: Sightings::of(&rules, &project)?,
            rules,
            project,
            steps: steps.to_vec(),
        })
    }

    /// Applies every rule whose evidence alone shows that it is needed.
    pub fn predict(&mut self) -> Result<(), Error> {
        for _ in 0..MAX_ROUNDS {
            let before = self.steps.len();
            for rule in self.rules.clone() {
                if rule.symptom.is_none() || self.is_foreseen(rule)? {
                    self.apply(rule, Trigger::default())?;
                }
            }
            if self.steps.len() == before {
                break;
            }
        }
        Ok(())
    }

    fn is_foreseen(&self, rule: &Rule) -> Result<bool, Error> {
        for module in self.project.built().filter(|_| rule.shipped.is_some() || rule.sure.is_some()) {
            if rule.sure.as_ref().map_or(Ok(false), |sure| sure.is_in_build(module, &self.project, self.original))? {
                return Ok(true);
            }
            let mut shipped = self.project.libraries(module)?.iter().filter(|library| library.scope != "test");
            if shipped.any(|library| rule.shipped.as_ref().is_some_and(|pattern| pattern.matches(&library.artifact))) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Applies to each diagnostic the first rule that has its symptom and changes something.
    pub fn treat(&mut self, diagnostics: &[Diagnostic]) -> Result<bool, Error> {
        let before = self.steps.len();
        let mut open: Vec<_> = diagnostics.iter().map(|diagnostic| (diagnostic, diagnostic.text())).collect();
        for rule in self.rules.clone() {
            let Some(Expression(symptom)) = &rule.symptom else { continue };
            let mut triggers: BTreeMap<Vec<String>, Vec<&Diagnostic>> = BTreeMap::new();
            for (diagnostic, text) in &open {
                for found in symptom.captures_iter(text) {
                    let captures = found.iter().skip(1).flatten().map(|group| group.as_str().to_owned());
                    triggers.entry(captures.collect()).or_default().push(diagnostic);
                }
            }
            for (captures, shown_by) in triggers {
                let files = shown_by
                    .iter()
                    .map(|diagnostic| diagnostic.file.clone())
                    .collect::<Option<_>>()
                    .unwrap_or_default();
                if self.apply(rule, Trigger { captures, files })? {
                    open.retain(|(diagnostic, _)| !shown_by.iter().any(|treated| std::ptr::eq(*treated, *diagnostic)));
                }
            }
        }
        if self.steps.len() > before {
            self.predict()?;
        }
        Ok(self.steps.len() > before)
    }

    /// The steps that may be to blame for `diagnostics` and that another way can replace, latest first.
    pub fn suspects(&self, diagnostics: &[Diagnostic]) -> impl Iterator<Item = &Step> {
        let is_blamed =
            |Expression(undo): &Expression| diagnostics.iter().any(|diagnostic| undo.is_match(&diagnostic.text()));
        self.steps
            .iter()
            .rev()
            .filter(move |step| self.book.rule(&step.rule).and_then(|rule| rule.undo.as_ref()).is_some_and(is_blamed))
    }

    /// Takes `steps` again, each only if it still has its evidence.
    pub fn retake(&mut self, steps: &[Step]) -> Result<(), Error> {
        for step in steps {
            if let Some(rule) = self.book.rule(&step.rule) {
                self.apply(rule, step.trigger.clone())?;
            }
        }
        self.predict()
    }

    fn apply(&mut self, rule: &Rule, trigger: Trigger) -> Result<bool, Error> {
        if self.withdrawn.contains(&rule.id) {
            return Ok(false);
        }
        let shown_in: BTreeSet<_> =
            trigger.files.iter().filter_map(|file| self.project.module_of(file)).map(|module| &module.path).collect();
        let mut modules = Vec::new();
        for module in &self.project.modules {
            // A version is raised for the whole project, whichever module showed the need first.
            let is_concerned = shown_in.is_empty() || shown_in.contains(&module.path) || rule.floor.is_some();
            if is_concerned && rule.holds(self.book, module, &self.project, self.original, &self.sightings)? {
                modules.push(module.path.clone());
            }
        }
        if modules.is_empty() {
            return Ok(false);
        }
        let floor = rule.floor_at(self.book.target);
        let raise = floor.as_ref().map(|floor| Remedy::Raise {
            artifacts: floor.artifacts.clone(),
            below: floor.lowest.to_owned(),
            to: floor.raise_to.to_owned(),
        });
        let mut edits = Vec::new();
        for remedy in raise.iter().chain(&rule.remedy) {
            for pass in 0..remedy.passes() {
                let Self { book, original, sightings, project, .. } = &*self;
                let modules = modules.iter().filter_map(|path| project.module(path)).collect();
                let case = Case {
                    target: book.target,
                    rule,
                    project,
                    original,
                    sightings,
                    modules,
                    captures: &trigger.captures,
                    files: &trigger.files,
                };
                let mut changes = remedy.apply(&case, pass)?;
                changes.retain(|edit| !edit.splices.is_empty());
                self.record(&changes)?;
                edits.extend(changes);
            }
        }
        // A rule with nothing to change is a caution, which is given once.
        let only_cautions =
            floor.is_none() && rule.remedy.is_empty() && self.steps.iter().all(|step| step.rule != rule.id);
        if edits.is_empty() && !only_cautions {
            return Ok(false);
        }
        let fill = |text: &str| remedy::fill(text, self.book.target, &trigger.captures);
        let raised = floor.map(|floor| format!(" Raised to {}.", floor.raise_to)).unwrap_or_default();
        let (reason, caution) = (fill(&rule.reason) + &raised, rule.caution.as_deref().map(fill));
        let flags = rule
            .remedy
            .iter()
            .filter_map(|remedy| if let Remedy::TestFlag(flag) = remedy { Some(fill(flag)) } else { None });
        let test_only_flags = flags.filter(|_| rule.tests_only).collect();
        self.steps.push(Step { rule: rule.id.clone(), reason, caution, edits, test_only_flags, trigger });
        Ok(true)
    }

    fn record(&mut self, edits: &[FileEdit]) -> Result<(), Error> {
        if !edits.is_empty() {
            self.project = self.project.reopen(self.project.tree().with(edits)?, self.book.target.level())?;
        }
        let mut sources = edits.iter().filter(|edit| edit.path.ends_with(".java"));
        sources.try_for_each(|edit| self.sightings.scan(&self.rules, &self.project, &edit.path))
    }
}
