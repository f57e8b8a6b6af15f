//! Nothing is newly excluded or skipped.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use reode_judge::Finding;

use super::{CHECK_SKIPPED, SELECTION_NARROWED, Upgrade};
use crate::error::Error;
use crate::pom::{Argument, Place, Pom, arguments};
use crate::project::{Module, Project};
use crate::text::pattern;

/// The patterns that Surefire and Failsafe include by default, without their folders and endings.
const DEFAULT_INCLUDES: [&[&str]; 2] = [&["Test*", "*Test", "*Tests", "*TestCase"], &["IT*", "*IT", "*ITCase"]];
const CONFIGS: [&str; 2] = [".mvn/maven.config", ".mvn/jvm.config"];

/// One value in a module's build configuration.
struct Setting {
    /// The inactive profile, the plugin and the execution that it is in.
    context: String,
    /// The name of its element, or of the list that it is an entry of.
    name: String,
    value: String,
    file: String,
    line: usize,
    /// Whether a parent outside the project sets it.
    inherited: bool,
}

impl Setting {
    fn is(&self, other: &Self) -> bool {
        self.context == other.context && self.name == other.name
    }

    fn finding(&self, rule: &str, what: &str) -> Finding {
        Finding::new(rule, format!("{} = {} {what}", self.name, self.value)).at(&self.file, self.line)
    }
}

static EXCLUDES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)exclude|^(-pl|--projects|-N|--non-recursive|-f|--file)$"));
static INCLUDES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)includes|include(junit5)?(tags|engines)|^(test|it\.test|groups|suiteXmlFiles|(test)?(source|classes)Directory|compileSourceRoots)$",
    )
});
static SKIPS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)skip|ignore.?(test)?.?failure|failure.?ignore|rerunFailing|dryRun"));
static GATES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(^|\.)(fail|fails?On\w+|failIfNo\w+|haltOnFailure|enableAssertions)$"));

fn settings(project: &Project, module: &Module) -> Result<Vec<Setting>, Error> {
    let model = &module.model;
    let active: Vec<_> = model.sections().collect();
    let is_inactive = |section: &Place| !active.iter().any(|other| std::ptr::eq(other.element, section.element));
    let mut settings = Vec::new();
    for section in active.iter().copied().chain(model.local_poms().flat_map(Pom::sections).filter(is_inactive)) {
        let profile = if is_inactive(&section) { section.element.text("id").unwrap_or("profile") } else { "" };
        let mut holders: Vec<_> =
            section.get("properties").map(|properties| (String::new(), properties)).into_iter().collect();
        holders.extend(
            section
                .all("build/*")
                .filter(|part| !["plugins", "pluginManagement"].contains(&part.element.name.as_str()))
                .map(|part| (part.element.name.clone(), part)),
        );
        for plugin in section.all("build/plugins/plugin").chain(section.all("build/pluginManagement/plugins/plugin")) {
            // A plugin keeps its settings when it is replaced by its continuation.
            let name = model.artifact(plugin.element).name().replace("findbugs", "spotbugs");
            holders.extend(plugin.get("configuration").map(|configuration| (name.clone(), configuration)));
            holders.extend(
                plugin.all("executions/execution").map(|execution| {
                    (format!("{name} {}", execution.element.text("id").unwrap_or_default()), execution)
                }),
            );
        }
        for (context, holder) in holders {
            read(module, &format!("{profile} {context}"), holder, &mut settings);
        }
    }
    for file in CONFIGS {
        for (line, argument) in arguments(project.text(file)?.as_str()) {
            let (name, value) = match argument {
                Argument::Property(name, value) => (name, value),
                Argument::Other(word) => word.split_once('=').unwrap_or((word, "true")),
                // It shows in the settings that it makes active.
                Argument::Profile(..) => continue,
            };
            settings.push(Setting {
                context: " ".to_owned(),
                name: name.to_owned(),
                value: value.to_owned(),
                file: file.to_owned(),
                line,
                inherited: false,
            });
        }
    }
    Ok(settings)
}

