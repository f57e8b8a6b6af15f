use std::process::{Child, Command};
use std::time::Duration;
use std::{fs, thread};

use crate::support::{Ran, Site, files, wait_for};

/// A project whose test waits for a child with this mark, on JDK 17 and if `COLUMNS`, which the sandbox lets in, is set.
fn slow_site() -> (Site, String) {
    let site = Site::with_tests("");
    let mark = format!("sleeper-{}", site.path("").file_name().unwrap().to_str().unwrap().rsplit(' ').next().unwrap());
    site.tests(&format!(
        r#"@Test public void waits() throws Exception {{
            if (System.getProperty("java.version").startsWith("17") && System.getenv("COLUMNS") != null) new ProcessBuilder("sh", "-c", "sleep 600; :", "{mark}").start().waitFor();
        }}"#
    ));
    (site, mark)
}

fn is_running(mark: &str) -> bool {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    processes
        .filter_map(|process| fs::read(process.path().join("cmdline")).ok())
        .any(|line| String::from_utf8_lossy(&line).contains(mark))
}

pub fn eventually(holds: impl Fn() -> bool) {
    let mut tries = (0..6000).inspect(|_| thread::sleep(Duration::from_millis(50)));
    assert!(tries.any(|_| holds()), "waited five minutes");
}

/// Starts an upgrade, and returns when it hangs in its first build on the target.
fn hanging(site: &Site, mark: &str) -> Child {
    let mut child = site.command("shop --to 17 --out out --apply").env("COLUMNS", "80").spawn().unwrap();
    wait_for(&mut child, "java-level");
    eventually(|| is_running(mark));
    child
}

fn again(site: &Site) -> Ran {
    site.command("shop --to 17 --out out --fresh").env_remove("COLUMNS").output().unwrap().into()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it looks for processes in /proc")]
fn ctrl_c_leaves_no_process_and_no_changed_file_and_an_edit_starts_afresh() {
    let (site, mark) = slow_site();
    let untouched = files(&site.path("shop"));
    let child = hanging(&site, &mark);
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    Ran::from(child.wait_with_output().unwrap()).assert(130, "interrupted");
    assert!(!is_running(&mark));
    assert_eq!(files(&site.path("shop")), untouched);

    site.write("shop/README", "edited");
    let ran = again(&site);
    ran.assert(0, "the project has changed since a run was interrupted; starting afresh");
    ran.assert(0, "builds on JDK 8");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it looks for processes in /proc")]
fn after_kill_9_the_same_command_continues_from_the_last_finished_node() {
    let (site, mark) = slow_site();
    let mut child = hanging(&site, &mark);
    child.kill().unwrap();
    child.wait().unwrap();
    eventually(|| !is_running(&mark));

    let ran = again(&site);
    ran.assert(0, "continuing an interrupted run");
    ran.assert(0, "verified: Java 8 → 17");
    assert!(!ran.text.contains("builds on JDK 8") && !ran.text.contains("java-level"), "{}", ran.text);
    assert!(
        site.read("out/patch.diff").contains("<maven.compiler.target>17") && site.path("out/baseline.log").exists()
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it looks for processes in /proc")]
fn the_first_proof_runs_beside_the_baseline_and_ends_with_it() {
    let (site, mark) = slow_site();
    site.replace("shop/src/test/java/PriceTest.java", r#"startsWith("17")"#, "length() > 0");
    site.replace(
        "shop/src/test/java/PriceTest.java",
        &mark,
        &format!(r#"{mark}-" + System.getProperty("java.version") + ""#),
    );
    let child = site.command("shop --to 17 --cores 2").env("COLUMNS", "80").spawn().unwrap();
    eventually(|| is_running(&format!("{mark}-1.8")) && is_running(&format!("{mark}-17")));
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    Ran::from(child.wait_with_output().unwrap()).assert(130, "interrupted");
    assert!(!is_running(&mark));
}

#[test]
fn a_build_that_runs_out_of_time_is_ended() {
    let site = Site::with_tests("@Test public void hangs() throws Exception { Thread.sleep(600000); }");
    site.run("shop --to 17 --timeout 1").assert(2, "the build took more than 1 s; allow more with --timeout");
}
