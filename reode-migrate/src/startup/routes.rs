//! The GET routes without parameters that an application's controllers declare.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use tree_sitter::Node;

use super::Application;
use crate::error::Error;
use crate::java::{self, Java};
use crate::project::Project;
use crate::text::pattern;
use crate::{properties, tree};

/// How long `Probe.java` waits for one answer.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// The most routes of one application that are asked.
const MAX_ROUTES: usize = 200;

#[derive(Debug, PartialEq, Eq)]
pub enum Route {
    /// As a controller declares it. A war's servlet mapping is still to be added.
    Declared(String),
    /// As it answered before.
    Known(String),
}

impl Route {
    pub(super) fn argument(&self) -> String {
        match self {
            Self::Declared(path) => format!("route={path}"),
            Self::Known(path) => format!("path={path}"),
        }
    }
}

/// String constants by their simple names.
type Constants = HashMap<String, String>;

impl Application {
    /// Those of its own module, and of the modules that it depends on.
    pub fn routes(&self, project: &Project) -> Result<Vec<Route>, Error> {
        static CONSTANT: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?-u:String\s+([A-Z][A-Z0-9_]*)\s*=\s*)"([^"\\\n]*)"\s*;"#));
        let Some(module) = project.module(&self.module) else { return Ok(Vec::new()) };
        let modules = project.siblings(module)?.chain([module]);
        let files = modules.flat_map(|module| project.java_files_of(module)).filter(|file| !project.is_test(file));
        let constants_in = |text: &str| -> Constants {
            CONSTANT.captures_iter(text).map(|found| (found[1].to_owned(), found[2].to_owned())).collect()
        };
        let (mut constants, mut controllers) = (Constants::new(), Vec::new());
        for file in files {
            let text = project.text(file)?;
            constants.extend(constants_in(text.as_str()));
            controllers.extend(text.as_str().contains("Controller").then_some(file));
        }
        let mut context = String::new();
        let is_in_force = |file: &&str| !project.is_test(file) && tree::file_name(file).starts_with("application.");
        let is_context = |key: &str| key.starts_with("server.") && properties::relaxed(key).ends_with(".contextpath");
        for file in project.boot_settings(module).filter(is_in_force).filter(|_| self.main.is_some()) {
            if let Some(path) = properties::read(project, file)?.iter().find(|entry| is_context(&entry.key)) {
                context = properties::fill(&path.value, |_| None);
            }
        }
        let mut paths = BTreeSet::new();
        for file in controllers {
            let java = Java::read(project, file)?;
            // A file's own constants hide those of the same name elsewhere.
            constants.extend(constants_in(java.text.as_str()));
            paths.extend(declared(&java, &constants).iter().map(|path| join(&context, path)));
        }
        paths.retain(|path| path.chars().all(|c| c.is_ascii_alphanumeric() || "/._~-".contains(c)));
        Ok(paths.into_iter().take(MAX_ROUTES).map(Route::Declared).collect())
    }
}

fn declared(java: &Java, constants: &Constants) -> Vec<String> {
    let mut paths = Vec::new();
    for class in java.body().filter(|node| node.kind() == "class_declaration") {
        if annotation(java, class, &["Controller", "RestController"]).is_none() {
            continue;
        }
        let mapping = annotation(java, class, &["RequestMapping"]);
        let prefixes = mapping.map_or_else(|| vec![String::new()], |mapping| get_paths(java, mapping, constants));
        for method in java::methods(class) {
            let mapping = annotation(java, method, &["GetMapping", "RequestMapping"]);
            for path in
                mapping.filter(|_| !takes_input(java, method)).iter().flat_map(|it| get_paths(java, *it, constants))
            {
                paths.extend(prefixes.iter().map(|prefix| join(prefix, &path)));
            }
        }
    }
    paths
}

fn annotation<'a>(java: &Java, declaration: Node<'a>, names: &[&str]) -> Option<Node<'a>> {
    names.iter().find_map(|name| java.annotation(declaration, name))
}

/// Whether `method` reads something from the request that a bare GET does not have.
fn takes_input(java: &Java, method: Node) -> bool {
    const INPUTS: [&str; 5] = ["RequestParam", "PathVariable", "RequestBody", "RequestHeader", "CookieValue"];
    java::parameters(method).into_iter().any(|parameter| {
        let kind = java.field(parameter, "type");
        annotation(java, parameter, &INPUTS).is_some()
            || kind.starts_with(char::is_lowercase) && !kind.contains('.')
            || ["String", "Integer", "Long", "Boolean"].contains(&kind)
    })
}

/// The paths at which `mapping` takes a bare GET.
fn get_paths(java: &Java, mapping: Node, constants: &Constants) -> Vec<String> {
    let mut paths = vec![String::new()];
    for argument in java::arguments(mapping) {
        let value = argument.child_by_field_name("value").unwrap_or(argument);
        match java.field(argument, "key") {
            "" | "value" | "path" => {
                let is_list = value.kind() == "element_value_array_initializer";
                let values = if is_list { java::children(value).collect() } else { vec![value] };
                paths = values.into_iter().filter_map(|value| string(java, value, constants)).collect();
            }
            "method" if !java.source(value).contains("GET") => return Vec::new(),
            "params" | "headers" => return Vec::new(),
            _ => {}
        }
    }
    paths
}

/// The value of literals and constants that are joined by `+`.
fn string(java: &Java, expression: Node, constants: &Constants) -> Option<String> {
    let part = |part: &str| match part.strip_prefix('"') {
        Some(literal) => literal.strip_suffix('"').map(str::to_owned),
        None => constants.get(java::simple_name(part)).cloned(),
    };
    java.source(expression).split('+').map(str::trim).map(part).collect()
}

fn join(prefix: &str, path: &str) -> String {
    match (prefix.trim_start_matches('/'), path) {
        (prefix, "") => format!("/{prefix}"),
        ("", path) => format!("/{}", path.trim_start_matches('/')),
        (prefix, path) => format!("/{}/{}", prefix.trim_end_matches('/'), path.trim_start_matches('/')),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    #[test]
    fn only_routes_that_a_bare_get_reaches_are_asked() {
        let controller = r#"@RestController @RequestMapping(Paths.API + "/books") class Books {
            @GetMapping String all(Model model) {}
            @GetMapping({"new", "/old/"}) String two() {}
            @RequestMapping(path = "/any", produces = "text/plain") String any() {}
            @RequestMapping(value = "/post", method = RequestMethod.POST) String post() {}
            @GetMapping("/{id}") String one() {}
            @GetMapping("/find") String find(@RequestParam Name name) {}
            @GetMapping("/page") String page(int page) {}
            @GetMapping(UNKNOWN) String unknown() {}
            // @GetMapping("/gone") String gone() {}
        }"#;
        let project = Fixture::new()
            .pom("")
            .file("src/main/java/Books.java", format!("\u{FEFF}{}", controller.replace('\n', "\r\n")))
            .file("src/main/java/Paths.java", r#"interface Paths { String API = "/api"; }"#)
            .file("src/main/resources/application.yml", "server:\n  servlet:\n    context-path: /shop\n")
            .file("src/test/java/Fake.java", r#"@Controller class Fake { @GetMapping("/fake") void fake() {} }"#)
            .open();
        let routes = Application { module: "pom.xml".into(), main: Some("App".into()) }.routes(&project).unwrap();
        let expected = ["", "/any", "/new", "/old/"].map(|path| Route::Declared(format!("/shop/api/books{path}")));
        assert_eq!(routes, expected);
    }
}
