//! Resuming under changed code.

use reode_graph::{END, Graph, Journal, NodeResult, RunError, START, State};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::fixture::{Approve, Effects, Trail, approval, chain, finished, nest, nodes, paused};

/// A journal whose run has done `a` and waits at `ask`.
async fn saved() -> Journal {
    let journal = Journal::memory();
    let graph = chain(|g| [nodes(g, ["a"])[0], approval(g, "ask")]);
    paused(graph.durable(&journal, "run").run(Trail(vec!["start".into()])).await.unwrap());
    journal
}

#[tokio::test]
async fn a_changed_shape_is_refused_in_words_until_a_hook_accepts_it() {
    let (journal, effects) = (saved().await, Effects::default());
    let run = chain(|g| [effects.node(g, "a"), approval(g, "ask"), effects.node(g, "z")]).durable(&journal, "run");
    let error = run.run(Trail::default()).await.unwrap_err().to_string();
    assert!(error.contains("node `z` is new; edge `ask` -> END is gone") && error.contains("migrate"), "{error}");
    assert!(matches!(run.clone().migrate(|_| Err("no".into())).resume().await, Err(RunError::Migration(_))));

    let open = paused(run.clone().migrate(|_| Ok(())).resume().await.unwrap());
    assert_eq!(finished(run.answer::<Approve>(&open[0].id, true).await.unwrap()), "start a ask=true z");
    assert_eq!(effects.text(), "z");
    assert_eq!(Vec::from_iter(run.history().await.unwrap().iter().map(|step| step.number)), [1, 2, 3]);
}

#[tokio::test]
async fn a_changed_state_version_is_refused_until_a_hook_converts_it() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Letters(usize);
    impl State for Letters {
        type Update = usize;
        const VERSION: u32 = 2;
        fn apply(&mut self, more: usize) {
            self.0 += more;
        }
    }
    let mut g = Graph::<Letters>::builder();
    let a = g.node("a", async |_| -> NodeResult<Letters> { Err("ran again".into()) });
    let ask = g.pause("ask", |_| Approve(String::new()), |_, _| 100);
    g.from(START).to(a);
    g.from(a).to(ask);
    g.from(ask).to(END);
    let run = g.build().unwrap().durable(&saved().await, "run");
    let error = run.resume().await.unwrap_err().to_string();
    assert!(error.contains("(the state's version was 1 and is 2)"), "{error}");
    assert!(matches!(run.clone().migrate(|_| Ok(())).resume().await, Err(RunError::Encoding { .. })));

    let run = run.migrate(|old| {
        assert_eq!(old.version, 1);
        old.state = json!(old.state[0].as_str().ok_or("no word")?.len());
        old.updates.iter_mut().for_each(|update| update.value = json!(update.value.as_str().map(str::len)));
        Ok(())
    });
    let open = run.questions().await.unwrap();
    assert_eq!(run.answer::<Approve>(&open[0].id, true).await.unwrap().finished(), Some(Letters(106)));
    assert_eq!(run.state_at(0).await.unwrap(), Letters(5));
}

#[tokio::test]
async fn renames_keep_the_work_of_an_unfinished_subgraph() {
    let (journal, effects) = (Journal::memory(), Effects::default());
    let version = |sub, work, ask| {
        let inner = chain(|g| [effects.node(g, work), approval(g, ask)]);
        chain(|g| [nest(g, sub, &inner)]).durable(&journal, "run")
    };
    paused(version("sub", "work", "ask").run(Trail::default()).await.unwrap());
    assert!(matches!(version("sub", "toil", "ask").resume().await, Err(RunError::Changed { .. })));

    let run = version("team", "toil", "check");
    let error = run.clone().migrate(|_| Ok(())).resume().await.unwrap_err().to_string();
    assert!(error.contains("`sub` is due but not in the graph"), "{error}");
    let renaming = run.clone().migrate(|old| {
        [("sub", "team"), ("sub/work", "toil"), ("sub/ask", "check")]
            .iter()
            .for_each(|(from, to)| old.rename(from, to));
        Ok(())
    });
    let open = paused(renaming.resume().await.unwrap());
    assert_eq!(Vec::from_iter(open.iter().map(|question| &*question.node)), ["team/check"]);
    assert_eq!(finished(run.answer::<Approve>(&open[0].id, true).await.unwrap()), "(work check=true)");
    assert_eq!(effects.text(), "work");
}

#[tokio::test]
async fn a_migration_that_leaves_a_subgraph_stranded_can_be_tried_again() {
    let journal = Journal::memory();
    let version = |ask| chain(|g| [nest(g, "sub", &chain(|g| [approval(g, ask)]))]).durable(&journal, "run");
    paused(version("ask").run(Trail::default()).await.unwrap());
    assert!(matches!(version("check").migrate(|_| Ok(())).resume().await, Err(RunError::Migration(_))));
    let run = version("check").migrate(|old| {
        old.rename("sub/ask", "check");
        Ok(())
    });
    assert_eq!(paused(run.resume().await.unwrap())[0].node, "sub/check");
}

#[tokio::test]
async fn a_node_whose_update_the_hook_drops_runs_again() {
    let (journal, effects) = (saved().await, Effects::default());
    let run = chain(|g| [effects.node(g, "a"), approval(g, "ask"), effects.node(g, "z")]).durable(&journal, "run");
    let (stop, dropping) = (reode_graph::CancellationToken::new(), run.clone());
    stop.cancel();
    let dropping = dropping.migrate(|old| {
        old.updates.clear();
        Ok(())
    });
    assert!(matches!(dropping.resume().cancel_on(&stop).await, Err(RunError::Cancelled)));
    paused(run.resume().await.unwrap());
    assert_eq!(effects.text(), "a");
}
