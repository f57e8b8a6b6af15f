use super::planned;
use crate::testing::*;

fn compiler(settings: &str) -> String {
    plugin(":maven-compiler-plugin", &format!("<configuration>\n{settings}\n</configuration>"))
}

#[test]
fn a_level_changes_where_it_is_defined_and_once() {
    let top = format!(
        "<modules><module>a</module><module>b</module></modules>\n<properties>\n<jdk> 1.8 <!-- 1.8 --></jdk>\n<level>${{jdk}}</level></properties>{}",
        compiler("<source>${level}</source><target>${jdk}</target>")
    );
    let child = |name| pom_of(name, &parent("own:app:1"));
    let outcome = planned(&Fixture::new().pom(&top).file("a/pom.xml", child(":a")).file("b/pom.xml", child(":b")));
    assert_eq!(outcome.changed, ["-<jdk> 1.8 <!-- 1.8 --></jdk>", "+<jdk> 21 <!-- 1.8 --></jdk>"]);
}

#[test]
fn a_missing_level_is_added_in_the_files_own_style() {
    let before = "<project>\r\n\t<artifactId>a</artifactId> <!-- mine -->\r\n\t<dependencies/>\r\n</project>";
    let added = "\r\n\t<properties>\r\n\t\t<maven.compiler.source>21</maven.compiler.source>\r\n\t\t<maven.compiler.target>21</maven.compiler.target>\r\n\t</properties>";
    assert_eq!(
        planned(&Fixture::new().file("pom.xml", before)).text("pom.xml"),
        before.replace("-->", &format!("-->{added}"))
    );
}

#[test]
fn a_parent_outside_the_project_is_overridden_by_its_own_property_or_setting() {
    let by_property = "<properties><java.version>1.6</java.version><maven.compiler.source>${java.version}</maven.compiler.source><maven.compiler.target>${java.version}</maven.compiler.target></properties>";
    let with_parent = |body: &str| planned(&Fixture::new().pom(&parent("x:parent:1")).published("x:parent:1", body));
    assert_eq!(
        with_parent(by_property).changed,
        ["+<properties>", "+<java.version>21</java.version>", "+</properties>"]
    );
    let literal = with_parent(&compiler("<source>1.5</source><target>1.5</target>")).dense("pom.xml");
    assert!(literal.contains("<build><plugins><plugin><groupId>org.apache.maven.plugins</groupId><artifactId>maven-compiler-plugin</artifactId><configuration><source>21</source><target>21</target></configuration></plugin></plugins></build>"), "{literal}");
}

#[test]
fn profiles_executions_and_arguments_are_raised_too() {
    let profile = "<profiles><profile><id>release</id><properties><maven.compiler.release>8</maven.compiler.release></properties></profile></profiles>";
    let settings = "<release>8</release><testRelease>11</testRelease><compilerArgs><arg>--release</arg><arg>8</arg></compilerArgs><compilerArgument>-g -source 1.8</compilerArgument>";
    let pom = planned(&Fixture::new().pom(&(compiler(settings) + profile))).text("pom.xml");
    assert!(
        pom.contains(&settings.replace("1.8", "21").replace('8', "21").replace("11", "21"))
            && pom.contains(&profile.replace('8', "21")),
        "{pom}"
    );
    assert!(!pom.contains("maven.compiler.source"));
}

#[test]
fn a_number_that_is_no_level_stays() {
    let other = plugin("x:copy-plugin:1", "<configuration><source>1.8</source></configuration>");
    assert!(planned(&Fixture::new().pom(&other)).text("pom.xml").contains(&other));
}

#[test]
fn a_check_of_the_jdk_in_a_parent_outside_the_project_is_overridden_in_its_execution() {
    let execution = |range| {
        format!(
            "<executions><execution><id>jdk</id><configuration><rules><requireJavaVersion><version>{range}</version></requireJavaVersion></rules></configuration></execution></executions>"
        )
    };
    let enforcer = plugin("org.apache.maven.plugins:maven-enforcer-plugin:3.0.0", &execution("[1.8,1.9)"));
    let outcome = planned(&Fixture::new().published("far:parent:1", &enforcer).pom(&parent("far:parent:1")));
    assert!(outcome.dense("pom.xml").contains(&execution("[21,)")), "{}", outcome.text("pom.xml"));
}
