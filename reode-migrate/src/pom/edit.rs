//! Edits to POMs that keep their formatting.

use std::collections::BTreeMap;

use super::{Artifact, Model, Place, Pom, Setting};
use crate::text::Replacement;
use crate::tree::FileEdit;
use crate::xml::{self, Element};

/// Where Maven's convention puts the children of `project`.
const PROJECT_ORDER: [&str; 6] =
    ["properties", "dependencyManagement", "dependencies", "build", "reporting", "profiles"];

/// XML to be added.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    name: String,
    value: String,
    children: Vec<Node>,
    /// Whether it only leads the way to its children, so that others may share it.
    is_path: bool,
}

impl Node {
    pub fn leaf(name: &str, value: &str) -> Self {
        Self { name: name.to_owned(), value: value.to_owned(), children: Vec::new(), is_path: false }
    }

    /// A `dependency` or `plugin` element.
    pub fn artifact(name: &str, artifact: &Artifact) -> Self {
        let parts = [("groupId", artifact.group()), ("artifactId", artifact.name()), ("version", &artifact.version)];
        parts.into_iter().fold(Self::leaf(name, ""), |node, (name, value)| node.with(name, value))
    }

    /// Adds a child, unless its value is empty.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.children.extend((!value.is_empty()).then(|| Self::leaf(name, value)));
        self
    }

    /// Adds a dependency's scope, unless it is the default.
    pub fn with_scope(self, scope: &str) -> Self {
        self.with("scope", if scope == "compile" { "" } else { scope })
    }

    fn under<'a>(self, path: impl DoubleEndedIterator<Item = &'a str>) -> Self {
        let wrap = |child, name| Self { children: vec![child], is_path: true, ..Self::leaf(name, "") };
        path.filter(|name| !name.is_empty()).rfold(self, wrap)
    }

    fn leads_to_same_place(&self, other: &Self) -> bool {
        let is_same_plugin = || self.children.iter().take(2).eq(other.children.iter().take(2));
        self.is_path && other.is_path && self.name == other.name && (self.name != "plugin" || is_same_plugin())
    }

    /// `line` starts a line at this depth, and `step` is one more level; both are empty in one-line XML.
    fn render(&self, line: &str, step: &str) -> String {
        let inner_line = format!("{line}{step}");
        let children: String =
            self.children.iter().map(|child| inner_line.clone() + &child.render(&inner_line, step)).collect();
        let end_line = if children.is_empty() { "" } else { line };
        format!("<{0}>{1}{children}{end_line}</{0}>", self.name, quick_xml::escape::partial_escape(&self.value))
    }
}

fn merge(siblings: &mut Vec<Node>, node: Node) {
    if let Some(shared) = siblings.iter_mut().find(|sibling| sibling.leads_to_same_place(&node)) {
        node.children.into_iter().for_each(|child| merge(&mut shared.children, child));
    } else if !siblings.contains(&node) {
        siblings.push(node);
    }
}

/// Changes to POMs, gathered over all modules. What several modules ask for is done once.
#[derive(Default)]
pub struct Edits<'a> {
    replacements: BTreeMap<&'a str, (&'a Pom, Vec<Replacement>)>,
    additions: BTreeMap<(&'a str, usize), (Place<'a>, Vec<Node>)>,
}

impl<'a> Edits<'a> {
    fn replace(&mut self, pom: &'a Pom, replacement: Replacement) {
        if let Some(path) = &pom.path {
            self.replacements.entry(path).or_insert((pom, Vec::new())).1.push(replacement);
        }
    }

    /// Sets an element's value, leaving the white space and comments around it.
    pub fn set(&mut self, place: Place<'a>, value: &str) {
        let escaped = quick_xml::escape::partial_escape(value);
        let replacement = match place.element.inner.clone() {
            None => Replacement::new(place.element.span.clone(), Node::leaf(&place.element.name, value).render("", "")),
            Some(inner) => {
                let source = &place.pom.document.text.as_str()[inner.clone()];
                let old = place.value().replace("\r\n", "\n");
                match source.match_indices(place.value()).find(|&(at, _)| !xml::ends_in_comment(&source[..at])) {
                    Some((at, found)) if old != value => {
                        Replacement::new(inner.start + at..inner.start + at + found.len(), escaped)
                    }
                    Some(_) => return,
                    None => Replacement::new(inner, escaped),
                }
            }
        };
        self.replace(place.pom, replacement);
    }

