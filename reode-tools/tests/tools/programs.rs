use std::os::unix::fs::symlink;

use reode_tools::{Program, ProgramError, cache_dir};

use crate::support::{Site, passes, rerun, role};

#[tokio::test]
async fn the_first_accepted_executable_wins_by_its_real_path() {
    let site = Site::new();
    site.write("not-executable/tool", "");
    let (old, new) = (site.script("old/tool", ""), site.script("kit-2/tool", ""));
    symlink("kit-2", site.root.join("new")).unwrap();
    let tool =
        Program::new("tool").also_search(["absent", "not-executable", "old", "new"].map(|it| site.root.join(it)));

    assert_eq!(tool.clone().locate().await.unwrap().executable, old);
    let found = tool.clone().package("tool 2.*").accept(|real| real.ends_with("kit-2/tool")).locate().await.unwrap();
    assert_eq!((found.executable, found.prefix), (new, None));
    assert!(matches!(tool.accept(|_| false).locate().await, Err(ProgramError::NotFound { .. })));
}

#[tokio::test]
async fn named_folders_come_before_path() {
    let site = Site::new();
    let own = site.script("bin/env", "");
    assert_eq!(Program::new("env").also_search([site.root.join("bin")]).locate().await.unwrap().executable, own);
    assert_ne!(Program::new("env").locate().await.unwrap().executable, own);
}

#[tokio::test]
async fn the_working_folder_supplies_no_program() {
    if role().is_some() {
        return assert!(Program::new("tool").locate().await.unwrap_err().to_string().contains("`tool`"));
    }
    let site = Site::new();
    site.script("project/tool", "");
    passes(
        rerun("programs::the_working_folder_supplies_no_program", "host").env("PATH", ".:").current_dir(&site.project),
    );
}

#[test]
fn the_cache_is_the_named_folder_or_the_users() {
    if let Some(expected) = role() {
        return assert_eq!(cache_dir().unwrap().to_str().unwrap(), expected);
    }
    let site = Site::new();
    for (setting, expected) in [("relative", "relative"), ("", ".cache/reode")] {
        let mut host = rerun("programs::the_cache_is_the_named_folder_or_the_users", site.root.join(expected));
        passes(
            host.env("REODE_CACHE", setting)
                .env("HOME", &site.root)
                .env_remove("XDG_CACHE_HOME")
                .current_dir(&site.root),
        );
    }
}
