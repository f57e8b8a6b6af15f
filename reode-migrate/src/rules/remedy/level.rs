//! Raises the Java level wherever a POM states it.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Case, Changes};
use crate::level::{self, Target};
use crate::pom::{COMPILER, Edits, Model, Node, Place, Pom, accepts_jdk};
use crate::project::Module;
use crate::text::pattern;
use crate::version;

/// Whether a level, as a POM writes it, is below `target`.
fn below(target: Target) -> impl Fn(&str) -> bool {
    move |text| level::parse(text).is_some_and(|level| level < target.level())
}

fn is_range_without(target: Target, text: &str) -> bool {
    text.starts_with(['[', '(']) && !accepts_jdk(text, target.level())
}

/// The elements of `pom`, in any profile, that say which Java a compiler or a checker is to take.
fn level_settings<'a>(model: &'a Model, pom: &'a Pom) -> impl Iterator<Item = Place<'a>> {
    const COMPILERS: [&str; 9] =
        ["compiler", "javadoc", "aspectj", "pmd", "enforcer", "kotlin", "gmavenplus", "processor", "delombok"];
    const SETTINGS: [&str; 12] = [
        "source",
        "target",
        "release",
        "testSource",
        "testTarget",
        "testRelease",
        "compilerVersion",
        "complianceLevel",
        "targetJdk",
        "maxJdkVersion",
        "jvmTarget",
        "targetBytecode",
    ];
    let plugins = pom
        .plugins()
        .filter(|plugin| COMPILERS.iter().any(|name| model.artifact(plugin.element).name().contains(name)));
    let settings = plugins.flat_map(Place::descendants).filter(|place| SETTINGS.contains(&place.element.name.as_str()));
    let is_property = |name: &str| {
        ["maven.compiler.", "kotlin.compiler."]
            .iter()
            .any(|prefix| name.strip_prefix(prefix).is_some_and(|name| SETTINGS.contains(&name)))
    };
    let properties = pom.sections().flat_map(|section| section.all("properties/*"));
    settings.chain(properties.filter(move |property| is_property(&property.element.name)))
}

pub fn raise(case: &Case) -> Changes {
    let (value, outdated) = (case.target.to_string(), below(case.target));
    case.edit_poms(|edits, module, model| {
        for setting in model.local_poms().flat_map(|pom| level_settings(model, pom)) {
            if outdated(&model.expand(setting.value())) {
                edits.define(model, setting, &value, &outdated);
            }
        }
        for place in model.local_poms().flat_map(Pom::plugins).flat_map(Place::descendants) {
            raise_in_text(edits, model, place, case.target);
        }
        raise_inherited_checks(edits, model, case.target);
        if module.has_code() {
            raise_inherited(edits, module, &value, &outdated);
        }
        Ok(())
    })
}

/// Deals with the settings that come from outside the project, or from nowhere.
fn raise_inherited<'a>(edits: &mut Edits<'a>, module: &'a Module, value: &str, outdated: &dyn Fn(&str) -> bool) {
    let model = &module.model;
    // Before 3.6 the plugin does not know `release`.
    let is_old =
        model.plugins().iter().any(|plugin| plugin.id == COMPILER && version::is_below(&plugin.version, "3.6"));
    let by_release = module.compiler_level("release").is_some() && !is_old;
    for name in ["source", "target", "release", "testSource", "testTarget", "testRelease"] {
        let is_needed = !by_release && ["source", "target"].contains(&name);
        let property = format!("maven.compiler.{name}");
        match module.compiler_setting(name) {
            None if is_needed => edits.add(model.top().place(), "properties", Node::leaf(&property, value)),
            Some(setting) if !model.expand(setting.value()).contains("${") => {
                let is_settled =
                    !outdated(&model.expand(setting.value())) || edits.define(model, setting, value, outdated);
                match is_settled {
                    true => {}
                    false if setting.element.name == property => {
                        edits.add(model.top().place(), "properties", Node::leaf(&property, value))
                    }
                    false => edits.put_in_plugin(model, COMPILER, &format!("configuration/{name}"), value),
                }
            }
            // It refers to a property that only a profile for the old JDK defined, or that nothing does.
            Some(setting) if is_needed => {
                if let Some(undefined) = setting.property_name().filter(|name| !model.has_property(name)) {
                    edits.add(model.top().place(), "properties", Node::leaf(undefined, value));
                }
            }
            _ => {}
        }
    }
}