    /// Gives an element another name.
    pub fn rename(&mut self, place: Place<'a>, name: &str) {
        let (span, old) = (&place.element.span, &place.element.name);
        let source = &place.pom.document.text.as_str()[span.clone()];
        for at in [source.find(old), source.rfind(old).filter(|_| place.element.inner.is_some())].into_iter().flatten()
        {
            self.replace(place.pom, Replacement::new(span.start + at..span.start + at + old.len(), name));
        }
    }

    pub fn remove(&mut self, place: Place<'a>) {
        self.replace(place.pom, place.pom.document.text.deletion(place.element.span.clone()));
    }

    /// Adds `node` to the element at `path` below `base`, creating what is missing of the path.
    pub fn add(&mut self, base: Place<'a>, path: &str, node: Node) {
        let mut names = path.split('/').filter(|name| !name.is_empty()).peekable();
        let mut parent = base;
        while let Some(child) = names.peek().and_then(|name| parent.get(name)) {
            parent = child;
            names.next();
        }
        // A name can come from a property that a POM refers to, whatever is between its braces.
        if let Some(file) = parent.pom.path.as_ref().filter(|_| xml::is_name(&node.name)) {
            let nodes = &mut self.additions.entry((file, parent.element.span.start)).or_insert((parent, Vec::new())).1;
            merge(nodes, node.under(names));
        }
    }

    /// Sets the value at `path` below `base`, whether or not it is there.
    pub fn put(&mut self, base: Place<'a>, path: &str, value: &str) {
        let (parents, name) = path.rsplit_once('/').unwrap_or(("", path));
        match base.get(path) {
            Some(place) => self.set(place, value),
            None => self.add(base, parents, Node::leaf(name, value)),
        }
    }

    /// Sets `path` in the project's own declaration of a plugin.
    pub fn put_in_plugin(&mut self, model: &'a Model, id: &str, path: &str, value: &str) {
        let (parents, name) = path.rsplit_once('/').unwrap_or(("", path));
        match model.plugin(id).filter(|plugin| plugin.is_local()).find_map(|plugin| plugin.get(path)) {
            Some(setting) => self.set(setting, value),
            None => self.add_to_plugin(model, id, parents, Node::leaf(name, value)),
        }
    }

    /// Adds `node` at `path` in the project's own declaration of a plugin, making one if there is none.
    pub fn add_to_plugin(&mut self, model: &'a Model, id: &str, path: &str, node: Node) {
        // Management does not override what a parent outside the project declares.
        let declared: Vec<_> =
            model.all("build/plugins/plugin").filter(|plugin| model.names(plugin.element, id)).collect();
        let inherited = declared.iter().any(|plugin| !plugin.is_local());
        let own = if inherited { declared } else { model.plugin(id).collect() };
        let local = || own.iter().copied().filter(|plugin| plugin.is_local());
        match local().find(|plugin| !path.is_empty() && plugin.get(path).is_some()).or_else(|| local().next_back()) {
            Some(plugin) => self.add(plugin, path, node),
            None => {
                let mut plugin = Node { is_path: true, ..Node::artifact("plugin", &id.to_owned().into()) };
                merge(&mut plugin.children, node.under(path.split('/')));
                self.add(
                    model.top().place(),
                    if inherited { "build/plugins" } else { "build/pluginManagement/plugins" },
                    plugin,
                );
            }
        }
    }

    /// Overrides a setting of the plugin `id` that a parent outside the project spells out, perhaps for one execution.
    pub fn override_setting(
        &mut self,
        model: &'a Model,
        id: &str,
        Setting { execution, path, .. }: &Setting,
        value: &str,
    ) {
        let Some(execution) = execution else { return self.put_in_plugin(model, id, path, value) };
        let mut own =
            model.plugin(id).filter(|plugin| plugin.is_local()).flat_map(|plugin| plugin.all("executions/execution"));
        if let Some(own) = own.find(|own| own.element.text("id").unwrap_or("default") == *execution) {
            return self.put(own, path, value);
        }
        let (parents, name) = path.rsplit_once('/').unwrap_or(("", path));
        let mut node = Node::leaf("execution", "").with("id", execution);
        node.children.push(Node::leaf(name, value).under(parents.split('/')));
        self.add_to_plugin(model, id, "executions", node);
    }

