//! Small changes to Java source.

use tree_sitter::Node;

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
        (Some(previous), _) => {
            // On a line of its own it outlives the deletion of its neighbour.
            let end = previous.declaration.end_byte();
            match java.text.as_str()[end..].split_once('\n').filter(|(rest, _)| rest.trim().is_empty()) {
                Some((rest, _)) => Replacement::insert(end + rest.len() + 1, format!("import {name};\n")),
                None => Replacement::insert(end, format!("\nimport {name};")),
            }
        }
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
    let creations = java.body().filter(|&node| {
        node.kind() == "object_creation_expression" && java.names(java::raw_type(java.field(node, "type")), class)
    });
    let plain = creations.filter(|&creation| java::children(creation).all(|child| child.kind() != "class_body"));
    let call = |creation: Node| {
        let name = creation.child_by_field_name("type")?;
        Some(Replacement::new(
            creation.start_byte()..name.end_byte(),
            format!("{}.{method}", java::raw_type(java.source(name))),
        ))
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

/// Qualifies each call of `yield` by what it meant: a static import, the file's own method, `Thread`'s, or an inherited one.
pub fn qualify_yield(java: &Java) -> Vec<Replacement> {
    let is_method = |node: &Node| node.kind() == "method_declaration";
    let own = java.body().filter(is_method).find(|&method| java.field(method, "name") == "yield");
    let imported = java.imports().find(|import| import.is_static && import.simple_name() == "yield");
    let text = java.text.as_str();
    let owner = |call: Node| {
        let (before, after) = (text[..call.start_byte()].trim_end(), text[call.end_byte()..].trim_start());
        let is_call = !before.ends_with('.') && !call.parent().is_some_and(|parent| is_method(&parent));
        let arguments = after.strip_prefix('(').filter(|_| is_call)?;
        Some(match (own, &imported) {
            (None, Some(import)) => java::qualifier(import.name),
            (None, None) if arguments.trim_start().starts_with(')') => "Thread",
            _ => match own.or_else(|| java::ancestors(call).find(is_method)) {
                Some(method) if java::has_modifier(method, "static") => {
                    java.field(java::ancestors(method).nth(1)?, "name")
                }
                _ => "this",
            },
        })
    };
    let words = java.body().filter(|&node| node.child_count() == 0 && java.source(node) == "yield");
    words.filter_map(|call| Some(Replacement::insert(call.start_byte(), format!("{}.", owner(call)?)))).collect()
}

pub fn drop_override(java: &Java, method: &str) -> Vec<Replacement> {
    let methods = java.body().filter(|&node| node.kind() == "method_declaration" && java.field(node, "name") == method);
    methods.flat_map(|method| unannotate(java, method, "Override")).collect()
}

pub fn drop_import(java: &Java, class: &str) -> Vec<Replacement> {
    let uses = java.annotations(java::simple_name(class)).filter(|&node| java.names(java.field(node, "name"), class));
    let imports = java.imports().filter(|import| import.name == class).map(|import| import.declaration);
    uses.chain(imports).map(|node| java.text.deletion(node.byte_range())).collect()
}

pub fn unannotate(java: &Java, declaration: Node, annotation: &str) -> Vec<Replacement> {
    java.annotation(declaration, annotation).map(|node| java.text.deletion(node.byte_range())).into_iter().collect()
}

/// `text`, to be written where `node` starts. Each tab in it is one more level, in the file's own style.
pub fn indented(java: &Java, node: Node, text: &str) -> String {
    let indent = |node: Node| java.text.indent_at(node.start_byte());
    let members = java.body().filter(|node| node.kind().ends_with("_body")).flat_map(java::children);
    let step = members.filter_map(indent).find(|step| !step.is_empty()).unwrap_or("    ");
    text.replace('\t', step).replace('\n', &format!("\n{}", indent(node).unwrap_or_default()))
}

/// Adds `lines` at the end of the body of `owner`, which is a type or a method.
fn append(java: &Java, owner: Node, gap: &str, lines: &str) -> Option<Replacement> {
    let end = owner.child_by_field_name("body")?.end_byte() - 1;
    let before = java.text.as_str()[..end].trim_end();
    let closing = if java.text.indent_at(end).is_some() { "" } else { "\n" };
    let lines = indented(java, owner, &format!("\n\t{}{closing}", lines.replace('\n', "\n\t")));
    Some(Replacement::insert(before.len(), format!("{gap}{lines}")))
}

pub fn append_member(java: &Java, owner: Node, member: &str) -> Option<Replacement> {
    append(java, owner, "\n", member)
}

pub fn append_statement(java: &Java, method: Node, statement: &str) -> Option<Replacement> {
    append(java, method, "", statement)
}

/// Rewrites `call` from `start` on as `template`, where `{}` stands for its arguments.
pub fn recast(call: Node, start: usize, template: &str) -> Vec<Replacement> {
    let (Some((before, after)), Some(arguments)) = (template.split_once("{}"), call.child_by_field_name("arguments"))
    else {
        return vec![Replacement::new(start..call.end_byte(), template)];
    };
    let (open, end) = (arguments.start_byte(), arguments.end_byte());
    vec![Replacement::new(start..open + 1, before), Replacement::new(end - 1..end, after)]
}

/// Has a class that extended the empty adapter `class` implement `interface`. It is left to rename the adapter.
pub fn implement(java: &Java, class: &str, interface: &str) -> Vec<Replacement> {
    let mut changes = Vec::new();
    for node in java.body() {
        let superclass = node.child_by_field_name("superclass");
        let base = superclass.and_then(|clause| java::children(clause).next());
        let base = base.or(node.child_by_field_name("type").filter(|_| node.kind() == "object_creation_expression"));
        if !base.is_some_and(|base| java.names(java.source(base), class)) {
            continue;
        }
        if let Some(clause) = superclass {
            let keyword = |clause: Node| clause.child(0).unwrap_or(clause).byte_range();
            changes.push(Replacement::new(keyword(clause), "implements"));
            let others = node.child_by_field_name("interfaces");
            changes.extend(others.map(|others| Replacement::new(clause.end_byte()..keyword(others).end, ",")));
        }
        let is_own = |word: &Node| {
            java::ancestors(*word).find(|outer| outer.kind() == "class_body").and_then(|body| body.parent())
                == Some(node)
        };
        let inherited = java::walk(node).filter(|word| {
            word.kind() == "super" && word.parent().is_some_and(|call| call.kind() == "method_invocation")
        });
        changes.extend(
            inherited
                .filter(is_own)
                .map(|word| Replacement::insert(word.start_byte(), format!("{}.", java::simple_name(interface)))),
        );
    }
    changes
}
