//! These install small packages from conda-forge, into caches of their own.
#![cfg(feature = "install")]

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use indicatif::{InMemoryTerm, MultiProgress, ProgressDrawTarget};
use reode_tools::{Command, Installed, Program, ProgramError, cache_dir};

use crate::support::{Site, eventually, passes, printed, rerun, role};

fn wanted() -> Program {
    Program::new("bwrap").package("bubblewrap >=0.8").accept(|_| false)
}

async fn assert_works(found: &Installed) {
    assert!(found.executable.starts_with(found.prefix.as_ref().unwrap()));
    assert!(found.executable.starts_with(cache_dir().unwrap()));
    let version = printed(Command::new(&found.executable).arg("--version").run_unconfined().await.unwrap());
    assert!(version.starts_with("bubblewrap"), "{version}");
}

fn host(test: &str, role: &str, site: &Site) -> std::process::Command {
    let mut host = rerun(test, role);
    host.env("REODE_CACHE", site.root.join("cache"));
    host
}

/// Sends all of `host`'s requests to a proxy that hangs up, and counts them.
fn cut_off(host: &mut std::process::Command) -> Arc<AtomicUsize> {
    let (proxy, requests) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let address = format!("http://{}", proxy.local_addr().unwrap());
    host.env("HTTPS_PROXY", &address).env("https_proxy", &address).env_remove("NO_PROXY").env_remove("no_proxy");
    let count = Arc::clone(&requests);
    thread::spawn(move || proxy.incoming().for_each(|_request| _ = count.fetch_add(1, Ordering::SeqCst)));
    requests
}

fn prefix(cache: &Path) -> Option<PathBuf> {
    let mut folders = fs::read_dir(cache.join("programs-v1")).ok()?.map(|entry| entry.unwrap().path());
    folders.find(|path| path.is_dir() && !path.ends_with("downloads"))
}

#[tokio::test]
async fn the_cache_survives_kills_and_races_and_then_needs_no_network() {
    const TEST: &str = "installs::the_cache_survives_kills_and_races_and_then_needs_no_network";
    if role().is_some() {
        let (first, second) = tokio::join!(wanted().locate(), wanted().locate());
        assert_eq!(first.as_ref().unwrap(), second.as_ref().unwrap());
        return assert_works(&first.unwrap()).await;
    }
    let site = Site::new();
    let cache = site.root.join("cache");

    let mut killed = host(TEST, "host", &site).stdout(Stdio::null()).spawn().unwrap();
    eventually("it starts to fill the prefix", || prefix(&cache).is_some() || killed.try_wait().unwrap().is_some())
        .await;
    killed.kill().unwrap();
    killed.wait().unwrap();
    thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| passes(&mut host(TEST, "host", &site))))));

    // What a kill leaves at the worst moment: the executable is in place, and its libraries are not.
    let prefix = prefix(&cache).unwrap();
    fs::remove_file(prefix.join(".complete")).unwrap();
    fs::remove_dir_all(prefix.join("lib")).unwrap();
    passes(&mut host(TEST, "host", &site));
    assert!(prefix.join("lib").exists());

    let mut offline = host(TEST, "host", &site);
    let requests = cut_off(&mut offline);
    passes(&mut offline);
    assert_eq!(requests.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn a_package_can_come_alone_and_shows_progress_and_mistakes_are_named() {
    if role().is_none() {
        let test = "installs::a_package_can_come_alone_and_shows_progress_and_mistakes_are_named";
        return passes(&mut host(test, "host", &Site::new()));
    }
    let terminal = InMemoryTerm::new(5, 100);
    let bars = MultiProgress::with_draw_target(ProgressDrawTarget::term_like(Box::new(terminal.clone())));
    let found = wanted().without_dependencies().progress(bars).locate().await.unwrap();
    let records = fs::read_dir(found.prefix.unwrap().join("conda-meta")).unwrap();
    assert_eq!(records.filter(|entry| entry.as_ref().unwrap().path().extension().is_some()).count(), 1);
    let drawn = terminal.moves_since_last_check();
    assert!(drawn.contains("Installing bubblewrap >=0.8") && drawn.contains("KiB"), "{drawn}");
    assert_eq!(terminal.contents(), "", "the bar is cleared");

    let mistakes = [
        (Program::new("other").package("bubblewrap >=0.8").without_dependencies(), "no such executable"),
        (wanted().package("bubblewrap 999.*").without_dependencies(), "no package matches"),
        (wanted().package("bubblewrap 999.*"), "No candidates"),
        (wanted().package("bubblewrap >>"), "bubblewrap >>"),
    ];
    for (program, expected) in mistakes {
        let error = program.locate().await.unwrap_err();
        assert!(matches!(error, ProgramError::Install { .. }) && error.to_string().contains(expected), "{error}");
    }
}

#[tokio::test]
async fn a_failed_install_names_its_cause_and_a_remedy() {
    const TEST: &str = "installs::a_failed_install_names_its_cause_and_a_remedy";
    if let Some(expected) = role() {
        let message = wanted().locate().await.unwrap_err().to_string();
        return assert!(message.contains(&expected), "{message}");
    }
    let site = Site::new();
    let mut offline = host(TEST, "install `bwrap` yourself", &site);
    let requests = cut_off(&mut offline);
    passes(&mut offline);
    assert_ne!(requests.load(Ordering::SeqCst), 0);

    passes(host(TEST, "set REODE_CACHE", &site).env("REODE_CACHE", site.write("file", "")));
}

#[tokio::test]
#[ignore = "downloads a JDK into an empty cache"]
async fn installing_a_jdk_takes_less_memory_than_its_largest_file() {
    if role().is_none() {
        return passes(
            host("installs::installing_a_jdk_takes_less_memory_than_its_largest_file", "host", &Site::new())
                .arg("--ignored"),
        );
    }
    let javac = Program::new("javac").package("openjdk 21.*").accept(|_| false).locate().await.unwrap();
    // Without a locale, a JVM cannot read its own path here.
    let version = Command::new(&javac.executable).arg("-version").env("LANG", "C.UTF-8");
    assert!(printed(version.run_unconfined().await.unwrap()).contains("21"));
    let largest = javac.prefix.unwrap().join("lib/jvm/lib/modules").metadata().unwrap().len();
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    assert!(peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024 < largest, "{peak}");
}
