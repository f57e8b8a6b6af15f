//! Adds and removes flags for JVMs and the compiler.

use regex::Regex;

use super::{Case, Changes, settings};
use crate::pom::{COMPILER, FAILSAFE, Model, Node, Place, Pom, SUREFIRE};
use crate::text::Replacement;
use crate::tree::FileEdit;

const JVM_CONFIG: &str = ".mvn/jvm.config";

fn has_flag(text: &str, flag: &str) -> bool {
    text.split_whitespace().collect::<Vec<_>>().join("=").contains(flag)
}

pub fn for_tests(case: &Case, flag: &str) -> Changes {
    let is_unforked = |model: &Model| {
        let is = |name, value| {
            model
                .setting(SUREFIRE, name)
                .or_else(|| model.definition(name))
                .is_some_and(|set| model.expand(set.value()) == value)
        };
        is("forkCount", "0") || is("forkMode", "never") || is("forkMode", "none")
    };
    if case.modules.iter().any(|module| is_unforked(&module.model)) {
        return for_maven(case, flag);
    }
    case.edit_poms(|edits, module, model| {
        let lacks = |place: &Place| !has_flag(&model.expand(place.value()), flag);
        let extended = |place: Place| format!("{} {flag}", place.value()).trim_start().to_owned();
        for plugin in [SUREFIRE, FAILSAFE]
            .into_iter()
            .filter(|&plugin| module.has_code() && (plugin == SUREFIRE || model.plugin(plugin).next().is_some()))
        {
            let in_executions =
                model.plugin(plugin).flat_map(|plugin| plugin.all("executions/execution/configuration/argLine"));
            in_executions.filter(lacks).for_each(|line| edits.set(line, &extended(line)));
            // Without a setting of its own the plugin reads the property, to which JaCoCo adds its agent.
            match (model.setting(plugin, "argLine"), model.definition("argLine")) {
                (Some(line), _) | (None, Some(line)) if !lacks(&line) => {}
                (Some(line), _) | (None, Some(line)) if line.is_local() => edits.set(line, &extended(line)),
                (Some(line), _) => edits.put_in_plugin(model, plugin, "configuration/argLine", &extended(line)),
                (None, line) => edits.add(
                    model.top().place(),
                    "properties",
                    Node::leaf("argLine", &line.map_or_else(|| flag.to_owned(), extended)),
                ),
            }
        }
        Ok(())
    })
}

pub fn for_maven(case: &Case, flag: &str) -> Changes {
    let is_there = has_flag(case.project.text(JVM_CONFIG)?.as_str(), flag);
    Ok(if is_there { Vec::new() } else { vec![case.append_line(JVM_CONFIG, flag)?] })
}

pub fn for_compiler(case: &Case, flag: &str) -> Changes {
    case.edit_poms(|edits, _, model| {
        let is_there = |arguments: &[&str]| has_flag(&arguments.join(" "), flag);
        // As a plugin of the compiler, Error Prone has its flags inside one argument.
        let mut arguments = model.plugin(COMPILER).flat_map(Place::descendants);
        match arguments.find(|argument| flag.starts_with("-Xep") && argument.value().contains("-Xplugin:ErrorProne")) {
            Some(plugin) if is_there(&[plugin.value()]) => {}
            Some(plugin) => edits.set(plugin, &format!("{} {flag}", plugin.value())),
            None => settings::add_entry(edits, model, COMPILER, "compilerArgs", Node::leaf("arg", flag), is_there),
        }
        Ok(())
    })
}

pub fn drop_matching(case: &Case, flags: &Regex) -> Changes {
    let mut changes = case.edit_poms(|edits, _, model| {
        let holders = model
            .local_poms()
            .flat_map(|pom| Pom::plugins(pom).chain(pom.sections().filter_map(|section| section.get("properties"))));
        for place in holders.flat_map(Place::descendants).filter(|place| flags.is_match(place.value())) {
            match flags.replace_all(place.value(), "").trim() {
                "" if ["arg", "jvmArg", "argument", "jvmFlag"].contains(&place.element.name.as_str()) => {
                    edits.remove(place)
                }
                rest => edits.set(place, rest),
            }
        }
        Ok(())
    })?;
    let config = case.project.text(JVM_CONFIG)?;
    let deletions =
        flags.find_iter(config.as_str()).map(|found| config.deletion(found.range())).collect::<Vec<Replacement>>();
    changes.push(FileEdit { path: JVM_CONFIG.to_owned(), splices: config.splices(deletions) });
    Ok(changes)
}
