use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;

use crate::support::{Site, copy_executable, passes};

const NOBODY: u32 = 65534;

/// Root becomes `nobody` for this. Anybody else stays who they are, and still gains a run from an empty home.
#[test]
fn the_promises_hold_for_a_new_user_who_is_not_root() {
    let site = Site::under("/tmp".as_ref());
    fs::set_permissions(&site.root, Permissions::from_mode(0o755)).unwrap();
    let (tests, home) = (site.root.join("tests"), &site.project);
    copy_executable(&std::env::current_exe().unwrap(), &tests);

    let mut suite = std::process::Command::new(tests);
    // The user installs bubblewrap if the machine has none. Further downloads would show nothing more.
    suite
        .args([
            "--skip",
            "users::",
            "--skip",
            "installs::",
            "--skip",
            "fuzz::",
            "--skip",
            "jvm::",
            "--skip",
            "images::",
            "--skip",
            "stores::",
        ])
        .current_dir(home);
    suite.env("HOME", home).env_remove("REODE_CACHE").env_remove("XDG_CACHE_HOME").env_remove("TMPDIR");
    if rustix::process::geteuid().is_root() {
        chown(home, Some(NOBODY), Some(NOBODY)).unwrap();
        suite.uid(NOBODY).gid(NOBODY).env("USER", "nobody").env("PATH", "/usr/local/bin:/usr/bin:/bin");
    }
    passes(&mut suite);
}
