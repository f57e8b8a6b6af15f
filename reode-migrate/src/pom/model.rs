//! A POM with its parents and active profiles, which knows where each value is defined.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use super::{Artifact, Place, Pom};
use crate::xml::Element;

/// How deep properties may refer to properties.
const MAX_INDIRECTION: usize = 20;
/// The longest value that properties expand to.
const MAX_VALUE: usize = 1 << 16;

/// One value in a plugin's configuration.
pub struct Setting<'a> {
    pub execution: Option<&'a str>,
    /// From `configuration` down.
    pub path: String,
    pub place: Place<'a>,
}

#[derive(Debug)]
pub struct Model {
    pom: Arc<Pom>,
    /// The POM and then its ancestors, each with the positions of its active profiles.
    chain: Vec<(Arc<Pom>, Vec<usize>)>,
    properties: HashMap<String, String>,
    plugins: OnceLock<Vec<Artifact>>,
    /// Whether every ancestor was found.
    pub complete: bool,
}

impl Model {
    /// `overrides` beat the POMs' properties; `defaults` fill their gaps.
    pub(super) fn new(
        pom: Arc<Pom>,
        chain: Vec<(Arc<Pom>, Vec<usize>)>,
        overrides: &BTreeMap<String, String>,
        defaults: impl IntoIterator<Item = (String, String)>,
    ) -> Self {
        let complete = chain.last().is_some_and(|(top, _)| top.root().get("parent").is_none());
        let mut model = Self { pom, chain, properties: HashMap::new(), plugins: OnceLock::new(), complete };
        let mut properties: HashMap<String, String> = overrides.clone().into_iter().collect();
        let declared = model.all("properties/*").map(|place| (place.element.name.clone(), place.value().to_owned()));
        for (name, value) in declared.chain(defaults) {
            properties.entry(name).or_insert(value);
        }
        model.properties = properties;
        model
    }

    pub fn pom(&self) -> &Pom {
        &self.pom
    }

    /// The POM and those of its ancestors that are part of the project, nearest first.
    pub fn local_poms(&self) -> impl Iterator<Item = &Pom> {
        self.chain.iter().map(|(pom, _)| &**pom).take_while(|pom| pom.path.is_some())
    }

    /// Every element of those POMs that names an artifact, other than the project itself, with what it names.
    pub fn mentions(&self) -> impl Iterator<Item = (Place<'_>, Artifact)> {
        let places = self.local_poms().flat_map(|pom| pom.place().descendants().skip(1));
        places.filter(|place| place.get("artifactId").is_some()).map(|place| (place, self.artifact(place.element)))
    }

    /// The farthest ancestor in the project: the place for what all modules share.
    pub fn top(&self) -> &Pom {
        self.local_poms().last().unwrap_or(&self.pom)
    }

