//! A throw-away copy in which a model makes one attempt. Only the edits leave it, as a recorded step; every build is of
//! a fresh copy with those edits, so nothing else that the model does there can reach a result.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use reode_harness::{Edit, Verification};
use reode_judge::Finding;
use reode_tools::{BoxError, Toolbox};
use tokio::task::block_in_place;

use super::{RULE, causes, evidence, tools};
use crate::error::Error;
use crate::maven::Stage;
use crate::pipeline::{Assessment, Migration, Session, Validation};
use crate::project::Project;
use crate::rules::Step;
use crate::tree::{FileEdit, Tree};
use crate::workspace::Scratch;
use crate::{integrity, patch};

/// The most that an attempt may add to the project, in bytes.
const MOST_ADDED: u64 = 16 << 20;

const INTEGRITY_RULES: &str = "\
All the edits of an attempt are rolled back if it breaks one of these integrity rules, whether through the editor or the shell:
- test-weakened: do not delete, disable or weaken a test, or change the data that tests read. Imports and renamed APIs may change.
- selection-narrowed: do not add an exclude, narrow an include, select tests or modules, or move a source folder.
- check-skipped: do not turn on skipTests, testFailureIgnore or a plugin's skip, turn off failOnError, or unbind an execution.
- level-below-target: do not leave source, target or release below the target.
- warnings-suppressed: do not add @SuppressWarnings.
- result-forged: do not write test reports or class files into the project, or change how Maven exits.
- code-lost: do not remove a module, a class or a public method.
- coverage-fell: do not let line coverage fall by more than 5% of its old value.";

pub struct Workshop {
    session: Arc<Session>,
    assessment: Assessment,
    past: Vec<Validation>,
    /// The attempt that this one starts from, and what that built.
    base: usize,
    project: Arc<Project>,
    withdrawn: Vec<String>,
    /// The edits that were built last, and what came of them.
    built: Mutex<Option<(Vec<FileEdit>, Validation)>>,
    // Before the copy, so that it is dropped first.
    stage: Stage,
    scratch: Scratch,
}

/// The copy at one moment.
pub struct Files {
    /// From the files that the attempt started with.
    edits: Vec<FileEdit>,
    tree: Tree,
    /// Why no patch could hold them.
    unfit: Option<Finding>,
}

impl Workshop {
    pub async fn open(session: &Arc<Session>, migration: &Migration, base: usize) -> Result<Self, Error> {
        let (assessment, past) = (migration.assessment()?.clone(), migration.attempts.clone());
        let tree = session.tree_after(&past[base].steps)?;
        let project = Arc::new(session.original(&assessment.analysis)?.reopen(tree, session.options.target.level())?);
        let scratch = session.workspace.scratch(project.tree())?;
        let stage = session.maven.shell_stage(&project, &scratch, &assessment.baseline.conditions).await?;
        let (session, withdrawn) = (session.clone(), migration.withdrawn.clone());
        Ok(Self { session, assessment, past, base, project, withdrawn, built: Mutex::default(), stage, scratch })
    }

    /// The attempt's edits, and what came of them if the last build was of just these.
    pub fn result(&self) -> Result<(Vec<FileEdit>, Option<Validation>), Error> {
        let (edits, built) = (self.files()?.edits, self.built.lock().unwrap_or_else(PoisonError::into_inner).take());
        let validation = built.filter(|(built, _)| *built == edits).map(|(_, validation)| validation);
        Ok((edits, validation))
    }

    fn files(&self) -> Result<Files, Error> {
        let (start, now) = (self.project.tree(), Tree::open(&self.scratch.project)?);
        let size = |root: &Path, file: &str| root.join(file).metadata().map_or(0, |facts| facts.len());
        let growth = |file: &str| size(now.root(), file).saturating_sub(size(start.root(), file));
        if now.files().map(growth).sum::<u64>() > MOST_ADDED {
            let file = now.files().max_by_key(|file| growth(file)).unwrap_or_default();
            let unfit =
                Finding::new("unpatchable", "more than 16 MiB were added; keep such files in $HOME").at(file, 1);
            let edits = vec![FileEdit { path: file.to_owned(), splices: Vec::new() }];
            return Ok(Files { tree: start.with(&edits)?, edits, unfit: Some(unfit) });
        }
        // A tree has no empty files of its own making.
        let changed =
            start.differences(&now)?.into_iter().filter(|file| start.contains(file) || size(now.root(), file) > 0);
        let edits: Vec<_> = changed.map(|file| patch::edit_between(start, &now, &file)).collect::<Result<_, _>>()?;
        let is_in_the_way = |file: &&String| {
            let path = start.root().join(file);
            let mut above = path.ancestors().skip(1).take_while(|above| *above != start.root());
            path.is_symlink() || path.is_dir() || above.any(|above| above.is_symlink() || above.is_file())
        };
        let unfit = edits.iter().map(|edit| &edit.path).find(is_in_the_way);
        let unfit =
            unfit.map(|file| Finding::new("unpatchable", "a link, a file or a folder changed its kind").at(file, 1));
        Ok(Files { tree: start.with(&edits)?, edits, unfit })
    }

