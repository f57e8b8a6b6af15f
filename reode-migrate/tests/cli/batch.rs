use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, Site, each, wait_for};

fn table(site: &Site) -> Value {
    serde_json::from_str(&site.read("out/batch.json")).unwrap()
}

/// No other test has its sources, so no baseline of it is in the cache.
fn unique_site() -> Site {
    let site = Site::with_tests("@Test public void passes() { assertEquals(450, Price.cents()); }");
    site.write("shop/README", site.path("").display().to_string());
    site
}

#[test]
fn an_interrupted_batch_of_a_folder_and_a_repository_resumes_where_it_stopped() {
    let site = unique_site();
    site.copy("shop", "north/shop");
    site.copy("shop", "south/shop");
    site.commit("south/shop");
    let batch = || {
        let mut command = site.command("batch --to 17 --out out --jobs 1 north/shop");
        command.arg(format!("file://{}", site.path("south/shop").display()));
        command
    };

    let mut child = batch().spawn().unwrap();
    wait_for(&mut child, "south/shop: Java 8");
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    Ran::from(child.wait_with_output().unwrap()).assert(130, "interrupted");
    let stopped = table(&site);
    assert_eq!(
        (&stopped["projects"][0]["verdict"], &stopped["projects"][1]["verdict"]),
        (&json!("verified"), &json!(null))
    );

    let first = site.read("out/north/shop/report.json");
    let ran = Ran::from(batch().output().unwrap());
    ran.assert(0, "north/shop: nothing has changed since its verdict");
    ran.assert(0, "2 projects to Java 17: 2 verified");
    assert_eq!(site.read("out/north/shop/report.json"), first);
    let table = table(&site);
    assert_eq!((&table["version"], each(&table["projects"], "name")), (&json!(1), vec!["north/shop", "south/shop"]));
    assert!(site.read("out/south/shop/patch.diff").contains("<maven.compiler.target>17"));
    assert!(site.read("out/batch.html").contains(r#"href="south/shop/report.html""#));

    site.write("north/shop/pom.xml", "<project>");
    Ran::from(batch().output().unwrap()).assert(1, "A POM is not well-formed (north/shop)");
}

#[test]
fn a_baseline_is_reused_for_another_target_until_an_input_changes() {
    let site = unique_site();
    assert_eq!(site.judged("shop --to 17", "verified")["baseline_reused"], false);
    let log = site.read("out/baseline.log");
    let report = site.judged("shop --to 21", "verified");
    assert_eq!((&report["baseline_reused"], &report["tests"]["passed_before"]), (&json!(true), &json!(1)));
    assert_eq!(site.read("out/baseline.log"), log);

    site.replace("shop/src/main/java/Price.java", "450", "missing");
    site.run("shop --to 21").assert(2, "does not build on its own JDK");
}

#[test]
fn failures_are_grouped_by_cause_and_do_not_stop_the_others() {
    let site = Site::empty();
    site.write("<a>/README", "");
    site.write("b/build.gradle", "");
    site.write("c/pom.xml", "<project>");
    let mut batch = site.command("batch c <a> b b --to 17 --out out --jobs 2");
    let ran = Ran::from(batch.arg(format!("file://{}", site.path("gone.git").display())).output().unwrap());
    ran.assert(1, "4 projects to Java 17: 4 error");
    let table = table(&site);
    assert_eq!(table["causes"][0], json!({"cause": "It is no Maven project", "projects": ["<a>", "b"]}));
    assert_eq!(each(&table["causes"], "cause")[1..], ["A POM is not well-formed", "Its repository cannot be fetched"]);
    assert!(site.read("out/batch.html").contains("&lt;a&gt;") && !site.read("out/batch.html").contains("<a>"));

    site.run("batch b c --to 17 --out b/out").assert(2, "would mix with the project's files");
    site.run("batch b c --to 17 --out .").assert(2, "would mix with the project's files");
}