    /// Every active profile and project, strongest first.
    pub fn sections(&self) -> impl Iterator<Item = Place<'_>> {
        self.chain.iter().flat_map(|(pom, active)| {
            let profiles: Vec<_> = pom.place().all("profiles/profile").collect();
            active.iter().rev().filter_map(move |&at| profiles.get(at).copied()).chain([pom.place()])
        })
    }

    /// The elements at `path` in each of the sections.
    pub fn all<'a>(&'a self, path: &str) -> impl Iterator<Item = Place<'a>> {
        self.sections().flat_map(move |section| section.all(path))
    }

    /// Where the value of `place` is spelled out: there, or in the property that it comes down to.
    pub fn origin<'a>(&'a self, place: Place<'a>) -> Place<'a> {
        let definitions = std::iter::successors(Some(place), |place| self.definition(place.property_name()?));
        definitions.take(MAX_INDIRECTION).last().unwrap_or(place)
    }

    /// The same for modules of a project that are sure to manage the same versions.
    pub(super) fn management_key(&self) -> String {
        let sections = self
            .sections()
            .filter(|section| section.get("dependencyManagement").or(section.get("properties")).is_some());
        let places: Vec<_> = sections.map(|section| (section.pom.id(), section.element.span.start)).collect();
        format!(
            "{places:?} {} {} {}",
            self.pom.own_or_parents("groupId"),
            self.pom.own_or_parents("version"),
            self.properties.len()
        )
    }

    /// The definition of a property that is in force.
    pub fn definition(&self, name: &str) -> Option<Place<'_>> {
        self.all("properties").find_map(|properties| properties.get(name))
    }

    pub fn property(&self, name: &str) -> Option<String> {
        self.lookup(name).map(|value| self.expand(value))
    }

    pub fn has_property(&self, name: &str) -> bool {
        self.lookup(name).is_some()
    }

    fn lookup(&self, name: &str) -> Option<&str> {
        let field = |path: &str| match path {
            "version" | "groupId" => Some(self.pom.own_or_parents(path)),
            _ => self.pom.root().text(&path.replace('.', "/")),
        };
        let prefixed = name.strip_prefix("project.").or_else(|| name.strip_prefix("pom.")).and_then(field);
        prefixed.or_else(|| self.properties.get(name).map(String::as_str)).or_else(|| field(name))
    }

    /// Replaces references to properties. One that is not defined stays as it is.
    pub fn expand(&self, text: &str) -> String {
        let mut expanded = String::new();
        self.expand_into(&mut expanded, text, &mut Vec::new(), &mut { MAX_VALUE });
        expanded
    }

    fn expand_into<'a>(&'a self, out: &mut String, mut text: &'a str, open: &mut Vec<&'a str>, fuel: &mut usize) {
        while let Some((before, (name, after))) = text.split_once("${").and_then(|(a, b)| Some((a, b.split_once('}')?)))
        {
            out.push_str(before);
            match self
                .lookup(name)
                .filter(|value| !open.contains(&name) && open.len() < MAX_INDIRECTION && value.len() < *fuel)
            {
                Some(value) => {
                    *fuel -= value.len() + 1;
                    open.push(name);
                    self.expand_into(out, value, open, fuel);
                    open.pop();
                }
                None => out.extend(["${", name, "}"]),
            }
            text = after;
        }
        out.push_str(text);
    }

    /// The expanded value of `element`'s child; empty if there is none.
    pub fn value(&self, element: &Element, child: &str) -> String {
        element.text(child).map(|text| self.expand(text)).unwrap_or_default()
    }

    /// What a dependency, plugin, parent or any element like them names.
    pub fn artifact(&self, element: &Element) -> Artifact {
        let default_group = if element.name == "plugin" { "org.apache.maven.plugins" } else { "" };
        let group = self.expand(element.text("groupId").unwrap_or(default_group));
        Artifact {
            id: format!("{group}:{}", self.value(element, "artifactId")),
            version: self.value(element, "version"),
        }
    }

    /// Whether `element` names the artifact `id`. A parent can have a thousand others, which are told without expanding.
    pub fn names(&self, element: &Element, id: &str) -> bool {
        element.text("artifactId").is_none_or(|name| id.ends_with(name) || name.contains('$'))
            && self.artifact(element).id == id
    }

    pub fn own_artifact(&self) -> Artifact {
        Artifact { id: self.expand(&self.pom.id()), version: self.expand(self.pom.own_or_parents("version")) }
    }

    /// The declaration in force of a dependency.
    pub fn dependency(&self, id: &str) -> Option<Place<'_>> {
        self.all("dependencies/dependency").find(|place| self.names(place.element, id))
    }

    /// The active declarations of a plugin, strongest first.
    pub fn plugin<'a>(&'a self, id: &str) -> impl Iterator<Item = Place<'a>> {
        let declarations = self.all("build/plugins/plugin").chain(self.all("build/pluginManagement/plugins/plugin"));
        declarations.filter(move |plugin| self.names(plugin.element, id))
    }

    /// The value in force of a plugin's setting.
    pub fn setting<'a>(&'a self, plugin: &str, name: &str) -> Option<Place<'a>> {
        self.plugin(plugin).find_map(|plugin| plugin.get("configuration")?.get(name))
    }

    /// Every value in force in a plugin's configuration and in that of its executions.
    pub fn settings<'a>(&'a self, plugin: &str) -> Vec<Setting<'a>> {
        let (mut settings, mut seen) = (Vec::new(), HashSet::new());
        for declaration in self.plugin(plugin) {
            let executions = declaration
                .all("executions/execution")
                .map(|own| (Some(own.element.text("id").unwrap_or("default")), own));
            for (execution, holder) in executions.chain([(None, declaration)]) {
                let mut pending: Vec<_> =
                    holder.all("configuration").map(|place| ("configuration".to_owned(), place)).collect();
                while let Some((path, place)) = pending.pop() {
                    pending.extend(place.all("*").map(|child| (format!("{path}/{}", child.element.name), child)));
                    if !place.value().is_empty() && seen.insert((execution, path.clone())) {
                        settings.push(Setting { execution, path, place });
                    }
                }
            }
        }
        settings
    }

    /// The plugins that take part in a build and that a POM mentions.
    pub fn plugins(&self) -> &[Artifact] {
        self.plugins.get_or_init(|| self.find_plugins())
    }

    fn find_plugins(&self) -> Vec<Artifact> {
        let packaging = self.pom.root().text("packaging").unwrap_or("jar");
        let bound = match packaging {
            "pom" => vec![],
            "maven-plugin" => vec!["resources", "compiler", "surefire", "jar", "plugin"],
            _ => vec!["resources", "compiler", "surefire", packaging],
        };
        let declared = self.all("build/plugins/plugin").map(|plugin| self.artifact(plugin.element).id);
        let mut ids: Vec<_> =
            declared.chain(bound.iter().map(|name| format!("org.apache.maven.plugins:maven-{name}-plugin"))).collect();
        ids.sort();
        ids.dedup();
        let versioned = |id: String| {
            self.plugin(&id).next()?;
            let version =
                self.plugin(&id).find_map(|plugin| plugin.element.text("version")).map(|text| self.expand(text));
            Some(Artifact { id, version: version.unwrap_or_default() })
        };
        ids.into_iter().filter_map(versioned).collect()
    }
}
