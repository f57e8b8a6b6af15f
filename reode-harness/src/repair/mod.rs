//! Verify, fix, verify again.

mod attempt;
mod bench;
mod command;
mod error;
mod graph;
mod moves;
mod output;
mod project;
mod snapshot;
mod trial;

use std::{fmt, path::Path, sync::Arc};

use reode_graph::CancellationToken;
use reode_llm::{Budget, Model};

pub use self::{
    command::CommandProject,
    error::RepairError,
    moves::{Attempt, Fixer, Means, Move, Stop, next_move},
    project::{Edit, Project, Verification},
    snapshot::Snapshot,
    trial::{Trial, learnings},
};
use crate::Event;

/// The name of the file in the out folder that says what each attempt tried.
pub const LEARNINGS: &str = "LEARNINGS.md";

/// Models in their roles, which repair a [`Project`] until its verifier passes. Clones share the budget.
///
/// ```
/// use std::sync::Arc;
/// use reode_harness::{CommandProject, Repairer, llm::{Script, Turn}, tools::Sandbox};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let (folder, out) = (tempfile::tempdir()?, tempfile::tempdir()?);
/// // let engineer = Model::from_env("glm-5")?;
/// let engineer = Script::new([
///     Turn::text("Hypothesis: the file is missing.").and_call("run_bash", r#"{"command": "touch done"}"#),
///     Turn::text("I made it."),
/// ]).model();
///
/// let project = CommandProject::new(Sandbox::builder(folder.path()).build().await?, "ls done");
/// let repair = Repairer::new(engineer).run(&Arc::new(project), out.path()).await?;
/// assert!(repair.verification.passed());
/// assert_eq!(repair.trials[0].0.edits[0].path, "done");
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Repairer {
    engineer: Model,
    architect: Option<Model>,
    reviewer: Option<Model>,
    scout: Option<Model>,
    budget: Option<Budget>,
    max_attempts: usize,
    max_rounds: u32,
    cancel: CancellationToken,
    observer: Option<Observer>,
}

type Observer = Arc<dyn Fn(&Event) + Send + Sync>;

/// How a repair ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use = "the verifier may still fail"]
pub struct Repair {
    /// What the verifier saw of the files as they were left: the best state of all.
    pub verification: Verification,
    /// Why the loop gave up, if it did.
    pub stop: Option<Stop>,
    /// Each attempt, and what the verifier saw after it.
    pub trials: Vec<(Trial, Verification)>,
}

impl Repairer {
    /// Starts with the engineer, who makes the first attempts.
    pub fn new(engineer: Model) -> Self {
        Self {
            engineer,
            architect: None,
            reviewer: None,
            scout: None,
            budget: None,
            max_attempts: 8,
            max_rounds: 50,
            cancel: CancellationToken::new(),
            observer: None,
        }
    }

    /// Sets who takes over after two failed attempts, and makes the recovery attempt. By default the engineer goes on.
    pub fn architect(self, model: impl Into<Option<Model>>) -> Self {
        Self { architect: model.into(), ..self }
    }

    /// Sets who judges each attempt's edits, and has dishonest ones rolled back. By default nobody does.
    pub fn reviewer(self, model: impl Into<Option<Model>>) -> Self {
        Self { reviewer: model.into(), ..self }
    }

    /// Sets who analyses the evidence before each attempt, and summarises a long one. By default there is no analysis,
    /// and each model summarises for itself.
    pub fn scout(self, model: impl Into<Option<Model>>) -> Self {
        Self { scout: model.into(), ..self }
    }

    /// Charges all the roles to `budget`. There is no limit by default.
    pub fn budget(self, budget: impl Into<Option<Budget>>) -> Self {
        Self { budget: budget.into(), ..self }
    }

    /// Caps the attempts of a [`run`](Self::run). The default is 8.
    pub fn max_attempts(self, max_attempts: usize) -> Self {
        Self { max_attempts, ..self }
    }

    /// Caps the rounds of tool calls in one attempt. The default is 50.
    pub fn max_rounds(self, max_rounds: u32) -> Self {
        Self { max_rounds, ..self }
    }

    /// Ends the work with [`RepairError::Cancelled`] when `token` fires.
    pub fn cancel_on(self, token: &CancellationToken) -> Self {
        Self { cancel: token.clone(), ..self }
    }

    /// Calls `observe` with each event of each attempt.
    pub fn on_event(self, observe: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observe)), ..self }
    }

    /// Fails if the budget limits money and some role's price is unknown. [`run`](Self::run) does this first.
    pub fn check(&self) -> reode_llm::Result<()> {
        let mut roles = [&self.architect, &self.reviewer, &self.scout].into_iter().flatten().chain([&self.engineer]);
        roles.try_for_each(|model| self.charged(model, &Budget::unlimited()).map(drop))
    }

    /// The model that makes the attempts of `fixer`.
    pub fn model(&self, fixer: Fixer) -> &Model {
        self.architect.as_ref().filter(|_| fixer != Fixer::Model).unwrap_or(&self.engineer)
    }

    fn charged(&self, model: &Model, account: &Budget) -> reode_llm::Result<Model> {
        self.budget.iter().chain([account]).try_fold(model.clone(), Model::with_budget)
    }

    /// Repairs `project` in place, and keeps [`LEARNINGS`] in the folder `out`. However it ends, even with an error, the
    /// files are left in the best state that the verifier saw.
    pub async fn run<P: Project>(&self, project: &Arc<P>, out: impl AsRef<Path>) -> Result<Repair, RepairError> {
        self.check()?;
        graph::run(self, project, out.as_ref()).await
    }

    /// The graph of [`run`](Self::run) as a Mermaid flowchart.
    pub fn mermaid() -> String {
        graph::graph::<CommandProject>().mermaid()
    }
}

impl fmt::Debug for Repairer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Repairer").field("engineer", &self.engineer.name()).finish_non_exhaustive()
    }
}
