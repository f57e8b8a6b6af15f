//! The move to Spring Boot 3, on a sample whose tests ask for the behaviour that has to stay.

use std::path::Path;

use crate::support::*;

#[test]
fn a_boot_1_application_moves_to_25_and_behaves_as_before() {
    let site = Site::empty();
    for (path, bytes) in files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/legacy-portal")) {
        site.write(&format!("shop/{path}"), bytes);
    }
    let report = site.judged("shop --to 25", "verified");
    assert_eq!(report["tests"]["passed_after"], 7);
    assert_eq!(report["attempts"].as_array().unwrap().len(), 1, "the plan foresaw everything");
    let patch = site.read("out/patch.diff");
    assert!(patch.contains("+import jakarta.persistence.Entity;") && !patch.contains("src/test/"), "{patch}");
}
