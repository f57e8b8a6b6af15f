//! Changes for what Spring 5 and Spring Boot 2 dropped.

use std::collections::HashSet;

use super::{Case, Changes, syntax};
use crate::java::{self, Java, simple_name};
use crate::rules::boot::{self, Unread};
use crate::text::Replacement;
use crate::tree::{self, FileEdit};
use crate::xml::{Document, Element};

/// `@TransactionConfiguration` becomes `@Rollback`, and its manager goes to `@Transactional`.
pub fn transaction_configuration(java: &Java) -> Vec<Replacement> {
    let annotations = |name: &'static str| {
        java.body().filter(move |&node| java::is_annotation(node) && simple_name(java.field(node, "name")) == name)
    };
    let mut replacements = Vec::new();
    for annotation in annotations("TransactionConfiguration") {
        let value = |key| {
            java::arguments(annotation)
                .into_iter()
                .find(|&pair| java.field(pair, "key") == key)
                .map(|pair| java.field(pair, "value"))
        };
        if let Some(manager) = value("transactionManager").filter(|manager| *manager != "\"transactionManager\"") {
            let plain: Vec<_> =
                annotations("Transactional").filter(|node| node.kind() == "marker_annotation").collect();
            if plain.is_empty() {
                return Vec::new();
            }
            replacements.extend(plain.iter().map(|node| Replacement::insert(node.end_byte(), format!("({manager})"))));
        }
        let rollback =
            value("defaultRollback").filter(|rollback| *rollback != "true").map(|rollback| format!("({rollback})"));
        let is_stated = annotations("Rollback").any(|other| other.parent() == annotation.parent());
        replacements.push(if is_stated {
            java.text.deletion(annotation.byte_range())
        } else {
            Replacement::new(annotation.byte_range(), format!("@Rollback{}", rollback.unwrap_or_default()))
        });
    }
    const ROLLBACK: &str = "org.springframework.test.annotation.Rollback";
    match java.imports().find(|import| import.simple_name() == "TransactionConfiguration") {
        Some(old) if java.sees(ROLLBACK) || replacements.is_empty() => {
            replacements.push(java.text.deletion(old.declaration.byte_range()))
        }
        Some(old) => replacements.push(Replacement::new(old.declaration.byte_range(), format!("import {ROLLBACK};"))),
        None if !replacements.is_empty() => replacements.extend(syntax::import(java, ROLLBACK)),
        None => {}
    }
    replacements
}

/// Replaces `Log4jConfigListener` where it loaded the file that Log4j finds by itself.
pub fn log4j_listener(case: &Case) -> Changes {
    let mut changes = Vec::new();
    for file in case.project.config_files().filter(|file| tree::file_name(file) == "web.xml" && case.covers(file)) {
        let Ok(Document { text, root }) = Document::parse(case.project.tree().read(file)?) else { continue };
        let is_location = |parameter: &&Element| parameter.text("param-name") == Some("log4jConfigLocation");
        let location =
            root.all("context-param").into_iter().find(is_location).and_then(|parameter| parameter.text("param-value"));
        let usual = ["classpath:", "classpath:/", "/WEB-INF/classes/", "WEB-INF/classes/"];
        if location.is_none_or(|location| {
            usual
                .iter()
                .filter_map(|folder| location.strip_prefix(folder))
                .any(|name| ["log4j.properties", "log4j.xml"].contains(&name))
        }) {
            let classes = root
                .all("listener/listener-class")
                .into_iter()
                .filter(|class| class.value == "org.springframework.web.util.Log4jConfigListener");
            // It also published the application's folder, which Log4j's file may refer to.
            let heirs = classes.filter_map(|class| {
                Some(Replacement::new(class.inner.clone()?, "org.springframework.web.util.WebAppRootListener"))
            });
            changes.push(FileEdit { path: file.to_owned(), splices: text.splices(heirs.collect()) });
        }
    }
    Ok(changes)
}

pub fn boot_property(case: &Case, key: &str, value: &str) -> Changes {
    let mut changes = Vec::new();
    for module in case.modules.iter().filter(|module| module.has_code()) {
        let mut settings = Vec::new();
        for file in case.project.boot_settings(module) {
            settings.push(case.project.text(file)?);
        }
        if settings.iter().any(|text| text.as_str().contains(simple_name(key))) {
            continue;
        }
        let [main, test] = ["main", "test"].map(|set| {
            tree::join(module.folder(), &format!("src/{set}/resources/application.properties")).unwrap_or_default()
        });
        let exists = |file: &str| case.project.tree().contains(file);
        // The tests' file hides the application's, and a library must not ship one.
        let for_main = exists(&main)
            || case.sightings.in_module(case.rule, case.project, module).any(|file| !case.project.is_test(file));
        for file in [for_main.then_some(&main), (!for_main || exists(&test)).then_some(&test)].into_iter().flatten() {
            changes.push(case.append_line(file, &format!("{key}={value}"))?);
        }
    }
    Ok(changes)
}

/// Sets each renamed property from its old name, which therefore keeps working wherever it is set or read.
pub fn renamed_properties(case: &Case) -> Changes {
    let mut changes = Vec::new();
    for unread in boot::unread(case.project, case.original)?.chunk_by(|a, b| a.file == b.file) {
        let (path, mut heirs) = (unread[0].file.clone(), HashSet::new());
        let (text, is) = (case.project.text(&path)?, if path.ends_with(".properties") { "=" } else { ": " });
        let mut lines = Vec::new();
        for Unread { key, end, heir, .. } in unread {
            if let Some(heir) = heir.as_ref().filter(|heir| heirs.insert((*heir, end))) {
                let line = format!("{heir}{is}${{{key}}}");
                lines.push(Replacement::insert(
                    *end,
                    if text.as_str()[..*end].ends_with('\n') { line + "\n" } else { format!("\n{line}") },
                ));
            }
        }
        changes.push(FileEdit { splices: text.splices(lines), path });
    }
    Ok(changes)
}
