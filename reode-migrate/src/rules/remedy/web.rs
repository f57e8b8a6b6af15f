//! Changes for what Spring MVC dropped or turned off.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::{Case, Changes, syntax};
use crate::java::{self, Java};
use crate::text::{Replacement, pattern};
use crate::tree::{self, FileEdit};
use crate::xml::Document;

const MVC: &str = "org.springframework.web.servlet.config.annotation";

/// Turns `setting` of the `PathMatchConfigurer` on in each class that sets Spring MVC up, unless the project has a view.
pub fn path_matching(case: &Case, setting: &str) -> Changes {
    let mut changes = Vec::new();
    for module in &case.modules {
        let mut files: Vec<_> = case.sightings.in_module(case.rule, case.project, module).collect();
        files.retain(|file| !case.project.is_test(file));
        let texts = files.iter().map(|file| case.project.text(file)).collect::<Result<Vec<_>, _>>()?;
        if !texts.iter().any(|text| text.as_str().contains(setting)) {
            changes.extend(case.rewrite(files, |java| turn_on(java, setting).unwrap_or_default())?);
        }
    }
    Ok(changes)
}

fn turn_on(java: &Java, setting: &str) -> Option<Vec<Replacement>> {
    // A class of this kind takes no advice from configurers.
    let does_it_alone = |class: Node| java.superclass(class) == "WebMvcConfigurationSupport";
    let sets_up = |&class: &Node| {
        does_it_alone(class)
            || ["SpringBootApplication", "EnableAutoConfiguration", "EnableWebMvc"]
                .iter()
                .any(|name| java.annotation(class, name).is_some())
    };
    let class = java.body().filter(|node| node.kind() == "class_declaration").find(sets_up)?;
    let existing = java::walk(class)
        .find(|&node| node.kind() == "method_declaration" && java.field(node, "name") == "configurePathMatch");
    if let Some(method) = existing {
        let configurer = java.field(*java::parameters(method).first()?, "name");
        return Some(vec![syntax::append_statement(java, method, &format!("{configurer}.{setting}(true);"))?]);
    }
    let mut member = format!(
        "@Override\npublic void configurePathMatch(PathMatchConfigurer configurer) {{\n\tconfigurer.{setting}(true);\n}}"
    );
    let mut changes = syntax::import(java, &format!("{MVC}.PathMatchConfigurer"));
    if !does_it_alone(class) {
        member = format!(
            "/** Matches paths as earlier releases of Spring did. */\n@Configuration\nstatic class PathMatching implements WebMvcConfigurer {{\n\t{}\n}}",
            member.replace('\n', "\n\t")
        );
        changes.extend(syntax::import(java, "org.springframework.context.annotation.Configuration"));
        changes.extend(syntax::import(java, &format!("{MVC}.WebMvcConfigurer")));
    }
    changes.extend(syntax::append_member(java, class, &member));
    Some(changes)
}

/// `HttpStatusCode` has taken the place of `HttpStatus` in what exception handlers are given and responses return.
pub fn status_codes(java: &Java) -> Vec<Replacement> {
    let is_status = |node: &Node| java.field(*node, "type") == "HttpStatus";
    let retype =
        |node: Node| node.child_by_field_name("type").map(|kind| Replacement::new(kind.byte_range(), "HttpStatusCode"));
    let mut changes = Vec::new();
    let handlers = java.body().filter(|&class| java.superclass(class) == "ResponseEntityExceptionHandler");
    for method in handlers.flat_map(java::methods).filter(|&method| java.annotation(method, "Override").is_some()) {
        let (Some(parameter), Some(body)) =
            (java::parameters(method).into_iter().find(is_status), method.child_by_field_name("body"))
        else {
            continue;
        };
        let name = java.field(parameter, "name");
        changes.extend(retype(parameter));
        // The body goes on with the type that it had.
        if java::walk(body).any(|node| node.kind() == "identifier" && java.source(node) == name) {
            let old = format!("\n\tHttpStatus {name} = HttpStatus.valueOf({name}Code.value());");
            changes.push(Replacement::insert(parameter.end_byte(), "Code"));
            changes.push(Replacement::insert(body.start_byte() + 1, syntax::indented(java, method, &old)));
        }
    }
    let holds_a_code =
        |node: &Node| node.kind() == "local_variable_declaration" && java.source(*node).ends_with(".getStatusCode();");
    changes.extend(java.body().filter(holds_a_code).filter(is_status).filter_map(retype));
    if !changes.is_empty() {
        changes.extend(syntax::import(java, "org.springframework.http.HttpStatusCode"));
    }
    changes
}

