use reode_tools::{Command, CommandError, Isolation, Sandbox};

use crate::support::{Site, bash, passes, printed, rerun, role, succeeds};

const KEY: &str = "canary-7f3a";

/// Runs `test` again in a host that holds a key, a whitelisted variable and a locale that is not UTF-8.
fn in_host_with_key(test: &str) {
    passes(rerun(test, KEY).arg("--skip").arg(KEY).env("SOME_API_KEY", KEY).env("TZ", "KST-9").env("LC_ALL", "C"));
}

async fn variables(sandbox: &Sandbox) -> Vec<String> {
    let command = Command::new("env").env("GIVEN", "a b\"$c");
    printed(sandbox.run(command).await.unwrap()).lines().map(str::to_owned).collect()
}

#[tokio::test]
async fn only_whitelisted_and_given_variables_get_in() {
    if role().is_none() {
        return in_host_with_key("environment::only_whitelisted_and_given_variables_get_in");
    }
    let site = Site::new();
    for isolation in [Isolation::Native, Isolation::External] {
        let sandbox = site.builder().isolation(isolation).build().await.unwrap();
        let variables = variables(&sandbox).await;
        assert!(variables.len() <= 17 && !variables.concat().contains(KEY), "{variables:?}");
        for expected in ["TZ=KST-9", "GIVEN=a b\"$c", &format!("HOME={}", sandbox.home().display())] {
            assert!(variables.iter().any(|it| it == expected), "{expected} in {variables:?}");
        }
        assert_eq!(succeeds(&sandbox, "word=완제품; echo ${#word}; date +%z").await, "3\n+0900\n");
        assert_eq!(printed(sandbox.run(bash("echo $TZ").env("TZ", "mine")).await.unwrap()), "mine\n");
    }
}

#[tokio::test]
async fn no_key_can_be_read_through_proc() {
    if role().is_none() {
        return in_host_with_key("environment::no_key_can_be_read_through_proc");
    }
    let site = Site::new();
    let sandbox = site.sandbox().await;
    assert_eq!(succeeds(&sandbox, "echo /proc/[0-9]*").await, "/proc/1 /proc/2\n");
    let everything = succeeds(&sandbox, "cat /proc/[12]/environ /proc/[12]/cmdline; true").await;
    assert!(everything.contains("TZ=KST-9") && everything.contains("bwrap"), "{everything}");
    assert!(!everything.contains(KEY), "{everything}");
}

#[tokio::test]
async fn a_given_value_stays_out_of_command_lines_and_logs() {
    let site = Site::new();
    let command = bash("cat /proc/1/cmdline /proc/1/environ; true").env("PASSWORD", KEY);
    assert!(!format!("{command:?}").contains(KEY));
    assert!(!printed(site.sandbox().await.run(command).await.unwrap()).contains(KEY));
}

#[tokio::test]
async fn a_trusted_program_gets_only_what_the_caller_names() {
    assert_eq!(printed(Command::new("env").env("ONLY", "this").run_unconfined().await.unwrap()), "ONLY=this\n");
}

#[tokio::test]
async fn text_cannot_become_an_option_of_the_sandbox() {
    let site = Site::new();
    let sandbox = site.sandbox().await;
    let text = "x\0--setenv\0INJECTED\0yes";
    let malformed = [
        bash("").env("A", text),
        bash("").env(text, ""),
        bash("").env("A=B", ""),
        bash("").current_dir(text),
        bash(text),
    ];
    for command in malformed {
        assert!(matches!(sandbox.run(command).await, Err(CommandError::Invalid { .. })));
    }
    assert!(matches!(sandbox.run(Command::new("--version")).await, Err(CommandError::Start { .. })));
}

#[tokio::test]
async fn a_sandboxs_own_variables_reach_every_command_and_no_log() {
    let site = Site::new();
    let builder = site.builder().env("TOKEN", KEY).env("LANG", "C");
    let sandbox = builder.clone().build().await.unwrap();
    assert_eq!(succeeds(&sandbox, "echo $TOKEN $LANG").await, format!("{KEY} C\n"));
    assert_eq!(printed(sandbox.run(bash("echo $TOKEN").env("TOKEN", "other")).await.unwrap()), "other\n");
    let logged = format!("{builder:?} {sandbox:?} {:?}", sandbox.bash().env("MORE", KEY));
    assert!(logged.contains("MORE") && !logged.contains(KEY), "{logged}");
}

#[tokio::test]
async fn the_rust_toolchain_comes_with_its_linker_and_crates_and_without_tokens() {
    if role().is_none() {
        let host = Site::new();
        host.script(
            "rust/bin/cargo",
            "cat \"$CARGO_HOME/registry/crate\"; ls \"$CARGO_HOME\"; echo $CARGO_NET_OFFLINE; cc",
        );
        host.script("proxies/rustc", &format!("echo a remark >&2; echo '{}'", host.root.join("rust").display()));
        let gcc = host.root.join("gcc");
        host.script(
            "gcc/bin/cc",
            &format!("ls '{0}'; [ -z \"$1\" ] || echo 'install: {0}/lib/gcc/x86/16/'", gcc.display()),
        );
        host.write("gcc/lib/gcc/x86/16/libgcc.a", "");
        host.write("gcc/etc/token", KEY);
        host.write("cargo/registry/crate", "downloaded\n");
        host.write("cargo/credentials.toml", KEY);
        let mut test =
            rerun("environment::the_rust_toolchain_comes_with_its_linker_and_crates_and_without_tokens", "host");
        let path = format!("{0}/proxies:{0}/gcc/bin:{1}", host.root.display(), std::env::var("PATH").unwrap());
        return passes(test.env("PATH", path).env("CARGO_HOME", host.root.join("cargo")));
    }
    let site = Site::new();
    let sandbox = site.builder().rust_toolchain().build().await.unwrap();
    assert_eq!(succeeds(&sandbox, "cargo").await, "downloaded\nregistry\ntrue\nbin\nlib\n");
}
