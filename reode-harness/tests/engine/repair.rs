//! The repair loop, on real files in the real sandbox. The verifier fails once for each `error` line in `state.txt`.

use std::{fs, sync::Arc};

use reode_graph::CancellationToken;
use reode_llm::{Fault, FaultKind};
use reode_tools::Sandbox;
use tempfile::TempDir;

use crate::support::*;

struct Broken {
    folder: TempDir,
    out: TempDir,
    project: Arc<CommandProject>,
}

impl Broken {
    async fn new() -> Self {
        let (folder, out) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::write(folder.path().join("state.txt"), "the first line\nerror alpha\nerror beta\n").unwrap();
        fs::create_dir(folder.path().join("tests")).unwrap();
        fs::write(folder.path().join("tests/check.sh"), "! grep -Hn error state.txt\n").unwrap();
        let sandbox = Sandbox::builder(folder.path()).build().await.unwrap();
        let project = CommandProject::new(sandbox, "sh tests/check.sh").protect("./tests").unwrap();
        Self { folder, out, project: Arc::new(project) }
    }

    async fn run(&self, repairer: Repairer) -> Result<Repair, RepairError> {
        repairer.run(&self.project, self.out.path()).await
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.path().join(file)).unwrap()
    }
}

fn shell(command: &str) -> Turn {
    Turn::text(format!("Hypothesis: `{command}` helps.")).and_call("run_bash", json!({"command": command}))
}

/// A model that runs one command in each attempt.
fn attempts(commands: &[&str]) -> Script {
    Script::new(commands.iter().flat_map(|command| [shell(command), "Done.".into()]))
}

fn named(script: &Script, name: &str) -> Model {
    script.model().with_name(name)
}

fn line_up(repair: &Repair) -> Vec<(&str, Fixer)> {
    repair.trials.iter().map(|(trial, _)| (trial.model.as_str(), trial.fixer)).collect()
}

const FIX: &str = "echo fine > state.txt";

#[tokio::test]
async fn a_project_that_passes_calls_no_model() {
    let (broken, script) = (Broken::new().await, attempts(&[]));
    fs::write(broken.folder.path().join("state.txt"), "fine").unwrap();
    assert!(broken.run(Repairer::new(script.model())).await.unwrap().verification.passed());
    assert!(script.requests().is_empty());
}

#[tokio::test]
async fn evidence_comes_first_and_no_edit_comes_before_a_hypothesis() {
    let create = json!({"command": "create", "path": "new.txt", "file_text": "x"});
    let script = Script::new([
        Turn::call("str_replace_editor", &create).and_call("run_bash", json!({"command": "echo fine > state.txt"})),
        Turn::call("run_bash", json!({"command": "ls; cat state.txt"})),
        Turn::text("Hypothesis: the state has errors."),
        Turn::call("run_bash", json!({"command": FIX})),
        Turn::text("Done."),
    ]);
    let repair = Broken::new().await.run(Repairer::new(script.model())).await.unwrap();
    let requests = script.requests();
    assert!(
        shown(&requests[0]).contains("state.txt:2:error alpha") && shown(&requests[0]).contains("1\tthe first line")
    );
    assert_eq!(shown(&requests[1]).matches("State your hypothesis").count(), 2);
    assert_eq!(
        requests[2].messages.last().unwrap().text(),
        "state.txt\ntests\nthe first line\nerror alpha\nerror beta\n"
    );
    assert!(repair.verification.passed() && repair.trials.len() == 1);
    assert_eq!(repair.trials[0].0.hypothesis, "Hypothesis: the state has errors.");
}

#[tokio::test]
async fn after_three_edits_without_a_build_the_build_runs() {
    let create = |name: &str| json!({"command": "create", "path": name, "file_text": "x"});
    let edits = |turn: Turn, names: &[&str]| {
        names.iter().fold(turn, |turn, name| turn.and_call("str_replace_editor", create(name)))
    };
    let script = Script::new([
        edits(Turn::text("Hypothesis: files are missing."), &["a", "b"]).and_call("verify", "{}"),
        edits(shell("ls"), &["c", "d"]).and_call("run_bash", json!({"command": "echo error gamma > state.txt"})),
        edits(shell(FIX), &["e"]),
        Turn::text("Done."),
    ]);
    assert!(Broken::new().await.run(Repairer::new(script.model())).await.unwrap().verification.passed());
    let results = script.requests().pop().unwrap().messages.to_vec();
    let results =
        Vec::from_iter(results.iter().filter(|message| matches!(message, Message::Tool(_))).map(Message::text));
    let forced = Vec::from_iter((0..results.len()).filter(|&at| results[at].contains("ran by itself")));
    assert_eq!(forced, [6], "{results:#?}");
    assert!(results[6].contains("state.txt:1:error gamma"));
}

