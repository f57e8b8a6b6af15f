//! Rewrites calls by a template.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use tree_sitter::Node;

use crate::java::{self, Java};
use crate::text::{Replacement, pattern};

/// Rewrites calls of the static methods of `class`, or without one, calls on any object.
///
/// A key of `heirs` is a method and its arguments, as in `name(true)`, or their number, as in `name/1` and `name/*`.
/// In a template, `$0` is the object, `$1` is the first argument, and `$2..` is the second and the rest.
pub fn rewrite(java: &Java, class: Option<&str>, heirs: &BTreeMap<String, String>) -> Vec<Replacement> {
    let rewritten = |call: Node| {
        let name = name_of(java, call, class)?;
        let number = java::arguments(call).len();
        let keys = [java.field(call, "arguments"), &format!("/{number}"), "/*"].map(|rest| format!("{name}{rest}"));
        let template = keys.iter().find_map(|key| heirs.get(key))?;
        Some(Replacement::new(call.byte_range(), fill(java, call, template)))
    };
    java.calls().filter_map(rewritten).collect()
}

/// What `node` calls, if `class` is concerned with it.
fn name_of<'a>(java: &'a Java, node: Node, class: Option<&str>) -> Option<&'a str> {
    let (object, name) = (java.field(node, "object"), java.field(node, "name"));
    let is_imported = |class| {
        let mut imports = java.imports().filter(|import| import.is_static);
        imports.any(|import| import.name == format!("{class}.{name}"))
    };
    let is_concerned = match class {
        None => !object.is_empty(),
        Some(class) => java.names(object, class) || object.is_empty() && is_imported(class),
    };
    is_concerned.then_some(name)
}

fn fill(java: &Java, call: Node, template: &str) -> String {
    static PART: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$([0-9])(\.\.)?"));
    let arguments = java::arguments(call);
    let part = |found: &Captures| {
        let Some(at) = found[1].parse::<usize>().unwrap_or(0).checked_sub(1) else { return java.field(call, "object") };
        let last = if found.get(2).is_some() { arguments.last() } else { arguments.get(at) };
        let range = arguments.get(at).zip(last).map(|(first, last)| first.start_byte()..last.end_byte());
        range.map_or("", |range| &java.text.as_str()[range])
    };
    PART.replace_all(template, part).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::{Text, spliced};

    fn rewritten(class: Option<&str>, key: &str, template: &str, statements: &str) -> String {
        let head = "import p.Old; import static p.Old.put; class A { void a() { ";
        let source = format!("{head}{statements} }} }}");
        let java = Java::parse(Text::decode(source.clone().into(), encoding_rs::UTF_8)).unwrap();
        let splices = java.text.splices(rewrite(&java, class, &[(key.into(), template.into())].into()));
        let result = String::from_utf8(spliced(source.as_bytes(), &splices).unwrap()).unwrap();
        result[head.len()..result.len() - " } }".len()].to_owned()
    }

    #[test]
    fn a_template_moves_the_object_and_the_arguments() {
        let statics = rewritten(Some("p.Old"), "put/*", "of($2..).to($1)", "Old.put(c, f(1), 2); put(c); x.put(c);");
        assert_eq!(statics, "of(f(1), 2).to(c); of().to(c); x.put(c);");
        assert_eq!(rewritten(None, "get/1", "at($0, $1)", "a.b().get(1); a.get();"), "at(a.b(), 1); a.get();");
    }
}
