//! `worker` and `batch --temporal`. With the feature `temporal`, they run against a real server, which is installed
//! like a JDK.
#![cfg(test)]

#[cfg(feature = "temporal")]
mod batches;
#[cfg(feature = "temporal")]
mod cluster;
#[allow(dead_code, reason = "it serves the other test program too")]
#[path = "../cli/support.rs"]
mod support;

use std::process::Command;

#[test]
#[cfg(not(feature = "temporal"))]
fn without_the_feature_the_commands_say_how_to_get_it() {
    for command in ["worker", "batch shop --to 17"] {
        support::Site::empty().run(&format!("{command} --temporal 127.0.0.1:1")).assert(2, "--features temporal");
    }
}

#[test]
fn without_the_feature_no_temporal_crate_is_compiled() {
    let has_temporal = |features: &[&str]| {
        let mut tree = Command::new(env!("CARGO"));
        let tree = tree.args(["tree", "--workspace", "--locked", "--prefix", "none"]).args(features).output().unwrap();
        assert!(tree.status.success(), "{tree:?}");
        String::from_utf8_lossy(&tree.stdout).contains("temporalio")
    };
    assert!(!has_temporal(&[]));
    // Only then is it sure that they have been downloaded.
    assert!(!cfg!(feature = "temporal") || has_temporal(&["--features", "reode-migrate/temporal"]));
}
