//! What stands in an upgrade's way, before any build shows it.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;
use reode_judge::Finding;
use serde::{Deserialize, Serialize};

use super::book::Expression;
use super::classpath::Shift;
use super::evidence::{Code, Sightings};
use super::{Book, boot};
use crate::error::Error;
use crate::maven::{Diagnostic, DiagnosticKind};
use crate::pom::{Artifact, Pattern};
use crate::project::{Module, Project};
use crate::text::pattern;

/// A removed API that the project uses, or a library or plugin below the target's floor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Risk {
    /// The rule that deals with it.
    pub rule: String,
    /// What is at risk, and why.
    pub message: String,
    /// The first file that shows it.
    pub file: String,
    /// The line in that file, where there is one.
    pub line: Option<usize>,
}

pub fn risks(book: &Book, project: &Project) -> Result<Vec<Risk>, Error> {
    let rules = book.rules_for(project)?;
    let sightings = Sightings::of(&rules, project)?;
    let mut risks = Vec::new();
    for rule in rules {
        for module in project.built() {
            if (rule.floor.is_none()
                && (rule.evidence.code.is_none() || rule.symptom.is_some() || rule.remedy.is_empty()))
                || !rule.holds(book, module, project, project, &sightings)?
            {
                continue;
            }
            let risk = |message, file: &str, line| Risk { rule: rule.id.clone(), message, file: file.to_owned(), line };
            match rule.floor_at(book.target) {
                Some(floor) => {
                    risks.extend(floor.unmet_by(project.uses(module)?).map(|used| {
                        let (file, line) = declaration(module, used);
                        risk(
                            format!("{used} is below {}, its floor for Java {}", floor.lowest, book.target),
                            &file,
                            line,
                        )
                    }));
                }
                None => risks.extend(
                    sightings.files(rule).next().map(|(file, line)| risk(rule.reason.clone(), file, Some(line))),
                ),
            }
            break;
        }
    }
    Ok(risks)
}

/// Where the project names `artifact`; else the module's POM.
fn declaration(module: &Module, artifact: &Artifact) -> (String, Option<usize>) {
    let found = module.model.mentions().find(|(_, named)| named.id == artifact.id);
    found
        .and_then(|(place, _)| Some((place.pom.path.clone()?, Some(place.line()))))
        .unwrap_or_else(|| (module.path.clone(), None))
}

/// What keeps `project` from running on the target, even if no test shows it.
pub fn incompatibilities(book: &Book, project: &Project, original: &Project) -> Result<Vec<Diagnostic>, Error> {
    let (mut found, mut sources) = (Vec::new(), HashMap::new());
    for known in &book.incompatibilities {
        for module in project.built().filter(|module| module.has_code()) {
            let libraries = project.libraries(module)?;
            let find = |pattern: &Pattern| libraries.iter().find(|library| pattern.matches(&library.artifact));
            let Some(library) = find(&known.artifacts).filter(|_| known.with.iter().all(|with| find(with).is_some()))
            else {
                continue;
            };
            let Some(Expression(code)) = &known.code else {
                let (file, line) = declaration(module, &library.artifact);
                let message = format!("{} does not run on Java {}: {}", library.artifact, book.target, known.reason);
                found.push(Diagnostic { line, ..Diagnostic::new(DiagnosticKind::Incompatible, Some(file), message) });
                break;
            };
            for file in project.java_files_of(module) {
                if !sources.contains_key(file) {
                    sources.insert(file, Code::of(project, file)?);
                }
                if let Some(line) = sources.get(file).and_then(|source| source.find(code, known.without.as_ref())) {
                    let hint = Diagnostic::new(DiagnosticKind::Incompatible, Some(file.to_owned()), &known.reason);
                    found.push(Diagnostic { line: Some(line), ..hint });
                }
            }
        }
    }
    found.extend(dropped_classes(project, original)?);
    // Boot 2 dropped whole groups of properties, the ones that guard an application among them.
    for unread in
        boot::unread(project, original)?.iter().filter(|unread| unread.of_boot_1 && !project.is_test(&unread.file))
    {
        let Finding { file, line, message, .. } = unread.finding();
        found.push(Diagnostic { line, ..Diagnostic::new(DiagnosticKind::Incompatible, file, message) });
    }
    Ok(found)
}

/// The application's properties that the raised Spring Boot no longer reads.
pub fn unread_properties(project: &Project, original: &Project) -> Result<Vec<Finding>, Error> {
    let unread = boot::unread(project, original)?;
    Ok(unread.iter().filter(|unread| !project.is_test(&unread.file)).map(boot::Unread::finding).collect())
}

/// Classes that the application's configuration loads by name, and that a raised library no longer has.
fn dropped_classes(project: &Project, original: &Project) -> Result<Vec<Diagnostic>, Error> {
    static LOADED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?s:<!--.*?-->)|(?m:^\s*#.*)|(?i:class(?:-?name)?|driver|dialect)(?:>|\s*[=:]|"\s+value=)\s*["']?((?:[a-z][a-z0-9_]*\.)+[A-Z][A-Za-z0-9_]*)"#,
        )
    });
    let (mut shifts, mut seen, mut found) = (HashMap::new(), BTreeSet::new(), Vec::new());
    for file in project.config_files().filter(|file| !project.is_test(file)) {
        let Some(module) = project.module_of(file).filter(|module| module.built) else { continue };
        let text = project.text(file)?;
        for class in LOADED.captures_iter(text.as_str()).filter_map(|found| found.get(1)) {
            if !shifts.contains_key(&module.path) {
                shifts.insert(&module.path, Shift::of(module, project, original)?.dropped);
            }
            if let Some(library) = shifts
                .get(&module.path)
                .and_then(|dropped| dropped.get(class.as_str()))
                .filter(|_| seen.insert((file, class.as_str().to_owned())))
            {
                let message = format!(
                    "the configuration loads {}, which was in {} and is gone",
                    class.as_str(),
                    library.artifact
                );
                let line = Some(text.line_of(class.start()));
                found.push(Diagnostic {
                    line,
                    ..Diagnostic::new(DiagnosticKind::Incompatible, Some(file.to_owned()), message)
                });
            }
        }
    }
    Ok(found)
}

impl std::fmt::Display for Risk {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", self.file, self.message)
    }
}
