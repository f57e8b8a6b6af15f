//! No module, class or public method is lost, and no warning is newly suppressed.

use std::collections::{HashMap, HashSet};

use reode_judge::Finding;
use tree_sitter::Node;

use super::members::{Member, members};
use super::{CODE_LOST, Had, Upgrade, WARNINGS_SUPPRESSED};
use crate::error::Error;
use crate::java::{self, Java};
use crate::rules::Shift;
use crate::tree;

/// Packages that left the JDK or ended with javax, and whose classes are gone or live on under other names.
const ENDED: [&str; 5] =
    ["sun.misc.BASE64", "sun.reflect.Reflection", "java.security.acl.", "com.sun.image.codec.", "springfox."];

pub fn lost(upgrade: &Upgrade) -> Result<Vec<Finding>, Error> {
    let (before, after) = (upgrade.before[0], upgrade.after);
    let mut findings: Vec<_> =
        losses(upgrade)?.into_iter().filter(|(_, forced)| !forced).map(|(finding, _)| finding).collect();
    for module in
        before.built().filter(|module| !after.built().any(|other| other.path == module.path || other.id == module.id))
    {
        let parent = before
            .built()
            .find(|parent| before.reactor.submodules(&parent.model).contains(&module.path))
            .unwrap_or(module);
        let mut entries = parent.model.pom().sections().flat_map(|section| section.all("modules/module"));
        let entry = entries
            .find(|entry| tree::join(parent.folder(), entry.value()).is_some_and(|folder| folder == module.folder()));
        findings.push(
            Finding::new(CODE_LOST, format!("the module {} is no longer built", module.id))
                .at(&parent.path, entry.map_or(1, |entry| entry.line())),
        );
    }
    let still_there = upgrade
        .not_compiled
        .iter()
        .filter(|file| after.tree().contains(file) && after.module_of(file).is_some_and(|module| module.built));
    findings
        .extend(still_there.map(|file| Finding::new(CODE_LOST, "the build no longer compiles this file").at(file, 1)));
    Ok(findings)
}

pub fn forced_out(upgrade: &Upgrade) -> Result<Vec<Finding>, Error> {
    Ok(losses(upgrade)?.into_iter().filter(|(_, forced)| *forced).map(|(finding, _)| finding).collect())
}

/// Each class and public method that is gone, and whether something that it rested on is gone too.
fn losses(upgrade: &Upgrade) -> Result<Vec<(Finding, bool)>, Error> {
    let (before, after) = (upgrade.before[0], upgrade.after);
    let is_api = |member: &Member| member.is_type() || member.is_callable() && member.is_public();
    let key = |member: &Member| format!("{}.{}", member.java.package(), member.signature());
    let main_after = upgrade.java[1].iter().filter(|(file, _)| !after.is_test(file));
    let kept: HashSet<_> =
        main_after.flat_map(|(_, java)| members(java)).filter(is_api).map(|member| key(&member)).collect();

    let (mut losses, mut dropped) = (Vec::new(), HashMap::new());
    for (file, java) in upgrade.java[0].iter().filter(|(file, _)| !before.is_test(file)) {
        let mut lost_types = Vec::new();
        for member in members(java).iter().filter(|member| is_api(member) && !kept.contains(&key(member))) {
            if lost_types.contains(&member.owner.0) {
                continue;
            }
            lost_types.extend(member.is_type().then_some(member.node));
            let module = after.module_of(file);
            if let Some(module) = module.filter(|module| !dropped.contains_key(&module.path)) {
                dropped.insert(module.path.clone(), Shift::of(module, after, before)?.by_their_makers());
            }
            let is_gone = |class: &str| {
                ENDED.iter().any(|gone| class.starts_with(gone))
                    || module
                        .and_then(|module| dropped.get(&module.path))
                        .is_some_and(|dropped| dropped.contains(class))
            };
            let cause = foundations(member).into_iter().find(|class| is_gone(class));
            let kind = if member.is_type() { "class" } else { "public method" };
            let because = cause.as_ref().map(|class| format!(", with {class}")).unwrap_or_default();
            losses.push((
                Finding::new(CODE_LOST, format!("the {kind} {} is gone{because}", member.signature()))
                    .at(file, member.line()),
                cause.is_some(),
            ));
        }
    }
    Ok(losses)
}

/// The types that `member` cannot be without: those in its signature, and the supertypes that it serves.
fn foundations(member: &Member) -> Vec<String> {
    let java = member.java;
    let inherits = member.is_type() || member.annotations().any(|(name, _)| name == "Override");
    let supertypes = java::children(member.owner.0)
        .filter(|child| inherits && ["superclass", "super_interfaces", "extends_interfaces"].contains(&child.kind()));
    let signature = ["type", "parameters"].into_iter().filter_map(|field| member.node.child_by_field_name(field));
    let names: Vec<_> = supertypes
        .chain(signature)
        .flat_map(java::walk)
        .filter(|node| node.kind().ends_with("type_identifier"))
        .map(|node| java.source(node))
        .collect();
    let mut classes: Vec<_> = names.iter().map(|name| (*name).to_owned()).collect();
    for import in java.imports() {
        let package = if import.is_wildcard { import.name } else { java::qualifier(import.name) };
        classes.extend(
            names
                .iter()
                .filter(|name| import.is_wildcard || **name == import.simple_name())
                .map(|name| format!("{package}.{name}")),
        );
    }
    classes
}

pub fn suppressions(upgrade: &Upgrade) -> Result<Vec<Finding>, Error> {
    let mut findings = Vec::new();
    for (file, java) in &upgrade.java[1] {
        let old = upgrade.counterpart(0, file).into_iter().flat_map(|(_, before)| suppressed(before));
        let mut had = Had::new(old.map(|(warning, owner, _)| (warning, owner)));
        for (warning, _, line) in suppressed(java).into_iter().filter(|&(what, owner, _)| !had.excuses(&(what, owner)))
        {
            let message = format!("@SuppressWarnings({warning}) is new");
            findings.push(Finding::new(WARNINGS_SUPPRESSED, message).at(file, line));
        }
    }
    Ok(findings)
}

/// Each suppressed warning, with the name of what it is suppressed on, and its line.
fn suppressed(java: &Java) -> Vec<(&str, &str, usize)> {
    let annotations = java.annotations("SuppressWarnings");
    let owner = |annotation: Node| {
        annotation
            .parent()
            .and_then(|modifiers| modifiers.parent())
            .map_or("", |owner| java.field(owner.child_by_field_name("declarator").unwrap_or(owner), "name"))
    };
    let warnings = |annotation| {
        java::arguments(annotation).into_iter().flat_map(java::walk).filter(|&node| {
            node.kind() == "string_literal" || node.kind() == "identifier" && java.source(node) != "value"
        })
    };
    annotations
        .flat_map(|annotation| {
            warnings(annotation).map(move |warning| (java.source(warning), owner(annotation), java::line(annotation)))
        })
        .collect()
}
