use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reode_tools::{Command, CommandError, Exit, Guarantee, Isolation, Output, Sandbox};
use rustix::fs::{CWD, FileType, Mode, OFlags, mknodat, open};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio_util::sync::CancellationToken;

use crate::support::{Site, bash, eventually, printed, rerun, role};

const WAYS: [&str; 3] = ["native", "external", "unconfined"];

/// One of the [`WAYS`] to run a command in a project.
struct Runner {
    sandbox: Sandbox,
    unconfined: bool,
}

impl Runner {
    async fn new(way: &str, project: &Path) -> Self {
        let sandbox = Sandbox::builder(project).isolation(way.parse().unwrap_or(Isolation::External));
        Self { sandbox: sandbox.build().await.unwrap(), unconfined: way == "unconfined" }
    }

    async fn try_run(&self, command: Command) -> Result<Output, CommandError> {
        if self.unconfined {
            command.current_dir(self.sandbox.project()).run_unconfined().await
        } else {
            self.sandbox.run(command).await
        }
    }

    async fn run(&self, command: Command) -> Output {
        self.try_run(command).await.unwrap()
    }

    fn ends_every_process(&self) -> bool {
        self.sandbox.guarantees().contains(&Guarantee::ProcessTreeEnds)
    }

    /// Leaves children that hold the output open and ignore signals, marks the project `started`, then runs `then`.
    fn family(&self, then: &str) -> Command {
        let daemon =
            if self.ends_every_process() { "setsid -f sleep 600; setsid -f sleep 600 &> /dev/null" } else { "" };
        bash(&format!(
            "exec 9> pulse; trap '' TERM HUP INT; (sleep 600 &); {daemon}\necho so far; touch started; {then}"
        ))
    }
}

/// A FIFO that all of a [`Runner::family`] hold open, which tells whether any of them lives.
struct Pulse(File);

impl Pulse {
    fn new(site: &Site) -> Self {
        let path = site.project.join("pulse");
        mknodat(CWD, &path, FileType::Fifo, Mode::RWXU, 0).unwrap();
        Self(open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).unwrap().into())
    }

    fn beats(&self) -> bool {
        (&self.0).read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    async fn started(&self, site: &Site) {
        eventually("the command has started", || site.project.join("started").exists()).await;
        assert!(self.beats());
    }

    async fn stops(&self) {
        eventually("no process is left", || !self.beats()).await;
    }

    /// With a process namespace, nothing is left by the time that the call returns.
    async fn has_stopped(&self, runner: &Runner) {
        assert!(!(runner.ends_every_process() && self.beats()));
        self.stops().await;
    }
}

#[tokio::test]
async fn the_exit_status_and_merged_output_come_back() {
    for way in WAYS {
        let site = Site::new();
        let runner = Runner::new(way, &site.project).await;
        let output = runner.run(bash(r"echo 1; echo 2 >&2; cat; printf '3\xff'; exit 1")).await;
        assert_eq!((output.exit, output.text().as_str()), (Exit::Code(1), "1\n2\n3\u{FFFD}"), "{way}");
        assert!(!output.success() && !output.is_truncated());

        let killed = runner.run(bash("kill -KILL $$")).await.exit;
        assert_eq!(killed, if way == "native" { Exit::Code(128 + 9) } else { Exit::Signal(9) });
        assert_eq!(printed(runner.run(bash("yes | head -1")).await), "y\n", "SIGPIPE is not ignored");
    }
}

#[tokio::test]
async fn a_relative_folder_and_program_start_from_the_project() {
    for way in &WAYS[..2] {
        let site = Site::new();
        site.script("project/module/run", "basename \"$(pwd)\"");
        let runner = Runner::new(way, &site.project).await;
        assert_eq!(printed(runner.run(Command::new("./run").current_dir("module")).await), "module\n");

        let error = runner.try_run(Command::new("true").current_dir("no-such-folder")).await.unwrap_err();
        assert!(error.to_string().contains("no-such-folder"), "{error}");
    }
}

