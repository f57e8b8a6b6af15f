//! Small changes to Java source.

use crate::java::{self, Java};
use crate::text::Replacement;

/// Imports the type `name`, in alphabetical order where the imports have one.
pub fn import(java: &Java, name: &str) -> Vec<Replacement> {
    if java.imports().any(|import| import.name == name) {
        return Vec::new();
    }
    let neighbour =
        java.imports().max_by_key(|import| (!import.is_static, java::kinship(name, import.name), import.name < name));
    let package = java::children(java.root()).find(|node| node.kind() == "package_declaration");
    vec![match (neighbour, package) {
        (Some(next), _) if next.name > name => {
            Replacement::insert(next.declaration.start_byte(), format!("import {name};\n"))
        }
        (Some(previous), _) => Replacement::insert(previous.declaration.end_byte(), format!("\nimport {name};")),
        (None, Some(package)) => Replacement::insert(package.end_byte(), format!("\n\nimport {name};")),
        (None, None) => Replacement::insert(0, format!("import {name};\n\n")),
    }]
}

/// Removes the empty declarations among the imports.
pub fn stray_semicolons(java: &Java) -> Vec<Replacement> {
    let end = java.imports().last().map_or(0, |import| import.declaration.start_byte());
    let top_level = java::walk(java.root())
        .take_while(|node| node.start_byte() < end)
        .filter(|node| node.parent() == Some(java.root()));
    top_level.filter(|node| node.kind() == ";").map(|node| java.text.deletion(node.byte_range())).collect()
}

/// `new Class(…)` becomes `Class.method(…)`.
pub fn factory(java: &Java, class: &str, method: &str) -> Vec<Replacement> {
    let is_class = |name: &str| name == class || name == java::simple_name(class) && java.sees(class);
    let creations =
        java.body().filter(|&node| node.kind() == "object_creation_expression" && is_class(java.field(node, "type")));
    let plain = creations.filter(|&creation| java::children(creation).all(|child| child.kind() != "class_body"));
    let call = |creation: tree_sitter::Node| {
        let name = creation.child_by_field_name("type")?;
        Some(Replacement::new(creation.start_byte()..name.end_byte(), format!("{}.{method}", java.source(name))))
    };
    plain.filter_map(call).collect()
}

/// `MockitoJUnitRunner.class` becomes `MockitoJUnitRunner.Silent.class`.
pub fn silent_runner(java: &Java) -> Vec<Replacement> {
    let classes =
        java.body().filter(|node| node.kind() == "class_literal").filter_map(|literal| java::children(literal).next());
    classes
        .filter(|&class| java::simple_name(java.source(class)) == "MockitoJUnitRunner")
        .map(|class| Replacement::insert(class.end_byte(), ".Silent"))
        .collect()
}

/// `_` becomes `__`, unless that name is taken.
pub fn underscore(java: &Java) -> Vec<Replacement> {
    let named = |name: &'static str| {
        java.body().filter(move |&node| {
            node.child_count() == 0
                && java.source(node) == name
                && node.parent().is_some_and(|parent| !parent.kind().ends_with("_literal"))
        })
    };
    named("_").filter(|_| named("__").next().is_none()).map(|node| Replacement::new(node.byte_range(), "__")).collect()
}

/// `yield()` becomes `this.yield()` where the file declares such a method, and else `Thread.yield()`.
pub fn qualify_yield(java: &Java) -> Vec<Replacement> {
    let is_own = java.body().any(|node| node.kind() == "method_declaration" && java.field(node, "name") == "yield");
    let text = java.text.as_str();
    let is_call = |node: &tree_sitter::Node| {
        let (before, after) = (text[..node.start_byte()].trim_end(), text[node.end_byte()..].trim_start());
        after.starts_with('(')
            && !before.ends_with('.')
            && node.parent().is_some_and(|parent| parent.kind() != "method_declaration")
    };
    let calls = java.body().filter(|&node| node.child_count() == 0 && java.source(node) == "yield").filter(is_call);
    calls.map(|call| Replacement::insert(call.start_byte(), if is_own { "this." } else { "Thread." })).collect()
}

pub fn drop_override(java: &Java, method: &str) -> Vec<Replacement> {
    let methods = java.body().filter(|&node| node.kind() == "method_declaration" && java.field(node, "name") == method);
    let modifiers =
        methods.flat_map(java::children).filter(|child| child.kind() == "modifiers").flat_map(java::children);
    modifiers
        .filter(|&modifier| java.source(modifier) == "@Override")
        .map(|annotation| java.text.deletion(annotation.byte_range()))
        .collect()
}
