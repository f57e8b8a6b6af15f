//! The graph whose runs the journals hold: a loop, a fork and a join, with a map, subgraphs and pauses.

use reode_graph::{Builder, END, Graph, Node, NodeResult, Question, START, State};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trail(Vec<u8>);

impl State for Trail {
    type Update = u8;

    fn apply(&mut self, mark: u8) {
        self.0.push(mark);
    }
}

#[derive(Serialize, Deserialize)]
pub struct Ask(usize);

impl Question for Ask {
    type Answer = u8;
}

fn mark(g: &mut Builder<Trail>, name: &str) -> Node<Trail> {
    g.node(name, async |cx| -> NodeResult<Trail> { Ok(cx.0.len() as u8) })
}

pub fn build() -> Graph<Trail> {
    let mut g = Graph::builder();
    let (work, ask) = (mark(&mut g, "w"), g.pause("q", |trail| Ask(trail.0.len()), |_, answer| answer));
    g.from(START).to(work);
    g.from(work).to(ask);
    g.from(ask).to(END);
    let inner = g.build().unwrap();

    let mut g = Graph::builder();
    let (first, join) = (mark(&mut g, "a"), mark(&mut g, "j"));
    let each = g.map("m", |_| vec![1, 2], async |_, item: u8| -> NodeResult<Trail> { Ok(item) });
    let nested = g.map_subgraph("s", |_| vec![3, 4], &inner, |_, item| Trail(vec![item]), |end| end.0.len() as u8);
    g.from(START).to(first);
    g.from(first).to([each, join]);
    g.from(each).to(nested);
    g.from(nested).to(join);
    g.from(join).when("long", |trail| trail.0.len() > 5, END).otherwise(first);
    g.build().unwrap()
}
