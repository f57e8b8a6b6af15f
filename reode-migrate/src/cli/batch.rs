//! `reode-migrate batch`.

use std::num::NonZeroUsize;

use clap::Args;
use reode_migrate::batch::{self, Source};
use reode_migrate::{CancellationToken, Error};

use super::shared::{Means, Shared};
use super::{Outcome, worker};

#[derive(Args)]
pub struct Batch {
    /// Folders, or git URLs that may end in #BRANCH, #TAG or #COMMIT
    #[arg(required = true, value_name = "PROJECT")]
    projects: Vec<String>,
    /// How many projects to upgrade at a time [default: one for every two cores; with --temporal, all]
    #[arg(long, value_name = "J")]
    jobs: Option<NonZeroUsize>,
    /// Have the workers of this Temporal server do the upgrades
    #[arg(long, value_name = "ADDRESS")]
    temporal: Option<String>,
    /// The task queue that they serve [default: reode-migrate]
    #[arg(long, value_name = "NAME", requires = "temporal")]
    task_queue: Option<String>,
    /// The folder or s3://BUCKET/PREFIX through which their results travel [default: the out folder]
    #[arg(long, value_name = "PLACE", requires = "temporal")]
    store: Option<String>,
    #[command(flatten)]
    shared: Shared,
    #[command(flatten)]
    means: Means,
}

impl Batch {
    pub async fn run(self, cancel: CancellationToken) -> Result<Outcome, Error> {
        let options = self.means.add_to(self.shared.options(cancel));
        let sources = self.projects.iter().map(|project| project.parse()).collect::<Result<Vec<Source>, _>>()?;
        let table = match self.temporal {
            None => batch::run(sources, &options, self.jobs).await?,
            #[cfg(feature = "temporal")]
            Some(address) => {
                let fleet = worker::fleet(address, self.task_queue);
                let table = reode_migrate::fleet::run(sources, &options, &fleet, self.store.as_deref(), self.jobs);
                table.await.map_err(worker::flatten)?
            }
            #[cfg(not(feature = "temporal"))]
            Some(_) => return Err(worker::not_built()),
        };
        Ok(Outcome { text: table.to_string(), succeeded: table.is_success() })
    }
}
