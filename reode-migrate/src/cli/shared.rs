//! The options that several commands take.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use reode_migrate::{Budget, CancellationToken, Isolation, Limit, Options, Progress, Recipe, Target, Usd};

// How projects are built and judged.
#[derive(Args)]
pub struct Shared {
    /// The Java release to reach: 11, 17, 21, 22 or 25
    #[arg(long, value_name = "N")]
    to: Target,
    /// Where the report, the patch and the logs go [default: a folder in reode-out, outside the project]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The JDK that builds the untouched project [default: the oldest of 8, 11, 17 and 21 that can]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(8..=25))]
    from: Option<u32>,
    /// Your Maven settings [default: ~/.m2/settings.xml]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Let builds and tests reach this HOST or HOST:PORT, and a repository of the project's be there
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// `native`, or `external` to say that a container or VM is the boundary
    #[arg(long, value_name = "KIND", default_value_t)]
    sandbox: Isolation,
    /// The longest that one build may take
    #[arg(long, value_name = "SECONDS", default_value_t = 1800, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// How many cores to count on; with two for a project, its first two builds run side by side [default: all]
    #[arg(long, value_name = "N")]
    cores: Option<NonZeroUsize>,
    /// Reuse no baseline and no result of an earlier run
    #[arg(long)]
    fresh: bool,
}

impl Shared {
    pub fn options(self, cancel: CancellationToken) -> Options {
        let Self { to, out, from, settings, allow_host, sandbox, timeout, cores, fresh } = self;
        let mut options = Options::new(to);
        (options.out, options.from, options.settings, options.allowed_hosts) = (out, from, settings, allow_host);
        (options.isolation, options.timeout) = (sandbox, Duration::from_secs(timeout.into()));
        (options.cores, options.reuse) = (cores.unwrap_or(options.cores), !fresh);
        (options.progress, options.cancel) = (Progress::stderr(), cancel);
        options
    }
}

// What an upgrade may use to change a project.
#[derive(Args)]
pub struct Means {
    /// Move from javax to jakarta even if the target does not need it
    #[arg(long)]
    jakarta: bool,
    /// Run OpenRewrite's upgrade recipe first; your Maven downloads it, under its own licence
    #[arg(long)]
    openrewrite: bool,
    /// Run this OpenRewrite recipe first: NAME, or GROUP:ARTIFACT:VERSION:NAME
    #[arg(long, value_name = "RECIPE")]
    recipe: Vec<Recipe>,
    /// The model that fixes what the rules leave, such as glm-5; your source goes to its provider
    #[arg(long, value_name = "M", env = "REODE_MODEL")]
    model: Option<String>,
    /// The model that takes over after two attempts that fail
    #[arg(long, value_name = "M", env = "REODE_ESCALATION_MODEL")]
    escalate_to: Option<String>,
    /// A model that judges each attempt's edits
    #[arg(long, value_name = "M")]
    reviewer: Option<String>,
    /// A model that analyses the evidence, and summarises long attempts
    #[arg(long, value_name = "M")]
    scout: Option<String>,
    /// The most dollars that all models may cost, for all projects together
    #[arg(long, value_name = "USD")]
    budget: Option<Usd>,
}

impl Means {
    pub fn add_to(self, mut options: Options) -> Options {
        (options.jakarta, options.openrewrite, options.recipes) = (self.jakarta, self.openrewrite, self.recipe);
        let (models, named) = (&mut options.models, |name: Option<String>| name.filter(|name| !name.is_empty()));
        (models.engineer, models.architect) = (named(self.model), named(self.escalate_to));
        (models.reviewer, models.scout) = (named(self.reviewer), named(self.scout));
        options.budget = self.budget.map(|dollars| Budget::new(Limit::Money(dollars)));
        options
    }
}
