//! Turns Spring Security's `WebSecurityConfigurerAdapter` into beans. What cannot keep its exact meaning is left alone.

use std::collections::HashMap;

use tree_sitter::Node;

use super::{Case, Changes, syntax};
use crate::java::{self, Java};
use crate::text::Replacement;

const ADAPTER: &str = "WebSecurityConfigurerAdapter";
const AUTOWIRED: &str = "org.springframework.beans.factory.annotation.Autowired";
const BEAN: &str = "org.springframework.context.annotation.Bean";
const CHAIN: &str = "org.springframework.security.web.SecurityFilterChain";
const CUSTOMIZER: &str = "org.springframework.security.config.annotation.web.configuration.WebSecurityCustomizer";
/// What the adapter did unless it was told otherwise.
const DEFAULT_RULES: &str = ".authorizeRequests().anyRequest().authenticated().and().formLogin().and().httpBasic()";
const MANAGERS: [&str; 2] = ["authenticationManager", "authenticationManagerBean"];
/// Inherited methods whose work no bean takes over exactly.
const WITHOUT_HEIR: [&str; 5] =
    ["init", "getHttp", "getApplicationContext", "userDetailsService", "userDetailsServiceBean"];

fn adapters(java: &Java) -> impl Iterator<Item = Node<'_>> {
    java.body().filter(|&node| java.superclass(node) == ADAPTER)
}

/// Turns each `WebSecurityConfigurerAdapter` into the beans that say the same.
pub fn filter_chains(case: &Case) -> Changes {
    let module = |file: &str| case.project.module_of(file).map(|module| (&module.path, case.project.is_test(file)));
    let mut in_module: HashMap<_, usize> = HashMap::new();
    for file in case.sighted() {
        *in_module.entry(module(file)).or_default() += adapters(&Java::read(case.project, file)?).count();
    }
    let mut changes = Vec::new();
    for file in case.sighted() {
        let is_alone = in_module.get(&module(file)) == Some(&1);
        changes.extend(case.rewrite(vec![file], |java| {
            let converted: Option<Vec<_>> =
                adapters(java).map(|class| Adapter { java, class, is_alone }.convert()).collect();
            let Some(converted) = converted else { return Vec::new() };
            let import = java.imports().find(|import| import.simple_name() == ADAPTER);
            // A condition that asked for an adapter now asks for what it has become.
            let literals =
                java.uses(ADAPTER).filter(|name| name.parent().is_some_and(|it| it.kind() == "class_literal"));
            let heirs = literals.flat_map(|name| {
                syntax::import(java, CHAIN)
                    .into_iter()
                    .chain([Replacement::new(name.byte_range(), "SecurityFilterChain")])
            });
            converted
                .concat()
                .into_iter()
                .chain(heirs)
                .chain(import.map(|import| java.text.deletion(import.declaration.byte_range())))
                .collect()
        })?);
    }
    Ok(changes)
}

struct Adapter<'a> {
    java: &'a Java,
    class: Node<'a>,
    /// Only a lone adapter's users can become the whole application's.
    is_alone: bool,
}

impl<'a> Adapter<'a> {
    fn taking(&self, parameter: &'a str) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let java = self.java;
        let takes = move |&method: &Node| {
            java::parameters(method).iter().any(|&own| java::erased(java.field(own, "type")) == parameter)
        };
        java::methods(self.class).filter(takes)
    }

    fn configure(&self, parameter: &'a str) -> Option<Node<'a>> {
        self.taking(parameter).find(|&method| self.java.field(method, "name") == "configure")
    }

    fn declares(&self, name: &str) -> Option<Node<'a>> {
        java::methods(self.class)
            .find(|&method| self.java.field(method, "name") == name && java::parameters(method).is_empty())
    }

