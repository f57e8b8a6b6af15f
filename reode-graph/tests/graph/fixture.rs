//! A state that remembers the order of its updates, and a count of side effects.

use std::sync::{Arc, Mutex};

use reode_graph::{Builder, END, Graph, Node, NodeResult, Outcome, Pending, Question, START, State};
use serde::{Deserialize, Serialize};

/// Not `Clone`, so no test can pass by copying it.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trail(pub Vec<String>);

impl State for Trail {
    type Update = String;

    fn apply(&mut self, word: String) {
        self.0.push(word);
    }
}

impl Trail {
    pub fn text(&self) -> String {
        self.0.join(" ")
    }

    pub fn count(&self, word: &str) -> usize {
        self.0.iter().filter(|own| *own == word).count()
    }
}

pub type Reply = NodeResult<Trail>;

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approve(pub String);

impl Question for Approve {
    type Answer = bool;
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("out of ink")]
pub struct OutOfInk;

/// What really ran.
#[derive(Clone, Default)]
pub struct Effects(Arc<Mutex<Trail>>);

impl Effects {
    /// Returns how often it has now happened.
    pub fn note(&self, word: &str) -> usize {
        let mut trail = self.0.lock().unwrap();
        trail.apply(word.to_owned());
        trail.count(word)
    }

    pub fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().0.clone()
    }

    pub fn text(&self) -> String {
        self.all().join(" ")
    }

    /// A node whose effect and update are its name.
    pub fn node(&self, g: &mut Builder<Trail>, name: &'static str) -> Node<Trail> {
        let effects = self.clone();
        g.node(name, async move |_| -> Reply {
            effects.note(name);
            Ok(name.to_owned())
        })
    }
}

pub fn nodes<const N: usize>(g: &mut Builder<Trail>, names: [&'static str; N]) -> [Node<Trail>; N] {
    names.map(|name| Effects::default().node(g, name))
}

pub fn approval(g: &mut Builder<Trail>, name: &'static str) -> Node<Trail> {
    g.pause(name, |trail| Approve(trail.text()), move |_, yes| format!("{name}={yes}"))
}

/// Builds a graph of the nodes that `add` returns, one after the other.
pub fn chain<const N: usize>(add: impl FnOnce(&mut Builder<Trail>) -> [Node<Trail>; N]) -> Graph<Trail> {
    let mut g = Graph::builder();
    let nodes = add(&mut g);
    g.from(START).to(nodes[0]);
    nodes.windows(2).for_each(|pair| g.from(pair[0]).to(pair[1]));
    g.from(nodes[N - 1]).to(END);
    g.build().unwrap()
}

/// Adds `graph` as a subgraph that starts empty and returns its trail in brackets.
pub fn nest(g: &mut Builder<Trail>, name: &str, graph: &Graph<Trail>) -> Node<Trail> {
    g.subgraph(name, graph, |_| Trail::default(), |inner| format!("({})", inner.text()))
}

pub fn finished(outcome: Outcome<Trail>) -> String {
    outcome.finished().unwrap().text()
}

pub fn paused(outcome: Outcome<Trail>) -> Vec<Pending> {
    let Outcome::Paused(questions) = outcome else { panic!("not paused: {outcome:?}") };
    questions
}
