//! Brings the HTML in doc comments up to what Javadoc accepts from JDK 13, which is HTML5 with headings in order.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use tree_sitter::Node;

use crate::java::{self, Java};
use crate::text::{Replacement, pattern};

/// Tags that HTML5 dropped, each with its heir and the style that keeps its look.
const TAGS: [[&str; 3]; 6] = [
    ["tt", "code", ""],
    ["strike", "s", ""],
    ["acronym", "abbr", ""],
    ["font", "span", ""],
    ["big", "span", r#" style="font-size:larger""#],
    ["center", "div", r#" style="text-align:center""#],
];

pub fn html5(java: &Java) -> Vec<Replacement> {
    let comments =
        java::walk(java.root()).filter(|&node| java::is_comment(node) && java.source(node).starts_with("/**"));
    comments
        .map(|comment| Replacement::new(comment.byte_range(), rewrite(java.source(comment), top_heading(comment))))
        .collect()
}

/// The level of a comment's first heading: a type's page starts at 1, and a member's section at 3.
fn top_heading(comment: Node) -> usize {
    let subject = comment.next_named_sibling().map_or("", |next| next.kind());
    if ["method", "constructor", "field", "constant", "element"].iter().any(|member| subject.contains(member)) {
        4
    } else {
        2
    }
}

fn rewrite(comment: &str, top: usize) -> String {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\{@(?:code|literal)\b(?:[^{}]|\{[^{}]*\})*\}|<(/?)([A-Za-z]+)([1-6]?)((?:\s[^<>]*)?)>")
    });
    static PRESENTATION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?i)\s+(summary|name|align|valign|bgcolor|border|cellpadding|cellspacing|color|compact|face|frame|nowrap|rules|size|width)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#,
        )
    });
    // The old levels of the headings that are open, outermost first.
    let mut open: Vec<String> = Vec::new();
    let has_caption = comment.to_lowercase().contains("<caption");
    let tag = |found: &Captures| {
        let Some([slash, name, digit, attributes]) = found.get(2).map(|_| [1, 2, 3, 4].map(|group| &found[group]))
        else {
            return found[0].to_owned();
        };
        let lower = name.to_lowercase();
        if lower == "h" && !digit.is_empty() {
            if slash.is_empty() {
                open.retain(|outer| outer.as_str() < digit);
                open.push(digit.to_owned());
            }
            return format!("<{slash}{name}{}{attributes}>", (top + open.len().max(1) - 1).min(6));
        }
        let mut caption = String::new();
        let attributes = PRESENTATION.replace_all(attributes, |attribute: &Captures| {
            let value = attribute.iter().skip(2).flatten().next().map_or("", |value| value.as_str());
            match (lower.as_str(), attribute[1].to_lowercase().as_str()) {
                ("a", "name") => return format!(" id=\"{value}\""),
                ("img", "width") => return attribute[0].to_owned(),
                ("table", "border") if value != "0" => return " border=\"1\"".to_owned(),
                ("table", "summary") if !has_caption => caption = format!("<caption>{value}</caption>"),
                _ => {}
            }
            String::new()
        });
        match TAGS.iter().find(|[old, ..]| *old == lower) {
            Some([_, heir, style]) => {
                format!("<{slash}{heir}{}{attributes}>", if slash.is_empty() { style } else { "" })
            }
            None => format!("<{slash}{name}{digit}{attributes}>{caption}"),
        }
    };
    TAG.replace_all(comment, tag).into_owned()
}
