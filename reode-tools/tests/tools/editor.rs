//! `str_replace_editor` changes what it is asked to, and no other byte.

use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::{Site, call, refused};

const EDITOR: &str = "str_replace_editor";

/// Reads and edits a file. A refused edit must leave it alone.
async fn edit(encoding: &str, content: &[u8], mut change: Value) -> Result<Vec<u8>, String> {
    let site = Site::new();
    let file = site.project.join("a b.txt");
    fs::write(&file, content).unwrap();
    let tools = site.files().encoding(encoding).unwrap().tools();
    let _ = call(&tools, "read_file", json!({"path": "a b.txt"})).await;
    change["path"] = "a b.txt".into();
    let result = call(&tools, EDITOR, change).await;
    let after = fs::read(&file).unwrap();
    assert!(result.is_ok() || after == content);
    assert_eq!(fs::read_dir(&site.project).unwrap().count(), 1);
    result.map(|_| after)
}

async fn utf8(content: &str, change: Value) -> Result<String, String> {
    edit("UTF-8", content.as_bytes(), change).await.map(|bytes| String::from_utf8(bytes).unwrap())
}

fn replace(old: &str, new: &str) -> Value {
    json!({"command": "str_replace", "old_str": old, "new_str": new})
}

#[tokio::test]
async fn either_line_ending_matches_and_new_lines_take_the_local_one() {
    for (file, old, new, expected) in [
        ("a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"),
        ("a\r\nb\r\n", "a\r\nb", "x\r\ny", "x\r\ny\r\n"),
        ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
        ("a\nb\r\nc\n", "b", "x\ny", "a\nx\r\ny\r\nc\n"),
        ("a\r\nb\nc\r\n", "a\nb\nc\n", "a\nx\nc\n", "a\r\nx\nc\r\n"),
        ("a\r\nb", "\nb", "", "a"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
    ] {
        assert_eq!(utf8(file, replace(old, new)).await.unwrap(), expected, "{file:?}");
    }
}

#[tokio::test]
async fn a_gbk_file_stays_gbk_and_a_trail_byte_is_no_match() {
    // 中文, then 丂 whose second byte is that of `@`.
    let file = b"\xD6\xD0\xCE\xC4 \x81\x40 @old\r\n";
    assert_eq!(edit("GBK", file, replace("@", "新")).await.unwrap(), b"\xD6\xD0\xCE\xC4 \x81\x40 \xD0\xC2old\r\n");
    assert!(edit("GBK", file, replace("old", "완")).await.unwrap_err().contains("GBK, cannot hold `완`"));
    // Two spellings of the euro sign, of which saving would keep one.
    assert!(edit("GBK", b"\x80 \xA2\xE3 old", replace("old", "new")).await.unwrap_err().contains("other bytes"));
}

#[tokio::test]
async fn a_lossy_decode_is_never_written_back() {
    let file = b"caf\xE9 old \xFC";
    let refusal = edit("UTF-8", file, replace("old", "new")).await.unwrap_err();
    assert!(refusal.contains("not UTF-8") && refusal.contains("setting `encoding`"), "{refusal}");
    assert_eq!(edit("ISO-8859-1", file, replace("old", "né")).await.unwrap(), b"caf\xE9 n\xE9 \xFC");
    assert!(edit("ISO-8859-1", file, replace("old", "€")).await.unwrap_err().contains("cannot hold"));
    assert!(Site::new().files().encoding("GKB").unwrap_err().to_string().contains("`GKB`"));
}

#[tokio::test]
async fn a_byte_order_mark_is_neither_removed_nor_added() {
    assert_eq!(utf8("\u{feff}old", replace("old", "new")).await.unwrap(), "\u{feff}new");
    assert_eq!(utf8("old", replace("old", "new")).await.unwrap(), "new");
    assert_eq!(edit("GBK", b"\xFF\xFEa\0b\0", replace("a", "é")).await.unwrap(), b"\xFF\xFE\xE9\0b\0");
    let insert = json!({"command": "insert", "insert_line": 0, "new_str": "top"});
    assert_eq!(utf8("\u{feff}a\r\n", insert).await.unwrap(), "\u{feff}top\r\na\r\n");
    let create = json!({"command": "create", "file_text": "x\ny\n"});
    assert_eq!(utf8("\u{feff}a\r\n", create).await.unwrap(), "\u{feff}x\r\ny\r\n");
}

#[tokio::test]
async fn a_match_must_be_unique_and_a_miss_shows_the_nearest_text() {
    refused(utf8("x\ny\nx\n", replace("x", "z")).await, "lines 1 and 3");
    refused(utf8("aaa", replace("aa", "b")).await, "more than once");
    refused(utf8("a\rb\r", replace("a\nb", "c")).await, "carriage return alone");
    assert_eq!(utf8("a\rb\r", replace("a\rb", "c\rd")).await.unwrap(), "c\rd\r");
    refused(utf8("a", replace("", "b")).await, "is empty");
    refused(utf8("a", json!({"old_str": "a"})).await, "needs `new_str`");
    let code = "fn one() {\n\tlet total = 1;\n}\nfn two() {\n\tlet total = price * count;\n}\n";
    let miss = replace("fn two() {\n    let total = price*count;", "");
    refused(utf8(code, miss).await, "nearest text is:\n4\tfn two() {\n5\t\tlet total = price * count;\n");
}

#[tokio::test]
async fn insert_adds_whole_lines() {
    let insert = |line: usize| json!({"command": "insert", "insert_line": line, "new_str": "x\n"});
    assert_eq!(utf8("a\nb", insert(1)).await.unwrap(), "a\nx\nb");
    assert_eq!(utf8("a\nb", insert(2)).await.unwrap(), "a\nb\nx");
    assert_eq!(utf8("", insert(0)).await.unwrap(), "x\n");
    refused(utf8("a\nb", insert(3)).await, "from 0 to 2");
}

#[tokio::test]
async fn a_file_must_have_been_read_as_it_now_is() {
    let site = Site::new();
    site.write("project/a", "one");
    let (tools, others) = (site.files().tools(), site.files().tools());
    let change = |old: &str, new: &str| json!({"path": "a", "old_str": old, "new_str": new});
    call(&others, "read_file", json!({"path": "a"})).await.unwrap();
    refused(call(&tools, EDITOR, change("one", "two")).await, "read it with read_file");
    refused(call(&tools, EDITOR, json!({"command": "create", "path": "a", "file_text": ""})).await, "read it");

    call(&tools, "read_file", json!({"path": "./a"})).await.unwrap();
    assert_eq!(call(&tools, EDITOR, change("one", "two")).await.unwrap(), "Edited a:\n1\ttwo\n");
    call(&tools, EDITOR, change("two", "three")).await.unwrap();
    refused(call(&others, EDITOR, change("e", "")).await, "has changed");
    assert_eq!(site.read("project/a"), "three");
}

#[tokio::test]
async fn create_makes_folders_and_uses_the_named_encoding() {
    let site = Site::new();
    let tools = site.files().encoding("gbk").unwrap().tools();
    call(&tools, EDITOR, json!({"command": "create", "path": "a/b/c.bat", "file_text": "新\r\n"})).await.unwrap();
    assert_eq!(fs::read(site.project.join("a/b/c.bat")).unwrap(), b"\xD0\xC2\r\n");
}

#[tokio::test]
async fn an_edit_keeps_the_mode_and_never_shows_a_reader_half_a_file() {
    let site = Site::new();
    let script = site.write("project/run", "old");
    fs::set_permissions(&script, Permissions::from_mode(0o751)).unwrap();
    let (tools, mut reader, mut seen) = (site.files().tools(), fs::File::open(&script).unwrap(), String::new());
    call(&tools, "read_file", json!({"path": "run"})).await.unwrap();
    call(&tools, EDITOR, json!({"path": "run", "old_str": "old", "new_str": "new"})).await.unwrap();
    reader.read_to_string(&mut seen).unwrap();
    assert_eq!((seen.as_str(), site.read("project/run").as_str()), ("old", "new"));
    assert_eq!(script.metadata().unwrap().permissions().mode() & 0o7777, 0o751);
}

#[tokio::test]
async fn edits_that_run_together_are_all_kept() {
    let site = Site::new();
    site.write("project/a", &(0..20).map(|n| format!("<{n}>")).collect::<String>());
    let (tools, mut edits) = (site.files().tools(), tokio::task::JoinSet::new());
    call(&tools, "read_file", json!({"path": "a"})).await.unwrap();
    for n in 0..20 {
        let (tools, change) = (tools.clone(), json!({"path": "a", "old_str": format!("<{n}>"), "new_str": "x"}));
        edits.spawn(async move { call(&tools, EDITOR, change).await.unwrap() });
    }
    edits.join_all().await;
    assert_eq!(site.read("project/a"), "x".repeat(20));
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_bytes_around_an_edit_stay(before in "(a|완|\n|\r\n|\r)*", after in "(a|완|\n|\r\n|\r)*", new in "(b|é|\n)*") {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let edited = runtime.block_on(utf8(&format!("{before}[old]{after}"), replace("old", &new))).unwrap();
        let middle = edited.strip_prefix(&format!("{before}[")).and_then(|it| it.strip_suffix(&format!("]{after}")));
        prop_assert_eq!(middle.map(|it| it.replace("\r\n", "\n")), Some(new));
    }
}
