//! The file tools stay inside their root and out of `.git`.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use reode_tools::Toolbox;
use rustix::fs::{CWD, FileType, Mode, RenameFlags, mknodat, renameat_with};
use serde_json::json;

use crate::support::{Site, call, refused};

async fn create(tools: &Toolbox, path: &str) -> Result<String, String> {
    call(tools, "str_replace_editor", json!({"command": "create", "path": path, "file_text": "new"})).await
}

#[tokio::test]
async fn no_path_or_symlink_leaves_the_root() {
    let site = Site::new();
    let secret = site.write("outside/secret", "key");
    symlink("../outside", site.project.join("folder")).unwrap();
    symlink(&secret, site.project.join("file")).unwrap();
    symlink("../outside/new", site.project.join("dangling")).unwrap();
    let tools = site.files().tools();
    for path in ["../outside/secret", secret.to_str().unwrap(), "folder/secret", "file", "dangling", "a/../../x"] {
        refused(call(&tools, "read_file", json!({"path": path})).await, "outside the root");
        refused(call(&tools, "search", json!({"path": path, "pattern": "key"})).await, "outside the root");
        refused(call(&tools, "list_files", json!({"path": path})).await, "outside the root");
        refused(create(&tools, path).await, "outside the root");
    }
    assert_eq!(call(&tools, "search", json!({"pattern": "key"})).await.unwrap(), "[No matches.]");
    assert_eq!(fs::read_dir(site.root.join("outside")).unwrap().count(), 1);
}

#[tokio::test]
async fn absolute_paths_and_symlinks_inside_work_and_a_link_stays_a_link() {
    let site = Site::new();
    let file = site.write("project/src/a", "old");
    symlink("src/../src/a", site.project.join("near")).unwrap();
    symlink(&file, site.project.join("src/far")).unwrap();
    let tools = site.files().tools();
    for path in [file.to_str().unwrap(), "near", "src/far"] {
        assert_eq!(call(&tools, "read_file", json!({"path": path})).await.unwrap(), "1\told\n");
    }
    create(&tools, "near").await.unwrap();
    assert!(site.project.join("near").is_symlink() && site.read("project/src/a") == "new");
}

#[tokio::test]
async fn git_cannot_be_written_by_any_name() {
    let site = Site::new();
    site.write("project/.git/config", "");
    symlink(".git", site.project.join("link")).unwrap();
    symlink(".git/hooks/x", site.project.join("hook")).unwrap();
    for path in [".git/hooks/x", ".GIT/x", "link/x", "hook", "a/../.git/x", "sub/.git/config", "sub/.git"] {
        refused(create(&site.files().tools(), path).await, "read-only");
    }
    assert_eq!(fs::read_dir(site.project.join(".git")).unwrap().count(), 1);

    let worktree = Site::new();
    worktree.write("project/store/config", "");
    worktree.write("project/.git", "gitdir: store\n");
    refused(create(&worktree.files().tools(), "store/hooks/x").await, "read-only");
}

#[tokio::test]
async fn a_sandboxs_limits_hold_for_its_file_tools() {
    let site = Site::new();
    let (hidden, vendored) = (site.write("project/.env", "key"), site.write("project/vendor/a", ""));
    let tools = site.builder().hide(hidden).read_only(vendored.parent().unwrap()).build().await.unwrap().tools();
    refused(call(&tools, "read_file", json!({"path": ".env"})).await, "hides");
    assert_eq!(call(&tools, "search", json!({"pattern": "key"})).await.unwrap(), "[No matches.]");
    refused(create(&tools, "vendor/b").await, "read-only");
    create(&tools, "b").await.unwrap();
}

#[tokio::test]
async fn what_is_no_text_file_is_refused_without_waiting() {
    let site = Site::new();
    for pipe in ["pipe", ".gitignore"] {
        mknodat(CWD, site.project.join(pipe), FileType::Fifo, Mode::RUSR | Mode::WUSR, 0).unwrap();
    }
    symlink("loop", site.project.join("loop")).unwrap();
    site.write("project/binary", "a\0b");
    fs::File::create(site.project.join("huge")).unwrap().set_len(33 << 20).unwrap();
    let tools = site.files().tools();
    for (path, reason) in [
        ("pipe", "not a regular file"),
        (".", "not a regular file"),
        ("loop", "symbolic links"),
        ("binary", "binary file"),
        ("huge", "32 MiB"),
        ("missing", "No such file"),
        ("a\0b", "Invalid argument"),
    ] {
        refused(call(&tools, "read_file", json!({"path": path})).await, reason);
    }
    assert_eq!(call(&tools, "search", json!({"pattern": "a"})).await.unwrap(), "[No matches.]");
}

#[tokio::test]
async fn a_folder_that_turns_into_a_symlink_leads_nowhere() {
    let site = Site::new();
    site.write("outside/file", "secret");
    site.write("project/a/file", "plain");
    let (a, b, stop) = (site.project.join("a"), site.project.join("b"), Arc::new(AtomicBool::new(false)));
    symlink("../outside", &b).unwrap();
    let stopped = stop.clone();
    let swapper = std::thread::spawn(move || {
        while !stopped.load(Relaxed) {
            renameat_with(CWD, &a, CWD, &b, RenameFlags::EXCHANGE).unwrap();
        }
    });
    let (tools, mut told) = (site.files().tools(), String::new());
    for round in 0..150 {
        told += &format!("{:?}", call(&tools, "read_file", json!({"path": "a/file"})).await);
        told += &format!("{:?}", call(&tools, "search", json!({"pattern": "secret|plain"})).await);
        let _ = create(&tools, &format!("a/{round}")).await;
    }
    stop.store(true, Relaxed);
    swapper.join().unwrap();
    assert!(told.contains("plain") && !told.contains("secret"));
    assert_eq!(fs::read_dir(site.root.join("outside")).unwrap().count(), 1);
}
