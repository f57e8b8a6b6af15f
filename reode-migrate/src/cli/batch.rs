//! `reode-migrate batch`.

use std::num::NonZeroUsize;

use clap::Args;
use reode_migrate::batch::{self, Source};
use reode_migrate::{CancellationToken, Error};

use super::Outcome;
use super::shared::{Means, Shared};

#[derive(Args)]
pub struct Batch {
    /// Folders, or git URLs that may end in #BRANCH, #TAG or #COMMIT
    #[arg(required = true, value_name = "PROJECT")]
    projects: Vec<String>,
    /// How many projects to upgrade at a time [default: one for every two cores]
    #[arg(long, value_name = "J")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    shared: Shared,
    #[command(flatten)]
    means: Means,
}

impl Batch {
    pub async fn run(self, cancel: CancellationToken) -> Result<Outcome, Error> {
        let options = self.means.add_to(self.shared.options(cancel));
        let sources = self.projects.iter().map(|project| project.parse()).collect::<Result<Vec<Source>, _>>()?;
        let table = batch::run(sources, &options, self.jobs).await?;
        Ok(Outcome { text: table.to_string(), succeeded: table.is_success() })
    }
}
