use reode_tools::{Guarantee, Isolation, Sandbox, SandboxBuilder, SandboxError};

use crate::support::{Site, bubblewrap, passes, rerun, rerun_inside, role, succeeds};

async fn refusal(sandbox: SandboxBuilder) -> String {
    sandbox.build().await.unwrap_err().to_string()
}

async fn assert_refuses_and_names_the_fix(cause: &str) {
    let site = Site::new();
    let error = site.builder().build().await.unwrap_err();
    assert!(matches!(error, SandboxError::CannotIsolate { .. }), "{error}");
    for expected in [cause, "apparmor", "--security-opt", "--sandbox external"] {
        assert!(error.to_string().contains(expected), "{expected} in {error}");
    }
}

#[tokio::test]
async fn without_user_namespaces_it_refuses_and_external_works() {
    // Like a default container, a sandbox forbids new user namespaces.
    if role().is_none() {
        let (site, bwrap) = (Site::new(), bubblewrap().await);
        let container = site.builder().read_only(bwrap.prefix.as_ref().unwrap_or(&bwrap.executable));
        let path = format!("{}:/usr/bin:/bin", bwrap.executable.parent().unwrap().display());
        let test = "refusals::without_user_namespaces_it_refuses_and_external_works";
        return rerun_inside(test, "inside", container, path.as_ref()).await;
    }
    assert_refuses_and_names_the_fix("namespace").await;

    let site = Site::new();
    let external = site.builder().isolation(Isolation::External).build().await.unwrap();
    assert_eq!(succeeds(&external, "touch \"$TMPDIR/x\"; ls -A \"$TMPDIR\"").await, "x\n");
    assert_eq!(succeeds(&external, "ls -A \"$TMPDIR\"").await, "");
    assert_eq!(
        external.guarantees(),
        [Guarantee::CleanEnvironment, Guarantee::ProcessGroupEnds, Guarantee::BoundedOutput]
    );
}

#[tokio::test]
async fn a_bubblewrap_that_fails_late_or_confines_nothing_is_caught() {
    if let Some(cause) = role() {
        return assert_refuses_and_names_the_fix(&cause).await;
    }
    let as_on_ubuntu = "echo 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2; exit 1";
    let pretender = r#"shift 3; printf '{}\n{"exit-code": 0}\n' >&4; exec "$@""#;
    for (mock, cause) in [(as_on_ubuntu, "RTM_NEWADDR"), (pretender, "self-test")] {
        let site = Site::new();
        site.script("bin/bwrap", mock);
        let test = "refusals::a_bubblewrap_that_fails_late_or_confines_nothing_is_caught";
        passes(rerun(test, cause).env("PATH", site.root.join("bin")));
    }
}

#[tokio::test]
async fn a_project_cannot_supply_its_own_bubblewrap() {
    if let Some(project) = role() {
        return drop(Sandbox::builder(project).build().await.unwrap());
    }
    let site = Site::new();
    site.script("project/bwrap", "exit 1");
    let path = format!("{}:{}", site.project.display(), std::env::var("PATH").unwrap());
    passes(rerun("refusals::a_project_cannot_supply_its_own_bubblewrap", &site.project).env("PATH", path));
}

#[tokio::test]
async fn a_bad_setting_is_named() {
    let site = Site::new();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let other = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (server, other) = (server.local_addr().unwrap(), other.local_addr().unwrap());
    let cases = [
        (Sandbox::builder(site.root.join("absent")), "absent as the project"),
        (Sandbox::builder(site.write("file", "")), "not a directory"),
        (site.builder().read_only(site.root.join("absent")), "absent as a read-only path"),
        (site.builder().home(site.root.join("a:b")), "colon"),
        (site.builder().map_port(0, server), "port 0"),
        (site.builder().map_port(80, server).map_port(80, other), "mapped to both"),
    ];
    for (sandbox, expected) in cases {
        let message = refusal(sandbox).await;
        assert!(message.contains(expected), "{expected} in {message}");
    }
}

#[test]
fn isolation_is_native_unless_external_is_spelled_out() {
    assert_eq!(Isolation::default(), Isolation::Native);
    for name in ["native", "external"] {
        assert_eq!(name.parse::<Isolation>().unwrap().to_string(), name);
    }
    assert!("none".parse::<Isolation>().unwrap_err().to_string().contains("`native` or `external`"));
}

#[tokio::test]
async fn guarantees_can_be_stored_and_shown() {
    let site = Site::new();
    let sandbox = site.sandbox().await;
    let stored = serde_json::to_string(sandbox.guarantees()).unwrap();
    assert!(stored.contains("\"private_network\""), "{stored}");
    assert_eq!(serde_json::from_str::<Vec<Guarantee>>(&stored).unwrap(), sandbox.guarantees());
    assert_eq!(Guarantee::GitReadOnly.to_string(), "The project's .git is read-only.");
}
