//! The models of one run, and the account of what they cost.

use std::path::PathBuf;
use std::{fs, io};

use reode_harness::{Event, Repairer};
use reode_llm::{Budget, Model, Spent};

use crate::disk;
use crate::error::{At, Error};
use crate::options::Options;

/// The names of the models that fix what the rules leave. Each finds its provider and its key in the environment.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Roles {
    /// Makes the first attempts. Without it, no model is used.
    pub engineer: Option<String>,
    /// Takes over after two attempts that fail, and makes the recovery attempt. By default the engineer goes on.
    pub architect: Option<String>,
    /// Judges each attempt's edits, and has dishonest ones rolled back. By default only the integrity rules do.
    pub reviewer: Option<String>,
    /// Analyses the evidence before each attempt, summarises long attempts, and questions the risks of an unclear
    /// project. By default the first is left out, and the model at work does the rest.
    pub scout: Option<String>,
}

pub struct Models {
    engineer: Model,
    architect: Option<Model>,
    reviewer: Option<Model>,
    scout: Option<Model>,
    ledger: Ledger,
    budget: Option<Budget>,
}

/// What this run has spent, and the file that keeps it for the run that continues this one.
#[derive(Clone)]
struct Ledger {
    account: Budget,
    file: PathBuf,
}

impl Ledger {
    fn save(&self) -> Result<(), Error> {
        disk::replace_with_json(&self.file, &self.account.spent())
    }
}

impl Models {
    /// Finds each model, its key and its price. Nothing is sent.
    pub fn open(Options { models, budget, .. }: &Options, ledger: PathBuf) -> Result<Option<Self>, Error> {
        let account = Budget::unlimited();
        let find = |name: &Option<String>| {
            let charged = |name| budget.iter().chain([&account]).try_fold(Model::from_env(name)?, Model::with_budget);
            name.as_deref().map(charged).transpose()
        };
        let Roles { engineer, architect, reviewer, scout } = models;
        let Some(engineer) = find(engineer)? else {
            let given = [
                ("--escalate-to (or REODE_ESCALATION_MODEL)", architect.is_some()),
                ("--reviewer", reviewer.is_some()),
                ("--scout", scout.is_some()),
                ("--budget", budget.is_some()),
            ];
            let unread = given.into_iter().find(|(_, is_given)| *is_given);
            return unread.map_or(Ok(None), |(option, _)| Err(Error::Usage(format!("{option} needs --model"))));
        };
        let (architect, reviewer, scout) = (find(architect)?, find(reviewer)?, find(scout)?);
        let ledger = Ledger { account, file: ledger };
        Ok(Some(Self { engineer, architect, reviewer, scout, ledger, budget: budget.clone() }))
    }

    pub fn has_architect(&self) -> bool {
        self.architect.is_some()
    }

    pub fn analyst(&self) -> &Model {
        self.scout.as_ref().unwrap_or(&self.engineer)
    }

    pub fn repairer(&self, Options { cancel, progress, .. }: &Options) -> Repairer {
        let (ledger, progress) = (self.ledger.clone(), progress.clone());
        let repairer = Repairer::new(self.engineer.clone()).architect(self.architect.clone());
        repairer.reviewer(self.reviewer.clone()).scout(self.scout.clone()).cancel_on(cancel).on_event(move |event| {
            match event {
                Event::Call(call) => progress.detail(call.name.clone()),
                // So that a kill loses only the call in flight. A failure shows when the attempt ends and saves again.
                Event::Stage(_) => drop(ledger.save()),
                _ => {}
            }
        })
    }

    pub fn spent(&self) -> Spent {
        self.ledger.account.spent()
    }

    pub fn save(&self) -> Result<(), Error> {
        self.ledger.save()
    }

    /// Enters what the interrupted run that this one continues had spent.
    pub fn restore(&self) -> Result<(), Error> {
        let Ledger { account, file } = &self.ledger;
        if file.exists() {
            let spent = serde_json::from_slice(&fs::read(file).at(file)?).map_err(io::Error::from).at(file)?;
            self.budget.iter().chain([account]).for_each(|budget| budget.charge(spent));
        }
        Ok(())
    }
}
