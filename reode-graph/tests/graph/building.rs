//! What `build` refuses, and drawing.

use reode_graph::{BuildError, Builder, END, Graph, Node, START};

use crate::fixture::{Reply, Trail, nodes};

fn refusal(wire: impl FnOnce(&mut Builder<Trail>, Node<Trail>, Node<Trail>)) -> BuildError {
    let mut g = Graph::builder();
    let [a, b] = nodes(&mut g, ["a", "b"]);
    g.from(START).to(a);
    wire(&mut g, a, b);
    g.build().unwrap_err()
}

#[test]
fn refuses_an_unreachable_node() {
    let error = refusal(|g, a, b| [a, b].into_iter().for_each(|node| g.from(node).to(END)));
    assert_eq!(error, BuildError::Unreachable("b".into()));
}

#[test]
fn refuses_a_dead_end_and_names_its_cause() {
    assert_eq!(refusal(|g, a, b| g.from(a).to(b)), BuildError::DeadEnd("b".into()));
}

#[test]
fn refuses_a_loop_with_no_exit() {
    let error = refusal(|g, a, b| [(a, b), (b, a)].into_iter().for_each(|(from, to)| g.from(from).to(to)));
    assert_eq!(error, BuildError::DeadEnd("a".into()));
}

#[test]
fn refuses_slips_of_the_pen() {
    assert_eq!(Graph::<Trail>::builder().build().unwrap_err(), BuildError::NoStart);
    assert_eq!(refusal(|g, _, _| _ = nodes(g, ["a"])), BuildError::DuplicateName("a".into()));
    assert_eq!(refusal(|g, a, b| _ = g.from(a).when("x", |_| true, b)), BuildError::NoOtherwise("a".into()));
    assert_eq!(refusal(|g, a, _| _ = g.configure(a).concurrency(0)), BuildError::ZeroConcurrency("a".into()));
}

#[test]
fn refuses_a_handle_of_another_graph() {
    let [.., foreign] = nodes(&mut Graph::builder(), ["x", "y", "z"]);
    assert_eq!(refusal(|g, a, _| g.from(a).to(foreign)), BuildError::ForeignNode);
    assert_eq!(refusal(|g, _, b| g.from(foreign).to(b)), BuildError::ForeignNode);
    assert_eq!(refusal(|g, _, _| _ = g.configure(foreign).spawn()), BuildError::ForeignNode);
}

#[test]
fn draws_mermaid_in_which_names_stay_text() {
    let mut g = Graph::<Trail>::builder();
    let each = g.map("end", |trail| trail.0.clone(), async |_, word| -> Reply { Ok(word) });
    let [odd] = nodes(&mut g, ["검토 \"<b>\"]\n"]);
    g.from(START).to(each);
    g.from(each).to(odd);
    g.from(odd).when("a|b", |_| true, END).otherwise(each);
    let expected = r#"flowchart TD
    START([START])
    END([END])
    n0[["end"]]
    n1["검토 #34;#60;b#62;#34;#93;#10;"]
    START --> n0
    n0 --> n1
    n1 -.->|"a#124;b"| END
    n1 -.->|"otherwise"| n0
"#;
    assert_eq!(g.build().unwrap().mermaid(), expected);
}
