mod book;
mod code;
mod fuzz;
mod jakarta;
mod level;
mod versions;

use super::{Book, Draft};
use crate::maven::{Diagnostic, DiagnosticKind};
use crate::patch::Patch;
use crate::testing::Fixture;
use crate::tree::Tree;

/// What the rules made of a project.
struct Outcome {
    rules: Vec<String>,
    cautions: String,
    tree: Tree,
    /// Keeps the tree's folder.
    _fixture: Fixture,
    /// The patch's changed lines, each with its `+` or `-`, without their indentation.
    changed: Vec<String>,
}

impl Outcome {
    fn text(&self, file: &str) -> String {
        String::from_utf8(self.tree.read(file).unwrap()).unwrap()
    }

    /// A file without white space.
    fn dense(&self, file: &str) -> String {
        self.text(file).split_whitespace().collect()
    }
}

fn book(target: u32) -> Book {
    Book::open(target.try_into().unwrap()).unwrap()
}

fn jakarta_book() -> Book {
    Book { jakarta: true, ..book(21) }
}

/// Plans, and then treats a failure in a file, if there is one.
fn upgraded_with(book: &Book, fixture: &Fixture, withdrawn: &[String], failure: Option<(&str, &str)>) -> Outcome {
    let original = fixture.open();
    let mut draft = Draft::new(book, &original, &[], withdrawn).unwrap();
    draft.predict().unwrap();
    let diagnostics: Vec<_> = failure
        .iter()
        .map(|(file, text)| Diagnostic::new(DiagnosticKind::Other, Some((*file).to_owned()), *text))
        .collect();
    draft.treat(&diagnostics).unwrap();
    let steps = draft.steps.len();
    draft.predict().unwrap();
    assert_eq!(draft.steps.len(), steps, "the rules have come to rest");

    let patch = Patch::between(original.tree(), draft.project.tree()).unwrap().bytes;
    let patch = String::from_utf8_lossy(&patch);
    let lines = patch
        .lines()
        .filter(|line| line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---"));
    let changed = lines.map(|line| format!("{}{}", &line[..1], line[1..].trim())).collect();
    Outcome {
        cautions: draft.steps.iter().filter_map(|step| step.caution.as_deref()).collect(),
        rules: draft.steps.into_iter().map(|step| step.rule).collect(),
        tree: draft.project.tree().clone(),
        _fixture: fixture.clone(),
        changed,
    }
}

fn planned(fixture: &Fixture) -> Outcome {
    static BOOK: std::sync::LazyLock<Book> = std::sync::LazyLock::new(|| book(21));
    upgraded_with(&BOOK, fixture, &[], None)
}
