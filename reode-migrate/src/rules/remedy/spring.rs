//! Changes to how Spring and Spring Boot are configured.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Case, Changes, syntax};
use crate::java::{self, Java};
use crate::rules::boot::{self, Unread};
use crate::text::{Replacement, pattern};
use crate::tree::{self, FileEdit};
use crate::xml::{Document, Element};

/// `@TransactionConfiguration` becomes `@Rollback`, and its manager goes to `@Transactional`.
pub fn transaction_configuration(java: &Java) -> Vec<Replacement> {
    let mut replacements = Vec::new();
    for annotation in java.annotations("TransactionConfiguration") {
        let value = |key| {
            java::arguments(annotation)
                .into_iter()
                .find(|&pair| java.field(pair, "key") == key)
                .map(|pair| java.field(pair, "value"))
        };
        if let Some(manager) = value("transactionManager").filter(|manager| *manager != "\"transactionManager\"") {
            let plain: Vec<_> =
                java.annotations("Transactional").filter(|node| node.kind() == "marker_annotation").collect();
            if plain.is_empty() {
                return Vec::new();
            }
            replacements.extend(plain.iter().map(|node| Replacement::insert(node.end_byte(), format!("({manager})"))));
        }
        let rollback =
            value("defaultRollback").filter(|rollback| *rollback != "true").map(|rollback| format!("({rollback})"));
        let is_stated = java.annotations("Rollback").any(|other| other.parent() == annotation.parent());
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
        if boot::is_set(case.project, module, key)? {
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

/// Sets a property in the file that Hibernate reads however it is started, and which any other setting overrides.
pub fn hibernate_property(case: &Case, key: &str, value: &str) -> Changes {
    let mut changes = Vec::new();
    for module in case.modules.iter().filter(|module| module.has_code()) {
        let mut entities = case.sightings.in_module(case.rule, case.project, module);
        let set = if entities.all(|file| case.project.is_test(file)) { "test" } else { "main" };
        let is_named = |file: &&str| tree::file_name(file) == "hibernate.properties";
        let mut files: Vec<_> = case.project.config_files_of(module).filter(is_named).map(str::to_owned).collect();
        if files.iter().all(|file| set == "main" && case.project.is_test(file)) {
            files.extend(tree::join(module.folder(), &format!("src/{set}/resources/hibernate.properties")));
        }
        for file in files {
            if !case.project.text(&file)?.as_str().contains(key) {
                changes.push(case.append_line(&file, &format!("{key}={value}"))?);
            }
        }
    }
    Ok(changes)
}

/// Moves the auto-configurations out of `spring.factories`, into the list that Boot 3 reads.
pub fn auto_configurations(case: &Case) -> Changes {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?m)^[ \t]*org\.springframework\.boot\.autoconfigure\.EnableAutoConfiguration[ \t]*[=:]((?:.*\\\r?\n)*.*)\n?",
        )
    });
    let mut changes = Vec::new();
    for file in
        case.project.config_files().filter(|file| file.ends_with("META-INF/spring.factories") && case.covers(file))
    {
        let text = case.project.text(file)?;
        let Some(entry) = ENTRY.captures_iter(text.as_str()).last() else { continue };
        let list =
            format!("{}/spring/org.springframework.boot.autoconfigure.AutoConfiguration.imports", tree::folder(file));
        let listed = case.project.text(&list)?;
        let is_new = |class: &&str| !class.is_empty() && !listed.as_str().lines().any(|line| line.trim() == *class);
        let classes: Vec<_> =
            entry[1].split(|c: char| c == ',' || c == '\\' || c.is_whitespace()).filter(is_new).collect();
        if !classes.is_empty() {
            changes.push(case.append_line(&list, &classes.join("\n"))?);
        }
        let rest = text.as_str().replace(&entry[0], "");
        changes.push(if rest.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#')) {
            case.overwrite(file, Vec::new())?
        } else {
            FileEdit {
                path: file.to_owned(),
                splices: text.splices(vec![Replacement::new(entry.get_match().range(), "")]),
            }
        });
    }
    Ok(changes)
}
