//! Goals that fail after the tests in the untouched project too, and so do not count against an upgrade.

use serde::{Deserialize, Serialize};

use super::{Diagnostic, DiagnosticKind, log};
use crate::pom::{FAILSAFE, SUREFIRE};
use crate::project::Project;

/// A goal in one module, at any version of its plugin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Goal {
    module: String,
    plugin: String,
    name: String,
}

impl Goal {
    /// The goal whose failure `diagnostic` is.
    pub fn of(diagnostic: &Diagnostic) -> Option<Self> {
        let module = diagnostic.file.clone().filter(|_| diagnostic.kind == DiagnosticKind::Plugin)?;
        match diagnostic.message.split(' ').next()?.split(':').collect::<Vec<_>>()[..] {
            [group, artifact, _, name] => {
                Some(Self { module, plugin: format!("{group}:{artifact}"), name: name.into() })
            }
            _ => None,
        }
    }

    /// Whether its module's tests, if it can have any, had run by then.
    pub fn comes_after_tests(&self, project: &Project, log: &str) -> bool {
        let Some(module) = project.module(&self.module) else { return false };
        let artifact = module.model.own_artifact();
        let mut started = log.lines().filter_map(log::goal_started).filter(|(_, name)| *name == artifact.name());
        ![SUREFIRE, FAILSAFE].contains(&&*self.plugin)
            && (!module.has_code() || started.any(|(goal, _)| goal.contains("surefire") && goal.ends_with(":test")))
    }
}

/// Leaves out what follows from the failure of another module, which Maven would have skipped had it not been told to
/// go on.
pub fn without_consequences(project: &Project, diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let module_of = |diagnostic: &Diagnostic| project.module_of(diagnostic.file.as_deref()?);
    let failed: Vec<_> = diagnostics.iter().filter_map(module_of).map(|module| &module.id).collect();
    let follows = |diagnostic: &Diagnostic| {
        let libraries = module_of(diagnostic).and_then(|module| project.libraries(module).ok()).unwrap_or_default();
        libraries.iter().any(|library| failed.contains(&&library.artifact.id))
    };
    let own: Vec<_> = diagnostics.iter().filter(|diagnostic| !follows(diagnostic)).cloned().collect();
    if own.is_empty() { diagnostics } else { own }
}