    /// The project that `files` make, or why they make none.
    fn read(&self, files: &Files) -> Result<Result<Project, Finding>, Error> {
        match (&files.unfit, self.project.reopen(files.tree.clone(), self.session.options.target.level())) {
            (Some(unfit), _) => Ok(Err(unfit.clone())),
            (None, Err(error @ Error::BrokenXml { .. })) => Ok(Err(Finding::new("unreadable", error.to_string()))),
            (None, project) => project.map(Ok),
        }
    }

    fn broken_rules(&self, files: &Files) -> Result<Vec<Finding>, Error> {
        let (session, original) = (&self.session, self.session.original(&self.assessment.analysis)?);
        let project = match self.read(files)? {
            Ok(project) => project,
            Err(finding) => return Ok(vec![finding]),
        };
        match integrity::judge(session.options.target, &original, &project, None, Vec::new()) {
            Err(error @ Error::Unjudged(_)) => Ok(vec![Finding::new("unreadable", error.to_string())]),
            judged => session.newly_broken(judged?.violations, &original, &self.past[self.base].steps),
        }
    }
}

#[async_trait]
impl reode_harness::Project for Workshop {
    type Snapshot = Files;

    const VERIFIER: &'static str = "java_build";

    fn goal(&self) -> String {
        format!(
            "The project is a Maven project that is being upgraded from Java {} to Java {1}. `java_build` runs `mvn clean \
             verify` on JDK {1} and passes when it builds, every class is compiled for {1}, and every test that passed \
             before passes. Keep the program's behaviour. In the shell, `mvn` and JDK {1} are on the path, and there is no \
             network but for Maven's repositories.\n\n{INTEGRITY_RULES}",
            self.assessment.analysis.level, self.session.options.target
        )
    }

    fn tools(&self) -> Result<Toolbox, BoxError> {
        let bash = self.stage.bash().timeout(self.session.options.timeout);
        Ok(tools::for_files(self.stage.sandbox(), &self.project)?.with(bash)?)
    }

    async fn verify(&self) -> Result<Verification, BoxError> {
        let files = block_in_place(|| self.files())?;
        if let Err(finding) = self.read(&files)? {
            return Ok(Verification { problems: 1, text: finding.to_string(), ..Verification::default() });
        }
        let steps = [&self.past[self.base].steps[..], &[Step::new(RULE, String::new(), files.edits.clone())]].concat();
        let validation =
            self.session.validate(&self.assessment, files.tree, steps, &self.past, &Default::default()).await?;
        let verification = causes::verification(&validation);
        *self.built.lock().unwrap_or_else(PoisonError::into_inner) = Some((files.edits, validation));
        Ok(verification)
    }

    async fn evidence(&self, _: &Verification) -> Result<String, BoxError> {
        let (failed, questions) = (&self.past[self.base], &self.assessment.analysis.questions);
        Ok(block_in_place(|| evidence::gather(&self.session.book, &self.project, failed, &self.withdrawn, questions))?)
    }

    async fn snapshot(&self) -> Result<Files, BoxError> {
        Ok(block_in_place(|| self.files())?)
    }

    async fn restore(&self, files: &Files) -> Result<(), BoxError> {
        Ok(block_in_place(|| self.scratch.reset(&files.tree))?)
    }

    fn edits(&self, before: &Files, after: &Files) -> Result<Vec<Edit>, BoxError> {
        let differs = |edit: &&FileEdit| !(before.edits.contains(edit) && after.edits.contains(edit));
        let paths: BTreeSet<_> =
            before.edits.iter().chain(&after.edits).filter(differs).map(|edit| &edit.path).collect();
        let text = |files: &Files, path: &str| {
            let encoding = tools::encoding_of(&self.project, path);
            Ok::<_, Error>(encoding.decode(&files.tree.read(path)?).0.into_owned())
        };
        paths.into_iter().map(|path| Ok(Edit::between(path, &text(before, path)?, &text(after, path)?))).collect()
    }

    async fn violations(&self, _: &Files, after: &Files) -> Result<Vec<Finding>, BoxError> {
        Ok(block_in_place(|| self.broken_rules(after))?)
    }
}
