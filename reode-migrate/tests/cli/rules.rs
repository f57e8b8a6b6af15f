//! Rules against real failures: each project here breaks on the target until its rules have run.

use serde_json::{Value, json};

use crate::support::{JAVA_8, JUNIT, Site, coordinates, dependencies, each};

#[track_caller]
fn assert_applied(report: &Value, rules: &[&str]) {
    let applied = each(&report["changes"], "rule");
    assert!(rules.iter().all(|rule| applied.contains(rule)), "{applied:?}");
}

fn plugins(plugins: &[(&str, &str)]) -> String {
    let each = plugins.iter().map(|(plugin, body)| {
        format!("<plugin>{}{body}</plugin>\n", coordinates(&format!("org.apache.maven.plugins:{plugin}")))
    });
    format!("<build><plugins>{}</plugins></build>", each.collect::<String>())
}

#[test]
fn what_the_jdk_removed_or_closed_is_replaced() {
    let site = Site::with_tests(
        r#"@Test public void wraps() throws Exception { assertEquals(77 + 4, Old.encode(new byte[60]).length()); assertEquals(60, Old.decode(Old.encode(new byte[60])).length); }
        @Test public void names() throws Exception { assertEquals("shop", Old.commonName()); }
        @BeforeClass public static void peeks() throws Exception { assertEquals(0, Old.peek()); }
        @Test public void soap() throws Exception { assertNotNull(Old.message()); }"#,
    );
    site.write("shop/src/main/java/store/package-info.java", "package store;\n");
    site.write("shop/src/main/java/store/Record.java", "package store;\npublic class Record {}\n");
    site.write(
        "shop/src/main/java/Old.java",
        r#"import java.io.IOException;;
import javax.annotation.PostConstruct;
import javax.xml.soap.MessageFactory;
import store.*;
import sun.misc.BASE64Decoder;
import sun.misc.BASE64Encoder;
import sun.reflect.Reflection;
import sun.security.x509.X500Name;

public class Old extends Thread {
    private static final BASE64Encoder ENCODER = new BASE64Encoder();
    Record record;
    @PostConstruct void begin() { int _ = 1; yield(); }
    static String encode(byte[] bytes) { return ENCODER.encode(bytes); }
    static byte[] decode(String text) { try { return new BASE64Decoder().decodeBuffer(text); } catch (IOException e) { return null; } }
    static String commonName() throws IOException { return new X500Name("CN=shop").getCommonName(); }
    static Object message() throws Exception { return MessageFactory.newInstance().createMessage(); }
    static int peek() throws Exception {
        java.lang.reflect.Field size = java.util.ArrayList.class.getDeclaredField("size");
        size.setAccessible(true);
        return size.getInt(new java.util.ArrayList<>());
    }
}
"#,
    );
    let report = site.judged("shop --to 21", "verified");
    assert_applied(
        &report,
        &[
            "base64",
            "common-annotations",
            "jax-ws",
            "unused-internal-imports",
            "stray-semicolons",
            "underscore",
            "yield",
            "ambiguous-name",
            "exports-to-compiler",
            "opens",
        ],
    );
    assert_eq!(
        report["readiness"]["jvm_flags"],
        json!(["--add-exports=java.base/sun.security.x509=ALL-UNNAMED", "--add-opens=java.base/java.util=ALL-UNNAMED"])
    );
}

