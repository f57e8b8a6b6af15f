//! Spring Data's repositories: the methods that its second release renamed, and the supertype that its third took away.

use std::collections::{BTreeMap, HashMap, HashSet};

use tree_sitter::Node;

use super::{Case, Changes, syntax};
use crate::error::Error;
use crate::java::{self, Java};
use crate::text::Replacement;
use crate::tree::FileEdit;

/// The old methods, each with what it comes to for the identifier `{}`.
const BY_ID: [(&str, &str); 3] =
    [("findOne", "findById({}).orElse(null)"), ("exists", "existsById({})"), ("delete", "deleteById({})")];
const FOR_MANY: [(&str, &str); 3] = [("save", "saveAll"), ("delete", "deleteAll"), ("findAll", "findAllById")];
const COLLECTIONS: [&str; 8] =
    ["Iterable", "Collection", "List", "ArrayList", "LinkedList", "Set", "HashSet", "TreeSet"];
const IDENTIFIERS: [&str; 7] = ["long", "int", "Long", "Integer", "String", "UUID", "Serializable"];
const QUERIES: [&str; 4] = ["Example", "Specification", "Predicate", "BooleanExpression"];

#[derive(Clone)]
struct Repository {
    entity: String,
    id: String,
    /// The methods with one parameter that it declares itself.
    declared: HashSet<String>,
}

#[derive(PartialEq)]
enum Argument {
    Id,
    Many,
    Query,
    Other,
}

fn interfaces(java: &Java) -> impl Iterator<Item = Node<'_>> {
    java.body().filter(|node| node.kind() == "interface_declaration")
}

fn supertypes(interface: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    java::children(interface)
        .filter(|child| child.kind() == "extends_interfaces")
        .flat_map(java::children)
        .flat_map(java::children)
}

fn methods(interface: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    java::methods(interface).filter(|&method| java::parameters(method).len() == 1)
}

/// The project's repositories by simple name, with those that extend its own.
fn repositories(sources: &[(&str, Java)]) -> HashMap<String, Repository> {
    let mut found: HashMap<String, Repository> = HashMap::new();
    loop {
        let known = found.len();
        for (java, interface) in sources.iter().flat_map(|(_, java)| interfaces(java).map(move |node| (java, node))) {
            for supertype in supertypes(interface) {
                let name = java::erased(java.source(supertype));
                let is_springs =
                    name.ends_with("Repository") && java.text.as_str().contains("org.springframework.data.");
                let arguments: Vec<_> = java::children(supertype).skip(1).flat_map(java::children).collect();
                let base = found.get(name).cloned();
                let id = arguments.get(1).map(|&id| java.source(id).to_owned());
                let Some(id) =
                    id.filter(|_| is_springs || base.is_some()).or(base.as_ref().map(|base| base.id.clone()))
                else {
                    continue;
                };
                let entity = arguments.first().map_or("Object", |&entity| java.source(entity)).to_owned();
                let mut declared = base.map(|base| base.declared).unwrap_or_default();
                declared.extend(methods(interface).map(|method| java.field(method, "name").to_owned()));
                found.entry(java.field(interface, "name").to_owned()).or_insert(Repository { entity, id, declared });
            }
        }
        if found.len() == known {
            return found;
        }
    }
}

/// The variables and methods that `java` declares, each with its type.
fn declarations(java: &Java) -> impl Iterator<Item = (Node<'_>, &str, &str)> {
    // A leaf declares nothing, and most nodes are leaves.
    java.body().filter(|node| node.child_count() > 0).filter_map(|node| {
        let name = node.child_by_field_name("name")?;
        let typed = if node.kind() == "variable_declarator" { node.parent()? } else { node };
        Some((node, java.source(name), java::erased(java.source(typed.child_by_field_name("type")?))))
    })
}

/// The type of a variable or a call, by the nearest declaration of that name before it, or else any in the file.
fn type_of<'a>(java: &'a Java, expression: Node) -> Option<&'a str> {
    let name = last_name(java, expression);
    let mut named: Vec<_> = declarations(java).filter(|(_, other, _)| *other == name).collect();
    named.sort_by_key(|(node, ..)| expression.start_byte().wrapping_sub(node.start_byte()));
    match expression.kind() {
        "object_creation_expression" | "cast_expression" => Some(java::erased(java.field(expression, "type"))),
        "method_invocation" if expression.child_by_field_name("object").is_some() => None,
        _ => named.first().map(|(.., kind)| *kind),
    }
}

fn last_name<'a>(java: &'a Java, expression: Node) -> &'a str {
    let name = expression.child_by_field_name("name").or(expression.child_by_field_name("field"));
    java.source(name.unwrap_or(expression))
}

fn classify(java: &Java, argument: Node, repository: &Repository) -> Argument {
    let (kind, name, source) =
        (type_of(java, argument).unwrap_or_default(), last_name(java, argument), java.source(argument));
    if QUERIES.contains(&kind) || source.starts_with("Example.") || argument.kind() == "lambda_expression" {
        Argument::Query
    } else if COLLECTIONS.contains(&kind)
        || ["asList", "newArrayList", "singletonList", "findAll", "values"].contains(&name)
    {
        Argument::Many
    } else if kind == repository.id
        || IDENTIFIERS.contains(&kind)
        || argument.kind().ends_with("_literal")
        || kind.is_empty()
            && (name.ends_with("Id") || ["id", "valueOf", "parseLong", "parseInt", "anyLong"].contains(&name))
    {
        Argument::Id
    } else {
        Argument::Other
    }
}

