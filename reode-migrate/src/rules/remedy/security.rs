//! Carries Spring Security's configuration over to its sixth release.

use tree_sitter::Node;

use super::syntax;
use crate::java::{self, Java};
use crate::text::Replacement;

const MATCHERS: &str = "org.springframework.security.web.util.matcher";

/// Names each matcher, because the methods that are left would choose another kind for the same pattern.
pub fn matchers(java: &Java) -> Vec<Replacement> {
    let mut changes = Vec::new();
    for call in java.calls().filter(|call| call.child_by_field_name("object").is_some()) {
        let (arguments, start) = (java::arguments(call), call.child_by_field_name("name").unwrap_or(call).start_byte());
        let (heir, class) = match java.field(call, "name") {
            "antMatchers" => ("requestMatchers", "AntPathRequestMatcher"),
            "regexMatchers" => ("requestMatchers", "RegexRequestMatcher"),
            "ignoringAntMatchers" => ("ignoringRequestMatchers", "AntPathRequestMatcher"),
            "antMatcher" if !java.field(call, "object").ends_with("RequestMatcher") => {
                ("securityMatcher", "AntPathRequestMatcher")
            }
            "regexMatcher" if !java.field(call, "object").ends_with("RequestMatcher") => {
                ("securityMatcher", "RegexRequestMatcher")
            }
            "mvcMatchers" => ("requestMatchers", ""),
            "mvcMatcher" | "requestMatcher" => ("securityMatcher", ""),
            "requestMatchers" if arguments.is_empty() => ("securityMatchers", ""),
            "authorizeRequests" => {
                changes.extend(once_per_request(java, call));
                continue;
            }
            _ => continue,
        };
        if class.is_empty() {
            changes.extend(syntax::recast(call, start, &format!("{heir}({{}})")));
            continue;
        }
        let (factory, sources): (_, Vec<_>) = (
            format!("{class}.{}Matcher", if class.starts_with("Ant") { "ant" } else { "regex" }),
            arguments.iter().map(|&argument| java.source(argument)).collect(),
        );
        let is_method = |source: &str| {
            source.contains("HttpMethod.") && !source.ends_with(')')
                || ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"].contains(&source)
        };
        let (method, patterns) = sources.split_at(usize::from(sources.first().is_some_and(|first| is_method(first))));
        let matcher = |pattern: &str| format!("{factory}({})", [method, &[pattern]].concat().join(", "));
        let list = match (patterns, arguments.last()) {
            ([], _) => format!("{factory}({})", method.concat()),
            // Whether it is one pattern or an array of them, `Stream.of` takes it.
            ([pattern], Some(last)) if last.kind() != "string_literal" && heir != "securityMatcher" => {
                changes.extend(syntax::import(java, &format!("{MATCHERS}.RequestMatcher")));
                changes.extend(syntax::import(java, "java.util.stream.Stream"));
                format!("Stream.of({pattern}).map(each -> {}).toArray(RequestMatcher[]::new)", matcher("each"))
            }
            _ => patterns.iter().map(|pattern| matcher(pattern)).collect::<Vec<_>>().join(", "),
        };
        changes.push(Replacement::new(start..call.end_byte(), format!("{heir}({list})")));
        changes.extend(syntax::import(java, &format!("{MATCHERS}.{class}")));
    }
    changes
}

/// The rules held for a request once, not again for the views and error pages that it is forwarded to.
fn once_per_request(java: &Java, call: Node) -> Option<Replacement> {
    const ONCE: &str = ".filterSecurityInterceptorOncePerRequest";
    let registry = match java::arguments(call).first() {
        None => call,
        Some(lambda) => {
            let name = java.field(*lambda, "parameters").trim_matches(['(', ')', ' ']);
            java::walk(lambda.child_by_field_name("body")?)
                .find(|&node| node.kind() == "identifier" && java.source(node) == name)?
        }
    };
    (!java.text.as_str().contains(ONCE)).then(|| Replacement::insert(registry.end_byte(), format!("{ONCE}(true)")))
}

/// The annotations that turn security on no longer make a class a configuration.
pub fn configuration(java: &Java) -> Vec<Replacement> {
    let switches = ["EnableWebSecurity", "EnableGlobalMethodSecurity", "EnableMethodSecurity", "EnableWebFluxSecurity"];
    let mut changes = Vec::new();
    for class in java.body().filter(|node| node.kind() == "class_declaration") {
        let first = |names: &[&str]| names.iter().find_map(|name| java.annotation(class, name));
        if let (Some(switch), None) =
            (first(&switches), first(&["Configuration", "SpringBootApplication", "TestConfiguration"]))
        {
            changes.push(Replacement::insert(switch.start_byte(), syntax::indented(java, class, "@Configuration\n")));
            changes.extend(syntax::import(java, "org.springframework.context.annotation.Configuration"));
        }
    }
    changes
}

/// Before Spring Security 5, a password was plain text unless an encoder was named.
pub fn plain_passwords(java: &Java) -> Vec<Replacement> {
    let is_store = |&call: &Node| match java.field(call, "name") {
        "inMemoryAuthentication" | "jdbcAuthentication" => true,
        "userDetailsService" => java::ancestors(call)
            .filter(|outer| outer.kind() == "method_declaration")
            .flat_map(java::parameters)
            .any(|parameter| {
                java.field(parameter, "type") == "AuthenticationManagerBuilder"
                    && java.field(parameter, "name") == java.field(call, "object")
            }),
        _ => false,
    };
    let name_encoder = |call: Node| {
        let encoder = Replacement::insert(call.end_byte(), ".passwordEncoder(NoOpPasswordEncoder.getInstance())");
        syntax::import(java, "org.springframework.security.crypto.password.NoOpPasswordEncoder")
            .into_iter()
            .chain([encoder])
    };
    java.calls().filter(is_store).flat_map(name_encoder).collect()
}
