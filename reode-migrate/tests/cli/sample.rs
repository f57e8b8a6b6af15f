use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::json;

use crate::support::{PROGRAM, Ran, Site, each, files};

fn assert_upgrades(target: u32) {
    let site = Site::sample();
    let untouched = files(&site.path("shop"));
    let report = site.judged(&format!("shop --to {target}"), "verified");
    assert_eq!(
        report["tests"],
        json!({"passed_before": 4, "passed_after": 4, "lost": [], "failed_before": [], "failed_after": []})
    );
    assert_eq!(report["classes"], json!({target.to_string(): 6}));
    assert_eq!((&report["baseline"]["jdk"], &report["build"]["jdk"]), (&json!(8), &json!(target)));
    assert_eq!(report["attempts"].as_array().unwrap().len(), 1, "the plan foresees everything");
    assert_eq!(files(&site.path("shop")), untouched);
}

#[test]
fn it_reaches_11() {
    assert_upgrades(11);
}

#[test]
fn it_reaches_17() {
    assert_upgrades(17);
}

#[test]
fn it_reaches_22() {
    assert_upgrades(22);
}

#[test]
fn it_reaches_25() {
    assert_upgrades(25);
}

/// Root becomes `nobody` for this. The user has an empty home, so JDKs, Maven and bubblewrap are installed.
#[test]
fn it_reaches_21_for_a_new_user_who_is_not_root() {
    let site = Site::sample();
    fs::set_permissions(site.path(""), Permissions::from_mode(0o755)).unwrap();
    assert!(Command::new("install").arg(PROGRAM).arg(site.path("program")).status().unwrap().success());
    let mut command = Command::new(site.path("program"));
    command.args(["shop", "--to", "21"]).current_dir(site.path(""));
    command.env("HOME", site.path("")).env("PATH", "/usr/bin:/bin");
    for name in ["REODE_CACHE", "XDG_CACHE_HOME", "JAVA_HOME", "MAVEN_HOME", "M2_HOME"] {
        command.env_remove(name);
    }
    if site.path("").metadata().unwrap().uid() == 0 {
        chown(site.path(""), Some(65534), Some(65534)).unwrap();
        command.uid(65534).gid(65534);
    }
    Ran::from(command.output().unwrap()).assert(0, "verified: Java 8 → 21");

    let written: Vec<_> = files(&site.path("reode-out/shop-21")).into_keys().collect();
    assert_eq!(written, ["attempt-1.log", "baseline.log", "patch.diff", "report.html", "report.json"]);
    let report: serde_json::Value = serde_json::from_str(&site.read("reode-out/shop-21/report.json")).unwrap();
    assert_eq!((&report["version"], &report["cost_usd"], &report["violations"]), (&json!(1), &json!(0.0), &json!([])));
    assert_eq!(report["attempts"][0].get("model"), Some(&json!(null)));
    assert!(each(&report["risks"], "rule").contains(&"lombok") && each(&report["risks"], "rule").contains(&"jaxb"));
    assert!(report["sandbox"].as_array().unwrap().len() > 3);
    let page = site.read("reode-out/shop-21/report.html");
    each(&report["changes"], "rule").iter().for_each(|rule| assert!(page.contains(rule), "{rule}"));
    assert!(page.contains("+    &lt;java.version&gt;21") && !page.contains("src=") && !page.contains("<link"));
}

#[test]
fn a_dry_run_prints_the_plan_and_writes_nothing() {
    let site = Site::sample();
    let untouched = files(&site.path(""));
    let ran = site.run("shop --to 21 --dry-run");
    ran.assert(0, "pom.xml:33: org.projectlombok:lombok:1.16.20 is below 1.18.30");
    ran.assert(0, "  1. java-level: Compile for Java 21.\n       pom.xml\n  2. lombok: ");
    assert_eq!(files(&site.path("")), untouched);
}

/// The same upgrade, of the sample as Windows saves it: by `--apply`, by `git apply`, and then held to `verify`.
#[test]
fn the_patch_keeps_line_ends_and_encodings() {
    let site = Site::sample();
    let resave = |path: &str, text: String| -> Vec<u8> {
        let text = text.replace('\n', "\r\n");
        match path {
            "pom.xml" => encoding_rs::GBK
                .encode(&text.replace("encoding=\"UTF-8\"", "encoding=\"GBK\"").replace("servers'", "服务器"))
                .0
                .into(),
            "catalog/pom.xml" => format!("\u{FEFF}{text}").into(),
            _ => text.into(),
        }
    };
    for path in files(&site.path("shop")).keys() {
        site.write(&format!("shop/{path}"), resave(path, site.read(&format!("shop/{path}"))));
    }
    site.copy("shop", "before");
    site.copy("shop", "by-git");
    assert_eq!(site.judged("shop --to 21 --apply", "verified")["applied"], true);

    let upgraded = files(&site.path("shop"));
    assert!(upgraded.values().all(|bytes| bytes.windows(2).all(|pair| pair[1] != b'\n' || pair[0] == b'\r')));
    assert!(
        encoding_rs::GBK
            .decode(&upgraded["pom.xml"])
            .0
            .contains("<java.version>21</java.version> <!-- The 服务器 JDK. -->")
    );
    assert!(upgraded["catalog/pom.xml"].starts_with(b"\xEF\xBB\xBF<?xml"));
    site.git("by-git", "apply ../out/patch.diff");
    assert_eq!(files(&site.path("by-git")), upgraded);
    site.judged("verify before shop --to 21", "verified");
}