    /// The calls within `scope` of one of the adapter's own methods.
    fn inherited_calls(&self, scope: Node<'a>, name: &str) -> Vec<Node<'a>> {
        let is_inherited = |&call: &Node| match self.java.field(call, "object") {
            "super" => true,
            "" | "this" => name != "configure" && self.declares(name).is_none(),
            _ => false,
        };
        let calls = java::walk(scope)
            .filter(|&node| node.kind() == "method_invocation" && self.java.field(node, "name") == name);
        calls.filter(is_inherited).collect()
    }

    fn convert(&self) -> Option<Vec<Replacement>> {
        let Self { java, class, .. } = *self;
        let has_users = self.configure("AuthenticationManagerBuilder").is_some();
        let turns_defaults_off = java::walk(class)
            .any(|node| node.kind() == "explicit_constructor_invocation" && java.source(node).contains("true"));
        if java::has_modifier(class, "abstract")
            || turns_defaults_off
            || WITHOUT_HEIR.iter().any(|name| !self.inherited_calls(class, name).is_empty())
            || has_users && (!self.is_alone || self.taking("AuthenticationManagerBuilder").count() > 1)
            || ["authenticationManager", "userDetailsService"]
                .iter()
                .filter_map(|name| self.declares(name))
                .any(|method| java.annotation(method, "Bean").is_none())
        {
            return None;
        }
        let superclass = class.child_by_field_name("superclass")?;
        let mut changes = vec![Replacement::new(superclass.prev_sibling()?.end_byte()..superclass.end_byte(), "")];
        changes.extend(syntax::import(java, BEAN));
        changes.extend(syntax::import(java, CHAIN));
        changes.extend(self.http()?);
        changes.extend(self.web()?);
        changes.extend(self.users()?);
        for method in MANAGERS.iter().chain(&WITHOUT_HEIR).filter_map(|name| self.declares(name)) {
            changes.extend(syntax::unannotate(java, method, "Override"));
        }
        let lookups: Vec<_> = MANAGERS.iter().flat_map(|name| self.inherited_calls(class, name)).collect();
        if !lookups.is_empty() {
            let manager = "authenticationConfiguration.getAuthenticationManager()";
            changes.extend(lookups.iter().map(|call| Replacement::new(call.byte_range(), manager)));
            changes.extend(syntax::append_member(
                java,
                class,
                "@Autowired\nprivate AuthenticationConfiguration authenticationConfiguration;",
            ));
            changes.extend(syntax::import(java, AUTOWIRED));
            changes.extend(syntax::import(java, "org.springframework.security.config.annotation.authentication.configuration.AuthenticationConfiguration"));
        }
        Some(changes)
    }

    /// A bean's name, which is unique among several adapters.
    fn bean_name(&self, kind: &str) -> String {
        let name =
            if self.is_alone { kind.to_owned() } else { format!("{}{kind}", self.java.field(self.class, "name")) };
        name.chars().take(1).flat_map(char::to_lowercase).chain(name.chars().skip(1)).collect()
    }

    fn http(&self) -> Option<Vec<Replacement>> {
        let Self { java, class, .. } = *self;
        // An adapter's place was 100 unless it said otherwise.
        let order = java
            .annotation(class, "Order")
            .map(|order| java.source(order))
            .or((!self.is_alone).then_some("@Order(100)"));
        let mut changes =
            order.map(|_| syntax::import(java, "org.springframework.core.annotation.Order")).unwrap_or_default();
        let head = |http: &str| {
            let order = order.map(|order| format!("{order}\n")).unwrap_or_default();
            let name = self.bean_name("SecurityFilterChain");
            format!(
                "@Bean\n{order}public SecurityFilterChain {name}(HttpSecurity {http}) throws Exception {{\n\t{http}.securityContext().requireExplicitSave(false);"
            )
        };
        let Some(method) = self.configure("HttpSecurity") else {
            changes.extend(syntax::import(
                java,
                "org.springframework.security.config.annotation.web.builders.HttpSecurity",
            ));
            let method = format!("{}\n\thttp{DEFAULT_RULES};\n\treturn http.build();\n}}", head("http"));
            changes.extend(syntax::append_member(java, class, &method));
            return Some(changes);
        };
        let (http, body) =
            (java.field(*java::parameters(method).first()?, "name"), method.child_by_field_name("body")?);
        let mut start = head(http);
        // A script that reads the token from its cookie sends it back unmasked, and expects it on the first response.
        if java.source(body).contains("CookieCsrfTokenRepository") {
            start += &format!(
                "\n\tCsrfTokenRequestAttributeHandler plainTokens = new CsrfTokenRequestAttributeHandler();\n\tplainTokens.setCsrfRequestAttributeName(null);\n\t{http}.csrf().csrfTokenRequestHandler(plainTokens);"
            );
            changes
                .extend(syntax::import(java, "org.springframework.security.web.csrf.CsrfTokenRequestAttributeHandler"));
        }
        changes
            .push(Replacement::new(method.start_byte()..body.start_byte() + 1, syntax::indented(java, method, &start)));
        let defaults = self.inherited_calls(body, "configure").into_iter();
        changes.extend(defaults.map(|call| Replacement::new(call.byte_range(), format!("{http}{DEFAULT_RULES}"))));
        let built = format!("return {http}.build();");
        let is_own = |statement: &Node| {
            java::ancestors(*statement)
                .find(|outer| ["lambda_expression", "method_declaration"].contains(&outer.kind()))
                == Some(method)
        };
        let returns = java::walk(body).filter(|node| node.kind() == "return_statement").filter(is_own);
        changes.extend(returns.map(|statement| Replacement::new(statement.byte_range(), &built)));
        changes.push(syntax::append_statement(java, method, &built)?);
        Some(changes)
    }

    fn web(&self) -> Option<Vec<Replacement>> {
        let java = self.java;
        let Some(method) = self.configure("WebSecurity") else { return Some(Vec::new()) };
        let (web, body) = (java.field(*java::parameters(method).first()?, "name"), method.child_by_field_name("body")?);
        let head = format!(
            "@Bean\npublic WebSecurityCustomizer {}() {{\n\treturn {web} -> ",
            self.bean_name("WebSecurityCustomizer")
        );
        let mut changes = syntax::import(java, CUSTOMIZER);
        changes.push(Replacement::new(method.start_byte()..body.start_byte(), syntax::indented(java, method, &head)));
        changes.push(Replacement::new(body.end_byte() - 1..body.end_byte(), syntax::indented(java, method, "\t};\n}")));
        for call in self.inherited_calls(body, "configure") {
            changes.push(java.text.deletion(call.parent()?.byte_range()));
        }
        Some(changes)
    }

    /// The adapter's own users become those of the application's one authentication manager.
    fn users(&self) -> Option<Vec<Replacement>> {
        let java = self.java;
        let Some(method) = self.configure("AuthenticationManagerBuilder") else { return Some(Vec::new()) };
        let body = method.child_by_field_name("body")?;
        let mut changes = syntax::unannotate(java, method, "Override");
        // The inherited method threw away whatever else was configured here.
        if let Some(call) = self.inherited_calls(body, "configure").first() {
            changes.push(java.text.deletion(call.parent()?.byte_range()));
            return (java::children(body).count() == 1).then_some(changes);
        }
        if java.annotation(method, "Autowired").is_none() {
            changes = match java.annotation(method, "Override") {
                Some(old) => vec![Replacement::new(old.byte_range(), "@Autowired")],
                None => vec![Replacement::insert(method.start_byte(), "@Autowired ")],
            };
            changes.extend(syntax::import(java, AUTOWIRED));
        }
        Some(changes)
    }
}

/// Keeps the static resources and the error page open that Spring Boot 1 left open by itself.
pub fn open_resources(java: &Java) -> Vec<Replacement> {
    const BEAN_METHOD: &str = "@Bean\npublic WebSecurityCustomizer openResources() {\n\treturn web -> web.ignoring().antMatchers(\"/css/**\", \"/js/**\", \"/images/**\", \"/webjars/**\", \"/**/favicon.ico\", \"/error\");\n}";
    let Some(class) = adapters(java).next().filter(|_| java.uses("openResources").next().is_none()) else {
        return Vec::new();
    };
    [BEAN, CUSTOMIZER]
        .iter()
        .flat_map(|name| syntax::import(java, name))
        .chain(syntax::append_member(java, class, BEAN_METHOD))
        .collect()
}
