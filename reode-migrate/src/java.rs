//! Java source, parsed.

use tree_sitter::{Node, Parser};

use crate::error::Error;
use crate::project::Project;
use crate::text::Text;

pub struct Java {
    pub text: Text,
    syntax: tree_sitter::Tree,
}

pub struct Import<'a> {
    pub declaration: Node<'a>,
    /// What is imported, without a trailing `.*`.
    pub name: &'a str,
    pub is_static: bool,
    pub is_wildcard: bool,
}

impl<'a> Import<'a> {
    pub fn simple_name(&self) -> &'a str {
        simple_name(self.name)
    }
}

pub fn simple_name(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, simple)| simple)
}

/// What precedes the simple name.
pub fn qualifier(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(qualifier, _)| qualifier)
}

/// A type as it is written, without its type arguments.
pub fn raw_type(written: &str) -> &str {
    written.split('<').next().unwrap_or(written)
}

/// The simple name of a type as it is written, without its type arguments.
pub fn erased(written: &str) -> &str {
    simple_name(raw_type(written)).trim()
}

/// How many leading parts two qualified names share.
pub fn kinship(a: &str, b: &str) -> usize {
    a.split('.').zip(b.split('.')).take_while(|(a, b)| a == b).count()
}

impl Java {
    pub fn parse(text: Text) -> Result<Self, Error> {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_java::LANGUAGE.into()).map_err(|error| Error::Bug(error.to_string()))?;
        let syntax = parser.parse(text.as_str(), None).ok_or_else(|| Error::Bug("the Java parser gave up".into()))?;
        Ok(Self { text, syntax })
    }

    pub fn read(project: &Project, file: &str) -> Result<Self, Error> {
        Self::parse(project.text(file)?)
    }

    pub fn root(&self) -> Node<'_> {
        self.syntax.root_node()
    }

    pub fn source(&self, node: Node) -> &str {
        self.text.as_str().get(node.byte_range()).unwrap_or_default()
    }

    /// The source of one of `node`'s fields; empty if it has none.
    pub fn field(&self, node: Node, field: &str) -> &str {
        node.child_by_field_name(field).map_or("", |child| self.source(child))
    }

    pub fn package(&self) -> &str {
        let declaration = children(self.root()).find(|node| node.kind() == "package_declaration");
        declaration
            .and_then(|node| children(node).find(|child| child.kind().ends_with("identifier")))
            .map_or("", |name| self.source(name))
    }

    pub fn imports(&self) -> impl Iterator<Item = Import<'_>> {
        children(self.root()).filter(|node| node.kind() == "import_declaration").filter_map(|declaration| {
            let has = |kind| walk(declaration).any(|node| node.kind() == kind);
            let name = self.source(children(declaration).find(|child| child.kind().ends_with("identifier"))?);
            Some(Import { declaration, name, is_static: has("static"), is_wildcard: has("asterisk") })
        })
    }

    /// Every node after the package and the imports.
    pub fn body(&self) -> impl Iterator<Item = Node<'_>> {
        children(self.root())
            .filter(|node| !["import_declaration", "package_declaration"].contains(&node.kind()))
            .flat_map(walk)
    }

    /// The places where the body uses `name` by itself, not as part of a longer name.
    pub fn uses<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Node<'a>> {
        let is_qualified = |node: Node| node.prev_sibling().is_some_and(|previous| previous.kind() == ".");
        self.body().filter(move |&node| {
            ["identifier", "type_identifier"].contains(&node.kind()) && self.source(node) == name && !is_qualified(node)
        })
    }

    pub fn calls(&self) -> impl Iterator<Item = Node<'_>> {
        self.body().filter(|node| node.kind() == "method_invocation")
    }

    /// Every annotation of this simple name.
    pub fn annotations<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Node<'a>> {
        self.body().filter(move |&node| is_annotation(node) && simple_name(self.field(node, "name")) == name)
    }

    /// The annotation of this simple name on a declaration.
    pub fn annotation<'a>(&self, declaration: Node<'a>, name: &str) -> Option<Node<'a>> {
        annotations_of(declaration).find(|&node| simple_name(self.field(node, "name")) == name)
    }

    /// The simple name of what `class` extends; empty if it is no class, or extends nothing.
    pub fn superclass(&self, class: Node) -> &str {
        class
            .child_by_field_name("superclass")
            .and_then(|node| children(node).next())
            .map_or("", |name| erased(self.source(name)))
    }

    /// Whether `written` stands for the type `qualified` in this file.
    pub fn names(&self, written: &str, qualified: &str) -> bool {
        written == qualified || written == simple_name(qualified) && self.sees(qualified)
    }

    /// Whether the simple name of the type `qualified` stands for it in this file.
    pub fn sees(&self, qualified: &str) -> bool {
        let mut imports: Vec<_> = self.imports().filter(|import| !import.is_static).collect();
        imports.sort_by_key(|import| import.is_wildcard);
        let decides = |import: &&Import| {
            if import.is_wildcard {
                import.name == qualifier(qualified)
            } else {
                import.simple_name() == simple_name(qualified)
            }
        };
        imports.iter().find(decides).is_some_and(|import| import.is_wildcard || import.name == qualified)
    }
}

pub fn line(node: Node) -> usize {
    node.start_position().row + 1
}

pub fn is_comment(node: Node) -> bool {
    node.kind().ends_with("_comment")
}

pub fn is_annotation(node: Node) -> bool {
    ["annotation", "marker_annotation"].contains(&node.kind())
}

/// The named children of `node`, without comments.
pub fn children(node: Node<'_>) -> impl DoubleEndedIterator<Item = Node<'_>> {
    node.named_children(&mut node.walk()).filter(|&child| !is_comment(child)).collect::<Vec<_>>().into_iter()
}

/// The arguments of a call, a creation or an annotation.
pub fn arguments(node: Node<'_>) -> Vec<Node<'_>> {
    node.child_by_field_name("arguments").into_iter().flat_map(children).collect()
}

pub fn parameters(method: Node<'_>) -> Vec<Node<'_>> {
    method.child_by_field_name("parameters").into_iter().flat_map(children).collect()
}

/// The methods that a type declares.
pub fn methods(owner: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    owner.child_by_field_name("body").into_iter().flat_map(children).filter(|node| node.kind() == "method_declaration")
}

fn modifiers(declaration: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    children(declaration).filter(|child| child.kind() == "modifiers")
}

pub fn has_modifier(declaration: Node, modifier: &str) -> bool {
    modifiers(declaration).flat_map(walk).any(|node| node.kind() == modifier)
}

pub fn annotations_of(declaration: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    modifiers(declaration).flat_map(children).filter(|&node| is_annotation(node))
}

/// What holds `node`, from the inside out.
pub fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}

/// `node` and everything in it, in source order, at any depth without recursion.
pub fn walk(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = Some(node.walk());
    std::iter::from_fn(move || {
        let at = cursor.as_mut()?;
        let node = at.node();
        if !at.goto_first_child() {
            while !at.goto_next_sibling() {
                if !at.goto_parent() {
                    cursor = None;
                    break;
                }
            }
        }
        Some(node)
    })
}