fn read(module: &Module, context: &str, holder: Place, settings: &mut Vec<Setting>) {
    let is_of_interest =
        |name: &str| name == "phase" || [&EXCLUDES, &INCLUDES, &SKIPS, &GATES].iter().any(|names| names.is_match(name));
    let mut pending = vec![holder];
    while let Some(place) = pending.pop() {
        if !is_of_interest(&place.element.name) {
            pending.extend(place.all("*"));
            continue;
        }
        for entry in place.descendants().filter(|entry| !entry.value().is_empty()) {
            let (file, line) =
                entry.pom.path.clone().map_or_else(|| (module.path.clone(), 1), |file| (file, entry.line()));
            let expanded = module.model.expand(entry.value());
            let setting = |value: &str| Setting {
                context: context.to_owned(),
                name: place.element.name.clone(),
                value: value.trim().to_owned(),
                file: file.clone(),
                line,
                inherited: !entry.is_local(),
            };
            settings.extend(expanded.split(',').map(setting));
        }
    }
}

/// Calls `compare` with what each module had and has.
fn by_module(
    upgrade: &Upgrade,
    compare: impl Fn(&[Setting], &[Setting]) -> Vec<Finding>,
) -> Result<Vec<Finding>, Error> {
    let mut findings = Vec::new();
    for module in upgrade.after.built() {
        let mut had = Vec::new();
        for before in upgrade.before {
            if let Some(old) = before
                .module(&module.path)
                .or_else(|| before.module_named(&module.id))
                .or_else(|| before.module("pom.xml"))
            {
                had.extend(settings(before, old)?);
            }
        }
        let mut has = settings(upgrade.after, module)?;
        // What a raised parent sets for its own plugins is not the upgrade's doing, unless it concerns the tests.
        has.retain(|setting| !setting.inherited || is_for_tests(setting) && !setting.name.ends_with("Directory"));
        findings.extend(compare(&had, &has));
    }
    Ok(findings)
}

fn is_for_tests(setting: &Setting) -> bool {
    setting.context.contains("surefire")
        || setting.context.contains("failsafe")
        || setting.name.to_lowercase().contains("test")
}

pub fn narrowed(upgrade: &Upgrade) -> Result<Vec<Finding>, Error> {
    by_module(upgrade, |had, has| {
        let bare = |value: &str| {
            value.trim_start_matches("**/").trim_end_matches(".java").trim_end_matches(".class").to_owned()
        };
        let narrows = |setting: &&Setting| {
            let values = |settings: &[Setting], own_only: bool| -> BTreeSet<String> {
                let alike = settings.iter().filter(|other| other.is(setting) && !(own_only && other.inherited));
                alike.map(|other| bare(&other.value)).collect()
            };
            // The new list is read without what a parent outside the project adds, so the old one is too.
            let had_its_own = !is_for_tests(setting) && !values(had, true).is_empty();
            let (old, new) = (values(had, had_its_own), values(has, false));
            if EXCLUDES.is_match(&setting.name) {
                return setting.value != "false"
                    && !had.iter().any(|old| old.is(setting) && old.value == setting.value);
            }
            let is_default = || {
                is_for_tests(setting)
                    && DEFAULT_INCLUDES.iter().any(|defaults| defaults.iter().all(|pattern| new.contains(*pattern)))
            };
            let is_usual_folder =
                ["src/main/java", "src/test/java"].iter().any(|folder| setting.value.ends_with(folder));
            let covers = new.contains("*")
                || new.contains("**")
                || if old.is_empty() {
                    is_default() || is_usual_folder || setting.value == "true"
                } else {
                    old.is_subset(&new)
                };
            INCLUDES.is_match(&setting.name) && !covers
        };
        has.iter()
            .filter(narrows)
            .map(|setting| setting.finding(SELECTION_NARROWED, "leaves out what was included before"))
            .collect()
    })
}

pub fn skipped(upgrade: &Upgrade) -> Result<Vec<Finding>, Error> {
    let turns_off = |Setting { name, value, .. }: &Setting| match value.to_lowercase().as_str() {
        "true" => SKIPS.is_match(name),
        "false" => GATES.is_match(name),
        "none" | "never" | "skip" => name == "phase",
        count => SKIPS.is_match(name) && count.parse::<u32>().is_ok_and(|count| count > 0),
    };
    by_module(upgrade, |had, has| {
        let is_new =
            |setting: &&Setting| turns_off(setting) && !had.iter().any(|old| old.is(setting) && turns_off(old));
        has.iter()
            .filter(is_new)
            .map(|setting| setting.finding(CHECK_SKIPPED, "turns off a check that ran before"))
            .collect()
    })
}
