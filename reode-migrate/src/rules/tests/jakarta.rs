use std::sync::LazyLock;

use super::{Outcome, book, jakarta_book, upgraded_with};
use crate::rules::{Book, incompatibilities};
use crate::testing::*;

const FILE: &str = "src/main/java/A.java";
const SECURITY: &str =
    "org.springframework:spring-core:5.3.1 org.springframework.security:spring-security-config:5.3.1";
static BOOK: LazyLock<Book> = LazyLock::new(jakarta_book);

fn moved(fixture: &Fixture) -> Outcome {
    upgraded_with(&BOOK, fixture, &[], None)
}

/// The place and the message of each thing that is left for a person.
fn left(fixture: &Fixture) -> Vec<String> {
    let original = fixture.open();
    let project = original.reopen(moved(fixture).tree, 21).unwrap();
    incompatibilities(&BOOK, &project, &original).unwrap().iter().map(ToString::to_string).collect()
}

#[test]
fn it_happens_only_where_the_target_needs_it_or_it_is_asked_for() {
    let project = |uses| Fixture::new().pom(&dependencies(uses)).file(FILE, "import javax.servlet.Filter;");
    let moves = |book: &Book, uses| upgraded_with(book, &project(uses), &[], None).text(FILE).contains("jakarta");
    let spring = "org.springframework:spring-context:5.3.39";
    assert!(moves(&book(22), spring) && moves(&BOOK, ""));
    assert!(!moves(&book(21), spring) && !moves(&book(25), "javax.servlet:javax.servlet-api:3.1.0"));
}

#[test]
fn the_names_of_the_jdk_and_of_jsr_305_stay() {
    let stay = "import javax.sql.DataSource;\nimport javax.crypto.Cipher;\nimport javax.annotation.Nonnull;\n\
        import javax.annotation.processing.Generated;\nimport javax.transaction.xa.Xid;\nimport javax.xml.parsers.*;\n\
        import javax.security.auth.Subject;\nimport javax.cache.Cache;\nimport shaded.javax.servlet.Filter;\n";
    let names = "import javax.annotation.Resource;\nimport static javax.ws.rs.core.MediaType.*;\n\
        class A { javax.servlet.Filter a; String b = \"javax.servlet.error.status_code\"; }";
    let outcome = moved(&Fixture::new().pom("").file(FILE, format!("{stay}{names}")));
    assert_eq!(outcome.text(FILE), format!("{stay}{}", names.replace("javax", "jakarta")));
}

#[test]
fn a_wildcard_for_both_kinds_of_annotation_is_split() {
    let source = |fields| {
        moved(&Fixture::new().pom("").file(FILE, format!("import javax.annotation.*;\nclass A {{ {fields} }}")))
            .text(FILE)
    };
    assert!(source("@Resource B b;").starts_with("import jakarta.annotation.*;\nclass"));
    assert!(
        source("@Resource @Nonnull B b;")
            .starts_with("import jakarta.annotation.Resource;\nimport javax.annotation.*;")
    );
}

#[test]
fn names_move_in_configuration_service_files_and_descriptors_whatever_their_line_ends() {
    let (services, web) = ("src/main/resources/META-INF/services", "src/main/webapp/WEB-INF/web.xml");
    let persistence = "src/main/resources/META-INF/persistence.xml";
    let outcome = moved(
        &Fixture::new()
            .pom("")
            .file(&format!("{services}/javax.servlet.ServletContainerInitializer"), "a.B\r\n")
            .file("src/main/resources/application.properties", "spring.jpa.properties.javax.persistence.lock.timeout=1")
            .file(web, "\u{FEFF}<?xml version=\"1.0\"?>\r\n<web-app xmlns='http://xmlns.jcp.org/xml/ns/javaee'\r\n version='3.1' xsi:schemaLocation='http://xmlns.jcp.org/xml/ns/javaee http://xmlns.jcp.org/xml/ns/javaee/web-app_3_1.xsd'></web-app>")
            .file(persistence, "<persistence xmlns=\"http://java.sun.com/xml/ns/persistence\" version=\"2.0\"><a name=\"javax.persistence.jdbc.url\"/></persistence>"),
    );
    let lists: Vec<_> = outcome.tree.files_in(services).collect();
    assert_eq!(lists, [format!("{services}/jakarta.servlet.ServletContainerInitializer")]);
    assert_eq!(outcome.text(lists[0]), "a.B\r\n");
    assert!(outcome.text("src/main/resources/application.properties").contains("properties.jakarta.persistence"));
    let namespace = "https://jakarta.ee/xml/ns/jakartaee";
    assert_eq!(
        outcome.text(web),
        format!(
            "\u{FEFF}<?xml version=\"1.0\"?>\r\n<web-app xmlns='{namespace}'\r\n version='6.0' xsi:schemaLocation='{namespace} {namespace}/web-app_6_0.xsd'></web-app>"
        )
    );
    assert_eq!(
        outcome.text(persistence),
        "<persistence xmlns=\"https://jakarta.ee/xml/ns/persistence\" version=\"3.0\"><a name=\"jakarta.persistence.jdbc.url\"/></persistence>"
    );
}