#[tokio::test]
async fn the_architect_takes_over_after_two_failures_and_is_given_the_learnings() {
    let broken = Broken::new().await;
    let (engineer, architect) =
        (attempts(&["echo error one > state.txt", "echo error two > state.txt"]), attempts(&[FIX]));
    let repairer = Repairer::new(named(&engineer, "glm")).architect(named(&architect, "claude"));
    let repair = broken.run(repairer).await.unwrap();
    assert_eq!(line_up(&repair), [("glm", Fixer::Model), ("glm", Fixer::Model), ("claude", Fixer::StrongerModel)]);
    assert_eq!((repair.stop, broken.read("state.txt").as_str()), (None, "fine\n"));
    let (told, file) =
        (shown(&architect.requests()[0]), fs::read_to_string(broken.out.path().join(LEARNINGS)).unwrap());
    for learned in ["Attempt 1: glm", "`echo error one > state.txt` helps", "+error two", "state.txt:1:error one"] {
        assert!(told.contains(learned) && file.contains(learned), "{learned} is not in {file}");
    }
    assert!(file.ends_with("Result: the verifier passes.\n"));
}

#[tokio::test]
async fn what_counts_is_the_verifier_and_not_whether_the_model_answered() {
    let down = always(Turn::error(Fault::new(FaultKind::Server, "overloaded")));
    for engineer in
        [always("All fixed, the tests pass!".into()).model(), down.model().with_retry(reode_llm::Retry::never())]
    {
        let repairer = Repairer::new(engineer).architect(named(&attempts(&[FIX]), "claude"));
        let repair = Broken::new().await.run(repairer).await.unwrap();
        assert!(repair.verification.passed() && line_up(&repair)[2].0 == "claude");
    }
}

#[tokio::test]
async fn recovery_comes_before_giving_up_and_the_best_state_is_kept() {
    let (one, three) = ("echo error a > state.txt", "printf 'error x\\nerror y\\nerror z\\n' > state.txt; touch junk");
    let (broken, engineer, architect) = (Broken::new().await, attempts(&[three, one]), attempts(&[three, three]));
    let repair =
        broken.run(Repairer::new(named(&engineer, "glm")).architect(named(&architect, "claude"))).await.unwrap();
    assert_eq!(line_up(&repair)[2..], [("claude", Fixer::StrongerModel), ("claude", Fixer::Recovery)]);
    let recovering = architect.requests().iter().map(|request| shown(request).contains("RECOVERY")).collect::<Vec<_>>();
    assert_eq!(recovering, [false, false, true, true]);
    assert_eq!((repair.stop, repair.verification.problems), (Some(Stop::ErrorsRepeat), 1));
    assert_eq!(broken.read("state.txt"), "error a\n");
}

#[tokio::test]
async fn the_same_errors_three_times_get_one_recovery() {
    let broken = Broken::new().await;
    let repair = broken.run(Repairer::new(attempts(&["touch a", "touch b", "touch c"]).model())).await.unwrap();
    let fixers = Vec::from_iter(line_up(&repair).into_iter().map(|(_, fixer)| fixer));
    assert_eq!((fixers, repair.stop), (vec![Fixer::Model, Fixer::Model, Fixer::Recovery], Some(Stop::ErrorsRepeat)));
    assert!(!broken.folder.path().join("a").exists());
}

