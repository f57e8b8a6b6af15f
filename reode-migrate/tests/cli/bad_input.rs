use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use crate::support::{Ran, Site, coordinates};

#[test]
fn a_folder_without_a_maven_project_is_refused() {
    let site = Site::empty();
    site.run("shop --to 17").assert(2, "shop: No such file");
    site.write("shop/README", "");
    site.run("shop --to 17").assert(2, "has no pom.xml");
    site.write("shop/build.gradle.kts", "");
    site.run("shop --to 17").assert(2, "is a Gradle project");
    assert!(!site.path("reode-out").exists());
}

#[test]
fn broken_xml_is_refused_with_its_file_and_line() {
    let site = Site::sample();
    site.copy("shop", "good");
    site.replace("shop/pricing/pom.xml", "</parent>", "</parents>");
    site.run("shop --to 17").assert(2, "pricing/pom.xml is not well-formed XML: line 9");
    site.run("verify good shop --to 17").assert(2, "pricing/pom.xml is not well-formed XML: line 9");
}

#[test]
fn a_target_must_be_known_and_not_below_the_level() {
    let site = Site::with_tests("");
    site.run("shop --to 19").assert(2, "Java 19 is not a known target");
    site.run("shop --to 11 --jakarta").assert(2, "--jakarta needs Java 17");
    site.run("shop").assert(2, "--to");
    site.run("verify shop --to 17").assert(2, "<AFTER>");
    site.replace("shop/pom.xml", "1.8", "17");
    site.run("shop --to 11").assert(2, "on Java 17 already");
    site.replace("shop/pom.xml", "17", "22");
    site.run("shop --to 25").assert(2, "only projects on Java 5 to 21");
}

#[test]
fn a_project_that_does_not_build_gets_no_verdict_and_loses_an_old_one() {
    let site = Site::with_tests("");
    site.replace("shop/src/main/java/Price.java", "450", "missing");
    site.write("out/report.json", "{\"verdict\": \"verified\"}");
    site.write("out/notes.txt", "mine");
    site.run("shop --to 17 --out out").assert(2, "does not build on its own JDK (8), so there is nothing to compare with:\n  src/main/java/Price.java:1: cannot find symbol");
    assert!(!site.path("out/report.json").exists() && site.path("out/notes.txt").exists());
}

#[test]
fn tests_that_leave_no_reports_get_no_verdict() {
    let site = Site::with_tests("@Test public void fails() { fail(); }");
    let silent = "<configuration><reportsDirectory>/tmp/elsewhere</reportsDirectory></configuration>";
    site.replace(
        "shop/pom.xml",
        "</project>",
        &format!(
            "<build><plugins><plugin>{}{silent}</plugin></plugins></build></project>",
            coordinates("org.apache.maven.plugins:maven-surefire-plugin:3.2.5")
        ),
    );
    site.run("shop --to 17").assert(2, "tests ran but wrote no XML reports");
}

#[test]
fn an_out_folder_may_not_mix_with_the_projects_files() {
    let site = Site::with_tests("");
    site.run("shop --to 17 --out shop").assert(2, "would mix with the project's files");
    site.run("shop --to 17 --out shop/src").assert(2, "would mix with the project's files");
}

#[test]
fn a_repository_that_cannot_be_reached_is_named() {
    let site = Site::with_tests("");
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    std::thread::spawn(move || server.incoming().for_each(drop));
    site.write("settings.xml", format!("<settings><mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>http://{address}/repo</url></mirror></mirrors></settings>"));
    Ran::from(site.command("shop --to 17 --settings settings.xml").output().unwrap()).assert(2, &address.to_string());
}

#[test]
fn a_repository_of_the_projects_at_a_private_address_needs_allow_host() {
    let site = Site::with_tests("");
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, requests)) = (server.local_addr().unwrap(), mpsc::channel());
    std::thread::spawn(move || {
        for mut stream in server.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
            let pom = format!(
                "<project><modelVersion>4.0.0</modelVersion>{}<packaging>pom</packaging></project>",
                coordinates("reode.test:parent:1")
            );
            let (status, body) = if head.contains("/parent-1.pom HTTP") { (200, pom.as_str()) } else { (404, "") };
            sender.send(head).ok();
            write!(stream, "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
                .ok();
        }
    });
    let repository =
        format!("<repositories><repository><id>corp</id><url>http://{address}/repo</url></repository></repositories>");
    site.replace(
        "shop/pom.xml",
        "</project>",
        &format!("<parent>{}</parent>{repository}</project>", coordinates("reode.test:parent:1")),
    );
    site.write("settings.xml", "<settings><servers><server><id>corp</id><username>u</username><password>p</password></server></servers></settings>");

    let refused = site.run("shop --to 17 --settings settings.xml");
    refused.assert(2, "--allow-host");
    refused.assert(2, "(the mirror)");
    assert_eq!(requests.try_iter().count(), 0);
    site.judged(&format!("shop --to 17 --settings settings.xml --allow-host {address}"), "untested");
    assert!(requests.try_iter().all(|head| !head.to_lowercase().contains("authorization")));
}
