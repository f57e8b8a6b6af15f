//! `reode-migrate verify`.

use std::path::PathBuf;

use clap::Args;
use reode_migrate::{CancellationToken, Error};

use super::Outcome;
use super::shared::Shared;

#[derive(Args)]
pub struct Verify {
    /// The untouched project
    before: PathBuf,
    /// The upgraded project
    after: PathBuf,
    #[command(flatten)]
    shared: Shared,
}

impl Verify {
    pub async fn run(self, cancel: CancellationToken) -> Result<Outcome, Error> {
        reode_migrate::verify(&self.before, &self.after, &self.shared.options(cancel)).await.map(Outcome::from)
    }
}
