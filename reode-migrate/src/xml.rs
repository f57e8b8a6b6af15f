//! XML as Maven reads it, with the place of every element.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::Reader;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};

use crate::text::Text;

/// The deepest nesting that is read.
const MAX_DEPTH: usize = 200;

/// Why a file is not XML.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct XmlError {
    line: usize,
    cause: String,
}

#[derive(Debug)]
pub struct Document {
    pub text: Text,
    pub root: Element,
}

#[derive(Debug, Default)]
pub struct Element {
    /// The name without its namespace prefix.
    pub name: String,
    /// The element's own text, unescaped and trimmed.
    pub value: String,
    pub children: Vec<Element>,
    /// From the `<` of the start tag to the `>` of the end tag.
    pub span: Range<usize>,
    /// What lies between the tags. `None` for `<empty/>`.
    pub inner: Option<Range<usize>>,
}

impl Document {
    pub fn parse(bytes: Vec<u8>) -> Result<Self, XmlError> {
        let declared = match Reader::from_reader(bytes.as_slice()).read_event() {
            Ok(Event::Decl(declaration)) => declaration.encoding().and_then(Result::ok).map(|label| label.into_owned()),
            _ => None,
        };
        let encoding = match declared {
            None => UTF_8,
            Some(label) => Encoding::for_label(label.as_bytes()).ok_or_else(|| XmlError {
                line: 1,
                cause: format!("the declared encoding `{}` is unknown", label.escape_default()),
            })?,
        };
        let text = Text::decode(bytes, encoding);
        let mut reader = Reader::from_str(text.as_str());
        match read_root(&mut reader) {
            Ok(root) => Ok(Self { text, root }),
            Err(cause) => Err(XmlError { line: text.line_of(reader.buffer_position() as usize), cause }),
        }
    }

    pub fn line_of(&self, element: &Element) -> usize {
        self.text.line_of(element.span.start)
    }
}

fn read_root(reader: &mut Reader<&[u8]>) -> Result<Element, String> {
    let mut open: Vec<Element> = Vec::new();
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event().map_err(|error| error.to_string())?;
        let end = reader.buffer_position() as usize;
        let closed = match (event, open.last_mut()) {
            (Event::Start(tag), _) => {
                open.push(Element { inner: Some(end..end), ..Element::new(&tag, start..end) });
                None
            }
            (Event::Empty(tag), _) => Some(Element::new(&tag, start..end)),
            (Event::End(_), _) => open.pop().map(|element| Element {
                value: element.value.trim().to_owned(),
                inner: Some(element.span.end..start),
                span: element.span.start..end,
                ..element
            }),
            (Event::Eof, Some(element)) => return Err(format!("<{}> is never closed", element.name)),
            (Event::Eof, None) => return Err("there is no root element".into()),
            (content, Some(element)) => {
                append_text(&mut element.value, &content);
                None
            }
            (_, None) => None,
        };
        if open.len() > MAX_DEPTH {
            return Err(format!("elements nest more than {MAX_DEPTH} deep"));
        }
        match (closed, open.last_mut()) {
            (Some(element), Some(parent)) => parent.children.push(element),
            (Some(root), None) => return Ok(root),
            (None, _) => {}
        }
    }
}

/// Whether an element can have this name.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
}

pub fn ends_in_comment(source: &str) -> bool {
    source.rfind("<!--") > source.rfind("-->")
}

/// Adds the text that `content` stands for.
pub fn append_text(value: &mut String, content: &Event) {
    match content {
        Event::Text(text) => value.push_str(text),
        Event::CData(text) => value.push_str(text),
        // Maven also accepts HTML's entities. They occur in people's names, which nothing here reads.
        Event::GeneralRef(entity) => match entity.resolve_char_ref() {
            Ok(Some(character)) => value.push(character),
            _ => value.extend(resolve_predefined_entity(entity)),
        },
        _ => {}
    }
}

impl Element {
    fn new(tag: &BytesStart, span: Range<usize>) -> Self {
        Self { name: tag.local_name().as_ref().to_owned(), span, ..Self::default() }
    }

    /// Every element at a path such as `build/plugins/plugin`. `*` stands for any name.
    pub fn all(&self, path: &str) -> Vec<&Element> {
        path.split('/').fold(vec![self], |parents, name| {
            let children = parents.into_iter().flat_map(|parent| &parent.children);
            children.filter(|child| name == "*" || child.name == name).collect()
        })
    }

    /// The first element at `path`.
    pub fn get(&self, path: &str) -> Option<&Element> {
        path.split('/').try_fold(self, |parent, name| parent.children.iter().find(|child| child.name == name))
    }

    /// The value of the first element at `path`, unless it is empty.
    pub fn text(&self, path: &str) -> Option<&str> {
        self.get(path).map(|element| element.value.as_str()).filter(|value| !value.is_empty())
    }

    /// This element and everything in it, in document order.
    pub fn descendants(&self) -> impl Iterator<Item = &Element> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.children.iter().rev());
            Some(next)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_unescaped_and_spans_point_at_the_source() {
        let source = "<?xml version='1.0'?><a><!-- c --><b k='x&amp;y'> 1 &lt; <![CDATA[2]]>&oslash; </b><c/></a>";
        let document = Document::parse(source.into()).unwrap();
        let b = document.root.get("b").unwrap();
        assert_eq!(b.value, "1 < 2");
        assert_eq!(&source[document.root.get("c").unwrap().span.clone()], "<c/>");
        assert!(source[b.inner.clone().unwrap()].starts_with(" 1 &lt;"));
    }

    #[test]
    fn the_declared_encoding_is_used() {
        let bytes = encoding_rs::GBK.encode("<?xml version='1.0' encoding='GBK'?><a>模块</a>").0;
        assert_eq!(Document::parse(bytes.into_owned()).unwrap().root.value, "模块");
    }

    #[test]
    fn broken_xml_names_the_line() {
        let error = |source: &str| Document::parse(source.into()).unwrap_err().to_string();
        assert!(error("<a>\n<b>\n</a>").starts_with("line 3: "));
        assert_eq!(error("<a>\n"), "line 2: <a> is never closed");
        assert_eq!(error(""), "line 1: there is no root element");
        assert!(error(&"<a>".repeat(100_000)).contains("200 deep"));
    }
}
