//! The `reode-migrate` command.

use std::io::{Write, stderr, stdout};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use reode_migrate::{CancellationToken, Error, Isolation, Options, Progress, Report, Target, Then};
use tokio::signal::unix::{SignalKind, signal};

const EXAMPLES: &str = "\
Examples:
  reode-migrate shop --to 21             Upgrade a copy; the patch and the report go to reode-out/shop-21
  reode-migrate shop --to 21 --apply     The same, and patch the project if the upgrade succeeds
  reode-migrate shop --to 17 --dry-run   Print the plan
  reode-migrate verify old new --to 21   Judge an upgrade that someone else made

Exit status: 0 verified or untested, 1 failed or rejected, 2 no verdict, 130 interrupted.";

/// Upgrades a Java Maven project, and proves that nothing broke.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// The folder with the project's top pom.xml
    #[arg(required = true)]
    project: Option<PathBuf>,
    #[command(flatten)]
    common: Option<Common>,
    /// Apply the patch to the project if the upgrade succeeds
    #[arg(long)]
    apply: bool,
    /// Print the plan, and build nothing
    #[arg(long, conflicts_with = "apply")]
    dry_run: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Hold anyone's upgrade to the same rules
    Verify {
        /// The untouched project
        before: PathBuf,
        /// The upgraded project
        after: PathBuf,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Args)]
struct Common {
    /// The Java release to reach: 11, 17, 21, 22 or 25
    #[arg(long, value_name = "N")]
    to: Target,
    /// Where the report, the patch and the logs go [default: reode-out/PROJECT-N, outside the project]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The JDK that builds the untouched project [default: the oldest of 8, 11, 17 and 21 that can]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(8..=25))]
    from: Option<u32>,
    /// Your Maven settings [default: ~/.m2/settings.xml]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Let a repository that the project names be at this loopback or private HOST or HOST:PORT
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// `native`, or `external` to say that a container or VM is the boundary
    #[arg(long, value_name = "KIND", default_value_t)]
    sandbox: Isolation,
    /// The longest that one build may take
    #[arg(long, value_name = "SECONDS", default_value_t = 1800, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

impl Common {
    fn options(self, cancel: CancellationToken) -> Options {
        let Self { to, out, from, settings, allow_host, sandbox, timeout } = self;
        let mut options = Options::new(to);
        (options.out, options.from, options.settings, options.allowed_hosts) = (out, from, settings, allow_host);
        (options.isolation, options.timeout) = (sandbox, Duration::from_secs(timeout.into()));
        (options.progress, options.cancel) = (Progress::stderr(), cancel);
        options
    }
}

/// The text to print, and whether the run succeeded.
async fn run(cli: Cli, cancel: CancellationToken) -> Result<(String, bool), Error> {
    let judged = |report: Report| (report.to_string(), report.verdict.is_success());
    match (cli.command, cli.project.zip(cli.common)) {
        (Some(Command::Verify { before, after, common }), _) => {
            reode_migrate::verify(&before, &after, &common.options(cancel)).await.map(judged)
        }
        (None, Some((project, common))) if cli.dry_run => {
            Ok((reode_migrate::plan(&project, &common.options(cancel)).await?.to_string(), true))
        }
        (None, Some((project, common))) => {
            let then = if cli.apply { Then::Apply } else { Then::Keep };
            reode_migrate::upgrade(&project, &common.options(cancel), then).await.map(judged)
        }
        (None, None) => clap::Error::raw(
            clap::error::ErrorKind::MissingRequiredArgument,
            "name a project, and a target with --to\n",
        )
        .exit(),
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let (cli, cancel) = (Cli::parse(), CancellationToken::new());
    for mut signal in
        [SignalKind::interrupt(), SignalKind::terminate()].into_iter().filter_map(|kind| signal(kind).ok())
    {
        let cancel = cancel.clone();
        tokio::spawn(async move { signal.recv().await.map(|()| cancel.cancel()) });
    }
    // A closed pipe does not change the exit status.
    match run(cli, cancel).await {
        Ok((text, succeeded)) => {
            writeln!(stdout(), "{text}").ok();
            ExitCode::from(u8::from(!succeeded))
        }
        Err(error) => {
            writeln!(stderr(), "error: {error}").ok();
            ExitCode::from(if matches!(error, Error::Cancelled) { 130 } else { 2 })
        }
    }
}
