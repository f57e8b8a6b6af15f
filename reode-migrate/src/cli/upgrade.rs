//! `reode-migrate PROJECT`.

use std::path::PathBuf;

use clap::Args;
use reode_migrate::{Error, Options, Then};

use super::Outcome;

#[derive(Args)]
pub struct Upgrade {
    /// The folder with the project's top pom.xml
    project: PathBuf,
    /// Apply the patch to the project if the upgrade succeeds
    #[arg(long)]
    apply: bool,
    /// Print the plan, and build nothing
    #[arg(long, conflicts_with = "apply")]
    dry_run: bool,
}

impl Upgrade {
    pub async fn run(self, options: &Options) -> Result<Outcome, Error> {
        if self.dry_run {
            let plan = reode_migrate::plan(&self.project, options).await?;
            return Ok(Outcome { text: plan.to_string(), succeeded: true });
        }
        let then = if self.apply { Then::Apply } else { Then::Keep };
        reode_migrate::upgrade(&self.project, options, then).await.map(Outcome::from)
    }
}
