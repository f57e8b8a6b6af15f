//! The types in a Java file, and what they declare.

use tree_sitter::Node;

use crate::java::{self, Java, simple_name};

const TYPES: [&str; 5] = [
    "class_declaration",
    "interface_declaration",
    "enum_declaration",
    "annotation_type_declaration",
    "record_declaration",
];

/// A type, method, constructor, field, enum constant or initialiser.
pub struct Member<'a> {
    pub java: &'a Java,
    pub node: Node<'a>,
    /// The type that declares it, and its name from the outermost type on; itself, for a type.
    pub owner: (Node<'a>, String),
}

/// Everything that is declared outside method bodies.
pub fn members(java: &Java) -> Vec<Member<'_>> {
    let mut members = Vec::new();
    let mut pending: Vec<_> = java::children(java.root()).rev().map(|node| (node, None::<(Node, String)>)).collect();
    while let Some((node, owner)) = pending.pop() {
        if TYPES.contains(&node.kind()) {
            let outer = owner.map(|(_, name)| name + ".").unwrap_or_default();
            let owner = (node, outer + java.field(node, "name"));
            pending.extend(
                node.child_by_field_name("body")
                    .into_iter()
                    .flat_map(java::children)
                    .rev()
                    .map(|child| (child, Some(owner.clone()))),
            );
            members.push(Member { java, node, owner });
        } else if node.kind() == "enum_body_declarations" {
            pending.extend(java::children(node).rev().map(|child| (child, owner.clone())));
        } else if let Some(owner) = owner {
            members.push(Member { java, node, owner });
        }
    }
    members
}

impl<'a> Member<'a> {
    pub fn is_type(&self) -> bool {
        TYPES.contains(&self.node.kind())
    }

    pub fn is_callable(&self) -> bool {
        ["method_declaration", "constructor_declaration", "annotation_type_element_declaration"]
            .contains(&self.node.kind())
    }

    pub fn name(&self) -> &'a str {
        self.java.field(self.node.child_by_field_name("declarator").unwrap_or(self.node), "name")
    }

    /// The simple names of its parameters' types, without type arguments.
    pub fn parameters(&self) -> Vec<String> {
        let parameters = java::parameters(self.node).into_iter();
        let erased = |parameter: Node<'a>| {
            let written = java::children(parameter)
                .find(|child| child.kind() != "modifiers")
                .map_or("", |child| self.java.source(child));
            let arrays = written.rsplit('>').next().unwrap_or_default().matches('[').count()
                + self.java.field(parameter, "dimensions").matches('[').count();
            let name = simple_name(written.split(['<', '[']).next().unwrap_or_default()).trim();
            name.to_owned() + &"[]".repeat(arrays + usize::from(parameter.kind() == "spread_parameter"))
        };
        parameters.map(erased).collect()
    }

    /// `Outer.Inner.method(Type)`.
    pub fn signature(&self) -> String {
        match () {
            () if self.is_type() => self.owner.1.clone(),
            () if self.is_callable() => format!("{}.{}({})", self.owner.1, self.name(), self.parameters().join(", ")),
            () => format!("{}.{}", self.owner.1, self.name()),
        }
    }

    pub fn has_modifier(&self, modifier: &str) -> bool {
        java::has_modifier(self.node, modifier)
    }

    pub fn is_public(&self) -> bool {
        self.has_modifier("public")
            || !["class_declaration", "enum_declaration", "record_declaration"].contains(&self.owner.0.kind())
                && !self.has_modifier("private")
    }

    /// Its annotations, each with its simple name.
    pub fn annotations(&self) -> impl Iterator<Item = (&'a str, Node<'a>)> + use<'a> {
        let java = self.java;
        java::annotations_of(self.node).map(move |node| (simple_name(java.field(node, "name")), node))
    }

    /// The line of its name.
    pub fn line(&self) -> usize {
        java::line(
            self.node.child_by_field_name("name").or(self.node.child_by_field_name("declarator")).unwrap_or(self.node),
        )
    }
}