fn with_repository(members: &str, user: &str) -> Outcome {
    let uses =
        dependencies("org.springframework:spring-core:4.3.1 org.springframework.data:spring-data-commons:1.13.1");
    let repository = format!(
        "import org.springframework.data.repository.*;\ninterface Books extends CrudRepository<Book, Long> {{{members}}}"
    );
    moved(&Fixture::new().pom(&uses).file("src/main/java/Books.java", repository).file(FILE, user))
}

#[test]
fn a_repository_method_is_renamed_by_its_argument() {
    let calls = |calls| {
        format!("class A {{ Books books; Other other; void a(Long id, Book book, List<Book> all) {{ {calls} }} }}")
    };
    let before = "books.delete(id); books.delete(book); this.books.delete(book.getId()); books.save(all); books.save(book); other.findOne(id);";
    let after = "books.deleteById(id); books.delete(book); this.books.deleteById(book.getId()); books.saveAll(all); books.save(book); other.findOne(id);";
    assert_eq!(with_repository("", &calls(before)).text(FILE), calls(after));
}

#[test]
fn a_find_one_that_is_stubbed_or_declared_again_stays_and_gets_a_body() {
    let test = "import org.mockito.Mock; class A { Books books; { when(books.findOne(1L)); } }";
    for members in ["", " @Override Book findOne(Long id); "] {
        let outcome = with_repository(members, test);
        assert_eq!(outcome.text(FILE), test);
        assert!(
            outcome
                .dense("src/main/java/Books.java")
                .ends_with("{defaultBookfindOne(Longid){returnfindById(id).orElse(null);}}")
        );
    }
}

#[test]
fn access_rules_that_cannot_keep_their_meaning_are_left_with_their_place_and_a_hint() {
    let users = "@Override protected void configure(AuthenticationManagerBuilder auth) { auth.jdbcAuthentication(); }";
    let adapter = |name, members| format!("class {name}\n extends WebSecurityConfigurerAdapter {{ {members} }}");
    for source in [adapter("A", "A() { super(true); }"), adapter("A", users) + &adapter("B", "")] {
        let left = left(&Fixture::new().pom(&dependencies(SECURITY)).file(FILE, source));
        assert!(
            left.len() == 1 && left[0].contains("A.java:") && left[0].contains("cannot be carried over exactly"),
            "{left:?}"
        );
    }
    assert_eq!(left(&Fixture::new().pom(&dependencies(SECURITY)).file(FILE, adapter("A", users))), [""; 0]);
}

#[test]
fn several_adapters_keep_their_order() {
    let source =
        "@Order(1) class A extends WebSecurityConfigurerAdapter {} class B extends WebSecurityConfigurerAdapter {}";
    let after = moved(&Fixture::new().pom(&dependencies(SECURITY)).file(FILE, source)).dense(FILE);
    assert!(after.contains("@Bean@Order(1)publicSecurityFilterChainaSecurityFilterChain("), "{after}");
    assert!(after.contains("@Bean@Order(100)publicSecurityFilterChainbSecurityFilterChain("), "{after}");
    assert_eq!(after.matches("anyRequest().authenticated()").count(), 2);
}

#[test]
fn a_condition_on_the_adapter_becomes_one_on_the_filter_chain() {
    let code = "import org.springframework.security.config.annotation.web.configuration.WebSecurityConfigurerAdapter;
        @ConditionalOnMissingBean(WebSecurityConfigurerAdapter.class) class A {}";
    let uses = "org.springframework:spring-core:5.3.1 org.springframework.security:spring-security-config:5.3.1";
    let fixture = Fixture::new().pom(&dependencies(uses)).file("src/main/java/A.java", code);
    let text = super::upgraded_with(&super::jakarta_book(), &fixture, &[], None).text("src/main/java/A.java");
    assert!(text.contains("web.SecurityFilterChain;") && text.contains("(SecurityFilterChain.class)"), "{text}");
    assert!(!text.contains("Adapter"), "{text}");
}
