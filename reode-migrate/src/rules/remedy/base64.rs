//! Replaces `sun.misc`'s Base64 with `java.util`'s MIME codec, which wraps lines as the old one did.

use std::collections::HashMap;

use tree_sitter::Node;

use crate::java::{self, Java, simple_name};
use crate::text::Replacement;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Codec {
    Encoder,
    Decoder,
}

fn codec(type_name: &str) -> Option<Codec> {
    match type_name.strip_prefix("sun.misc.").unwrap_or(type_name) {
        "BASE64Encoder" => Some(Codec::Encoder),
        "BASE64Decoder" => Some(Codec::Decoder),
        _ => None,
    }
}

pub fn rewrite(java: &Java) -> Vec<Replacement> {
    let old_imports: Vec<_> =
        java.imports().filter(|import| codec(import.name).is_some() || import.name == "sun.misc").collect();
    let is_taken = !java.sees("java.util.Base64")
        && (java.uses("Base64").next().is_some() || java.imports().any(|import| import.simple_name() == "Base64"));
    let heir = old_imports
        .iter()
        .position(|import| !import.is_wildcard)
        .filter(|_| !is_taken && !java.sees("java.util.Base64"));
    let base64 = if heir.is_some() || java.sees("java.util.Base64") { "Base64" } else { "java.util.Base64" };

    let mut replacements = Vec::new();
    for (at, import) in old_imports.iter().enumerate().filter(|(_, import)| !import.is_wildcard) {
        let range = import.declaration.byte_range();
        replacements.push(if heir == Some(at) {
            Replacement::new(range, "import java.util.Base64;")
        } else {
            java.text.deletion(range)
        });
    }
    let variables = variables(java);
    for node in java.body() {
        match (node.kind(), codec(java.field(node, "type")), codec(java.source(node))) {
            ("object_creation_expression", Some(Codec::Encoder), _) => {
                replacements.push(Replacement::new(
                    node.byte_range(),
                    format!("{base64}.getMimeEncoder(76, System.lineSeparator().getBytes())"),
                ));
            }
            ("object_creation_expression", Some(Codec::Decoder), _) => {
                replacements.push(Replacement::new(node.byte_range(), format!("{base64}.getMimeDecoder()")))
            }
            ("type_identifier" | "scoped_type_identifier", _, Some(codec))
                if node.parent().is_some_and(|parent| parent.kind() != "scoped_type_identifier") =>
            {
                replacements.push(Replacement::new(
                    node.byte_range(),
                    format!("{base64}.{}", if codec == Codec::Encoder { "Encoder" } else { "Decoder" }),
                ));
            }
            ("method_invocation", ..) => replacements.extend(call(java, node, &variables).unwrap_or_default()),
            _ => {}
        }
    }
    replacements
}

/// The variables, fields and parameters that hold a codec.
fn variables(java: &Java) -> HashMap<&str, Codec> {
    let typed = java.body().filter_map(|node| Some((node, codec(java.field(node, "type"))?)));
    let names = typed.flat_map(|(node, codec)| {
        std::iter::once(node).chain(java::children(node)).map(move |named| (java.field(named, "name"), codec))
    });
    names.filter(|(name, _)| !name.is_empty()).collect()
}

fn call(java: &Java, call: Node, variables: &HashMap<&str, Codec>) -> Option<Vec<Replacement>> {
    let mut receiver = call.child_by_field_name("object")?;
    while receiver.kind() == "parenthesized_expression" {
        receiver = java::children(receiver).next()?;
    }
    let codec =
        codec(java.field(receiver, "type")).or_else(|| variables.get(simple_name(java.source(receiver))).copied())?;
    let (name, [argument]) = (call.child_by_field_name("name")?, &java::arguments(call)[..]) else { return None };
    let rename = |to| Replacement::new(name.byte_range(), to);
    match (codec, java.source(name)) {
        (Codec::Encoder, "encode") => Some(vec![rename("encodeToString")]),
        (Codec::Encoder, "encodeBuffer") => Some(vec![
            rename("encodeToString"),
            Replacement::insert(call.end_byte(), ".concat(System.lineSeparator())"),
        ]),
        // Only the stream still throws what the code around it catches.
        (Codec::Decoder, "decodeBuffer") if catches_io_exception(java, call) => Some(vec![
            rename("wrap"),
            Replacement::insert(argument.start_byte(), "new java.io.ByteArrayInputStream(("),
            Replacement::insert(argument.end_byte(), ").getBytes())"),
            Replacement::insert(call.end_byte(), ".readAllBytes()"),
        ]),
        (Codec::Decoder, "decodeBuffer") => Some(vec![rename("decode")]),
        _ => None,
    }
}

fn catches_io_exception(java: &Java, call: Node) -> bool {
    let statements = java::ancestors(call).filter(|node| node.kind().starts_with("try_"));
    let mut caught = statements
        .flat_map(java::children)
        .filter(|node| node.kind() == "catch_clause")
        .filter_map(|clause| java::children(clause).next());
    caught.any(|parameter| java.source(parameter).contains("IOException"))
}
