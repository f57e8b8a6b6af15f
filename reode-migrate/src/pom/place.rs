//! One POM as it is written, and the elements in it.

use crate::xml::{Document, Element};

#[derive(Debug)]
pub struct Pom {
    /// The path in the project; `None` for a POM from a repository.
    pub path: Option<String>,
    pub document: Document,
}

impl Pom {
    pub fn root(&self) -> &Element {
        &self.document.root
    }

    pub fn place(&self) -> Place<'_> {
        Place { pom: self, element: self.root() }
    }

    /// `group:artifact`, as written.
    pub fn id(&self) -> String {
        format!("{}:{}", self.own_or_parents("groupId"), self.root().text("artifactId").unwrap_or_default())
    }

    pub fn own_or_parents(&self, name: &str) -> &str {
        let root = self.root();
        root.text(name).or_else(|| root.get("parent")?.text(name)).unwrap_or_default()
    }

    /// The project itself and all its profiles, active or not.
    pub fn sections(&self) -> impl Iterator<Item = Place<'_>> {
        std::iter::once(self.place()).chain(self.place().all("profiles/profile"))
    }

    /// Every declaration of a plugin, active or not.
    pub fn plugins(&self) -> impl Iterator<Item = Place<'_>> {
        let paths = ["build/plugins/plugin", "build/pluginManagement/plugins/plugin", "reporting/plugins/plugin"];
        self.sections().flat_map(move |section| paths.into_iter().flat_map(move |path| section.all(path)))
    }
}

/// An element, with the POM that holds it.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    pub pom: &'a Pom,
    pub element: &'a Element,
}

impl<'a> Place<'a> {
    pub fn is_local(self) -> bool {
        self.pom.path.is_some()
    }

    pub fn value(self) -> &'a str {
        &self.element.value
    }

    pub fn line(self) -> usize {
        self.pom.document.line_of(self.element)
    }

    pub fn get(self, path: &str) -> Option<Self> {
        self.element.get(path).map(|element| Self { element, ..self })
    }

    pub fn all(self, path: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.element.all(path).into_iter().map(move |element| Self { element, ..self })
    }

    pub fn descendants(self) -> impl Iterator<Item = Self> {
        self.element.descendants().map(move |element| Self { element, ..self })
    }

    /// The name of the property, if the value is nothing but a reference to one.
    pub fn property_name(self) -> Option<&'a str> {
        self.value().strip_circumfix("${", '}').filter(|name| !name.contains('}'))
    }
}
