//! Changes for Hibernate and MyBatis.

use tree_sitter::Node;

use super::syntax;
use crate::java::{self, Java};
use crate::text::Replacement;

/// Before Hibernate 5, and in Boot 1, `GenerationType.AUTO` meant the database's own way.
pub fn native_ids(java: &Java) -> Vec<Replacement> {
    const NATIVE: &str = r#"@GenericGenerator(name = "native", strategy = "native", parameters = @org.hibernate.annotations.Parameter(name = "increment_size", value = "1"))"#;
    let is_auto =
        |&annotation: &Node| java::arguments(annotation).iter().all(|&pair| java.source(pair).ends_with("AUTO"));
    let replace = |annotation: Node| {
        let gap =
            java.text.indent_at(annotation.start_byte()).map_or_else(|| " ".to_owned(), |indent| format!("\n{indent}"));
        let new =
            Replacement::new(annotation.byte_range(), format!("@GeneratedValue(generator = \"native\"){gap}{NATIVE}"));
        syntax::import(java, "org.hibernate.annotations.GenericGenerator").into_iter().chain([new])
    };
    java.annotations("GeneratedValue").filter(is_auto).flat_map(replace).collect()
}

/// Puts MyBatis-Plus's interceptor for pages inside the one that is made here. It is left to rename that one.
pub fn pagination(java: &Java) -> Vec<Replacement> {
    const INNER: &str = "addInnerInterceptor(new PaginationInnerInterceptor());";
    let wrap = |creation: Node| {
        let statement = java::ancestors(creation)
            .take(2)
            .find(|outer| ["return_statement", "local_variable_declaration"].contains(&outer.kind()))?;
        let (source, name) =
            (java.source(statement), creation.parent().map_or("", |declarator| java.field(declarator, "name")));
        let lines = match name {
            "" => format!(
                "PaginationInterceptor interceptor = {};\ninterceptor.{INNER}\nreturn interceptor;",
                java.source(creation)
            ),
            name => format!("{source}\n{name}.{INNER}"),
        };
        let import =
            syntax::import(java, "com.baomidou.mybatisplus.extension.plugins.inner.PaginationInnerInterceptor");
        Some(
            import
                .into_iter()
                .chain([Replacement::new(statement.byte_range(), syntax::indented(java, statement, &lines))]),
        )
    };
    let creations = java.body().filter(|&node| {
        node.kind() == "object_creation_expression" && java.field(node, "type") == "PaginationInterceptor"
    });
    creations.filter_map(wrap).flatten().collect()
}

/// Casts what `save` returns where a method returns it, or a variable takes it, as a `Serializable`.
pub fn saved_ids(java: &Java) -> Vec<Replacement> {
    let is_taken = |call: &Node| {
        call.parent().is_some_and(|user| ["return_statement", "variable_declarator"].contains(&user.kind()))
    };
    let as_serializable = |call: &Node| {
        java::ancestors(*call).map(|outer| java.field(outer, "type")).find(|kind| !kind.is_empty())
            == Some("Serializable")
    };
    let saves =
        java.calls().filter(|&call| java.field(call, "name") == "save").filter(is_taken).filter(as_serializable);
    saves.map(|call| Replacement::insert(call.start_byte(), "(Serializable) ")).collect()
}