fn sources<'a>(case: &Case<'a>) -> Result<Vec<(&'a str, Java)>, Error> {
    case.sighted().into_iter().map(|file| Ok((file, Java::read(case.project, file)?))).collect()
}

pub fn rename_methods(case: &Case) -> Changes {
    let sources = sources(case)?;
    let repositories = repositories(&sources);
    // A field or a getter may be inherited from another file.
    let elsewhere: HashMap<_, _> = sources
        .iter()
        .flat_map(|(_, java)| declarations(java))
        .filter_map(|(_, name, kind)| repositories.contains_key(kind).then_some((name, kind)))
        .collect();
    let mut calls = Vec::new();
    for (file, java) in &sources {
        let is_renamed = |call: &Node| BY_ID.iter().chain(&FOR_MANY).any(|(old, _)| *old == java.field(*call, "name"));
        for call in java.calls().filter(is_renamed) {
            let receiver = call.child_by_field_name("object");
            // In `verify(repository).findOne(id)` the repository is the argument.
            let receiver = receiver.map(|node| java::arguments(node).first().copied().unwrap_or(node));
            let kind = receiver.and_then(|node| type_of(java, node).or(elsewhere.get(last_name(java, node)).copied()));
            if let (Some(found), [argument]) =
                (kind.and_then(|kind| repositories.get_key_value(kind)), &java::arguments(call)[..])
            {
                calls.push((*file, java, call, *argument, found));
            }
        }
    }
    // A test that stubs `findOne` must go on doing so.
    let stubbed: HashSet<_> = calls
        .iter()
        .filter(|(_, java, call, ..)| {
            java.field(*call, "name") == "findOne" && java.text.as_str().contains("org.mockito")
        })
        .map(|(.., (name, _))| name.as_str())
        .collect();

    let mut edits: BTreeMap<&str, Vec<Replacement>> = BTreeMap::new();
    for (file, java, call, argument, (name, repository)) in calls {
        let method = java.field(call, "name");
        let heir = |table: [(&str, &'static str); 3]| table.iter().find(|(old, _)| *old == method).map(|(_, new)| *new);
        let is_unwrapped = call.parent().is_some_and(|outer| java.field(outer, "name") == "orElse");
        let template = match classify(java, argument, repository) {
            Argument::Many => heir(FOR_MANY).map(|name| format!("{name}({{}})")),
            _ if repository.declared.contains(method) || method == "findOne" && stubbed.contains(name.as_str()) => None,
            Argument::Query => (method == "findOne" && !is_unwrapped).then(|| "findOne({}).orElse(null)".to_owned()),
            Argument::Other if method == "delete" => None,
            Argument::Id | Argument::Other => heir(BY_ID).map(str::to_owned),
        };
        let start = call.child_by_field_name("name").unwrap_or(call).start_byte();
        edits.entry(file).or_default().extend(template.iter().flat_map(|new| syntax::recast(call, start, new)));
    }
    for (file, java) in &sources {
        for interface in interfaces(java) {
            let Some((name, repository)) = repositories.get_key_value(java.field(interface, "name")) else { continue };
            let replacements = edits.entry(file).or_default();
            replacements.extend(methods(interface).flat_map(|method| bridge(java, method, repository)));
            if stubbed.contains(name.as_str()) && !repository.declared.contains("findOne") {
                let Repository { entity, id, .. } = repository;
                let method = format!("default {entity} findOne({id} id) {{\n\treturn findById(id).orElse(null);\n}}");
                replacements.extend(syntax::append_member(java, interface, &method));
            }
        }
    }
    let edit = |(file, java): &(&str, Java)| FileEdit {
        path: (*file).to_owned(),
        splices: java.text.splices(edits.remove(*file).unwrap_or_default()),
    };
    Ok(sources.iter().map(edit).collect())
}

/// An old method that a repository declares again would now be read as a query, so it gets the body that it had.
fn bridge(java: &Java, method: Node, repository: &Repository) -> Vec<Replacement> {
    let heir = BY_ID.iter().find(|(old, _)| *old == java.field(method, "name"));
    let (Some((_, heir)), Some(result), [parameter]) =
        (heir, method.child_by_field_name("type"), &java::parameters(method)[..])
    else {
        return Vec::new();
    };
    let kind = java.field(*parameter, "type");
    if method.child_by_field_name("body").is_some()
        || java.annotation(method, "Query").is_some()
        || kind != repository.id && !IDENTIFIERS.contains(&kind)
    {
        return Vec::new();
    }
    let call = heir.replace("{}", java.field(*parameter, "name"));
    let body = format!(" {{ {}{call}; }}", if java.source(result) == "void" { "" } else { "return " });
    let end = method.end_byte();
    let changes = [Replacement::insert(result.start_byte(), "default "), Replacement::new(end - 1..end, body)];
    changes.into_iter().chain(syntax::unannotate(java, method, "Override")).collect()
}

/// `PagingAndSortingRepository` no longer extends `CrudRepository`.
pub fn restore_crud(java: &Java) -> Vec<Replacement> {
    let mut replacements = Vec::new();
    for interface in interfaces(java) {
        let named = |name| supertypes(interface).find(|&supertype| java::erased(java.source(supertype)) == name);
        if let (Some(paging), None) =
            (named("PagingAndSortingRepository"), named("CrudRepository").or(named("JpaRepository")))
        {
            let crud = java.source(paging).replace("PagingAndSorting", "Crud");
            replacements.push(Replacement::insert(paging.end_byte(), format!(", {crud}")));
            replacements.extend(syntax::import(java, "org.springframework.data.repository.CrudRepository"));
        }
    }
    replacements
}
