use std::fs;
use std::os::unix::fs::symlink;

use reode_tools::{Command, Sandbox};

use crate::support::{Site, bash, fails, passes, printed, rerun, role, succeeds};

const READ_ONLY: &str = "Read-only file system";
const MISSING: &str = "No such file";
const BUSY: &str = "busy";

#[tokio::test]
async fn the_project_is_writable_at_its_real_path() {
    let site = Site::new();
    let folder = succeeds(&site.sandbox().await, "echo 내용 > '새 파일'; pwd").await;
    assert_eq!(folder.trim(), site.project.to_str().unwrap());
    assert_eq!(site.read("project/새 파일"), "내용\n");
}

#[tokio::test]
async fn files_outside_can_be_neither_read_nor_changed() {
    let site = Site::new();
    let secret = site.write("secret", "hidden");
    let mode = secret.metadata().unwrap().permissions();
    symlink(&secret, site.project.join("link")).unwrap();
    let sandbox = site.sandbox().await;

    for code in ["cat ../secret", "cat link", "chmod 0 ../secret", "ln ../secret hard", "cat \"/proc/1/root$PWD/link\""]
    {
        fails(&sandbox, code, MISSING).await;
    }
    sandbox.run(bash("echo changed > link; echo new > ../new; rm ../secret")).await.unwrap();
    assert_eq!(site.read("secret"), "hidden");
    assert_eq!(secret.metadata().unwrap().permissions(), mode);
    assert!(!site.root.join("new").exists());
}

#[tokio::test]
async fn nothing_else_is_mounted_for_writing() {
    let site = Site::new();
    let sandbox = site.sandbox().await;
    let code =
        r#"while read -r _ path _ flags _; do [[ $flags = rw* ]] && printf '%b\n' "${path//\\040/ }"; done; true"#;
    let writable = succeeds(&sandbox, &format!("exec < /proc/self/mounts; {code}")).await;
    let mut writable: Vec<_> = writable.lines().filter(|path| !path.starts_with("/dev")).collect();
    let mut expected = ["/tmp", sandbox.home().to_str().unwrap(), sandbox.project().to_str().unwrap()];
    writable.sort_unstable();
    expected.sort_unstable();
    assert_eq!(writable, expected);
}

#[tokio::test]
async fn the_host_keeps_its_private_system_folders() {
    let site = Site::new();
    let code =
        "for path in /etc/shadow /etc/ssh /etc/ssl/private /run /var/run; do test -e $path && echo $path; done; true";
    assert_eq!(succeeds(&site.sandbox().await, code).await, "");
}

#[tokio::test]
async fn the_real_home_is_hidden_even_around_a_project_inside_it() {
    let Some(home) = role() else {
        let site = Site::new();
        site.write(".ssh/key", "hidden");
        let test = "files::the_real_home_is_hidden_even_around_a_project_inside_it";
        let cache = reode_tools::cache_dir().unwrap();
        return passes(rerun(test, &site.root).env("HOME", &site.root).env("REODE_CACHE", cache));
    };
    let sandbox = Sandbox::builder(format!("{home}/project")).build().await.unwrap();
    assert_eq!(succeeds(&sandbox, "ls -A ..; ls -A ~").await, "project\n");
}

#[tokio::test]
async fn each_command_has_temporary_files_of_its_own() {
    let site = Site::new();
    let name = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let (sandbox, name) = (site.sandbox().await, name.path().to_str().unwrap());
    let code = format!("! test -e {name} && ! test -e /dev/shm/mine && echo mine | tee {name} /dev/shm/mine");
    for _ in 0..2 {
        succeeds(&sandbox, &code).await;
    }
    assert_eq!(fs::read_to_string(name).unwrap(), "");
}

#[tokio::test]
async fn the_default_home_lasts_as_long_as_the_sandbox() {
    let site = Site::new();
    let sandbox = site.sandbox().await;
    succeeds(&sandbox, "echo kept > ~/note").await;
    assert_eq!(succeeds(&sandbox.clone(), "cat ~/note").await, "kept\n");
    let home = sandbox.home().to_owned();
    drop(sandbox);
    assert!(!home.exists());
}

