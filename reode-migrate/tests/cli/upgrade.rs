use std::net::TcpListener;

use serde_json::json;

use crate::support::{JAVA_8, JUNIT, Ran, Site, coordinates, dependencies, each, files, wait_for};

const PASSES: &str = "@Test public void passes() { assertEquals(450, Price.cents()); }";

#[test]
fn a_test_that_already_fails_is_reported_and_does_not_count() {
    let site = Site::with_tests(&format!("{PASSES} @Test public void broken() {{ fail(\"<script>\"); }}"));
    let strict = "<configuration><testFailureIgnore>false</testFailureIgnore><disableXmlReport>true</disableXmlReport></configuration>";
    site.pom(&format!(
        "{JAVA_8}{}<build><plugins><plugin>{}{strict}</plugin></plugins></build>",
        dependencies(JUNIT),
        coordinates("org.apache.maven.plugins:maven-surefire-plugin:2.22.2")
    ));
    let report = site.judged("shop --to 17", "verified");
    assert_eq!(
        (&report["tests"]["failed_before"], &report["tests"]["passed_after"]),
        (&json!(["PriceTest#broken"]), &json!(1))
    );
    assert!(!site.read("out/patch.diff").contains("+<configuration>"));
}

#[test]
fn without_a_passing_test_the_verdict_is_untested_and_old_reports_do_not_count() {
    let site = Site::with_tests("");
    site.write("shop/results/TEST-Old.xml", "<testsuite><testcase name='old'/></testsuite>");
    site.write("shop/target/surefire-reports/TEST-Old.xml", "<testsuite><testcase name='old'/></testsuite>");
    site.replace("shop/pom.xml", "1.8", "1.5");
    let report = site.judged("shop --to 17", "untested");
    assert_eq!((&report["from"], &report["tests"]["passed_before"]), (&json!(5), &json!(0)));
}

#[test]
fn a_lost_test_fails_the_run_which_says_what_is_left_and_applies_nothing() {
    let site = Site::with_tests(&format!(
        "{PASSES} @Test public void old() {{ assertEquals(\"<b>\", \"1.8\", System.getProperty(\"java.specification.version\")); }}"
    ));
    let untouched = files(&site.path("shop"));
    let report = site.judged("shop --to 17 --apply", "failed");
    assert_eq!((&report["tests"]["lost"], &report["stopped"]), (&json!(["PriceTest#old"]), &json!("no rule applies")));
    assert_eq!(each(&report["problems"], "kind"), ["test"]);
    assert_eq!(report["attempts"][0]["fingerprint"], report["attempts"][1]["fingerprint"]);
    assert!(site.read("out/report.html").contains("&lt;b&gt;") && !site.read("out/report.html").contains("<b>"));
    assert_eq!(files(&site.path("shop")), untouched);
}

#[test]
fn apply_refuses_a_file_that_was_edited_during_the_run() {
    let site = Site::with_tests(PASSES);
    let mut child = site.command("shop --to 17 --out out --apply").spawn().unwrap();
    wait_for(&mut child, "clarity");
    site.replace("shop/pom.xml", "</project>", "<!-- mine --></project>");
    let edited = files(&site.path("shop"));
    Ran::from(child.wait_with_output().unwrap()).assert(2, "pom.xml was edited during the run, so nothing was applied");
    assert_eq!(files(&site.path("shop")), edited);
    assert_eq!(site.report()["applied"], false);
}

#[test]
fn a_project_on_11_is_built_on_11_and_the_out_folder_stays_outside_it() {
    let site = Site::with_tests("@Test public void passes() { var cents = Price.cents(); assertEquals(450, cents); }");
    site.pom(&format!(
        "<properties><maven.compiler.release>11</maven.compiler.release></properties>{}",
        dependencies(JUNIT)
    ));
    let untouched = files(&site.path("shop"));
    Ran::from(site.command(". --to 21").current_dir(site.path("shop")).output().unwrap()).assert(0, "builds on JDK 11");
    assert!(
        site.read("reode-out/shop-21/patch.diff")
            .contains("+<properties><maven.compiler.release>21</maven.compiler.release></properties>")
    );
    assert_eq!(files(&site.path("shop")), untouched);
}

#[test]
fn the_projects_code_gets_no_key_no_file_and_no_port_of_the_hosts() {
    let (site, server) = (Site::with_tests(""), TcpListener::bind("127.0.0.1:0").unwrap());
    site.write("settings.xml", "<settings><servers><server><id>s</id><username>u</username><password>hunter2</password></server></servers></settings>");
    site.tests(&format!(
        r#"@Test public void key() {{ System.out.println(System.getenv() + " " + System.getProperties()); assertNull(System.getenv("OPENAI_API_KEY")); }}
        @Test public void file() {{ assertFalse(new java.io.File("{}").exists()); }}
        @Test(expected = java.net.ConnectException.class) public void port() throws Exception {{ new java.net.Socket("127.0.0.1", {}); }}"#,
        site.path("settings.xml").display(),
        server.local_addr().unwrap().port()
    ));
    Ran::from(
        site.command("shop --to 17 --out out --settings settings.xml")
            .env("OPENAI_API_KEY", "hunter2")
            .output()
            .unwrap(),
    )
    .assert(0, "3 passed before, 3 after");
    assert!(files(&site.path("out")).values().all(|bytes| !String::from_utf8_lossy(bytes).contains("hunter2")));
}

#[test]
fn a_build_can_ask_git_for_its_origin_and_gets_no_token() {
    let site = Site::with_tests(
        r#"@Test public void origin() throws Exception {
            Process git = new ProcessBuilder("git", "remote", "get-url", "origin").start();
            assertEquals("https://git.test/shop", new java.util.Scanner(git.getInputStream()).nextLine());
        }"#,
    );
    site.commit("shop");
    site.git("shop", "remote add origin https://ann:hunter2@git.test/shop");
    assert_eq!(site.judged("shop --to 17", "verified")["tests"]["passed_after"], 1);
}

#[test]
fn with_an_external_boundary_the_report_claims_less() {
    let site = Site::with_tests(PASSES);
    let report = site.judged("shop --to 17 --sandbox external", "verified");
    assert_eq!(report["sandbox"].as_array().unwrap().len(), 3);
}

/// Only Maven can tell that this profile is active, and without it almost nothing resolves.
#[test]
fn an_unclear_project_is_analysed_again_with_mavens_help() {
    let site = Site::with_tests(PASSES);
    let versions = "<v.junit>4.13.2</v.junit><v.lombok>1.16.20</v.lombok><v.slf4j>1.7.36</v.slf4j><v.io>2.11.0</v.io><level>1.8</level>";
    let libraries = "junit:junit:${v.junit} org.projectlombok:lombok:${v.lombok} org.slf4j:slf4j-api:${v.slf4j} commons-io:commons-io:${v.io}";
    let profile = format!(
        "<profile><id>any</id><activation><property><name>java.vendor</name></property></activation><properties>{versions}</properties></profile>"
    );
    site.pom(&format!(
        "{}{}<profiles>{profile}</profiles>",
        JAVA_8.replace("1.8", "${level}"),
        dependencies(libraries)
    ));
    let report = site.judged("shop --to 17", "verified");
    assert_eq!((&report["clarity"], each(&report["risks"], "rule")), (&json!(1.0), vec!["lombok"]));
    assert!(site.read("out/analysis.log").contains("Effective POM"));
}