#[test]
fn old_plugins_are_raised_and_the_others_are_left_alone() {
    let site = Site::with_tests("@Test public void passes() { assertEquals(450, Price.cents()); }");
    let analyse = "<executions><execution><goals><goal>analyze-only</goal></goals></execution></executions>";
    let enforce = "<executions><execution><goals><goal>enforce</goal></goals><configuration><rules><requireJavaVersion><version>[1.8,1.9)</version></requireJavaVersion></rules></configuration></execution></executions>";
    let build = plugins(&[
        ("maven-war-plugin:2.2", "<configuration><failOnMissingWebXml>false</failOnMissingWebXml></configuration>"),
        ("maven-dependency-plugin:3.0.2", analyse),
        ("maven-enforcer-plugin:3.4.1", enforce),
        (
            "maven-surefire-plugin:2.22.2",
            "<configuration><argLine>-XX:+UseConcMarkSweepGC -Xmx128m</argLine></configuration>",
        ),
    ]);
    site.pom(&format!("<packaging>war</packaging>{JAVA_8}{}{build}", dependencies(JUNIT)));
    let report = site.judged("shop --to 17", "verified");
    assert_eq!(
        each(&report["changes"], "rule"),
        ["java-level", "war-plugin-2", "removed-collector-flags", "dependency-plugin"]
    );
}

#[test]
fn a_raise_that_loses_a_test_is_withdrawn_for_another_way() {
    let site = Site::with_tests(
        r#"public interface Names { int count(String name); }
        @Test public void nullIsAString() {
            Names names = org.mockito.Mockito.mock(Names.class);
            org.mockito.Mockito.when(names.count(org.mockito.Matchers.anyString())).thenReturn(1);
            assertEquals(1, names.count(null));
        }"#,
    );
    site.pom(&(JAVA_8.to_owned() + &dependencies(&format!("{JUNIT} org.mockito:mockito-all:1.10.19:test"))));
    let report = site.judged("shop --to 17", "verified");
    assert_eq!(
        (each(&report["changes"], "rule"), &report["attempts"][1]["withdrawn"]),
        (vec!["java-level", "mockito-1-opens"], &json!(["mockito"]))
    );
    assert_eq!(report["readiness"]["jvm_flags"], json!([]));
}

#[test]
fn byte_buddy_is_raised_under_mockito() {
    let site = Site::with_tests(
        "@Test public void mocks() { assertFalse(org.mockito.Mockito.mock(java.util.ArrayList.class).add(1)); }",
    );
    site.pom(&(JAVA_8.to_owned() + &dependencies(&format!("{JUNIT} org.mockito:mockito-inline:3.6.28:test"))));
    assert_applied(&site.judged("shop --to 25", "verified"), &["byte-buddy-inline"]);
}

fn spring_4() -> Site {
    let site = Site::empty();
    let spring = "org.springframework:spring-context:${spring} org.springframework:spring-tx:${spring} org.springframework:spring-test:${spring}:test";
    site.pom(
        &(JAVA_8.replace("<properties>", "<properties><spring>4.3.30.RELEASE</spring>")
            + &dependencies(&format!("junit:junit:4.12:test {spring}"))),
    );
    site.write("shop/src/main/java/shop/App.java", "package shop;\nimport org.springframework.context.annotation.*;\n@Configuration @ComponentScan public class App { @Bean Integer cents() { return 450; } }\n");
    site
}

#[test]
fn spring_reaches_its_floor_with_the_api_that_it_dropped() {
    let site = spring_4();
    site.write(
        "shop/src/test/java/shop/AppTest.java",
        "package shop;
import org.springframework.test.context.transaction.TransactionConfiguration;
@org.junit.runner.RunWith(org.springframework.test.context.junit4.SpringJUnit4ClassRunner.class)
@org.springframework.test.context.ContextConfiguration(classes = App.class)
@TransactionConfiguration(defaultRollback = false)
public class AppTest {
    @org.springframework.beans.factory.annotation.Autowired Integer cents;
    @org.junit.Test public void starts() { org.junit.Assert.assertEquals(450, (int) cents); }
}
",
    );
    assert_applied(&site.judged("shop --to 21", "verified"), &["spring", "spring-transaction-configuration"]);
    assert!(
        site.read("out/patch.diff").contains("<spring>5.3.39</spring>")
            && site.read("out/patch.diff").contains("+@Rollback(false)")
    );
}

#[test]
fn spring_moves_to_6_past_21_although_no_test_asks() {
    assert_applied(&spring_4().judged("shop --to 22", "untested"), &["spring-6"]);
}