#[tokio::test]
async fn the_callers_home_is_in_the_user_database_and_is_kept() {
    let site = Site::new();
    let home = site.root.join("new/home");
    let sandbox = site.builder().home(&home).build().await.unwrap();
    let homes = succeeds(&sandbox, r#"echo kept > ~/note; echo "$HOME"; getent passwd $UID | cut -d: -f6"#).await;
    assert_eq!(homes, format!("{0}\n{0}\n", home.display()));
    drop(sandbox);
    assert_eq!(site.read("new/home/note"), "kept\n");
}

#[tokio::test]
async fn a_toolchain_is_readable_and_no_more() {
    let site = Site::new();
    let tool = site.script("kit/bin/tool", "echo works");
    let settings = site.write("settings/chosen", "chosen");
    site.write("settings/other", "hidden");
    let sandbox = site.builder().read_only(site.root.join("kit")).read_only(settings).build().await.unwrap();

    assert_eq!(printed(sandbox.run(Command::new(tool)).await.unwrap()), "works\n");
    assert_eq!(succeeds(&sandbox, "cat ../settings/*").await, "chosen");
    for code in ["echo > ../kit/bin/tool", "touch ../kit/new", "chmod 0 ../kit/bin/tool", "echo > ../settings/chosen"] {
        fails(&sandbox, code, READ_ONLY).await;
    }
}

#[tokio::test]
async fn a_path_given_through_a_symlink_works_by_both_names() {
    let site = Site::new();
    site.write("kit-1.0/version", "1.0 ");
    symlink("kit-1.0", site.root.join("current")).unwrap();
    symlink("project", site.root.join("shortcut")).unwrap();
    let sandbox = Sandbox::builder(site.root.join("shortcut")).read_only(site.root.join("current/"));
    let sandbox = sandbox.build().await.unwrap();
    succeeds(&sandbox, "cat ../current/version ../kit-1.0/version > ../shortcut/both").await;
    assert_eq!(site.read("project/both"), "1.0 1.0 ");
}

#[tokio::test]
async fn the_deepest_grant_decides() {
    let site = Site::new();
    let vendored = site.write("project/deep/down/vendored", "as it was");
    let sandbox = site.builder().read_only(&site.root).read_only(vendored).build().await.unwrap();
    succeeds(&sandbox, "touch new deep/new").await;
    fails(&sandbox, "touch ../new", READ_ONLY).await;
    fails(&sandbox, "echo > deep/down/vendored", READ_ONLY).await;
}

#[tokio::test]
async fn a_command_cannot_redirect_the_next_ones_mounts() {
    let site = Site::new();
    let sandbox = site.builder().home(site.project.join("state/home")).build().await.unwrap();
    fails(&sandbox, "mv state old", BUSY).await;
    fails(&sandbox, "mv state/home state/old", BUSY).await;
}

#[tokio::test]
async fn a_git_folder_is_read_only() {
    let site = Site::new();
    site.write("project/.git/config", "as it was");
    site.write("project/.git/hooks/sample", "");
    let sandbox = site.sandbox().await;

    assert_eq!(succeeds(&sandbox, "cat .git/config").await, "as it was");
    for code in ["echo > .git/config", "touch .git/hooks/pre-commit", "rm -r .git", "ln -s .git g; touch g/new"] {
        fails(&sandbox, code, READ_ONLY).await;
    }
    fails(&sandbox, "mv .git old", BUSY).await;
    fails(&sandbox, "ln .git/config hard", "cross-device").await;
}

#[tokio::test]
async fn a_git_file_is_read_only_and_so_is_the_folder_that_it_names() {
    let site = Site::new();
    site.write("project/.git", "gitdir: store/repo\r\n");
    site.write("project/store/repo/config", "");
    let sandbox = site.sandbox().await;
    fails(&sandbox, "echo > .git", READ_ONLY).await;
    fails(&sandbox, "rm .git", BUSY).await;
    fails(&sandbox, "echo > store/repo/config", READ_ONLY).await;
}

#[tokio::test]
async fn a_project_cannot_open_up_a_folder_by_calling_it_git() {
    let site = Site::new();
    site.write("elsewhere/secret", "hidden");
    let sandbox = site.sandbox().await;
    succeeds(&sandbox, "ln -s ../elsewhere .git").await;
    fails(&sandbox, "cat .git/secret", MISSING).await;
    assert!(site.builder().build().await.unwrap_err().to_string().contains("symlink"));

    succeeds(&sandbox, "rm .git; echo 'gitdir: ../elsewhere' > .git").await;
    fails(&site.sandbox().await, "cat ../elsewhere/secret", MISSING).await;
}

#[tokio::test]
async fn no_placeholder_is_left_in_the_project_or_the_home() {
    let site = Site::new();
    let sandbox = site.sandbox().await;
    assert_eq!(succeeds(&sandbox, "ls -A; ls -A ~").await, "");
    assert_eq!(fs::read_dir(&site.project).unwrap().count(), 0);
}

#[tokio::test]
async fn a_hidden_file_cannot_be_read_although_its_folder_can() {
    let site = Site::new();
    let (tool, secret) = (site.write("tool/run", "open"), site.write("tool/settings", "password"));
    let sandbox = site.builder().read_only(tool.parent().unwrap()).hide(&secret).build().await.unwrap();
    assert_eq!(succeeds(&sandbox, "cat ../tool/run; cat ../tool/settings 2> /dev/null; true").await, "open");
}

#[tokio::test]
async fn the_root_that_commands_share_cannot_be_changed() {
    let site = Site::new();
    let sandbox = site.builder().read_only("/etc/group").build().await.unwrap();
    for code in ["touch /new", "chmod 700 /", "echo >> /etc/passwd", "rm /etc/hosts", "mv /etc /other"] {
        fails(&sandbox, code, READ_ONLY).await;
    }
    assert_eq!(succeeds(&sandbox, "cat /etc/group").await, std::fs::read_to_string("/etc/group").unwrap());
}

#[tokio::test]
async fn a_read_only_file_that_the_host_replaces_is_current_and_still_read_only() {
    let site = Site::new();
    let settings = site.write("project/settings", "old");
    let sandbox = site.builder().read_only(&settings).build().await.unwrap();
    assert_eq!(succeeds(&sandbox, "cat settings").await, "old");
    std::fs::rename(site.write("project/draft", "new"), settings).unwrap();
    assert_eq!(succeeds(&sandbox, "cat settings").await, "new");
    fails(&sandbox, "echo > settings", READ_ONLY).await;
}