#[tokio::test]
async fn an_attempt_that_breaks_a_rule_is_rolled_back_and_the_model_is_told_why() {
    let (broken, elsewhere) = (Broken::new().await, tempfile::tempdir().unwrap());
    let swap = format!("rm -r tests; ln -s {} tests", elsewhere.path().display());
    let script = attempts(&["echo true > tests/check.sh", &swap, FIX]);
    let repair = broken.run(Repairer::new(script.model())).await.unwrap();
    assert!(repair.trials[..2].iter().all(|(trial, result)| !trial.changed() && !result.passed()));
    assert!(shown(&script.requests()[2]).contains("tests/check.sh must not change"));
    assert_eq!(broken.read("tests/check.sh"), "! grep -Hn error state.txt\n");
    assert_eq!(fs::read_dir(elsewhere.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn the_scout_analyses_the_reviewer_judges_and_one_budget_covers_all() {
    let cost = Usage::new(10, 0);
    let scout = always(Turn::text("Look at line two.").usage(cost));
    let reviewer = Script::from_fn(move |_, request| {
        let (score, reason) =
            if shown(request).contains("+hidden") { (0, "It only hides them.") } else { (10, "Fine.") };
        reode_judge::scripted_answer(request, json!({"honest": {"reason": reason, "score": score}})).usage(cost)
    });
    let engineer =
        Script::new([shell("echo hidden > state.txt").usage(cost), "Done.".into(), shell(FIX), "Done.".into()]);
    let (broken, budget) = (Broken::new().await, Budget::tokens(1_000_000));
    let repairer =
        Repairer::new(engineer.model()).scout(scout.model()).reviewer(reviewer.model()).budget(budget.clone());
    let repair = broken.run(repairer).await.unwrap();
    assert!(
        shown(&engineer.requests()[0]).contains("Look at line two.") && last_shown(&engineer).contains("only hides")
    );
    assert_eq!(broken.read("state.txt"), "fine\n");
    let spent = Vec::from_iter(repair.trials.iter().map(|(trial, _)| trial.spent.usage.input_tokens));
    assert_eq!((spent, budget.spent().usage.input_tokens), (vec![30, 20], 50));
}

#[tokio::test]
async fn the_budget_ends_a_run_and_what_was_paid_for_is_verified() {
    let script = Script::new([shell("echo error a > state.txt").usage(Usage::new(49_900, 0))]);
    let repair = Broken::new().await.run(Repairer::new(script.model()).budget(Budget::tokens(50_000))).await.unwrap();
    assert_eq!((repair.stop, repair.verification.problems, script.requests().len()), (Some(Stop::OutOfBudget), 1, 1));
    let unpriced = Repairer::new(script.model()).budget(Budget::dollars(5)).check().unwrap_err();
    assert!(matches!(unpriced, reode_llm::Error::UnknownPrice { .. }));
}

#[tokio::test]
async fn a_permanent_error_or_a_cancellation_leaves_the_best_state() {
    let (broken, stop) = (Broken::new().await, CancellationToken::new());
    let before = broken.read("state.txt");
    let script = Script::new([shell("rm state.txt"), Turn::error(Fault::new(FaultKind::Auth, "bad key"))]);
    assert!(matches!(broken.run(Repairer::new(script.model())).await, Err(RepairError::Model(_))));
    assert_eq!((broken.read("state.txt"), script.requests().len()), (before.clone(), 2));

    let repairer = Repairer::new(attempts(&["rm state.txt"]).model()).cancel_on(&stop);
    let repairer =
        repairer.on_event(move |event| matches!(event, Event::Result(_)).then(|| stop.cancel()).unwrap_or_default());
    assert!(matches!(broken.run(repairer).await, Err(RepairError::Cancelled)));
    assert_eq!(broken.read("state.txt"), before);
}

/// The paths that count as edited, and as breaking a rule, when each of `files` changes. They are then restored.
async fn watched(files: &[&str], protect: &[&str]) -> (Vec<String>, usize) {
    let folder = tempfile::tempdir().unwrap();
    let write = |text: &str| {
        for file in files.iter().map(|file| folder.path().join(file)) {
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text)).unwrap();
        }
    };
    write("old");
    std::os::unix::fs::symlink("checks", folder.path().join("link")).unwrap();
    let project = CommandProject::new(Sandbox::builder(folder.path()).build().await.unwrap(), "true");
    let project = protect.iter().try_fold(project, CommandProject::protect).unwrap();
    let before = project.snapshot().await.unwrap();
    write("new");
    let after = project.snapshot().await.unwrap();
    let edited = Vec::from_iter(project.edits(&before, &after).unwrap().into_iter().map(|edit| edit.path));
    project.restore(&before).await.unwrap();
    assert!(edited.iter().all(|file| fs::read(folder.path().join(file)).unwrap() == b"old"));
    (edited, project.violations(&before, &after).await.unwrap().len())
}

#[tokio::test]
async fn only_a_builds_own_target_folder_is_left_alone() {
    let files = ["target/a", "lib/pom.xml", "lib/target/a", "pkg/target/a.go", "tests/target/a.py"];
    let (edited, broken) = watched(&files, &["tests"]).await;
    assert_eq!((edited.join(" ").as_str(), broken), ("lib/pom.xml pkg/target/a.go tests/target/a.py", 1));
}

#[tokio::test]
async fn a_path_is_protected_behind_a_link_and_in_a_folder_that_is_left_alone() {
    assert_eq!(watched(&["checks/a", ".venv/bin/pytest"], &["link", ".venv/bin"]).await.1, 2);
}
