use std::net::TcpListener;

use crate::support::{Ran, Site};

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
