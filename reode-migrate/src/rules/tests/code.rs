use super::planned;
use crate::rules::incompatibilities;
use crate::testing::*;

const FILE: &str = "src/main/java/A.java";

fn rewritten(source: &str) -> String {
    planned(&Fixture::new().pom("").file(FILE, source)).text(FILE)
}

#[test]
fn base64_keeps_its_line_breaks_and_what_it_throws() {
    let before = "import sun.misc.BASE64Decoder;\nimport sun.misc.BASE64Encoder;\nclass A { BASE64Encoder e = new BASE64Encoder();
        String a(byte[] b) { return this.e.encode(b) + (new sun.misc.BASE64Encoder()).encodeBuffer(b) + other.encode(b); }
        byte[] b(BASE64Decoder d) throws Exception { return d.decodeBuffer(s); }
        void c() { try { new BASE64Decoder().decodeBuffer(s + t); } catch (IOException e) {} } }";
    let after = "import java.util.Base64;\nclass A { Base64.Encoder e = ENCODER;
        String a(byte[] b) { return this.e.encodeToString(b) + (ENCODER).encodeToString(b).concat(System.lineSeparator()) + other.encode(b); }
        byte[] b(Base64.Decoder d) throws Exception { return d.decode(s); }
        void c() { try { Base64.getMimeDecoder().wrap(new java.io.ByteArrayInputStream((s + t).getBytes())).readAllBytes(); } catch (IOException e) {} } }";
    assert_eq!(
        rewritten(before),
        after.replace("ENCODER", "Base64.getMimeEncoder(76, System.lineSeparator().getBytes())")
    );
}

#[test]
fn base64_is_qualified_where_the_name_is_taken() {
    let after =
        rewritten("import x.Base64;\nimport sun.misc.BASE64Decoder;\nclass A { Object d = new BASE64Decoder(); }");
    assert_eq!(after, "import x.Base64;\nclass A { Object d = java.util.Base64.getMimeDecoder(); }");
}

#[test]
fn a_comment_is_no_evidence_and_a_used_import_stays() {
    let source = "import sun.misc.Unsafe;\n// import javax.xml.bind.JAXB;\nclass A { Unsafe unsafe; }";
    assert_eq!(planned(&Fixture::new().pom("").file(FILE, source)).rules, ["java-level"]);
}

#[test]
fn a_source_file_keeps_its_declared_encoding() {
    let encoded = |text: &str| encoding_rs::GBK.encode(text).0.into_owned();
    let rest = "class A { String s = \"誠\"; /* 中文 */ }\r\n";
    let fixture =
        Fixture::new().pom("<properties><project.build.sourceEncoding>GBK</project.build.sourceEncoding></properties>");
    let outcome = planned(&fixture.file(FILE, encoded(&format!("// 導入\r\nimport sun.misc.Cleaner;\r\n{rest}"))));
    assert_eq!(outcome.tree.read(FILE).unwrap(), encoded(&format!("// 導入\r\n{rest}")));
}

#[test]
fn a_dependency_gets_the_scope_of_the_code_that_needs_it() {
    let needs = |file: &str, libraries: &str| {
        planned(&Fixture::new().pom(&dependencies(libraries)).file(file, "import javax.annotation.Resource;"))
            .dense("pom.xml")
    };
    let api = "javax.annotation:javax.annotation-api:1.3.2";
    assert!(needs("src/test/java/A.java", "").contains(&dependencies(&format!("{api}:test"))));
    assert!(needs(FILE, &format!("{api}:test")).contains(&dependencies(&format!("{api}:compile"))));
    assert!(!needs(FILE, "javax:javaee-api:7.0:provided").contains("annotation-api"));
}

#[test]
fn configuration_that_loads_a_dropped_class_is_known_not_to_run() {
    let project = |version: &str| {
        let beans =
            "<beans><!-- <bean class=\"x.Gone\"/> -->\n<bean class=\"x.Kept\"/>\n<bean class=\"x.Gone\"/></beans>";
        let fixture =
            Fixture::new().pom(&dependencies(&format!("x:web:{version}"))).file("src/main/resources/beans.xml", beans);
        fixture.jar("x:web:1", &["x/Kept.class", "x/Gone.class"]).jar("x:web:2", &["x/Kept.class"])
    };
    let (before, after) = (project("1"), project("2"));
    let found = incompatibilities(&super::book(17), &after.open(), &before.open()).unwrap();
    let shown: Vec<_> = found.iter().map(ToString::to_string).collect();
    assert_eq!(
        shown,
        ["src/main/resources/beans.xml:3: the configuration loads x.Gone, which was in x:web:1 and is gone"]
    );
}

#[test]
fn a_property_that_boot_2_drops_without_an_heir_is_known_not_to_work() {
    let metadata = r#"META-INF/spring-configuration-metadata.json {"properties": [{"name": "security.basic.enabled", "deprecation": {"level": "error"}}]}"#;
    let project = |version: &str| {
        let fixture = Fixture::new().pom(&dependencies(&format!("org.springframework.boot:spring-boot:{version}")));
        fixture
            .file("src/main/resources/application.properties", "a=b\r\nsecurity.basic.enabled: true")
            .jar("org.springframework.boot:spring-boot:2.5.15", &[metadata])
    };
    let (before, after) = (project("1.5.22"), project("2.5.15"));
    let found = incompatibilities(&super::book(17), &after.open(), &before.open()).unwrap();
    assert_eq!(
        found[0].to_string(),
        "src/main/resources/application.properties:2: Spring Boot no longer reads security.basic.enabled"
    );
}

#[test]
fn a_static_yield_is_called_through_its_class() {
    let fixture = Fixture::new().pom("").file(FILE, "class A { static void yield() {} static void a() { yield(); } }");
    let outcome = super::upgraded_with(&super::book(17), &fixture, &[], Some((FILE, "restricted identifier 'yield'")));
    assert!(outcome.text(FILE).contains("{ A.yield(); }"));
}

#[test]
fn a_yield_with_arguments_is_not_the_threads() {
    let fixture = Fixture::new().pom("").file(FILE, "class A extends B { void a() { yield(1, 2); } }");
    let outcome = super::upgraded_with(&super::book(17), &fixture, &[], Some((FILE, "restricted identifier 'yield'")));
    assert!(outcome.text(FILE).contains("{ this.yield(1, 2); }"));
}

#[test]
fn tables_are_never_dropped_where_another_database_may_be_used() {
    let settings = "src/main/resources/application.properties";
    let fixture = Fixture::new()
        .pom(&crate::testing::dependencies(
            "org.springframework.boot:spring-boot:2.1 org.hibernate:hibernate-core:5.4 org.postgresql:postgresql:42",
        ))
        .file(FILE, "@SpringBootApplication class A {}")
        .file(settings, "spring.datasource.url=jdbc:h2:file:./db");
    let outcome = super::upgraded_with(&super::book(17), &fixture, &[], Some((FILE, "Table \"A\" not found")));
    assert!(!outcome.text(settings).contains("ddl-auto"));
}