#[tokio::test]
async fn a_missing_program_is_an_error_and_not_a_status() {
    for way in WAYS {
        let site = Site::new();
        let error = Runner::new(way, &site.project).await.try_run(Command::new("no-such-program")).await.unwrap_err();
        assert!(
            matches!(error, CommandError::Start { .. }) && error.to_string().contains("no-such-program"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_time_out_ends_the_tree_and_returns_the_output_so_far() {
    let time_out = async |way| {
        let site = Site::new();
        let (runner, pulse) = (Runner::new(way, &site.project).await, Pulse::new(&site));
        // On a loaded machine, the command may need more than one try to get as far as printing.
        for seconds in [1, 10, 100] {
            let output = runner.run(runner.family("sleep 600").timeout(Duration::from_secs(seconds))).await;
            assert_eq!(output.exit, Exit::TimedOut);
            pulse.has_stopped(&runner).await;
            if site.project.join("started").exists() {
                return assert_eq!(output.text(), "so far\n");
            }
        }
        panic!("the command never started");
    };
    tokio::join!(time_out(WAYS[0]), time_out(WAYS[1]), time_out(WAYS[2]));
}

#[tokio::test]
async fn a_cancel_ends_the_tree_and_returns_the_output_so_far() {
    for way in WAYS {
        let (site, token) = (Site::new(), CancellationToken::new());
        let (runner, pulse) = (Runner::new(way, &site.project).await, Pulse::new(&site));
        let cancel = async {
            pulse.started(&site).await;
            token.cancel();
        };
        let (output, ()) = tokio::join!(runner.run(runner.family("sleep 600").cancel_on(token.clone())), cancel);
        assert_eq!((output.exit, output.text().as_str()), (Exit::Cancelled, "so far\n"), "{way}");
        pulse.has_stopped(&runner).await;

        assert_eq!(runner.run(bash("touch late").cancel_on(token)).await.exit, Exit::Cancelled);
        assert!(!site.project.join("late").exists());
    }
}

#[tokio::test]
async fn a_time_out_during_set_up_leaves_nothing() {
    let site = Site::new();
    let (runner, pulse) = (Runner::new("native", &site.project).await, Pulse::new(&site));
    for milliseconds in 0..30 {
        let output = runner.run(runner.family("sleep 600").timeout(Duration::from_millis(milliseconds))).await;
        assert_eq!(output.exit, Exit::TimedOut);
        assert!(!pulse.beats());
    }
}

#[tokio::test]
async fn a_background_child_neither_hangs_the_call_nor_outlives_it() {
    for way in WAYS {
        let site = Site::new();
        let (runner, pulse) = (Runner::new(way, &site.project).await, Pulse::new(&site));
        assert_eq!(printed(runner.run(runner.family("exit 0")).await), "so far\n");
        pulse.has_stopped(&runner).await;
    }
}

#[tokio::test]
async fn a_child_that_leaves_the_group_cannot_hang_an_unconfined_call() {
    let site = Site::new();
    // It holds the output open until the test removes the project.
    let code = r#"setsid -f sh -c 'touch left; while [ -e left ]; do sleep 0.1; done'
                  until [ -e left ]; do sleep 0.01; done; echo done"#;
    assert_eq!(printed(bash(code).current_dir(&site.project).run_unconfined().await.unwrap()), "done\n");
}

#[tokio::test]
async fn dropping_the_future_ends_the_tree() {
    for way in WAYS {
        let site = Site::new();
        let (runner, pulse) = (Runner::new(way, &site.project).await, Pulse::new(&site));
        tokio::select! {
            output = runner.run(runner.family("sleep 600")) => panic!("{output:?}"),
            () = pulse.started(&site) => {}
        }
        pulse.stops().await;
    }
}

#[tokio::test]
async fn the_death_of_the_host_ends_the_tree() {
    if let Some(way) = role() {
        let runner = Runner::new(&way, Path::new(".")).await;
        panic!("{:?}", runner.run(runner.family("sleep 600").timeout(Duration::MAX)).await);
    }
    for way in WAYS {
        for signal in [Signal::KILL, Signal::INT] {
            let site = Site::new();
            let pulse = Pulse::new(&site);
            let mut host = rerun("processes::the_death_of_the_host_ends_the_tree", way);
            host.current_dir(&site.project).env("TMPDIR", &site.root).stdout(Stdio::null()).process_group(0);
            let mut host = host.spawn().unwrap();
            pulse.started(&site).await;
            // To the whole group, as a terminal does. TERM is for a test run that was started with INT ignored.
            for signal in [signal, Signal::TERM] {
                kill_process_group(Pid::from_child(&host), signal).unwrap();
            }
            assert_eq!(host.wait().unwrap().code(), None);
            pulse.stops().await;
        }
    }
}

#[tokio::test]
async fn a_command_outlives_the_thread_that_started_it() {
    let site = Site::new();
    let (sandbox, runtime) = (site.sandbox().await, tokio::runtime::Handle::current());
    let code = "touch started; until [ -e go ]; do sleep 0.01; done; echo survived";
    let mut run = Box::pin(async move { sandbox.run(bash(code)).await.unwrap() });
    let started = site.project.join("started");
    let starter = std::thread::spawn(move || {
        runtime.block_on(async {
            tokio::select! {
                output = &mut run => panic!("{output:?}"),
                () = eventually("the command has started", || started.exists()) => {}
            }
        });
        run
    });
    let run = tokio::task::spawn_blocking(|| starter.join().unwrap()).await.unwrap();
    site.write("project/go", "");
    assert_eq!(printed(run.await), "survived\n");
}

#[tokio::test]
async fn millions_of_lines_are_all_seen_and_only_the_ends_are_kept() {
    let site = Site::new();
    let seen = Arc::new(Mutex::new(Vec::new()));
    let listener = Arc::clone(&seen);
    let command = Command::new("seq").args(["1000000", "2999999"]).output_limit(32);
    let command = command.on_output(move |chunk| listener.lock().unwrap().extend_from_slice(chunk));
    let output = site.sandbox().await.run(command).await.unwrap();

    assert!(output.is_truncated());
    assert_eq!(printed(output), "1000000\n1000001\n\n[... 15999968 bytes left out ...]\n2999998\n2999999\n");
    let expected: String = (1_000_000..3_000_000).map(|line| format!("{line}\n")).collect();
    assert!(*seen.lock().unwrap() == expected.as_bytes());
}

#[tokio::test]
async fn endless_output_is_bounded_by_default_and_cannot_put_off_the_time_out() {
    let site = Site::new();
    let output = site.sandbox().await.run(Command::new("yes").timeout(Duration::from_millis(500))).await.unwrap();
    assert_eq!(output.exit, Exit::TimedOut);
    assert!(output.text().len() < (1 << 20) + 64);
}