    /// Changes the value of `place` where it is defined: there, or in the property that it refers to. A property of a
    /// POM outside the project is overridden. Definitions in other profiles change too if they are `outdated`.
    /// Returns false if the value is a literal outside the project.
    pub fn define(&mut self, model: &'a Model, place: Place<'a>, value: &str, outdated: &dyn Fn(&str) -> bool) -> bool {
        let mut followed = Vec::new();
        let mut last = place;
        while let Some(name) = last.property_name().filter(|name| !followed.contains(name)) {
            followed.push(name);
            for rival in
                model.local_poms().flat_map(Pom::sections).filter_map(|section| section.get("properties")?.get(name))
            {
                if rival.property_name().is_none() && outdated(&model.expand(rival.value())) {
                    self.set(rival, value);
                }
            }
            match model.definition(name) {
                Some(definition) => last = definition,
                // A built-in one, such as `project.version`, is not ours to change.
                None if model.has_property(name) => {
                    followed.pop();
                    break;
                }
                None => return true,
            }
        }
        match followed.last() {
            _ if !outdated(&model.expand(last.value())) => {}
            _ if last.is_local() => self.set(last, value),
            Some(name) => self.add(model.top().place(), "properties", Node::leaf(name, value)),
            None => return false,
        }
        true
    }

    pub fn finish(mut self) -> Vec<FileEdit> {
        for (parent, nodes) in std::mem::take(&mut self.additions).into_values() {
            insertions(parent, &nodes).into_iter().for_each(|insertion| self.replace(parent.pom, insertion));
        }
        let edit = |(path, (pom, replacements)): (&str, (&Pom, _))| FileEdit {
            path: path.to_owned(),
            splices: pom.document.text.splices(replacements),
        };
        self.replacements.into_iter().map(edit).collect()
    }
}

/// Adds `nodes` to `parent`, indented like their neighbours.
fn insertions(parent: Place, nodes: &[Node]) -> Vec<Replacement> {
    let (text, element) = (&parent.pom.document.text, parent.element);
    let indent = |element: &Element| text.indent_at(element.span.start);
    let own_line = indent(element).map(|own| format!("\n{own}"));
    let child_line = element.children.last().map(|child| indent(child).map(|indent| format!("\n{indent}")));
    let step = parent.pom.root().children.iter().filter_map(indent).find(|step| !step.is_empty()).unwrap_or("  ");
    let line = child_line.unwrap_or_else(|| own_line.as_ref().map(|own| format!("{own}{step}")));
    let render =
        |node: &Node| line.as_ref().map_or_else(|| node.render("", ""), |line| line.clone() + &node.render(line, step));

    if element.children.is_empty() {
        let (children, end_line): (String, _) = (nodes.iter().map(render).collect(), own_line.unwrap_or_default());
        return vec![match element.inner.clone() {
            None => Replacement::new(element.span.clone(), format!("<{0}>{children}{end_line}</{0}>", element.name)),
            Some(inner) => {
                let kept = text.as_str()[inner.clone()].trim_end().len();
                Replacement::new(inner.start + kept..inner.end, children + &end_line)
            }
        }];
    }
    let mut nodes: Vec<_> = nodes.iter().collect();
    let rank = |name: &str| PROJECT_ORDER.iter().position(|known| element.name == "project" && *known == name);
    nodes.sort_by_key(|node| rank(&node.name));
    let insertion = |node: &Node| {
        let precedes = |child: &&Element| match rank(&node.name) {
            Some(own) => rank(&child.name).is_none_or(|other| other < own),
            None => true,
        };
        let coordinates = element.get("artifactId").filter(|_| node.name == "version");
        let after =
            coordinates.or_else(|| element.children.iter().take_while(precedes).last()).or(element.children.last());
        let end = after.map_or(element.span.end, |sibling| sibling.span.end);
        // A comment on the sibling's line belongs to it.
        let rest = text.as_str()[end..].lines().next().unwrap_or_default().trim_end();
        let is_comment =
            rest.trim_start().starts_with("<!--") && rest.find("-->").is_some_and(|at| at + 3 == rest.len());
        Replacement::insert(end + if is_comment { rest.len() } else { 0 }, render(node))
    };
    nodes.into_iter().map(insertion).collect()
}
