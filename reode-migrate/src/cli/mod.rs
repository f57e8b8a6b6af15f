//! The command line. Each command has a module, and `shared` has the options that they all take.

mod batch;
mod shared;
mod upgrade;
mod verify;
mod worker;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use reode_migrate::{CancellationToken, Error, Report};

const EXAMPLES: &str = "\
Examples:
  reode-migrate shop --to 21               Upgrade a copy; the patch and the report go to reode-out/shop-21
  reode-migrate shop --to 21 --apply       The same, and patch the project if the upgrade succeeds
  reode-migrate shop --to 17 --dry-run     Print the plan
  reode-migrate verify old new --to 21     Judge an upgrade that someone else made
  reode-migrate batch services/* --to 21   Upgrade many projects, and write one table

Exit status: 0 verified or untested, 1 failed or rejected, 2 no verdict, 130 interrupted.";

/// Upgrades a Java Maven project, and proves that nothing broke.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    upgrade: Option<upgrade::Upgrade>,
    #[command(flatten)]
    shared: Option<shared::Shared>,
    #[command(flatten)]
    means: shared::Means,
}

#[derive(Subcommand)]
enum Command {
    /// Hold anyone's upgrade to the same rules
    #[command(after_help = "Example:\n  reode-migrate verify shop-before shop-after --to 21")]
    Verify(verify::Verify),
    /// Upgrade many projects, and write one table
    #[command(after_help = "Example:\n  reode-migrate batch services/* https://git.example.com/shop.git#main --to 21")]
    Batch(batch::Batch),
    /// Upgrade the projects of `batch --temporal`, until interrupted
    #[command(after_help = "Example:\n  reode-migrate worker --temporal localhost:7233")]
    Worker(worker::Worker),
    /// Print the completions for a shell
    #[command(after_help = "Example:\n  source <(reode-migrate completions bash)")]
    Completions {
        /// The shell that reads them
        shell: Shell,
    },
}

/// What a command prints, and whether it exits with 0.
pub struct Outcome {
    pub text: String,
    pub succeeded: bool,
}

impl From<Report> for Outcome {
    fn from(report: Report) -> Self {
        Self { text: report.to_string(), succeeded: report.verdict.is_success() }
    }
}

impl Cli {
    pub async fn run(self, cancel: CancellationToken) -> Result<Outcome, Error> {
        match (self.command, self.upgrade.zip(self.shared)) {
            (Some(Command::Verify(verify)), _) => verify.run(cancel).await,
            (Some(Command::Batch(batch)), _) => batch.run(cancel).await,
            (Some(Command::Worker(worker)), _) => worker.run(cancel).await,
            (Some(Command::Completions { shell }), _) => Ok(Outcome { text: completions(shell), succeeded: true }),
            (None, Some((upgrade, shared))) => upgrade.run(&self.means.add_to(shared.options(cancel))).await,
            (None, None) => {
                clap::Error::raw(ErrorKind::MissingRequiredArgument, "name a project, and a target with --to\n").exit()
            }
        }
    }
}

fn completions(shell: Shell) -> String {
    // For a name with a hyphen, the script for bash would complete no subcommand's options.
    const PLAIN_NAME: &str = "reodemigrate";
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), PLAIN_NAME, &mut script);
    String::from_utf8_lossy(&script).replace(PLAIN_NAME, env!("CARGO_BIN_NAME"))
}
