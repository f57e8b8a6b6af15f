use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::support::{JAVA_8, JUNIT, Site, coordinates, dependencies, each};

const PASSES: &str = "@Test public void passes() { assertEquals(450, Price.cents()); }";

fn plugin(artifact: &str, body: &str) -> String {
    let artifact = coordinates(&format!("org.apache.maven.plugins:{artifact}"));
    format!("<build><plugins><plugin>{artifact}{body}</plugin></plugins></build>")
}

/// Answers the requests with these statuses, and all later ones with 200. Gives its port.
pub fn server(statuses: &'static [u16]) -> u16 {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for (mut client, status) in
            server.incoming().map(Result::unwrap).zip(statuses.iter().chain([200].iter().cycle()))
        {
            BufReader::new(&client).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).for_each(drop);
            write!(client, "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: 0\r\n\r\n").unwrap();
        }
    });
    port
}

/// A test that passes if `host` answers with 200.
pub fn asks(name: &str, host: &str) -> String {
    format!(
        r#"@Test public void {name}() throws Exception {{ new java.net.URL("http://{host}/").openStream().close(); }}"#
    )
}

#[test]
fn an_unpinned_plugin_that_has_moved_on_is_pinned_for_the_baseline_and_in_the_patch() {
    let site = Site::with_tests(PASSES);
    let filtered = "<resource><directory>src/main/resources</directory><filtering>true</filtering></resource>";
    site.replace("shop/pom.xml", "</project>", &format!("<build><resources>{filtered}</resources></build></project>"));
    site.write("shop/src/main/resources/menu.txt", b"caf\xE9 au lait");
    let report = site.judged("shop --to 17 --fresh", "verified");
    assert_eq!(each(&report["changes"], "rule")[0], "pin-plugin");
    assert!(site.read("out/patch.diff").contains("<version>2.6</version>"));
}

#[test]
#[ignore = "needs Maven 3.10 on the machine"]
fn the_proof_is_on_maven_3_10_unless_that_refuses_the_untouched_project() {
    let site = Site::with_tests(PASSES);
    let is_on_3_10 = || {
        let report = site.judged("shop --to 17 --fresh", "verified");
        let logs = ["baseline", "attempt-1"].map(|log| site.read(&format!("out/{log}.log")));
        // What 3.9 warns of, 3.10 refuses.
        assert_eq!(logs.map(|log| log.contains("must be unique")), [report["needs_older_maven"] == true; 2]);
        assert_eq!(site.read("out/report.html").contains("Maven 3.9"), report["needs_older_maven"]);
        report["needs_older_maven"] == false
    };
    assert!(is_on_3_10());
    site.replace("shop/pom.xml", "</project>", &format!("{}</project>", plugin("maven-jar-plugin:3.4.2", "")));
    site.replace("shop/pom.xml", "</plugin>", "</plugin><plugin><artifactId>maven-jar-plugin</artifactId></plugin>");
    assert!(!is_on_3_10());
}

#[test]
fn a_goal_that_already_fails_after_the_tests_is_reported_stays_and_holds_up_no_module() {
    let site = Site::with_tests(PASSES);
    let fails = |phase: &str| {
        let execution = format!(
            "<executions><execution><phase>{phase}</phase><goals><goal>enforce</goal></goals>
             <configuration><rules><alwaysFail/></rules></configuration></execution></executions>"
        );
        let plugin = plugin("maven-enforcer-plugin:3.5.0", &execution);
        site.pom(&format!(
            "<packaging>pom</packaging><modules><module>a</module></modules>{JAVA_8}{}{plugin}",
            dependencies(JUNIT)
        ));
    };
    site.copy("shop/src", "shop/a/src");
    let parent = coordinates("own:shop:1");
    site.write(
        "shop/a/pom.xml",
        format!(
            "<project><modelVersion>4.0.0</modelVersion><parent>{parent}</parent><artifactId>a</artifactId></project>"
        ),
    );
    fails("verify");
    let report = site.judged("shop --to 17 --fresh", "verified");
    assert_eq!(each(&report["failing_goals"], "file"), ["pom.xml", "a/pom.xml"]);
    assert_eq!(each(&report["changes"], "rule"), ["java-level"]);

    site.copy("shop", "new");
    site.replace("new/pom.xml", "1.8", "17");
    site.replace("new/a/src/main/java/Price.java", "450", "missing");
    assert_eq!(each(&site.judged("verify shop new --to 17", "failed")["problems"], "kind"), ["compile"]);

    fails("validate");
    site.run("shop --to 17").assert(2, "does not build on its own JDK");
}

#[test]
fn a_host_that_tests_need_is_named_and_allow_host_grants_only_that_one() {
    let port = server(&[]);
    let site = Site::with_tests(
        &(asks("api", &format!("api.localhost:{port}")) + &asks("ads", &format!("ads.localhost:{port}"))),
    );
    site.run("shop --to 17 --out out")
        .assert(0, "2 tests could not run without another host; to grant it, pass --allow-host");
    let report = site.report();
    assert_eq!(
        (&report["verdict"], &report["needed_hosts"]),
        (&json!("untested"), &json!(["ads.localhost", "api.localhost"]))
    );

    let report = site.judged("shop --to 17 --allow-host api.localhost", "verified");
    assert_eq!(
        (&report["tests"]["failed_after"], &report["tests_needing_hosts"]),
        (&json!(["PriceTest#ads"]), &json!(1))
    );
    assert_eq!(report["needed_hosts"], json!([format!("ads.localhost:{port}")]));
}

#[test]
fn a_build_that_looks_in_the_local_repository_by_itself_finds_its_libraries_there() {
    let jar = r#"System.getProperty("localRepository") + "/junit/junit/4.13.2/junit-4.13.2.jar""#;
    // The build that misses the jar is repeated, and must leave nothing behind for that.
    let is_first = r#"assertTrue(new java.io.File("left").createNewFile());"#;
    let site = Site::with_tests(&format!(
        "@Test public void reads() throws Exception {{ {is_first} new java.io.FileInputStream({jar}).close(); }}"
    ));
    assert_eq!(site.judged("shop --to 17 --fresh", "verified")["tests"]["passed_before"], 1);
}
