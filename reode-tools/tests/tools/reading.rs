//! `read_file`, `search` and `list_files`.

use std::fs;

use serde_json::json;

use crate::support::{Site, call, refused};

#[tokio::test]
async fn read_file_gives_a_range_of_numbered_lines_and_a_long_file_in_parts() {
    let site = Site::new();
    site.write("project/a", &format!("\u{feff}{}", (1..=2500).map(|n| format!("L{n}\r\n")).collect::<String>()));
    let tools = site.files().tools();
    let read =
        |start: u32, end: u32| call(&tools, "read_file", json!({"path": "a", "start_line": start, "end_line": end}));
    assert_eq!(read(1, 2).await.unwrap(), "1\tL1\n2\tL2\n");
    assert_eq!(read(2500, 9999).await.unwrap(), "2500\tL2500\n");
    refused(read(2501, 9999).await, "1 to 2500");
    refused(read(0, 1).await, "start_line");
    let whole = call(&tools, "read_file", json!({"path": "a"})).await.unwrap();
    assert!(whole.ends_with("2000\tL2000\n[The file has 2500 lines. Go on with start_line 2001.]"));
}

#[tokio::test]
async fn search_and_list_skip_what_git_does_unless_asked() {
    let site = Site::new();
    site.write("project/.gitignore", "\u{feff}target/\r\n*.log\r\n");
    site.write("project/src/.gitignore", "!keep.log\n/local");
    for path in [".git/x", ".ci/run", "target/out", "src/a.rs", "src/keep.log", "src/x.log", "src/local", "local"] {
        site.write(&format!("project/{path}"), "one\r\nNeedle(\r\n");
    }
    let tools = site.files().tools();
    for (arguments, expected) in [
        (json!({}), ".ci/run\n.gitignore\nlocal\nsrc/.gitignore\nsrc/a.rs\nsrc/keep.log"),
        (json!({"path": "src", "glob": "*.{log,rs}"}), "src/a.rs\nsrc/keep.log"),
        (json!({"glob": "src/**/*.rs"}), "src/a.rs"),
        (json!({"path": "target"}), "target/out"),
    ] {
        assert_eq!(call(&tools, "list_files", arguments).await.unwrap(), expected);
    }
    for (arguments, expected) in [
        (json!({"pattern": r"^Needle\($", "path": "src"}), "src/a.rs:2:Needle(\nsrc/keep.log:2:Needle("),
        (json!({"pattern": "needle(", "literal": true, "ignore_case": true, "glob": "*.rs"}), "src/a.rs:2:Needle("),
        (json!({"pattern": "one", "path": "target/out"}), "target/out:1:one"),
        (json!({"pattern": "needle"}), "[No matches.]"),
    ] {
        assert_eq!(call(&tools, "search", arguments).await.unwrap(), expected);
    }
    refused(call(&tools, "search", json!({"pattern": "("})).await, "set `literal`");
    refused(call(&tools, "list_files", json!({"glob": "{a"})).await, "glob");
    refused(call(&tools, "list_files", json!({"path": "nowhere"})).await, "No such file");
}

#[tokio::test]
async fn search_reads_the_named_encoding_and_a_marked_file_as_marked() {
    let site = Site::new();
    fs::write(site.project.join("a"), b"x \xD6\xD0\xCE\xC4\n").unwrap();
    site.write("project/b", "\u{feff}中文");
    let tools = site.files().encoding("GBK").unwrap().tools();
    assert_eq!(call(&tools, "search", json!({"pattern": "中文"})).await.unwrap(), "a:1:x 中文\nb:1:中文");
}

#[tokio::test]
async fn many_matches_give_the_first_ones_and_a_long_line_the_part_that_matches() {
    let site = Site::new();
    for file in 10..40 {
        site.write(&format!("project/{file}"), &"hit\n".repeat(150));
    }
    site.write("project/long", &format!("{0}needle{0}", "완".repeat(5000)));
    let tools = site.files().tools();
    let found = call(&tools, "search", json!({"pattern": "hit"})).await.unwrap();
    assert!(found.starts_with("10:1:hit\n") && found.contains("\n11:50:hit\n[These are the first 200 matches."));
    let found = call(&tools, "search", json!({"pattern": "needle"})).await.unwrap();
    assert!(found.contains("완needle완") && found.len() < 1000, "{found}");
}

#[tokio::test]
async fn what_cannot_be_searched_is_reported() {
    let site = Site::new();
    site.write(&format!("project/{}x", "d/".repeat(101)), "needle");
    let found = call(&site.files().tools(), "search", json!({"pattern": "needle"})).await.unwrap();
    assert!(found.contains("1 could not be read") && found.contains("100 folders deep"), "{found}");
}

#[test]
fn the_largest_limit_is_no_limit() {
    let site = Site::new();
    site.write("project/a", "whole");
    assert_eq!(site.files().read("a", u64::MAX).unwrap(), b"whole");
}