/// The levels that a parent outside the project gives to plugins other than the compiler.
fn raise_inherited_checks<'a>(edits: &mut Edits<'a>, model: &'a Model, target: Target) {
    const LEVELS: [&str; 3] =
        ["configuration/targetJdk", "/enforceBytecodeVersion/maxJdkVersion", "configuration/complianceLevel"];
    let (outdated, excludes) = (below(target), |range: &str| is_range_without(target, range));
    for plugin in model.plugins() {
        for setting in model.settings(&plugin.id).iter().filter(|setting| !setting.place.is_local()) {
            let (value, is_old): (_, &dyn Fn(&str) -> bool) = match &setting.path {
                path if path.ends_with("/requireJavaVersion/version") => (format!("[{target},)"), &excludes),
                path if LEVELS.iter().any(|level| path.ends_with(level)) => (target.to_string(), &outdated),
                _ => continue,
            };
            if is_old(&model.expand(setting.place.value())) && !edits.define(model, setting.place, &value, is_old) {
                edits.override_setting(model, &plugin.id, setting, &value);
            }
        }
    }
}

/// Levels inside other text: compiler arguments, and the ranges that the enforcer and toolchains check.
fn raise_in_text<'a>(edits: &mut Edits<'a>, model: &'a Model, place: Place<'a>, target: Target) {
    static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|\s)(--?(?:source|target|release)[ =])([0-9.]+)"));
    let outdated = below(target);
    let raised = ARGUMENT.replace_all(place.value(), |found: &Captures| {
        if outdated(&found[3]) { format!("{}{}{target}", &found[1], &found[2]) } else { found[0].to_owned() }
    });
    if raised != place.value() {
        edits.set(place, &raised);
    }
    let arguments: Vec<_> = place.all("*").collect();
    for (flag, argument) in arguments.iter().zip(arguments.iter().skip(1)) {
        if ["-source", "-target", "--release", "--source", "--target"].contains(&flag.value()) {
            edits.define(model, *argument, &target.to_string(), &outdated);
        }
    }
    let is_toolchain = ["jdk", "jdkToolchain"].contains(&place.element.name.as_str());
    if let Some(required) = place.get("version").filter(|_| is_toolchain || place.element.name == "requireJavaVersion")
    {
        // To the enforcer a plain version is a floor; to a toolchain it is the only one.
        let excludes = |range: &str| is_range_without(target, range) || is_toolchain && outdated(range);
        if excludes(&model.expand(required.value())) {
            edits.define(model, required, &format!("[{target},)"), &excludes);
        }
    }
}

/// Leaves the level to `source` and `target`, which [`raise`] then sets.
pub fn drop_release(case: &Case) -> Changes {
    case.edit_poms(|edits, module, model| {
        let in_plugin = model.plugin(COMPILER).flat_map(Place::descendants).filter(|it| it.element.name == "release");
        for release in in_plugin.chain(module.compiler_setting("release")).filter(|it| !it.value().is_empty()) {
            match release.is_local() {
                true => edits.remove(release),
                false => edits.put(model.top().place(), "properties/maven.compiler.release", ""),
            }
        }
        Ok(())
    })
}

/// A profile that was active because of the old JDK's version stays active, unless another one takes over from it.
pub fn keep_profiles_active(case: &Case) -> Changes {
    let (old, new) = (case.original.reactor.jdk(), case.target.level());
    case.edit_poms(|edits, _, model| {
        let conditions: Vec<_> = model.pom().place().all("profiles/profile/activation/jdk").collect();
        let is_succeeded = conditions.iter().any(|jdk| accepts_jdk(jdk.value(), new) && !accepts_jdk(jdk.value(), old));
        for profile in model.pom().place().all("profiles/profile").filter(|_| !is_succeeded) {
            let stays_by_default = profile.element.text("activation/activeByDefault") == Some("true");
            let for_old_jdk_only = profile.descendants().any(|place| {
                ["tools.jar", "bootclasspath", "alpn", "endorsed"].iter().any(|mark| place.value().contains(mark))
            });
            let pinned = profile.get("activation/jdk").filter(|jdk| {
                !jdk.value().starts_with(['[', '(', '!'])
                    && accepts_jdk(jdk.value(), old)
                    && !accepts_jdk(jdk.value(), new)
            });
            if let Some(jdk) = pinned.filter(|_| !stays_by_default && !for_old_jdk_only) {
                edits.set(jdk, &format!("[{},)", jdk.value()));
            }
        }
        Ok(())
    })
}
