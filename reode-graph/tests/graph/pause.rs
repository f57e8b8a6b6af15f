//! Pausing for an answer.

use reode_graph::{END, Graph, Question, RunError, START};
use serde::{Deserialize, Serialize};

use crate::{
    engine::{Engine, on_each_engine},
    fixture::{Approve, Effects, Trail, approval, chain, finished, paused},
};

on_each_engine! {
    parallel_pauses_take_their_own_answers_and_the_join_fires_once
    a_pause_in_a_loop_asks_anew_each_time
    an_answer_of_the_wrong_type_leaves_the_question_open
}

async fn parallel_pauses_take_their_own_answers_and_the_join_fires_once(on: &Engine) {
    let (mut g, effects) = (Graph::builder(), Effects::default());
    let [draft, other, join] = ["draft", "other", "join"].map(|name| effects.node(&mut g, name));
    let [legal, money] = ["legal", "money"].map(|name| approval(&mut g, name));
    g.from(START).to(draft);
    g.from(draft).to([legal, money, other]);
    [legal, money, other].into_iter().for_each(|branch| g.from(branch).to(join));
    g.from(join).to(END);
    let run = on.durable(g.build().unwrap()).await;

    let open = paused(run.run(Trail::default()).await.unwrap());
    assert_eq!(Vec::from_iter(open.iter().map(|question| &*question.node)), ["legal", "money"]);
    assert_eq!(open[0].read::<Approve>().unwrap(), Approve("draft".into()));
    assert_eq!(paused(run.resume().await.unwrap()), open);

    assert_eq!(paused(run.answer::<Approve>(&open[1].id, false).await.unwrap()), open[..1]);
    assert_eq!(run.durable.questions().await.unwrap(), open[..1]);
    assert!(matches!(run.answer::<Approve>(&open[1].id, true).await, Err(RunError::NoSuchQuestion(_))));
    let end = finished(run.answer::<Approve>(&open[0].id, true).await.unwrap());
    assert_eq!(end, "draft other legal=true money=false join");
    assert_eq!(effects.text(), "draft other join");
    assert_eq!(run.durable.questions().await.unwrap(), []);
}

async fn a_pause_in_a_loop_asks_anew_each_time(on: &Engine) {
    let mut g = Graph::builder();
    let ask = approval(&mut g, "ask");
    g.from(START).to(ask);
    g.from(ask).when("yes", |trail| trail.count("ask=true") == 1, END).otherwise(ask);
    let run = on.durable(g.build().unwrap()).await;
    let first = paused(run.run(Trail::default()).await.unwrap());
    let second = paused(run.answer::<Approve>(&first[0].id, false).await.unwrap());
    assert!(second.len() == 1 && second[0].id != first[0].id);
    assert_eq!(finished(run.answer::<Approve>(&second[0].id, true).await.unwrap()), "ask=false ask=true");
}

async fn an_answer_of_the_wrong_type_leaves_the_question_open(on: &Engine) {
    #[derive(Serialize, Deserialize)]
    struct Name;
    impl Question for Name {
        type Answer = String;
    }
    let run = on.durable(chain(|g| [approval(g, "ask")])).await;
    let open = paused(run.run(Trail::default()).await.unwrap());
    let error = run.answer::<Name>(&open[0].id, "yes".into()).await.unwrap_err();
    assert!(error.to_string().starts_with("the answer of `ask` does not fit"), "{error}");
    assert_eq!(finished(run.answer::<Approve>(&open[0].id, true).await.unwrap()), "ask=true");
}

#[tokio::test]
async fn a_run_in_memory_cannot_pause() {
    let result = chain(|g| [approval(g, "ask")]).run(Trail::default()).await;
    assert!(matches!(result, Err(RunError::Pause { node }) if node == "ask"));
}
