use crate::project::Project;
use crate::testing::*;

fn libraries(project: &Project, module: &str) -> Vec<String> {
    let libraries = project.libraries(project.module(module).unwrap()).unwrap();
    libraries.iter().map(|library| format!("{} {}", library.artifact, library.scope)).collect()
}

#[test]
fn the_nearest_version_and_the_widest_scope_win() {
    let fixture = Fixture::new()
        .pom(&dependencies("x:a:1 x:t:1:test"))
        .published("x:a:1", &dependencies("x:b:1 x:c:1:runtime x:hidden:1:provided"))
        .published("x:b:1", &dependencies("x:c:2 x:a:0"))
        .published("x:t:1", &dependencies("x:u:1"));
    assert_eq!(
        libraries(&fixture.open(), "pom.xml"),
        ["x:a:1 compile", "x:t:1 test", "x:b:1 compile", "x:c:1 compile", "x:u:1 test"]
    );
}

#[test]
fn management_from_a_parent_and_a_bom_sets_declared_and_transitive_versions() {
    let fixture = Fixture::new()
        .pom(&(parent("x:parent:1") + "<properties><b.version>3</b.version></properties>" + &dependencies("x:a")))
        .published(
            "x:parent:1",
            &("<properties><b.version>2</b.version></properties>".to_owned()
                + &managed("x:b:${b.version} x:bom:1:import")),
        )
        .published("x:bom:1", &managed("x:a:5 x:b:9"))
        .published("x:a:5", &dependencies("x:b:1"));
    assert_eq!(libraries(&fixture.open(), "pom.xml"), ["x:a:5 compile", "x:b:3 compile"]);
}

#[test]
fn exclusions_ranges_and_sibling_modules_are_followed() {
    let excluding = format!(
        "<dependencies><dependency>{}<exclusions><exclusion>{}</exclusion></exclusions></dependency></dependencies>",
        coordinates("own:core:${project.version}"),
        coordinates("y:*")
    );
    let fixture = Fixture::new()
        .pom("<packaging>pom</packaging><modules><module>core</module><module>web/pom.xml</module></modules>")
        .file("core/pom.xml", pom_of("own:core:1", &dependencies("x:a:[1,2) y:b:1")))
        .file("web/pom.xml", pom_of(":web", &(parent("own:app:1") + &excluding)))
        .in_repository("x/a/maven-metadata.xml", "<metadata><versioning><versions><version>1.9</version><version>1.10</version><version>2</version></versions></versioning></metadata>");
    assert_eq!(libraries(&fixture.open(), "web/pom.xml"), ["own:core:1 compile", "x:a:1.10 compile"]);
}

#[test]
fn profiles_are_activated_as_by_maven() {
    let profile = |id: &str, activation: &str| {
        format!(
            "<profile><id>{id}</id><activation>{activation}</activation>{}</profile>",
            dependencies(&format!("x:{id}:1"))
        )
    };
    let profiles = [
        profile("default", "<activeByDefault>true</activeByDefault>"),
        profile("old", "<jdk>1.8</jdk>"),
        profile("new", "<jdk>[9,17]</jdk>"),
        profile("file", "<file><exists>${basedir}/marker</exists></file>"),
        profile("set", "<property><name>flag</name></property>"),
        profile("named", ""),
    ];
    let fixture = Fixture::new().pom(&format!("<profiles>{}</profiles>", profiles.concat()));
    let on = |fixture: &Fixture, jdk| {
        libraries(&fixture.open().reopen(fixture.tree(), jdk).unwrap(), "pom.xml").join(" ").replace(":1 compile", "")
    };
    assert_eq!([on(&fixture, 8), on(&fixture, 11), on(&fixture, 21)], ["x:old", "x:new", "x:default"]);
    let fixture = fixture.file("marker", "").file(".mvn/maven.config", "-Dflag\r\n-P?named\r\n");
    assert_eq!(on(&fixture, 21), "x:named x:set x:file");
    let fixture = fixture.file(".mvn/maven.config", "# -Dflag\n--activate-profiles\n!file,-new");
    assert_eq!([on(&fixture, 8), on(&fixture, 11)], ["x:old", "x:default"]);
}

#[test]
fn cycles_and_exploding_properties_end_quickly() {
    let doubling: String = (0..40).map(|n| format!("<p{n}>${{p{0}}}${{p{0}}}${{p{0}}}</p{n}>", n + 1)).collect();
    let fixture = Fixture::new()
        .pom(&format!(
            "{}<properties><a>${{b}}</a><b>${{a}}</b>{doubling}</properties><modules><module>.</module></modules>{}",
            parent("x:loop:1"),
            dependencies("x:a:${a} x:b:${p0}")
        ))
        .published("x:loop:1", &(parent("x:loop:1") + &managed("x:loop:1:import")));
    let project = fixture.open();
    let module = project.module("pom.xml").unwrap();
    assert!(!module.model.complete);
    assert_eq!(project.resolution(module).unwrap().unresolved.len(), 2);
}

#[test]
fn a_module_outside_the_project_is_not_read() {
    let fixture = Fixture::new()
        .pom("<modules><module>../repository</module><module>/etc</module></modules>")
        .in_repository("pom.xml", "<broken");
    assert_eq!(fixture.open().modules.len(), 1);
}

#[test]
fn a_wider_scope_further_down_holds_for_what_the_library_brings_along() {
    let project = Fixture::new()
        .published("far:testing:1", &dependencies("far:core:1"))
        .published("far:starter:1", &dependencies("far:web:1"))
        .published("far:web:1", &dependencies("far:core:1"))
        .published("far:core:1", &dependencies("far:logging:1"))
        .pom(&dependencies("far:testing:1:test far:starter:1"))
        .open();
    let libraries = project.libraries(&project.modules[0]).unwrap();
    let for_tests: Vec<_> =
        libraries.iter().filter(|library| library.scope != "compile").map(|library| &library.artifact.id).collect();
    assert_eq!((libraries.len(), for_tests), (5, vec![&"far:testing".to_owned()]));
}
