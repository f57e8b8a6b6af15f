//! Moves the names of Java EE from javax to jakarta.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Case, Changes, syntax};
use crate::java::Java;
use crate::text::{Replacement, pattern};
use crate::tree::{self, FileEdit};
use crate::xml::Document;

/// What moved out of `javax.annotation`. The rest of that package is JSR 305's or the JDK's.
const COMMON_ANNOTATIONS: [&str; 7] =
    ["Generated", "ManagedBean", "PostConstruct", "PreDestroy", "Priority", "Resource", "Resources"];
const JSR_305: [&str; 8] = [
    "CheckForNull",
    "CheckReturnValue",
    "MatchesPattern",
    "Nonnegative",
    "Nonnull",
    "Nullable",
    "ParametersAreNonnullByDefault",
    "WillClose",
];

/// A descriptor's root element, and the namespace, the schema and the version that it has in Jakarta EE.
const DESCRIPTORS: [[&str; 4]; 11] = [
    ["web-app", "jakartaee", "web-app_6_0", "6.0"],
    ["web-fragment", "jakartaee", "web-fragment_6_0", "6.0"],
    ["taglib", "jakartaee", "web-jsptaglibrary_3_0", "3.0"],
    ["faces-config", "jakartaee", "web-facesconfig_3_0", "3.0"],
    // From 4.0 it has another default for which beans are found.
    ["beans", "jakartaee", "beans_3_0", "3.0"],
    ["ejb-jar", "jakartaee", "ejb-jar_4_0", "4.0"],
    ["application", "jakartaee", "application_9", "9"],
    ["persistence", "persistence", "persistence_3_0", "3.0"],
    ["entity-mappings", "persistence/orm", "orm_3_0", "3.0"],
    ["validation-config", "validation/configuration", "validation-configuration-3.0", "3.0"],
    ["constraint-mappings", "validation/mapping", "validation-mapping-3.0", "3.0"],
];

/// Where `text` has the `javax` of a name that moved.
fn moved_names(text: &str) -> Vec<Replacement> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r"(?-u)\bjavax\.(?:(transaction\.xa|enterprise\.deploy)|{}|annotation\.(?:security|sql|{}))\b",
            r"activation|batch|decorator|ejb|el|enterprise|faces|inject|interceptor|jms|json|jws|mail|persistence|resource|security\.(?:auth\.message|enterprise|jacc)|servlet|transaction|validation|websocket|ws\.rs|xml\.(?:bind|soap|ws)",
            COMMON_ANNOTATIONS.join("|")
        ))
    });
    // Boot hands what follows `properties.` to JPA.
    let starts_a_name = |before: &str| !before.ends_with('.') || before.ends_with("properties.");
    let starts = NAME.captures_iter(text).filter(|found| found.get(1).is_none()).map(|found| found.get_match().start());
    starts
        .filter(|&at| starts_a_name(&text[..at]))
        .map(|at| Replacement::new(at..at + "javax".len(), "jakarta"))
        .collect()
}

fn with_moved_names(text: &str) -> String {
    let mut moved = text.to_owned();
    moved_names(text).into_iter().rev().for_each(|name| moved.replace_range(name.range, &name.text));
    moved
}

pub fn names(case: &Case) -> Changes {
    // Maven itself injects into plugins by the old names.
    let moves = |file: &&str| {
        case.covers(file) && case.project.module_of(file).is_some_and(|module| module.packaging() != "maven-plugin")
    };
    let mut changes = Vec::new();
    for file in case.project.java_files().chain(case.project.resource_files()).filter(moves) {
        let mut text = case.project.text(file)?;
        let mut replacements = moved_names(text.as_str());
        if file.ends_with(".java") && text.as_str().contains("javax.annotation.*") {
            let java = Java::parse(text)?;
            replacements.extend(annotation_wildcard(&java));
            text = java.text;
        }
        let mut edit = FileEdit { path: file.to_owned(), splices: text.splices(replacements) };
        let service = with_moved_names(tree::file_name(file));
        if tree::folder(file).ends_with("META-INF/services") && service != tree::file_name(file) {
            let bytes = case.project.tree().with([&edit])?.read(file)?;
            changes.push(case.overwrite(&format!("{}/{service}", tree::folder(file)), bytes)?);
            edit = case.overwrite(file, Vec::new())?;
        }
        changes.push(edit);
    }
    Ok(changes)
}

/// `javax.annotation.*` may stand for both the common annotations and JSR 305.
fn annotation_wildcard(java: &Java) -> Vec<Replacement> {
    let is_used = |name: &&str| java.sees(&format!("javax.annotation.{name}")) && java.uses(name).next().is_some();
    let Some(wildcard) = java.imports().find(|import| import.is_wildcard && import.name == "javax.annotation") else {
        return Vec::new();
    };
    if !JSR_305.iter().any(is_used) {
        return vec![Replacement::new(wildcard.declaration.byte_range(), "import jakarta.annotation.*;")];
    }
    let used = COMMON_ANNOTATIONS.into_iter().filter(is_used);
    used.flat_map(|name| syntax::import(java, &format!("jakarta.annotation.{name}"))).collect()
}

pub fn descriptors(case: &Case) -> Changes {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"https?://(?:(?:java\.sun\.com|xmlns\.jcp\.org)/xml/ns|jboss\.org/xml/ns/javax)/[^\s"']*?(\.xsd)?([\s"'])|(\sversion\s*=\s*["'])[^"']*"#,
        )
    });
    let mut changes = Vec::new();
    let is_xml = |file: &&str| (file.ends_with(".xml") || file.ends_with(".tld")) && case.covers(file);
    for file in case.project.resource_files().filter(is_xml) {
        let Ok(Document { text, root }) = Document::parse(case.project.tree().read(file)?) else { continue };
        let Some([_, namespace, schema, version]) = DESCRIPTORS.iter().find(|[name, ..]| *name == root.name) else {
            continue;
        };
        let tag = root.span.start..root.inner.map_or(root.span.end, |inner| inner.start);
        let old = &text.as_str()[tag.clone()];
        // One with a DTD has no namespace, and containers still read it.
        if old.contains("springframework.org") || !PART.captures_iter(old).any(|part| part.get(2).is_some()) {
            continue;
        }
        let new = PART.replace_all(old, |part: &Captures| match (part.get(1), part.get(3)) {
            (_, Some(attribute)) => format!("{}{version}", attribute.as_str()),
            (Some(_), _) => format!("https://jakarta.ee/xml/ns/{namespace}/{schema}.xsd{}", &part[2]),
            _ => format!("https://jakarta.ee/xml/ns/{namespace}{}", &part[2]),
        });
        changes.push(FileEdit { path: file.to_owned(), splices: text.splices(vec![Replacement::new(tag, new)]) });
    }
    Ok(changes)
}
