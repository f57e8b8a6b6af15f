//! foreach and sub-workflows.

use std::time::Duration;

use crate::support::*;

const EACH: &str = "start.list>each.items, each.results>end.result";

#[tokio::test(start_paused = true)]
async fn foreach_keeps_to_its_cap_and_to_the_order_of_its_items() {
    let slow = |_, request: &Request<'_>| {
        Turn::text(task(request)).after(Duration::from_secs(if task(request) == "a" { 50 } else { 10 }))
    };
    for (concurrency, seconds) in [(1, 120), (2, 60), (8, 50)] {
        let site = Site::new(Script::from_fn(slow));
        site.save("one", json!({"qa": "harness"}), ASK);
        let workflow = site.open(json!({"each": ["foreach", {"workflow": "one", "concurrency": concurrency}]}), EACH);
        let (started, items) = (tokio::time::Instant::now(), json!(["a", "b", "c", "d", "e", "f", "g", "h"]));
        assert_eq!(workflow.run().input("list", items.clone()).await.unwrap()["result"], items);
        assert_eq!(started.elapsed().as_secs(), seconds);
    }
}

#[tokio::test]
async fn foreach_gives_each_batch_its_items_its_index_and_the_shared_inputs() {
    let site = Site::echo();
    site.save("batch", json!({}), "start.items>end.items, start.index>end.index, start.unit>end.unit");
    let workflow = site.open(
        json!({"each": ["foreach", {"workflow": "batch", "unit": "cm"}]}),
        &format!("{EACH}, start.size>each.batch_size"),
    );
    let results = json!([{"index": 0, "items": [1, 2], "unit": "cm"}, {"index": 1, "items": [3], "unit": "cm"}]);
    assert_eq!(workflow.run().input("list", json!([1, 2, 3])).input("size", 2).await.unwrap()["result"], results);
    assert_eq!(workflow.run().input("list", json!([])).input("size", 2).await.unwrap()["result"], json!([]));
}

#[tokio::test]
async fn foreach_holds_each_result_once_and_no_more_of_its_items_runs() {
    let (site, journal) = (Site::echo(), reode_graph::Journal::memory());
    let nodes = json!({"a": ["template", {"template": "scratch-{{ item }}"}], "b": ["template", {"template": "{{ a | replace('scratch', 'result') }}"}]});
    site.save("one", nodes, "start.item>a.item, a.text>b.a, b.text>end.result");
    let workflow = site.open(json!({"each": ["foreach", {"workflow": "one"}]}), EACH);
    workflow.run().input("list", Vec::from_iter(0..50)).durable(&journal, "r").await.unwrap();
    let steps = workflow.log(&journal, "r").await.unwrap().steps;
    let state = String::from_iter(steps.iter().flat_map(|step| &step.updates).map(|update| update.value.to_string()));
    assert_eq!((state.matches("result-").count(), state.matches("scratch-").count()), (50, 0));
}

#[tokio::test]
async fn a_failure_names_the_item_and_the_node() {
    let site = Site::echo();
    site.save(
        "one",
        json!({"name": ["template", {"template": "{{ item.name }}"}]}),
        "start.item>name.item, name.text>end.result",
    );
    let workflow = site.open(json!({"each": ["foreach", {"workflow": "one"}]}), EACH);
    let error = workflow.run().input("list", json!([{"name": "a"}, {}])).await.unwrap_err().to_string();
    assert!(error.starts_with("node `each[1]/name` failed: undefined value"), "{error}");
}

#[tokio::test]
async fn a_sub_workflow_on_a_branch_that_is_not_taken_is_skipped() {
    let site = Site::echo();
    site.save("one", json!({"qa": "harness"}), ASK);
    let nodes = json!({"route": ["router", {"routes": ["yes", "no"]}], "sub": ["sub_workflow", {"workflow": "one"}]});
    let workflow = site.open(nodes, "start.text>route.input, route.yes>sub.text, sub.result>end.result");
    assert!(workflow.run().input("text", "no").await.unwrap().is_empty() && site.agent.requests().is_empty());
    assert_eq!(workflow.run().input("text", "yes").await.unwrap()["result"], "yes");
}

#[test]
fn a_sub_workflows_ports_are_checked() {
    let site = Site::echo();
    site.save("one", json!({}), "start.topic>end.result");
    let sub = || json!({"sub": ["sub_workflow", {"workflow": "one"}]});
    assert_refused(
        site.try_open(sub(), "start.a>sub.topic, start.a>sub.tone"),
        ProblemKind::Unread,
        "sub.tone",
        "nothing in",
    );
    assert_refused(
        site.try_open(sub(), "start.a>sub.topic, sub.reslt>end.x"),
        ProblemKind::UnknownPort,
        "sub.reslt",
        "`result`?",
    );
    assert_refused(
        site.try_open(sub(), "start.a>sub.topic, start.a>sub.workflow"),
        ProblemKind::Invalid,
        "sub.workflow",
        "`data`",
    );
    let each = json!({"each": ["foreach", {"workflow": "one", "topic": "x"}]});
    assert_refused(site.try_open(each, EACH), ProblemKind::Unread, "each.items", "name one with `as`");
    site.write("copy.json", drawing("one", json!({}), "start.topic>end.result").to_string());
    assert_refused(site.try_open(sub(), ""), ProblemKind::UnknownWorkflow, "sub.workflow", "2 files");
}

#[test]
fn workflows_that_run_each_other_or_nest_too_far_are_refused() {
    let (site, sub) = (Site::echo(), |id: String| json!(["sub_workflow", {"workflow": id}]));
    site.save("other", json!({"sub": sub("main".into())}), "");
    assert_refused(
        site.try_open(json!({"sub": sub("other".into())}), ""),
        ProblemKind::Cycle,
        "sub.workflow",
        "main → other → main",
    );
    for level in 0..20 {
        site.save(
            &format!("w{level}"),
            Value::from_iter(["a", "b", "c"].map(|id| (id, sub(format!("w{}", level + 1))))),
            "",
        );
    }
    site.save("w20", json!({"end": ["output", {"result": 1}]}), "");
    let refusal = |id: &str| site.try_open(json!({"sub": sub(id.into())}), "").unwrap_err().to_string();
    assert!(refusal("w0").contains("nest more than 16 deep") && refusal("w7").contains("more than 200000 nodes"));
}
