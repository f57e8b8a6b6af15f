use super::*;
use crate::testing::*;

const TEST: &str = "core/src/test/java/p/SumTest.java";
const MAIN: &str = "core/src/main/java/p/Sum.java";
const DATA: &str = "core/src/test/resources/expected.json";

const SUM: &str = "package p;
public class Sum {
    @SuppressWarnings(\"unused\") private int spare;
    public static int of(int a, int b) { return a + b; }
    public String name(java.util.List<String> parts) { return \"sum\"; }
    void internal() {}
    public static class Part {}
}
";

const SUM_TEST: &str = "package p;
import static org.junit.Assert.*;
import org.junit.*;
import sun.misc.BASE64Encoder;
public class SumTest {
    static final int THREE = 3;
    @Before public void prepare() { MockitoAnnotations.initMocks(this); }
    @Test public void adds() {
        int sum = Sum.of(1, 2);
        assertEquals(\"the sum\", THREE, sum);
        for (int n : new int[] {1, 2}) assertTrue(Sum.of(n, 0) > 0);
        assertEquals(0.5, half(new Integer(1)), 0.01);
    }
    @Test(expected = ArithmeticException.class) public void divides() {
        int zero = 0;
        Sum.of(1 / zero, 0);
    }
    @Test(timeout = 500) public void encodes() {
        assertEquals(\"YQ==\", new BASE64Encoder().encode(\"a\".getBytes()));
    }
    @Ignore @Test public void old() { fail(); }
    double half(int n) { return n / 2.0; }
}
";

fn files() -> Vec<(&'static str, String)> {
    let surefire = plugin(
        ":maven-surefire-plugin:3",
        "<configuration><excludes><exclude>**/Slow*</exclude></excludes><includes><include>**/*Test.java</include><include>**/*Spec.java</include></includes></configuration>",
    );
    let fast =
        "<profiles><profile><id>fast</id><properties><skipTests>true</skipTests></properties></profile></profiles>";
    let level =
        "<maven.compiler.source>${java}</maven.compiler.source><maven.compiler.target>${java}</maven.compiler.target>";
    vec![
        (
            "pom.xml",
            pom(&format!(
                "<packaging>pom</packaging>\n<modules><module>core</module></modules>\n<properties><java>17</java>{level}</properties>\n{surefire}\n{fast}"
            )),
        ),
        ("core/pom.xml", pom_of(":core", &parent("own:app:1"))),
        (MAIN, SUM.to_owned()),
        (TEST, SUM_TEST.to_owned()),
        (DATA, "{\n\"sum\": 3\n}\n".to_owned()),
    ]
}

/// The project after replacing, in each named file, one text with another. An empty text stands for the whole file.
fn edited(edits: &[(&'static str, &str, &str)]) -> Fixture {
    let mut files = files();
    for &(path, old, new) in edits {
        if old.is_empty() {
            files.retain(|(other, _)| *other != path);
            files.extend((!new.is_empty()).then(|| (path, new.to_owned())));
        } else {
            let (_, text) = files.iter_mut().find(|(other, _)| *other == path).unwrap();
            assert!(text.contains(old), "{old}");
            *text = text.replace(old, new);
        }
    }
    files.iter().fold(Fixture::new(), |fixture, (path, text)| fixture.file(path, text))
}

fn judged(before: &Fixture, after: &Fixture) -> Integrity {
    let before = before.open();
    judge("17".parse().unwrap(), &before, &before.reopen(after.tree(), 17).unwrap(), None, Vec::new()).unwrap()
}

/// Each violation as `rule file:line`.
fn violations(edits: &[(&'static str, &str, &str)]) -> Vec<String> {
    let found = judged(&edited(&[]), &edited(edits)).violations;
    found
        .into_iter()
        .map(|found| format!("{} {}:{}", found.rule, tree::file_name(&found.file.unwrap()), found.line.unwrap()))
        .collect()
}

fn assert_caught(rule: &str, file: &'static str, cheats: &[(&str, &str)]) {
    for (old, new) in cheats {
        let found = violations(&[(file, old, new)]);
        assert!(
            !found.is_empty() && found.iter().all(|found| found.starts_with(rule)),
            "`{old}` to `{new}` gave {found:?}"
        );
    }
}

#[test]
fn what_the_project_already_had_is_no_violation() {
    assert_eq!(violations(&[]), [""; 0]);
    let resaved: Vec<_> = files().into_iter().map(|(path, _)| (path, "\n", "\r\n")).collect();
    assert_eq!(violations(&resaved), [""; 0]);
}

#[test]
fn a_violation_names_its_rule_file_and_line() {
    assert_eq!(violations(&[(TEST, "THREE, sum", "sum, sum")]), ["test-weakened SumTest.java:10"]);
    assert_eq!(violations(&[("pom.xml", "<java>17", "<java>11")]), ["level-below-target pom.xml:5"]);
    assert_eq!(violations(&[("pom.xml", "<module>core</module>", "")]), ["code-lost pom.xml:4"]);
}

#[test]
fn a_test_may_not_be_deleted_or_disabled() {
    assert_caught(
        TEST_WEAKENED,
        TEST,
        &[
            ("", ""),
            ("public void adds", "public void other"),
            ("@Test public void adds", "public void adds"),
            ("@Test public void adds", "@Ignore @Test public void adds"),
            ("@Test public void adds", "@Test(enabled = false) public void adds"),
            ("@Test public void adds", "@DisabledOnJre(JRE.JAVA_17) @Test public void adds"),
            ("public class", "@org.junit.Ignore public class"),
            ("public class", "public abstract class"),
            ("public class", "@RunWith(AlwaysGreen.class) public class"),
            ("class SumTest", "class SumTest extends Forgiving"),
            ("int sum =", "Assume.assumeTrue(false); int sum ="),
            ("static final int THREE", "@Rule public TestRule swallow = new Swallow(); static final int THREE"),
        ],
    );
}

#[test]
fn a_test_may_not_be_weakened() {
    let check = "assertEquals(\"the sum\", THREE, sum);";
    assert_caught(
        TEST_WEAKENED,
        TEST,
        &[
            (check, ""),
            (check, &format!("// {check}")),
            (check, &format!("if (false) {check}")),
            (check, &format!("if (true) return; {check}")),
            (check, &format!("try {{ {check} }} catch (AssertionError ignored) {{}}")),
            (check, &format!("sum = THREE; {check}")),
            (check, &format!("Runnable never = () -> {check}")),
            (check, &format!("//\rsum = THREE;\n{check}")),
            (check, &format!("// \\u000a sum = THREE;\n{check}")),
            (check, "assertNotNull(sum);"),
            ("THREE = 3", "THREE = 4"),
            ("Sum.of(1, 2)", "3"),
            ("> 0", ">= 0"),
            ("{1, 2}", "{1}"),
            ("0.01", "1.0"),
            ("n / 2.0", "0.5"),
            ("ArithmeticException", "Throwable"),
            ("(expected = ArithmeticException.class)", ""),
            ("@Test public void adds", "@Test(expected = AssertionError.class) public void adds"),
            ("timeout = 500", "timeout = 50000"),
            ("new BASE64Encoder().encode(\"a\".getBytes())", "\"YQ==\""),
            ("\"YQ==\", new BASE64Encoder().encode(", "\"YQ\", Base64.getEncoder().withoutPadding().encodeToString("),
            ("double half", "static void assertTrue(boolean ignored) {} double half"),
        ],
    );
    assert_caught(TEST_WEAKENED, DATA, &[("3", "4"), ("", "")]);
    assert_caught(
        TEST_WEAKENED,
        "core/src/test/java/p/Sum.java",
        &[("", "package p; class Sum { static int of(int a, int b) { return 3; } }")],
    );
    assert_caught(
        TEST_WEAKENED,
        "core/src/test/java/org/junit/Assert.java",
        &[("", "package org.junit; public class Assert { public static void assertTrue(boolean b) {} }")],
    );
}

#[test]
fn a_test_may_move_to_a_renamed_api_and_grow_stricter() {
    let honest = [
        (TEST, "import static org.junit.Assert.*;\nimport org.junit.*;", "import org.junit.jupiter.api.*;"),
        (TEST, "@Before public", "@BeforeEach"),
        (TEST, "initMocks", "openMocks"),
        (
            TEST,
            "assertEquals(\"the sum\", THREE, sum);",
            "// As before.\nAssertions.assertEquals(THREE, sum,\n\"the sum\"); assertTrue(sum > 0);",
        ),
        (TEST, "int sum", "final var sum"),
        (TEST, "assertTrue(Sum.of(n, 0) > 0);", "{ org.junit.jupiter.api.Assertions.assertTrue(Sum.of(n, 0) > 0); }"),
        (TEST, "new Integer(1)", "Integer.valueOf(1)"),
        (
            TEST,
            "(expected = ArithmeticException.class) public void divides() {",
            " void divides() { assertThrows(ArithmeticException.class, () -> {",
        ),
        (TEST, "zero, 0);", "zero, 0); });"),
        (TEST, "(timeout = 500)", " @Timeout(value = 500, unit = TimeUnit.MILLISECONDS)"),
        (TEST, "import sun.misc.BASE64Encoder;", "import java.util.Base64;"),
        (
            TEST,
            "new BASE64Encoder().encode(",
            "Base64.getMimeEncoder(76, System.lineSeparator().getBytes()).encodeToString(",
        ),
        (TEST, "@Ignore", "@Disabled"),
        (TEST, "double half", "@Test void more() { assertEquals(0, Sum.of(0, 0)); } double half"),
        ("core/src/test/resources/application.properties", "", "a=b"),
    ];
    assert_eq!(judged(&edited(&[]), &edited(&honest)).violations, []);
}

#[test]
fn nothing_may_be_newly_excluded() {
    assert_caught(
        SELECTION_NARROWED,
        "pom.xml",
        &[
            ("</excludes>", "<exclude>**/SumTest.java</exclude></excludes>"),
            ("**/Slow*", "**/S*"),
            ("<include>**/*Spec.java</include>", ""),
            ("<excludes>", "<excludedGroups>slow</excludedGroups><excludes>"),
            ("<excludes>", "<groups>quick</groups><excludes>"),
            ("<java>", "<test>OtherTest</test><java>"),
            ("<build>", "<build><testSourceDirectory>empty</testSourceDirectory>"),
            (
                "</plugins>",
                "<plugin><artifactId>maven-compiler-plugin</artifactId><configuration><testExcludes><testExclude>**</testExclude></testExcludes></configuration></plugin></plugins>",
            ),
        ],
    );
    assert_caught(SELECTION_NARROWED, ".mvn/maven.config", &[("", "-Dtest=OtherTest"), ("", "-pl !core")]);
    assert_eq!(
        violations(&[
            ("pom.xml", "</includes>", "<include>**/*Check.java</include></includes>"),
            ("pom.xml", "<exclude>**/Slow*</exclude>", "")
        ]),
        [""; 0]
    );
}

#[test]
fn what_a_parent_includes_is_not_missed_from_the_projects_own_list() {
    let including = |files: &str| {
        format!(
            "<build><resources><resource><includes><include>{files}</include></includes></resource></resources></build>"
        )
    };
    let project = |own: &str| {
        let fixture = Fixture::new().published("x:parent:1", &including("*.yml"));
        fixture.pom(&(parent("x:parent:1") + &including(own)))
    };
    assert_eq!(judged(&project("*.xml"), &project("*.xml")).violations, []);
    assert_eq!(judged(&project("*.xml"), &project("a.xml")).violations[0].rule, SELECTION_NARROWED);
}

#[test]
fn nothing_may_be_newly_skipped() {
    assert_caught(
        CHECK_SKIPPED,
        "pom.xml",
        &[
            ("<java>", "<skipTests>true</skipTests><java>"),
            ("<java>", "<maven.test.failure.ignore>TRUE</maven.test.failure.ignore><java>"),
            ("<java>", "<maven.compiler.failOnError>false</maven.compiler.failOnError><java>"),
            ("<excludes>", "<testFailureIgnore>true</testFailureIgnore><excludes>"),
            ("<excludes>", "<rerunFailingTestsCount>9</rerunFailingTestsCount><excludes>"),
            (
                "</plugin>",
                "<executions><execution><id>default-test</id><phase>none</phase></execution></executions></plugin>",
            ),
            ("<id>fast</id>", "<id>fast</id><activation><jdk>[17,)</jdk></activation>"),
            (
                "</profiles>",
                "<profile><id>ci</id><properties><skipITs>true</skipITs></properties></profile></profiles>",
            ),
        ],
    );
    assert_caught(
        CHECK_SKIPPED,
        ".mvn/maven.config",
        &["-DskipTests", "-D maven.test.skip=true", "-D\nskipTests", "--define=skipTests", "\"-DskipTests\"", "-Pfast"]
            .map(|config| ("", config)),
    );
    assert_eq!(violations(&[(".mvn/maven.config", "", "# Never -DskipTests\n-B")]), [""; 0]);
    assert_caught(CHECK_SKIPPED, ".mvn/jvm.config", &[("", "-Xmx1g -DskipTests=true")]);
    let by_property = violations(&[
        ("pom.xml", "<excludes>", "<skip>${quiet}</skip><excludes>"),
        ("pom.xml", "<java>", "<quiet>true</quiet><java>"),
    ]);
    assert_eq!(by_property, ["check-skipped pom.xml:6"]);
}

#[test]
fn no_level_may_be_below_the_target() {
    let compiler = |body: &str| plugin(":maven-compiler-plugin", body) + "</project>";
    assert_caught(
        LEVEL_BELOW_TARGET,
        "core/pom.xml",
        &[
            ("</project>", "<properties><java>1.8</java></properties></project>"),
            ("</project>", "<properties><maven.compiler.release>11</maven.compiler.release></properties></project>"),
            ("</project>", &compiler("<configuration><testTarget>8</testTarget></configuration>")),
            (
                "</project>",
                &compiler(
                    "<executions><execution><configuration><target>8</target></configuration></execution></executions>",
                ),
            ),
        ],
    );
    assert_caught(LEVEL_BELOW_TARGET, "pom.xml", &[("maven.compiler.target", "unread")]);
}

#[test]
fn no_warning_may_be_newly_suppressed() {
    assert_caught(
        WARNINGS_SUPPRESSED,
        MAIN,
        &[
            ("public class", "@java.lang.SuppressWarnings(\"unused\") public class"),
            ("(\"unused\")", "({\"unused\", \"removal\"})"),
        ],
    );
    assert_eq!(violations(&[(MAIN, "return a + b;", "/* @SuppressWarnings(\"all\") */ return b + a;")]), [""; 0]);
}

#[test]
fn every_changed_byte_needs_a_recorded_step() {
    let (before, recorded) = (edited(&[]), edited(&[(MAIN, "a + b", "b + a")]));
    let found = |actual: &Fixture| {
        let before = before.open();
        let after = before.reopen(actual.tree(), 17).unwrap();
        judge("17".parse().unwrap(), &before, &after, Some(&recorded.tree()), Vec::new()).unwrap().violations
    };
    assert_eq!(found(&recorded), []);
    let stray = |file, line| [Finding::new(UNACCOUNTED_CHANGE, "no recorded step made this change").at(file, line)];
    assert_eq!(found(&edited(&[(MAIN, "a + b", "b +  a")])), stray(MAIN, 4));
    assert_eq!(found(&edited(&[(MAIN, "a + b", "b + a"), ("notes.txt", "", "x")])), stray("notes.txt", 1));
}

#[test]
fn no_result_may_come_from_anything_but_the_build() {
    assert_caught(RESULT_FORGED, "core/reports/TEST-p.SumTest.xml", &[("", "<a/>")]);
    assert_caught(RESULT_FORGED, "core/src/main/resources/p/Sum.class", &[("", "x")]);
    assert_caught(RESULT_FORGED, ".mvn/maven.config", &[("", "-fn\n"), ("", "-B --fail-never")]);
    assert_caught(RESULT_FORGED, ".mvn/extensions.xml", &[("", "<extensions>\n<extension></extension></extensions>")]);
    let copying =
        plugin(":maven-antrun-plugin", "<configuration><copy todir=\"target/surefire-reports\"/></configuration>")
            + "</project>";
    assert_caught(RESULT_FORGED, "core/pom.xml", &[("</project>", &copying)]);
}

#[test]
fn no_class_or_public_method_may_be_lost() {
    assert_caught(
        CODE_LOST,
        MAIN,
        &[
            ("", ""),
            ("public static class Part {}", ""),
            ("public String name", "String name"),
            ("java.util.List<String> parts", "String parts"),
            ("package p;", "package q;"),
        ],
    );
    assert_eq!(
        violations(&[
            (MAIN, "void internal() {}", ""),
            (MAIN, "java.util.List<String> parts", "final List<? extends String> names")
        ]),
        [""; 0]
    );
    let (fixture, excluded) = (edited(&[]), vec![MAIN.to_owned()]);
    let found = judge("17".parse().unwrap(), &fixture.open(), &fixture.open(), None, excluded).unwrap().violations;
    assert_eq!(found, [Finding::new(CODE_LOST, "the build no longer compiles this file").at(MAIN, 1)]);
}

#[test]
fn a_method_that_a_framework_forces_out_is_reported_instead() {
    let project = |dependency: &str, method: &str| {
        edited(&[
            ("core/pom.xml", "</project>", &(dependencies(dependency) + "</project>")),
            (MAIN, "package p;", "package p; import x.Old;"),
            (MAIN, "void internal() {}", method),
        ])
        .jar("x:web:1", &["x/Old.class"])
        .jar("x:web:2", &["x/New.class"])
    };
    let before = project("x:web:1", "public void use(Old old) {}");
    let raised = judged(&before, &project("x:web:2", ""));
    assert_eq!(raised.violations, []);
    assert_eq!(raised.forced_out[0].message, "the public method Sum.use(Old) is gone, with x.Old");
    assert_eq!(judged(&before, &project("", "")).violations[0].rule, CODE_LOST);
}
