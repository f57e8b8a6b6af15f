use serde_json::json;

use crate::rot::{asks, server};
use crate::support::{JAVA_8, JUNIT, Site, coordinates, dependencies};

#[test]
fn a_flaky_test_is_run_again_before_it_counts_as_lost() {
    let host = format!("127.0.0.1:{}", server(&[200, 500]));
    let site = Site::with_tests(&asks("asks", &host));
    let report = site.judged(&format!("shop --to 17 --allow-host {host}"), "verified");
    assert_eq!((&report["flaky_tests"], &report["attempts"][0]["problems"]), (&json!(["PriceTest#asks"]), &json!(1)));
}

/// Each failure hides the next, so whole builds alone would take three.
#[test]
fn only_the_module_that_failed_is_rebuilt_while_fixing() {
    let site = Site::with_tests(
        r#"@Test public void pries() throws Exception {
            String.class.getDeclaredField("hash").setAccessible(true);
            java.util.ArrayList.class.getDeclaredField("size").setAccessible(true);
        }"#,
    );
    site.copy("shop/src", "shop/a/src");
    let (mut modules, parent) = (String::new(), coordinates("own:shop:1"));
    for name in ["a", "b", "c", "d"] {
        let body =
            format!("<modelVersion>4.0.0</modelVersion><parent>{parent}</parent><artifactId>{name}</artifactId>");
        site.write(&format!("shop/{name}/pom.xml"), format!("<project>{body}</project>"));
        modules += &format!("<module>{name}</module>");
    }
    site.pom(&format!("<packaging>pom</packaging><modules>{modules}</modules>{JAVA_8}{}", dependencies(JUNIT)));
    site.run("shop --to 17 --out out").assert(0, "rebuilt only what failed, in 1 module");
    assert_eq!(site.report()["attempts"].as_array().unwrap().len(), 2);
    assert!(site.read("out/attempt-2.log").contains("Building d"), "the proof is of the whole project");
}
