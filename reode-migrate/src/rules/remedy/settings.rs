//! Changes plugins' settings and configuration files.

use regex::Regex;

use super::{Case, Changes};
use crate::pom::{Edits, Model, Node, Place};
use crate::text::Replacement;
use crate::tree::{self, FileEdit};
use crate::xml;

pub fn configure(case: &Case, plugin: &str, setting: &str, value: &str) -> Changes {
    case.edit_poms(|edits, _, model| {
        if model.plugin(plugin).next().is_some()
            && model.setting(plugin, setting).is_none_or(|old| model.expand(old.value()) != value)
        {
            edits.put_in_plugin(model, plugin, &format!("configuration/{setting}"), value);
        }
        Ok(())
    })
}

pub fn list(case: &Case, plugin: &str, setting: &str, value: &str) -> Changes {
    let (list, entry) = setting.split_once('/').unwrap_or((setting, setting));
    case.edit_poms(|edits, _, model| {
        if model.plugin(plugin).next().is_some() {
            add_entry(edits, model, plugin, list, Node::leaf(entry, value), |entries| entries.contains(&value));
        }
        Ok(())
    })
}

pub fn unlist(case: &Case, plugin: &str, setting: &str, value: &str) -> Changes {
    // A URL is the same with either scheme, and with or without its last slash.
    let bare = |text: &str| text.rsplit("://").next().unwrap_or(text).trim_end_matches('/').to_owned();
    case.edit_poms(|edits, _, model| {
        let entries = model.plugin(plugin).flat_map(Place::descendants).filter(|entry| entry.element.name == setting);
        entries.filter(|entry| bare(&model.expand(entry.value())) == bare(value)).for_each(|entry| edits.remove(entry));
        Ok(())
    })
}

/// Adds `entry` to a plugin's `list`, unless its values show that it `is_there`.
pub fn add_entry<'a>(
    edits: &mut Edits<'a>,
    model: &'a Model,
    plugin: &str,
    list: &str,
    entry: Node,
    is_there: impl Fn(&[&str]) -> bool,
) {
    let setting = model.setting(plugin, list);
    let entries: Vec<_> = setting.into_iter().flat_map(|list| list.all("*")).collect();
    if !is_there(&entries.iter().map(|entry| entry.value()).collect::<Vec<_>>()) {
        // A list of the project's own replaces that of a parent outside it.
        let inherited = entries
            .iter()
            .filter(|entry| !entry.is_local())
            .map(|entry| Node::leaf(&entry.element.name, entry.value()));
        inherited
            .chain([entry])
            .for_each(|entry| edits.add_to_plugin(model, plugin, &format!("configuration/{list}"), entry));
    }
}

pub fn rename(case: &Case, plugin: &str, from: &str, to: &str) -> Changes {
    case.edit_poms(|edits, _, model| {
        let declarations = model.mentions().filter(|(_, artifact)| artifact.id == plugin).map(|(place, _)| place);
        for configuration in declarations.flat_map(Place::descendants).filter(|place| place.get(to).is_none()) {
            configuration.get(from).into_iter().for_each(|setting| edits.rename(setting, to));
        }
        Ok(())
    })
}

pub fn keep_inherited_properties(case: &Case) -> Changes {
    case.edit_poms(|edits, module, model| {
        let Some(before) = case.original.module(&module.path) else { return Ok(()) };
        let values = model.pom().place().descendants().map(Place::value);
        let names = values.flat_map(|value| value.split("${").skip(1)).filter_map(|rest| Some(rest.split_once('}')?.0));
        for name in names.filter(|name| !model.has_property(name)) {
            if let Some(old) = before.model.definition(name).filter(|old| !old.is_local()) {
                edits.add(model.top().place(), "properties", Node::leaf(name, &before.model.expand(old.value())));
            }
        }
        Ok(())
    })
}

pub fn inherit_property(case: &Case, value: &str) -> Changes {
    case.edit_poms(|edits, _, model| {
        let (own, inherited): (Vec<_>, Vec<_>) = model.all("properties/*").partition(|property| property.is_local());
        for property in own.into_iter().filter(|property| property.value() == value) {
            if let Some(parents) = inherited.iter().find(|other| other.element.name == property.element.name) {
                edits.set(property, parents.value());
            }
        }
        Ok(())
    })
}

pub fn replace(case: &Case, files: &Regex, unless: Option<&str>, pattern: &Regex, with: &str) -> Changes {
    let edit = |file: &str| {
        let text = case.project.text(file)?;
        let is_spared = unless.is_some_and(|mark| text.as_str().contains(mark));
        let found = pattern
            .captures_iter(text.as_str())
            .filter(|found| !is_spared && !xml::ends_in_comment(&text.as_str()[..found.get_match().start()]));
        let replacements = found.map(|found| {
            let mut expanded = String::new();
            found.expand(with, &mut expanded);
            Replacement::new(found.get_match().range(), expanded)
        });
        Ok(FileEdit { path: file.to_owned(), splices: text.splices(replacements.collect()) })
    };
    case.project.resource_files().filter(|file| files.is_match(file) && case.covers(file)).map(edit).collect()
}

pub fn drop_named(case: &Case, plugin: &str, names: &[String]) -> Changes {
    case.edit_poms(|edits, _, model| {
        let settings = model.plugin(plugin).flat_map(Place::descendants);
        settings.filter(|setting| names.contains(&setting.element.name)).for_each(|setting| edits.remove(setting));
        Ok(())
    })
}

pub fn line(case: &Case, file: &str, text: &str) -> Changes {
    let mut changes = Vec::new();
    for file in
        case.modules.iter().filter(|module| module.has_code()).filter_map(|module| tree::join(module.folder(), file))
    {
        if !case.project.text(&file)?.as_str().contains(text.split('=').next().unwrap_or(text)) {
            changes.push(case.append_line(&file, text)?);
        }
    }
    Ok(changes)
}
