use std::collections::BTreeMap;
use std::process::Command;

use serde_json::Value;

/// Each library may depend on these siblings, and none on `reode-migrate`.
#[test]
fn crates_depend_on_each_other_only_as_designed() {
    let allowed = BTreeMap::from([
        ("reode-graph", vec![]),
        ("reode-llm", vec![]),
        ("reode-tools", vec!["reode-llm"]),
        ("reode-judge", vec!["reode-llm"]),
        ("reode-harness", vec!["reode-graph", "reode-llm", "reode-tools", "reode-judge"]),
    ]);
    let metadata =
        Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--format-version", "1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let mut checked = 0;
    for package in metadata["packages"].as_array().unwrap() {
        let Some((name, allowed)) = allowed.get_key_value(package["name"].as_str().unwrap()) else { continue };
        for dependency in
            package["dependencies"].as_array().unwrap().iter().filter(|dependency| dependency["path"].is_string())
        {
            let sibling = dependency["name"].as_str().unwrap();
            assert!(sibling == *name || allowed.contains(&sibling), "{name} depends on {sibling}");
            let has_http = dependency["uses_default_features"] == true
                || dependency["features"].as_array().unwrap().contains(&"http".into());
            assert!(
                sibling != "reode-llm" || !has_http || ["reode-llm", "reode-harness"].contains(name),
                "{name} needs no HTTP"
            );
        }
        checked += 1;
    }
    assert!(checked >= 4);
}
