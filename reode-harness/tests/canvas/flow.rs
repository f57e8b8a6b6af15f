//! How values travel, and when nodes run.

use std::time::Duration;

use reode_graph::{CancellationToken, EventKind, RunError};

use crate::support::*;

#[tokio::test]
async fn an_upstream_value_reaches_a_setting_as_it_reaches_a_port() {
    let site = Site::echo();
    (0..9).for_each(|at| drop(site.write(&format!("standards/{at}.md"), "Clause on pilling")));
    let nodes = json!({"qa": "harness", "rules": ["retriever", {"path": "standards"}], "tone": ["template", {"template": "Be {{ how }}"}]});
    let edges = "start.count>rules.top_k, start.limit>qa.max_tokens, start.how>tone.how, tone.text>qa.instructions, rules.context>qa.context";
    let run = site.open(nodes, &format!("{ASK}, {edges}")).run().input("text", "pilling").input("how", "brief");
    run.input("count", "7").input("limit", 321.0).await.unwrap();
    let request = site.first_request();
    assert_eq!(
        (shown(&request).matches("Clause").count(), request.max_tokens, &*request.system),
        (7, Some(321), "Be brief")
    );
}

#[tokio::test]
async fn data_reaches_a_port_as_it_reaches_a_setting() {
    let site = Site::new(Script::new([Turn::call("submit", r#"{"code": 1}"#)]));
    let nodes = json!({"qa": ["harness", {"input": "Fixed", "temperature": null}], "store": ["session_store", {"session_id": 42}]});
    site.open(nodes, "store.tools>qa.tools").run().await.unwrap();
    assert_eq!((task(&site.first_request()), site.submitted("42").await), ("Fixed".into(), json!({"code": 1})));
}

#[tokio::test]
async fn declared_inputs_have_types_and_defaults() {
    let fields = json!({"count": {"type": "number", "default": 2}, "tags": {"type": "list"}});
    let workflow = Site::echo()
        .open(json!({"start": ["input", {"fields": fields}]}), "start.count>end.count, start.tags>end.tags");
    assert_eq!(
        Value::from(workflow.run().input("tags", r#"["a"]"#).await.unwrap()),
        json!({"count": 2, "tags": ["a"]})
    );
    assert_refused(workflow.run().input("tags", "a").await, ProblemKind::TypeMismatch, "end.tags", "type list");
}

#[tokio::test(start_paused = true)]
async fn independent_harnesses_run_together_and_an_order_edge_makes_one_wait() {
    for (order, minutes) in [("", 1), ("other>qa", 2)] {
        let site = Site::new(Script::from_fn(|_, _| Turn::text("Done").after(Duration::from_secs(60))));
        // One has two nodes before it, and the other has none.
        let nodes = json!({"qa": "harness", "other": ["harness", {"input": "First"}], "id": ["template", {"template": "s"}], "memory": "memory"});
        let workflow = site.open(nodes, &format!("{ASK}, id.text>memory.session_id, memory.memory>qa.memory, {order}"));
        let started = tokio::time::Instant::now();
        workflow.run().input("text", "Second").await.unwrap();
        assert_eq!(started.elapsed().as_secs(), minutes * 60);
        assert!(order.is_empty() || task(&site.first_request()) == "First");
    }
}

#[tokio::test]
async fn a_node_type_of_your_own_is_built_once_in_each_run_and_each_item() {
    let notes = Notes::default();
    let site = Site::echo().register(notes.probe());
    let nodes = json!({"qa": "harness", "other": "harness", "probe": "probe"});
    site.save(
        "file",
        nodes,
        &format!("{ASK}, qa.output>other.input, start.text>probe.name, probe.tools>qa.tools, probe.tools>other.tools"),
    );
    let workflow = site.open(json!({"each": ["foreach", {"workflow": "file", "items": ["a", "b"]}]}), "");
    assert!(notes.all().is_empty());
    for _ in 0..2 {
        workflow.run().await.unwrap();
    }
    assert_eq!(notes.all(), ["built a", "built b", "built a", "built b"]);
    assert_eq!(Vec::from_iter(site.agent.requests().iter().map(tool_names)), [["poke"]; 8]);
}

#[tokio::test]
async fn a_port_carries_the_very_object_that_was_built() {
    #[derive(Clone)]
    struct Tally(Notes);
    impl Live for Tally {
        const NAME: &'static str = "tally";
    }
    let notes = Notes::default();
    let own = notes.clone();
    let source = NodeType::new("source", "", move |(): (), _| {
        std::future::ready(Ok(Outputs::new().live("tally", Tally(own.clone()))))
    });
    let sink = NodeType::new("sink", "", async |(): (), call: Call| {
        call.live::<Tally>("tally")[0].0.push(call.session_id().unwrap());
        Ok(Outputs::new())
    });
    let site = Site::echo()
        .register(source.output(Port::live::<Tally>("tally")))
        .register(sink.input(Port::live::<Tally>("tally").required()));
    site.open(json!({"a": "source", "b": "sink"}), "a.tally>b.tally").run().input("session_id", "s").await.unwrap();
    assert_eq!(notes.all(), ["s"]);
}

#[tokio::test]
async fn a_factory_is_held_to_its_outputs() {
    let cases: [(fn() -> Outputs, _); 3] = [
        (Outputs::new, "it gave nothing at its output `count`"),
        (|| Outputs::new().data("count", "many"), "it takes the type number"),
        (|| Outputs::new().data("cont", 1), "none of its outputs"),
    ];
    for (outputs, words) in cases {
        let kind = NodeType::new("counter", "", move |(): (), _| std::future::ready(Ok(outputs())));
        let workflow = Site::echo()
            .register(kind.output(Port::new("count", PortType::Number)))
            .open(json!({"c": "counter"}), "c.count>end.result");
        assert!(workflow.run().await.unwrap_err().to_string().contains(words));
    }
}

#[tokio::test]
async fn a_router_runs_one_branch_and_the_branches_can_meet_again() {
    let site = Site::echo();
    let routes = json!(["care label", {"name": "long", "when": "input | length > limit"}]);
    let nodes = json!({
        "route": ["router", {"routes": routes, "limit": 5}],
        "label": ["harness", {"input": "A label"}],
        "report": ["template", {"template": "A report: {{ text }}"}],
        "qa": "harness",
    });
    let edges = "start.text>route.input, route.care label>label, route.long>report.text, report.text>qa.input, \
                 label.output>end.result, qa.output>end.result";
    let workflow = site.open(nodes.clone(), edges);
    for (text, result) in [("Care  Label", "A label"), ("Grade 3", "A report: Grade 3")] {
        assert_eq!(workflow.run().input("text", text).await.unwrap()["result"], result);
    }
    assert_eq!(site.agent.requests().len(), 2);
    assert!(workflow.run().input("text", "?").await.unwrap_err().to_string().contains(r#"no route takes "?""#));
    let output =
        site.open(nodes, &format!("{edges}, route.otherwise>end.other")).run().input("text", "?").await.unwrap();
    assert_eq!(Value::from(output), json!({"other": "?"}));
}

#[tokio::test]
async fn a_rejected_answer_takes_its_own_branch_but_a_judge_that_cannot_score_stops_the_run() {
    let nodes = json!({"qa": "harness", "j": ["judge", {"model": "grader", "criteria": [{"name": "kind", "description": "Kind"}]}]});
    let edges = format!("{ASK}, j.judge>qa.judge, qa.rejected>end.rejected");
    let rude = || Script::from_fn(|_, _| "Go away".into());
    let site = Site::graded(rude(), reode_judge::scripted(|_, _| (0, "Rude.".into())));
    let output = site.open(nodes.clone(), &edges).run().input("text", "Hi").await.unwrap();
    assert_eq!((output.get("result"), &output["rejected"]["payload"]), (None, &json!("Go away")));
    assert_eq!(output["rejected"]["findings"][0]["message"], "Rude.");
    let error = Site::graded(rude(), rude()).open(nodes, &edges).run().input("text", "Hi").await.unwrap_err();
    assert!(
        matches!(&error, Error::Ended { node, .. } if node == "qa")
            && error.to_string().contains("could not be judged"),
        "{error}"
    );
}

#[tokio::test]
async fn one_budget_covers_every_harness() {
    let usage = reode_llm::Usage { output_tokens: 7, ..Default::default() };
    let (site, budget) =
        (Site::new(Script::from_fn(move |_, _| Turn::text("Done").usage(usage))), reode_llm::Budget::unlimited());
    let workflow = site.open(json!({"a": ["harness", {"input": "A"}], "b": ["harness", {"input": "B"}]}), "");
    workflow.run().budget(budget.clone()).await.unwrap();
    assert_eq!(budget.spent().usage.output_tokens, 14);
}

#[tokio::test]
async fn a_cancelled_run_starts_no_further_node() {
    let (site, stop) = (Site::echo(), CancellationToken::new());
    let run =
        site.open(json!({"a": ["harness", {"input": "A"}], "b": "harness"}), "a.output>b.input").run().cancel_on(&stop);
    let run = run.on_event(move |event| {
        if event.node == "a" && matches!(event.kind, EventKind::Finished) {
            stop.cancel();
        }
    });
    assert!(matches!(run.await, Err(Error::Graph(RunError::Cancelled))) && site.agent.requests().len() == 1);
}

#[tokio::test]
async fn a_chain_of_a_thousand_nodes_compiles_and_runs() {
    let nodes = Value::from_iter(
        (1..=1000).map(|at| (format!("n{at}"), json!(["template", {"template": "{{ sum + step }}"}]))),
    );
    let links = String::from_iter((1..1000).map(|at| format!("n{at}.value>n{}.sum, start.step>n{at}.step,", at + 1)));
    let workflow =
        Site::echo().open(nodes, &format!("{links} start.step>n1.sum, start.step>n1000.step, n1000.value>end.result"));
    assert_eq!(workflow.run().input("step", 1).await.unwrap()["result"], 1001);
}
