//! All that a worker is told, and so all that enters Temporal's history.

use std::path::PathBuf;
use std::time::Duration;

use reode_tools::Isolation;
use serde::{Deserialize, Serialize};

use super::Machine;
use super::store::Place;
use crate::batch::{Job, Source};
use crate::digest::sha256;
use crate::{Budget, Error, Limit, Options, Roles, Target, Usd};

/// The version of an order and of the parcel that answers it.
const VERSION: u32 = 1;

/// A worker refuses an order with a setting that it does not know.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    version: u32,
    pub job: Job,
    pub place: Place,
    settings: Settings,
    /// The digest of the inputs of a verdict that the batch already has.
    pub earlier: Option<String>,
}

/// The options that belong to the batch. The others belong to each worker's [`Machine`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    target: Target,
    from: Option<u32>,
    allowed_hosts: Vec<String>,
    timeout: Duration,
    reuse: bool,
    jakarta: bool,
    openrewrite: bool,
    recipes: Vec<String>,
    /// Names only: each worker has its own keys.
    models: Roles,
    /// This project's share of the batch's budget, since workers cannot keep one account.
    budget: Option<Limit>,
}

/// What a worker answers. All else is in its parcel.
#[derive(Serialize, Deserialize)]
pub enum Receipt {
    Sent,
    /// The earlier verdict stands.
    Unchanged,
}

impl Settings {
    /// The settings for each of so many `projects`.
    pub fn of(options: &Options, projects: usize) -> Result<Self, Error> {
        // Every field is named, so that a new option cannot be lost on its way to the workers.
        let Options {
            target,
            from,
            allowed_hosts,
            timeout,
            reuse,
            jakarta,
            openrewrite,
            recipes,
            models,
            budget,
            settings,
            isolation,
            cores,
            out: _,
            progress: _,
            cancel: _,
        } = options.clone();
        let recipes = recipes.iter().map(ToString::to_string).collect();
        let share = |amount: u64| amount / projects.max(1) as u64;
        let budget = budget.and_then(|budget| budget.limit()).map(|limit| match limit {
            Limit::Money(money) => Limit::Money(Usd::from_nanos(share(money.nanos()))),
            Limit::Tokens(tokens) => Limit::Tokens(share(tokens)),
        });
        let local = [
            ("--settings", settings.is_some()),
            ("--sandbox", isolation != Isolation::default()),
            ("--cores", cores != Options::new(target).cores),
        ];
        match local.into_iter().find(|(_, is_set)| *is_set) {
            Some((option, _)) => Err(Error::Usage(format!("with --temporal, give {option} to each worker instead"))),
            None => {
                Ok(Self { target, from, allowed_hosts, timeout, reuse, jakarta, openrewrite, recipes, models, budget })
            }
        }
    }
}

impl Order {
    pub fn new(job: Job, place: Place, settings: Settings) -> Self {
        Self { version: VERSION, job, place, settings, earlier: None }
    }

    /// Stays the same while the batch, the project and the settings do.
    pub fn key(&self) -> String {
        let json = serde_json::json!([self.version, self.job, self.place, self.settings]);
        format!("{:.32}", sha256(json.to_string()))
    }

    /// The options for a batch in `out` on `machine`.
    pub fn options(&self, machine: &Machine, out: PathBuf) -> Result<Options, Error> {
        if self.version != VERSION {
            return Err(Error::Usage("the batch and a worker are of different releases; install the same".into()));
        }
        let Settings { target, from, allowed_hosts, timeout, reuse, jakarta, openrewrite, recipes, models, budget } =
            self.settings.clone();
        let Machine { settings, isolation, cores, progress, cancel, jobs: _ } = machine.clone();
        let budget = budget.map(Budget::new);
        let (out, recipes) = (Some(out), recipes.iter().map(|recipe| recipe.parse()).collect::<Result<_, _>>()?);
        Ok(Options {
            target,
            from,
            allowed_hosts,
            timeout,
            reuse,
            jakarta,
            openrewrite,
            recipes,
            models,
            budget,
            settings,
            isolation,
            cores,
            out,
            progress,
            cancel,
        })
    }
}

/// Refuses a URL that may hold a password or a token. Only for SSH is a user's name known to be none.
pub fn check_for_keys(source: &Source) -> Result<(), Error> {
    let Source::Git { url, .. } = source else { return Ok(()) };
    let (scheme, rest) = url.split_once("://").unwrap_or(("ssh", url));
    let user = rest.split('/').next().and_then(|authority| Some(authority.rsplit_once('@')?.0));
    if rest.contains('?') || user.is_some_and(|user| user.contains(':') || !scheme.contains("ssh")) {
        return Err(Error::Usage(format!(
            "the URL of {source} has a user, a password or a query, which would stay in Temporal's history; \
             leave that out, and give the workers' git the credentials"
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_gets_the_options_of_the_batch_and_refuses_what_it_does_not_know() {
        let (out, machine) = (tempfile::tempdir().unwrap(), Machine::default());
        let options = Options {
            from: Some(11),
            allowed_hosts: vec!["db.test:5432".into()],
            timeout: Duration::from_secs(7),
            reuse: false,
            jakarta: true,
            openrewrite: true,
            recipes: vec!["a:b:1:c".parse().unwrap()],
            models: Roles { engineer: Some("glm-5".into()), ..Roles::default() },
            out: Some("there".into()),
            ..Options::new("21".parse().unwrap())
        };
        let job = Job::all(vec!["/shop".parse().unwrap()]).unwrap().remove(0);
        let settings = Settings::of(&Options { budget: Some(Budget::dollars(10)), ..options.clone() }, 4).unwrap();
        let order = Order::new(job, Place::new(None, out.path()).unwrap(), settings);
        let mut sent = serde_json::json!(order);
        let mut received = Order::deserialize(&sent).unwrap().options(&machine, "there".into()).unwrap();
        assert_eq!(received.budget.take().unwrap().limit(), Budget::dollars(2.5).limit());
        let shown = |options: &Options| format!("{options:?}").split("progress").next().map(str::to_owned);
        assert_eq!(shown(&received), shown(&options));
        sent["settings"]["newer"] = true.into();
        assert!(Order::deserialize(&sent).is_err());
    }

    #[test]
    fn a_url_that_may_hold_a_key_is_refused_without_showing_it() {
        let check = |source: &str| check_for_keys(&source.parse().unwrap()).map_err(|error| error.to_string());
        for source in [
            "https://a:SECRET@h.test/r",
            "https://SECRET@h.test/r",
            "ssh://a:SECRET@h.test/r",
            "https://h.test/r?k=SECRET",
        ] {
            assert!(
                check(source).is_err_and(|error| error.contains("h.test/r") && !error.contains("SECRET")),
                "{source}"
            );
        }
        for source in ["git@h.test:a/r.git", "ssh://git@h.test:22/r", "https://h.test/a@b#v1", "file:///r", "/a@b/r"] {
            assert_eq!(check(source), Ok(()));
        }
    }
}
