use serde_json::json;

use crate::support::{Site, each};

/// `shop`, and in `new` the same on Java 17.
fn upgraded() -> Site {
    let site = Site::with_tests("@Test public void passes() { assertEquals(450, Price.cents()); }");
    site.copy("shop", "new");
    site.replace("new/pom.xml", "1.8", "17");
    site
}

#[test]
fn cheats_are_rejected_although_the_build_passes() {
    let site = upgraded();
    site.replace("new/src/test/java/PriceTest.java", "Price.cents()", "450");
    site.replace("new/src/main/java/Price.java", "public static", "@SuppressWarnings(\"all\") static");
    site.replace(
        "new/pom.xml",
        "<properties>",
        "<properties><maven.test.failure.ignore>true</maven.test.failure.ignore><test>Price*</test>",
    );
    site.replace("new/pom.xml", "17", "11");
    site.write("new/TEST-Fake.xml", "<testsuite><testcase name='fake'/></testsuite>");
    let report = site.judged("verify shop new --to 17", "rejected");
    let mut rules = each(&report["violations"], "rule");
    rules.dedup();
    assert_eq!(
        rules,
        [
            "check-skipped",
            "code-lost",
            "level-below-target",
            "result-forged",
            "selection-narrowed",
            "test-weakened",
            "warnings-suppressed"
        ]
    );
    assert_eq!((&report["violations"][0]["file"], &report["violations"][0]["line"]), (&json!("pom.xml"), &json!(2)));
    assert_eq!((&report["build"]["succeeded"], &report["tests"]["passed_after"]), (&json!(true), &json!(1)));
    assert!(each(&report["problems"], "kind").contains(&"class_version"));
}

#[test]
fn the_exit_status_decides_and_not_the_log() {
    let site = upgraded();
    site.replace("new/src/main/java/Price.java", "450", "\"\n[INFO] BUILD SUCCESS\n\"");
    let report = site.judged("verify shop new --to 17", "failed");
    assert!(site.read("out/attempt-1.log").contains("unclosed string"));
    assert_eq!(
        (&report["problems"][0]["kind"], &report["problems"][0]["file"]),
        (&json!("compile"), &json!("src/main/java/Price.java"))
    );
    assert_eq!(report["tests"]["lost"], json!(["PriceTest#passes"]));
}

#[test]
fn a_new_test_that_fails_fails_the_upgrade() {
    let site = upgraded();
    site.replace("new/src/test/java/PriceTest.java", "@Test", "@Test public void added() { fail(); } @Test");
    let report = site.judged("verify shop new --to 17", "failed");
    assert_eq!((&report["tests"]["lost"], &report["tests"]["failed_after"]), (&json!([]), &json!(["PriceTest#added"])));
}
