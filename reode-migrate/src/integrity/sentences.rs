//! Test code as sentences of tokens, spelled the same whichever name of a renamed API it uses.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use crate::java::{self, Java};
use crate::text::pattern;

/// Spellings that mean the same. Each token has a space on either side.
static SYNONYMS: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let pairs = include_str!("synonyms.txt").lines().filter_map(|line| line.split_once(" =>"));
    pairs.map(|(old, new)| (format!(" {old} "), format!("{new} "))).collect()
});
const PACKAGE_ROOTS: [&str; 10] = ["java", "javax", "jakarta", "jdk", "sun", "org", "com", "net", "io", "junit"];
const CONTROL: [&str; 14] = [
    "if", "else", "for", "while", "do", "switch", "case", "try", "catch", "finally", "return", "throw", "break",
    "continue",
];

/// A statement, or the head or the end of a block.
#[derive(Clone, Debug)]
pub struct Sentence {
    pub tokens: Vec<String>,
    pub line: usize,
}

pub fn is_assertion(name: &str) -> bool {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(assert|verify|expect|andExpect|should)([A-Z_].*)?$|^fail$"));
    NAME.is_match(name)
}

/// The tokens of `node` with their lines, without what does not bear on a test's outcome.
fn tokens(java: &Java, node: Node) -> Vec<(String, usize)> {
    let (mut tokens, mut skip_to, mut ignored) = (Vec::new(), 0, HashSet::new());
    for node in java::walk(node) {
        if node.start_byte() < skip_to {
            continue;
        }
        if ["local_variable_declaration", "enhanced_for_statement"].contains(&node.kind()) {
            ignored.extend(node.child_by_field_name("type").map(|child| child.id()));
        }
        if ["if_statement", "for_statement", "enhanced_for_statement", "while_statement"].contains(&node.kind()) {
            ignored.extend(java::children(node).flat_map(lone_statements_braces));
        }
        // The compiler reads `\u000a` as the end of a comment.
        if java::is_comment(node) && !java.source(node).contains("\\u00")
            || ["modifiers", "type_arguments"].contains(&node.kind())
            || ignored.contains(&node.id())
        {
            skip_to = node.end_byte();
        } else if node.child_count() == 0 || node.kind() == "string_literal" {
            skip_to = node.end_byte();
            // The braces of an array end no sentence.
            let in_array = ["{", "}"].contains(&node.kind())
                && node.parent().is_some_and(|parent| parent.kind() == "array_initializer");
            let source = if in_array { "|" } else { java.source(node) };
            tokens.push((
                source.replace("\r\n", "\n").replace("jakarta.", "javax.").replace(' ', "\u{1}"),
                java::line(node),
            ));
        }
    }
    tokens
}

fn lone_statements_braces(block: Node) -> Vec<usize> {
    let is_lone =
        block.kind() == "block" && java::children(block).map(|statement| statement.kind()).eq(["expression_statement"]);
    block.children(&mut block.walk()).filter(|brace| is_lone && !brace.is_named()).map(|brace| brace.id()).collect()
}

pub fn sentences(java: &Java, node: Node) -> Vec<Sentence> {
    let tokens = tokens(java, node);
    let parts = tokens.split_inclusive(|(token, _)| [";", "{", "}"].contains(&token.as_str()));
    parts
        .map(|part| Sentence {
            line: part[0].1,
            tokens: canonical(&part.iter().map(|(token, _)| token.as_str()).collect::<Vec<_>>()),
        })
        .collect()
}

/// All of `node` as one text.
pub fn spelling(java: &Java, node: Node) -> String {
    sentences(java, node).into_iter().flat_map(|sentence| sentence.tokens).collect::<Vec<_>>().join(" ")
}

fn canonical(tokens: &[&str]) -> Vec<String> {
    static PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(r"([^.]) (?:{}) \.(?: [a-z][a-z0-9_]* \.)* ([A-Z])", PACKAGE_ROOTS.join("|")))
    });
    let mut text = PACKAGE.replace_all(&format!("^ {} ", tokens.join(" ")), "$1 $2").into_owned();
    for (old, new) in &*SYNONYMS {
        // Few apply, and looking is far cheaper than replacing. The spaces alone would match everywhere.
        if text.contains(old.trim()) {
            text = text.replace(old, new);
        }
    }
    text.split(' ').skip(1).filter(|token| !token.is_empty()).map(str::to_owned).collect()
}

impl Sentence {
    pub fn has(&self, test: impl Fn(&str) -> bool) -> bool {
        self.tokens.iter().any(|token| test(token))
    }

    /// Whether it is one more assertion, which can only make a test stricter.
    pub fn only_asserts(&self) -> bool {
        self.tokens.first().is_some_and(|first| is_assertion(first) && first != "expect")
            && self.tokens.last().is_some_and(|last| last == ";")
            && !self.has(|token| token == "=")
    }

    /// The same assertion with its first argument last, which is where JUnit 5 has the message.
    pub fn with_message_last(&self) -> Option<Vec<String>> {
        let [name, open, arguments @ .., close, end] = &self.tokens[..] else { return None };
        let mut depth = 0;
        let comma = arguments.iter().position(|token| {
            depth += i32::from(token == "(") - i32::from(token == ")");
            depth == 0 && token == ","
        })?;
        let (message, rest) = (&arguments[..comma], &arguments[comma + 1..]);
        let is_number = |token: &String| token.starts_with(|c: char| c.is_ascii_digit());
        let ends_in_delta = name.ends_with("Equals")
            && rest.last().is_some_and(is_number)
            && !message.iter().any(|token| token.starts_with('"'));
        (is_assertion(name) && !ends_in_delta).then(|| {
            [&[name.clone(), open.clone()], rest, &[",".to_owned()], message, &[close.clone(), end.clone()]].concat()
        })
    }

    /// What must stay when the API that it calls is replaced by another: its control flow, operators, assertions and
    /// values, and the names that are the project's own.
    pub fn skeleton(&self, is_own: impl Fn(&str) -> bool) -> Vec<&str> {
        const ENCODING_DETAILS: [&str; 5] = ["76", "\"UTF-8\"", "\"\\n\"", "\"\\r\\n\"", "'\\n'"];
        let is_name = |token: &str| token.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$');
        let counts = |token: &&str| match *token {
            "true" | "false" | "null" | "instanceof" => true,
            token if is_name(token) => {
                CONTROL.contains(&token) || is_assertion(token) || is_own(token) || is_comparison(token)
            }
            token => !["(", ")", ".", ","].contains(&token) && !ENCODING_DETAILS.contains(&token),
        };
        self.tokens.iter().map(String::as_str).filter(counts).collect()
    }
}

fn is_comparison(name: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(is|has|not|any|equal|contain|match|start|end|greater|less|close|same|compare|null|times|never|at)(s|es)?([A-Z].*|thing)?$|^(size|length|trim|substring)$",
        )
    });
    NAME.is_match(name)
}