/// The servlet container reads uploads in place of Commons FileUpload, under the same limits.
pub fn multipart(case: &Case) -> Changes {
    static RESOLVER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"<((?:beans:)?bean)\s[^>]*?multipart\.commons\.CommonsMultipartResolver["'](?:[^>]*/>|(?s:.*?)</(?:beans:)?bean>)"#,
        )
    });
    static LIMIT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(maxUploadSizePerFile|maxUploadSize)(?:["']\s*(?:value)?|["']\s*>\s*<value)\s*[=>]\s*["']?([^"'<]*)|p:(maxUploadSizePerFile|maxUploadSize)=["']([^"']*)"#,
        )
    });
    let mut changes = Vec::new();
    for module in &case.modules {
        let files = || case.project.config_files_of(module).filter(|file| file.ends_with(".xml"));
        let Some(descriptor) = files().find(|file| tree::file_name(file) == "web.xml") else { continue };
        let Ok(Document { text: web, root }) = Document::parse(case.project.tree().read(descriptor)?) else { continue };
        let mut limits = None;
        for file in files() {
            let text = case.project.text(file)?;
            let Some(bean) = RESOLVER
                .captures(text.as_str())
                .filter(|bean| !crate::xml::ends_in_comment(&text.as_str()[..bean.get_match().start()]))
            else {
                continue;
            };
            let mut found: Vec<_> = LIMIT.captures_iter(&bean[0]).map(|limit| limit.extract::<2>().1).collect();
            // web.xml cannot work out an expression.
            if found.iter().any(|[_, bytes]| bytes.trim().parse::<i64>().is_err()) {
                continue;
            }
            found.sort_by_key(|[name, _]| *name == "maxUploadSize");
            let element = |[name, bytes]: [&str; 2]| {
                format!(
                    "<max-{0}-size>{1}</max-{0}-size>",
                    if name == "maxUploadSize" { "request" } else { "file" },
                    bytes.trim()
                )
            };
            limits = Some(found.into_iter().map(element).collect::<String>());
            let heir = format!(
                r#"<{} id="multipartResolver" class="org.springframework.web.multipart.support.StandardServletMultipartResolver"/>"#,
                &bean[1]
            );
            changes.push(FileEdit {
                path: file.to_owned(),
                splices: text.splices(vec![Replacement::new(bean.get_match().range(), heir)]),
            });
        }
        let is_dispatcher = |class: &str| class.ends_with(".DispatcherServlet");
        let servlets =
            root.all("servlet").into_iter().filter(|servlet| servlet.text("servlet-class").is_some_and(is_dispatcher));
        let insertions = servlets.filter(|servlet| servlet.get("multipart-config").is_none()).filter_map(|servlet| {
            let last = servlet.children.last()?;
            let line = web.indent_at(last.span.start).map(|indent| format!("\n{indent}")).unwrap_or_default();
            Some(Replacement::insert(
                last.span.end,
                format!("{line}<multipart-config>{}</multipart-config>", limits.as_ref()?),
            ))
        });
        changes.push(FileEdit { path: descriptor.to_owned(), splices: web.splices(insertions.collect()) });
    }
    Ok(changes)
}

/// Turns Springfox's `Docket` into the `OpenAPI` bean that springdoc reads, with its title, description and version.
pub fn springdoc(java: &Java) -> Vec<Replacement> {
    const BY_WILDCARD: [&str; 6] =
        ["Docket", "ApiInfo", "ApiKey", "SecurityReference", "SecurityScheme", "AuthorizationScope"];
    let imports: Vec<_> = java.imports().filter(|import| import.name.starts_with("springfox.")).collect();
    let is_springfox =
        |name: &str| BY_WILDCARD.contains(&name) || imports.iter().any(|import| import.simple_name() == name);
    let needs_springfox = |node: Node| {
        java::walk(node).any(|name| name.kind().ends_with("identifier") && is_springfox(java.source(name)))
    };
    let mut changes: Vec<_> =
        imports.iter().map(|import| java.text.deletion(import.declaration.byte_range())).collect();
    for annotation in java.annotations("ApiIgnore") {
        let on_parameter = java::ancestors(annotation).nth(1).is_some_and(|owner| owner.kind() == "formal_parameter");
        let heir = if on_parameter { "Parameter(hidden = true)" } else { "Hidden" };
        changes.push(Replacement::new(annotation.byte_range(), format!("@io.swagger.v3.oas.annotations.{heir}")));
    }
    for class in java.body().filter(|node| node.kind() == "class_declaration") {
        let switches = java::annotations_of(class)
            .filter(|&node| needs_springfox(node) && java.field(node, "name") != "ApiIgnore");
        changes.extend(switches.map(|switch| java.text.deletion(switch.byte_range())));
        let Some(docket) = java::methods(class).find(|&method| java.field(method, "type") == "Docket") else {
            continue;
        };
        let members = class.child_by_field_name("body").into_iter().flat_map(java::children);
        let others = members.filter(|&member| member != docket && needs_springfox(member));
        changes.extend(others.map(|member| java.text.deletion(member.byte_range())));
        let part = |name: &&str| {
            let value =
                java.calls().filter(|&call| java.field(call, "name") == *name).flat_map(java::arguments).next()?;
            (value.kind() == "string_literal").then(|| format!(".{name}({})", java.source(value)))
        };
        let info: String = ["title", "description", "version"].iter().filter_map(part).collect();
        let bean = format!(
            "@Bean\npublic OpenAPI {}() {{\n\treturn new OpenAPI().info(new Info(){info});\n}}",
            java.field(docket, "name")
        );
        changes.push(Replacement::new(docket.byte_range(), syntax::indented(java, docket, &bean)));
        changes.extend(
            ["OpenAPI", "info.Info"]
                .iter()
                .flat_map(|name| syntax::import(java, &format!("io.swagger.v3.oas.models.{name}"))),
        );
    }
    changes
}
