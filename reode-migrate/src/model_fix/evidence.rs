//! What is gathered before a model is called: the three hops from an error to its file to its library's version.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Question, RULE, causes};
use crate::error::Error;
use crate::maven::Diagnostic;
use crate::pipeline::Validation;
use crate::pom::{COMPILER, Pattern};
use crate::project::{Module, Project};
use crate::rules::{self, Book};
use crate::text::{head, pattern};
use crate::tree;

const FILES_SHOWN: usize = 5;
const MODULES_SHOWN: usize = 3;
const HEAD_LINES: usize = 40;
/// The lines shown before and after an error that lies below the head.
const AROUND: usize = 5;
const ENTRIES_SHOWN: usize = 150;
const PROCESSORS: &str = "org.projectlombok:*|org.mapstruct:*|org.immutables:*|com.google.auto.*:*|com.google.dagger:*\
    |*:*-processor|*:*-apt|*:*-jpamodelgen|*:*-annprocess";

/// `project` is what `failed` built.
pub fn gather(
    book: &Book,
    project: &Project,
    failed: &Validation,
    withdrawn: &[String],
    questions: &[Question],
) -> Result<String, Error> {
    let places = places(project, &failed.diagnostics);
    let mut text = String::new();
    for (file, line) in &places {
        text += &section(&format!("The head of {file}"), excerpt(project.text(file)?.as_str(), *line));
    }
    let mut modules: Vec<_> = places.iter().filter_map(|(file, _)| project.module_of(file)).collect();
    modules.extend(project.module("pom.xml").filter(|_| modules.is_empty()));
    let mut named = BTreeSet::new();
    for module in modules.into_iter().filter(|module| named.insert(&module.path)).take(MODULES_SHOWN) {
        let library = |it: &crate::pom::Library| {
            format!(
                "{} ({}{})",
                it.artifact,
                it.scope,
                it.via.as_ref().map(|via| format!(", via {via}")).unwrap_or_default()
            )
        };
        let path = &module.path;
        text += &section(&format!("Annotation processors of {path}"), processors(project, module)?);
        text += &section(&format!("Resolved dependencies of {path}"), project.libraries(module)?.iter().map(library));
        text += &section(&format!("Plugins of {path}"), module.model.plugins());
    }

    let texts: Vec<_> = causes::grouped(&failed.diagnostics).iter().map(|group| group[0].text()).collect();
    let shows = |symptom: &Regex| texts.iter().any(|text| symptom.is_match(text));
    let hints = book
        .rules
        .iter()
        .filter(|rule| rule.symptom.iter().any(|symptom| shows(&symptom.0)))
        .map(|rule| format!("{} knows this symptom: {}", rule.id, rule.reason));
    let risks = rules::risks(book, project)?;
    text += &section("The rule book's hints", hints.chain(risks.iter().map(ToString::to_string)));
    let applied =
        failed.steps.iter().filter(|step| step.rule != RULE).map(|step| format!("{}: {}", step.rule, step.reason));
    text += &section("What rules have changed already", applied);
    text += &section("Rules that were tried and taken back", withdrawn);
    Ok(text + &section("What was asked about the project's risks", questions))
}

/// Nothing, if there are no entries.
fn section(title: &str, entries: impl IntoIterator<Item: ToString>) -> String {
    let mut entries = entries.into_iter();
    let mut lines: String =
        entries.by_ref().take(ENTRIES_SHOWN).map(|it| format!("{}\n", head(&it.to_string(), 2000))).collect();
    lines.extend(Some(entries.count()).filter(|more| *more > 0).map(|more| format!("and {more} more\n")));
    if lines.is_empty() { lines } else { format!("\n## {title}\n{lines}") }
}

/// The affected files, each with a line: those of the first problem of each cause, and the project's own in its trace.
fn places(project: &Project, diagnostics: &[Diagnostic]) -> Vec<(String, Option<usize>)> {
    static FRAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"\(([^\s():]+\.java):(\d+)\)"));
    let (mut places, mut named) = (Vec::new(), BTreeSet::new());
    let groups = causes::grouped(diagnostics);
    let firsts = groups.iter().map(|group| group[0]);
    for problem in firsts.chain(diagnostics).take(20 * FILES_SHOWN) {
        let frames = FRAME.captures_iter(&problem.detail).filter_map(|frame| {
            let file = project.java_files().find(|file| tree::file_name(file) == &frame[1])?;
            Some((file.to_owned(), frame[2].parse().ok()))
        });
        let own = problem.file.clone().filter(|file| project.tree().contains(file)).map(|file| (file, problem.line));
        places.extend(frames.take(2).chain(own).filter(|(file, _)| named.insert(file.clone())));
        if places.len() >= FILES_SHOWN {
            break;
        }
    }
    places.truncate(FILES_SHOWN);
    places
}

fn excerpt(text: &str, error: Option<usize>) -> impl Iterator<Item = String> {
    let is_shown =
        move |number: usize| number <= HEAD_LINES || error.is_some_and(|line| line.abs_diff(number) <= AROUND);
    text.lines()
        .zip(1..)
        .filter(move |(_, number)| is_shown(*number))
        .map(|(line, number)| format!("{number}\t{}", head(line, 300)))
}

fn processors(project: &Project, module: &Module) -> Result<Vec<String>, Error> {
    let known = Pattern::new(PROCESSORS);
    let mut lines: Vec<_> =
        project.uses(module)?.iter().filter(|it| known.matches(it)).map(ToString::to_string).collect();
    let mut with_lombok = Vec::new();
    for file in project.java_files_of(module) {
        with_lombok.extend(project.text(file)?.as_str().contains("import lombok").then_some(file));
    }
    lines.extend(
        with_lombok.first().map(|first| format!("Files that import Lombok: {}, such as {first}", with_lombok.len())),
    );
    if !lines.is_empty() {
        let is_set = module.model.setting(COMPILER, "annotationProcessorPaths").is_some();
        lines.push(format!("The compiler plugin {} annotationProcessorPaths", if is_set { "has" } else { "has no" }));
    }
    Ok(lines)
}
