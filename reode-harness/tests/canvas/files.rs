//! Canvases as editors and people save them.

use crate::support::*;

const CANVAS: &str = r#"{ "id": "judge-files",
  "nodes": [
    { "id": "start", "type": "input" },
    { "id": "store", "type": "session_store" },
    { "id": "rules", "type": "retriever", "data": { "path": "standards", "top_k": 5 } },
    { "id": "qa",    "type": "harness",   "data": { "model": "claude-sonnet-4-6", "instructions": "판정\n하라", "max_tokens": 8000 } },
    { "id": "end",   "type": "output" } ],
  "edges": [
    { "source": "start", "sourceHandle": "text",       "target": "qa",    "targetHandle": "input" },
    { "source": "start", "sourceHandle": "session_id", "target": "store", "targetHandle": "session_id" },
    { "source": "store", "sourceHandle": "tools",      "target": "qa",    "targetHandle": "tools" },
    { "source": "rules", "sourceHandle": "context",    "target": "qa",    "targetHandle": "context" },
    { "source": "qa",    "sourceHandle": "output",     "target": "end",   "targetHandle": "result" } ] }"#;

/// The plan's hash, and what the model was sent.
async fn run(saved: impl AsRef<[u8]>) -> (String, String, String) {
    let site = Site::new(Script::new([Turn::call("submit", r#"{"code": "PASS"}"#)]));
    site.write("내 폴더/standards/pilling.md", "Pilling passes at grade 3");
    let workflow = Workflow::open(site.write("내 폴더/flow.json", saved), &site.registry).unwrap();
    let output = workflow.run().input("text", "Pilling is 3").input("session_id", "s").await.unwrap();
    assert_eq!([&output["result"], &site.submitted("s").await], [&json!({"code": "PASS"}); 2]);
    let request = site.first_request();
    assert!(
        shown(&request).contains("grade 3")
            && request.max_tokens == Some(8000)
            && request.system.starts_with("판정\n하라")
    );
    (workflow.hash().to_owned(), request.system.to_string(), shown(&request))
}

#[tokio::test]
async fn a_canvas_with_crlf_or_a_bom_runs_the_same() {
    let (clean, windows) = (run(CANVAS).await, format!("\u{feff}{}", CANVAS.replace('\n', "\r\n")));
    assert_eq!(run(CANVAS.replace('\n', "\r\n")).await, clean);
    assert_eq!(run(&windows).await, clean);
    assert_eq!(run(Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes))).await, clean);
}

#[tokio::test]
async fn the_editors_keys_and_the_order_of_nodes_change_nothing_and_survive_a_save() {
    let mut saved: Value = serde_json::from_str(CANVAS).unwrap();
    saved["viewport"] = json!({"x": 0, "y": 0, "zoom": 2});
    saved["nodes"].as_array_mut().unwrap().reverse();
    for (list, key, value) in [
        ("nodes", "position", json!({"x": 1, "y": 2})),
        ("nodes", "selected", json!(true)),
        ("edges", "animated", json!(true)),
    ] {
        saved[list].as_array_mut().unwrap().iter_mut().for_each(|it| it[key] = value.clone());
    }
    let again = serde_json::to_value(Canvas::parse(saved.to_string(), ".").unwrap()).unwrap();
    assert_eq!(
        [&again["viewport"], &again["nodes"][1], &again["edges"]],
        [&saved["viewport"], &saved["nodes"][1], &saved["edges"]]
    );
    assert_eq!(run(again.to_string()).await, run(CANVAS).await);
}

#[test]
fn what_is_no_canvas_is_refused_with_its_cause() {
    let deep = format!(r#"{{"nodes": [{{"id": "a", "data": {{"x": {}"#, "[".repeat(100_000));
    let cases: [(&[u8], _); 6] = [
        (b"{\0}\0", "not UTF-8"),
        (b"{\"nodes\": [\n{\"id\": 7}]}", "line 2"),
        (b"{}", "missing field `nodes`"),
        (b"{\"id\": \"\xc7\xd1\", \"nodes\": []}", "not UTF-8"),
        (b"{\"version\": 2, \"nodes\": []}", "its version is 2"),
        (deep.as_bytes(), "recursion limit"),
    ];
    for (text, cause) in cases {
        let error = Canvas::parse(text, ".").unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_refused(Site::echo().try_open(json!({}), ""), ProblemKind::Invalid, ".", "0 nodes");
}

#[test]
fn a_sub_workflow_that_is_broken_is_not_just_missing() {
    let site = Site::echo();
    site.write("inner.json", r#"{"id": "inner", "nodes": [,]}"#);
    let opened = site.try_open(json!({"sub": ["sub_workflow", {"workflow": "inner"}]}), "");
    assert_refused(opened, ProblemKind::UnknownWorkflow, "sub.workflow", "inner.json: expected value at line 1");
}

#[tokio::test]
async fn a_no_break_space_is_named_in_an_expression_and_kept_elsewhere() {
    let open = |template: &str| {
        let nodes = json!({"t": ["template", {"template": template.replace('_', "\u{a0}")}]});
        Site::echo().try_open(nodes, "t.text>end.result")
    };
    assert_refused(open("{{_1 }}"), ProblemKind::Invalid, "t.template", r#"the space "\u{a0}""#);
    let kept = open("_{{ '_' }}{# {{_ #}{% raw %}{{_{% endraw %}").unwrap().run().await.unwrap();
    assert_eq!(kept["result"], "\u{a0}\u{a0}{{\u{a0}");
}
