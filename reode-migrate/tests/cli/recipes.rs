use serde_json::json;

use crate::support::{Site, each};

const PASSES: &str = "@Test public void passes() { assertEquals(450, Price.cents()); }";

#[test]
fn openrewrite_runs_before_the_rules_and_coverage_is_measured() {
    let site = Site::with_tests(PASSES);
    site.replace("shop/src/main/java/Price.java", "450", "new Integer(450)");
    site.run("shop --to 22 --openrewrite --dry-run")
        .assert(0, "1. openrewrite: OpenRewrite runs org.openrewrite.java.migrate.UpgradeToJava21.");
    let report = site.judged("shop --to 22 --openrewrite", "verified");
    assert_eq!(each(&report["changes"], "rule")[..2], ["openrewrite", "java-level"]);
    assert!(site.read("out/patch.diff").contains("Integer.valueOf(450)"));
    assert_eq!(report["coverage"], json!({"before": {"covered": 1, "total": 1}, "after": {"covered": 1, "total": 1}}));
}

#[test]
fn a_recipe_that_makes_coverage_fall_is_rejected() {
    let site = Site::with_tests(PASSES);
    site.write(
        "shop/rewrite.yml",
        "type: specs.openrewrite.org/v1beta/recipe
name: own.AddCode
displayName: Add code
description: Adds a class that no test runs.
recipeList:
  - org.openrewrite.text.CreateTextFile:
      relativeFileName: src/main/java/Idle.java
      fileContents: class Idle {}
",
    );
    let report = site.judged("shop --to 17 --recipe own.AddCode", "rejected");
    let violation = &report["violations"][0];
    assert_eq!((&violation["rule"], &violation["file"]), (&json!("coverage-fell"), &json!("src/main/java/Idle.java")));
    assert_eq!(violation["message"], "line coverage fell from 100.0% to 50.0%");
    site.run("shop --to 17 --recipe a:b").assert(2, "a recipe is NAME or GROUP:ARTIFACT:VERSION:NAME");
}
