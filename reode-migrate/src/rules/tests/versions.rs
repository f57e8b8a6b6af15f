use super::planned;
use crate::testing::*;

const LEVEL: &str = "<properties><maven.compiler.release>21</maven.compiler.release>\n</properties>\n";
const LOMBOK: &str = "org.projectlombok:lombok";

fn with_property(property: &str) -> String {
    LEVEL.replace("\n</", &format!("\n{property}\n</"))
}

#[test]
fn a_version_changes_in_its_property_in_every_profile() {
    let profile = "<profiles><profile><id>p</id><properties>\n<v>1.14</v>\n</properties></profile></profiles>";
    let outcome = planned(
        &Fixture::new().pom(&(with_property("<v>1.16.8</v>") + &dependencies(&format!("{LOMBOK}:${{v}}")) + profile)),
    );
    assert_eq!(outcome.changed, ["-<v>1.16.8</v>", "+<v>1.18.30</v>", "-<v>1.14</v>", "+<v>1.18.30</v>"]);
}

#[test]
fn a_managed_version_changes_in_the_parent_alone() {
    let top = format!("{LEVEL}<modules><module>a</module></modules>\n{}", managed(&format!("{LOMBOK}:1.16.8")));
    let child = pom_of(":a", &(parent("own:app:1") + &dependencies(LOMBOK)));
    let outcome = planned(&Fixture::new().pom(&top).file("a/pom.xml", &child));
    assert_eq!((outcome.text("pom.xml"), outcome.text("a/pom.xml")), (pom(&top.replace("1.16.8", "1.18.30")), child));
}

#[test]
fn a_property_that_something_else_shares_is_left_alone() {
    let body = with_property("<v>1.16</v>") + &dependencies(&format!("{LOMBOK}:${{v}} x:other:${{v}}"));
    assert_eq!(planned(&Fixture::new().pom(&body)).text("pom.xml"), pom(&body.replacen("${v}", "1.18.30", 1)));
}

#[test]
fn a_processor_path_is_raised_with_the_dependency() {
    let paths = format!(
        "<configuration><annotationProcessorPaths><path>{}</path></annotationProcessorPaths></configuration>",
        coordinates(&format!("{LOMBOK}:1.16.8"))
    );
    let body =
        LEVEL.to_owned() + &dependencies(&format!("{LOMBOK}:1.16.8")) + &plugin(":maven-compiler-plugin", &paths);
    assert_eq!(planned(&Fixture::new().pom(&body)).text("pom.xml"), pom(&body.replace("1.16.8", "1.18.30")));
}

#[test]
fn a_version_from_outside_is_overridden_by_its_property_or_else_pinned() {
    let fixture = |body: String| Fixture::new().pom(&(body + LEVEL)).published(&format!("{LOMBOK}:1.18.30"), "");
    let outside = "<properties><lombok.version>1.16.8</lombok.version></properties>".to_owned()
        + &managed(&format!("{LOMBOK}:${{lombok.version}}"));
    let inherited = planned(&fixture(parent("x:parent:1") + &dependencies(LOMBOK)).published("x:parent:1", &outside))
        .dense("pom.xml");
    assert!(
        inherited.contains("<lombok.version>1.18.30</lombok.version></properties>")
            && !inherited.contains("dependencyManagement")
    );

    let transitive =
        planned(&fixture(dependencies("x:a:1")).published("x:a:1", &dependencies(&format!("{LOMBOK}:1.16.8"))));
    assert!(transitive.dense("pom.xml").contains(&managed(&format!("{LOMBOK}:1.18.30"))));
}

#[test]
fn a_version_at_its_floor_stays() {
    assert_eq!(
        planned(&Fixture::new().pom(&(LEVEL.to_owned() + &dependencies(&format!("{LOMBOK}:1.18.30"))))).changed,
        [""; 0]
    );
}

#[test]
fn a_member_of_a_family_that_has_no_such_release_keeps_its_version() {
    let body = with_property("<v>0.7</v>") + &dependencies("org.jacoco:core:${v} org.jacoco:gone:${v}");
    let outcome = planned(&Fixture::new().pom(&body).published("org.jacoco:gone:0.7", ""));
    assert_eq!(
        outcome.text("pom.xml"),
        pom(&(with_property("<v>0.8.11</v>") + &dependencies("org.jacoco:core:${v} org.jacoco:gone:0.7")))
    );
}

#[test]
fn a_library_that_now_comes_along_only_at_run_time_is_declared() {
    let source = "src/main/java/A.java";
    let fixture = Fixture::new()
        .pom(&dependencies("org.springframework:spring-core:4.1"))
        .published("org.springframework:spring-core:4.1", &dependencies("x:tools:1"))
        .published("org.springframework:spring-core:5.3.39", &dependencies("x:tools:2:runtime"))
        .jar("x:tools:2", &["x/tools/Objects.class"])
        .file(source, "import x.tools.Objects; class A { Objects a; }");
    let outcome =
        super::upgraded_with(&super::book(17), &fixture, &[], Some((source, "package x.tools does not exist")));
    assert!(outcome.dense("pom.xml").contains("<artifactId>tools</artifactId><version>2</version></dependency>"));
}

#[test]
fn springs_class_reader_is_raised_without_the_rest_that_shares_its_version() {
    let spring = "org.springframework:spring-core:${spring} org.springframework:spring-web:${spring}";
    let fixture = Fixture::new()
        .published("x:parent:1", &format!("<properties><spring>5.1.3</spring></properties>{}", managed(spring)))
        .pom(&(parent("x:parent:1") + &dependencies(&spring.replace(":${spring}", ""))));
    let pom = super::upgraded_with(&super::book(17), &fixture, &["spring".into()], None).dense("pom.xml");
    assert!(pom.contains("spring-core</artifactId><version>5.3.39<") && !pom.contains("<spring>"), "{pom}");
}
