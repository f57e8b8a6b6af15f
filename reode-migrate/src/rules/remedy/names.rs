//! Follows types and methods to their new names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::{Case, Changes, syntax};
use crate::java::{self, Java, qualifier, raw_type, simple_name};
use crate::rules::classpath::Shift;
use crate::text::{Replacement, pattern};
use crate::tree::FileEdit;

/// Moves each type or package from its first name to its second.
pub fn rename(case: &Case, moves: &BTreeMap<String, String>) -> Changes {
    let mut changes = Vec::new();
    for file in case.project.java_files().chain(case.project.resource_files()).filter(|file| case.covers(file)) {
        let text = case.project.text(file)?;
        let concerns = |(from, _): &(&String, &String)| {
            text.as_str().contains(qualifier(from)) && text.as_str().contains(simple_name(from))
        };
        let moves: Vec<_> = moves.iter().filter(concerns).collect();
        let mut replacements: Vec<_> =
            moves.iter().flat_map(|(from, to)| qualified_uses(text.as_str(), from, raw_type(to))).collect();
        let text = if file.ends_with(".java") && !moves.is_empty() {
            let java = Java::parse(text)?;
            replacements.extend(moves.iter().flat_map(|(from, to)| simple_uses(&java, from, to)));
            java.text
        } else {
            text
        };
        changes.push(FileEdit { path: file.to_owned(), splices: text.splices(replacements) });
    }
    Ok(changes)
}

/// Also in strings and comments, where class names serve reflection and Javadoc.
fn qualified_uses(text: &str, from: &str, to: &str) -> Vec<Replacement> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let is_whole =
        |at: usize| !text[..at].ends_with(|c| is_name(c) || c == '.') && !text[at + from.len()..].starts_with(is_name);
    text.match_indices(from)
        .filter(|&(at, _)| is_whole(at))
        .map(|(at, _)| Replacement::new(at..at + from.len(), to))
        .collect()
}

fn simple_uses(java: &Java, from: &str, to: &str) -> Vec<Replacement> {
    if !java.sees(from) || java.uses(simple_name(from)).next().is_none() {
        return Vec::new();
    }
    let (to, arguments) = to.split_at(raw_type(to).len());
    let renamed = |name: Node| {
        let arguments = match name.parent().map(|parent| (parent.kind(), parent.parent())) {
            Some(("superclass", Some(class))) => arguments.replace("Self", java.field(class, "name")),
            Some(("class_literal", _)) => String::new(),
            _ => arguments.replace("<Self>", ""),
        };
        Replacement::new(name.byte_range(), simple_name(to).to_owned() + &arguments)
    };
    let mut replacements: Vec<_> = java.uses(simple_name(from)).map(renamed).collect();
    if !java.imports().any(|import| import.name == from) {
        replacements.extend(syntax::import(java, to));
    }
    replacements
}

pub fn rename_method(case: &Case, from: &str, to: &str) -> Changes {
    case.rewrite(case.sighted(), |java| {
        let declared: Vec<_> = java
            .body()
            .filter(|&node| node.kind() == "method_declaration" && java.field(node, "name") == from)
            .collect();
        // A method of the project's own keeps its name.
        if declared.iter().any(|&method| java.annotation(method, "Override").is_none()) {
            return Vec::new();
        }
        let calls = java.calls().chain(declared).filter_map(|call| call.child_by_field_name("name"));
        let imports = java
            .imports()
            .filter(|import| import.is_static)
            .filter_map(|import| java::children(import.declaration).next()?.child_by_field_name("name"));
        calls
            .chain(imports)
            .filter(|&name| java.source(name) == from)
            .map(|name| Replacement::new(name.byte_range(), to))
            .collect()
    })
}

pub fn drop_unused_imports(case: &Case, names: &Regex) -> Changes {
    let missing = case.fill("{1}");
    case.rewrite(case.concerned(), |java| {
        let is_unused = |import: &java::Import| {
            let name = import.simple_name();
            // A variable of the file's own, or the one that Lombok generates, hides a static import.
            let is_hidden = || {
                let declares = |node| java.field(node, "name") == name;
                java.body().any(|node| node.kind() == "field_declaration" && java::children(node).any(declares))
                    || name == "log" && java.imports().any(|import| import.name.starts_with("lombok.extern."))
            };
            !import.is_wildcard && (java.uses(name).next().is_none() || import.is_static && is_hidden())
        };
        let is_meant = |import: &java::Import| {
            names.is_match(import.name) && (case.captures.is_empty() || import.name.starts_with(&missing))
        };
        java.imports()
            .filter(|import| is_meant(import) && is_unused(import))
            .map(|import| java.text.deletion(import.declaration.byte_range()))
            .collect()
    })
}

/// Follows each class that a raised library dropped to the one new class of that name from the same makers.
pub fn follow_moves(case: &Case) -> Changes {
    let mut moves = BTreeMap::new();
    for module in &case.modules {
        let Shift { dropped, gained } = Shift::of(module, case.project, case.original)?;
        let files: Vec<_> = match case.rule.symptom {
            Some(_) => case.files.iter().map(String::as_str).collect(),
            None => case.sighted(),
        };
        for file in files.into_iter().filter(|file| case.project.owns(module, file)) {
            for old in
                named_classes(case.project.text(file)?.as_str()).iter().filter(|name| dropped.contains_key(*name))
            {
                let heirs: Vec<_> = gained
                    .keys()
                    .filter(|new| {
                        simple_name(new) == simple_name(old)
                            && java::kinship(old, new) >= 3
                            && !new.contains(".reactive.")
                    })
                    .collect();
                if let [heir] = heirs[..] {
                    moves.insert(old.clone(), heir.clone());
                }
            }
        }
    }
    rename(case, &moves)
}

/// The classes that `text` may mean: those that it names in full, and each capitalised word in each package that it imports.
fn named_classes(text: &str) -> BTreeSet<String> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\b((?:[a-z]\w*\.)*)([A-Z]\w*|\*;)"));
    let names: BTreeSet<_> = NAME.captures_iter(text).map(|found| found.extract().1).collect();
    let packages = names.iter().filter(|[_, name]| *name == "*;").map(|[package, _]| package);
    let imported = packages.flat_map(|package| names.iter().map(move |[_, name]| format!("{package}{name}")));
    names.iter().map(|parts| parts.concat()).chain(imported).collect()
}
