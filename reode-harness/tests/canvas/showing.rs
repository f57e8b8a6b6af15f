//! What a workflow and a registry say about themselves.

use reode_judge::Check as _;

use crate::support::*;

fn everything(site: &Site) -> (Value, String) {
    site.write("standards/rules.md", "Rules");
    let nodes = json!({
        "qa": ["harness", {"max_tokens": 500}],
        "memory": "memory",
        "store": "session_store",
        "rules": ["retriever", {"path": "standards", "top_k": 10}],
        "shape": ["schema", {"schema": {"type": "object"}}],
        "check": ["judge", {"criteria": [{"name": "right", "description": "It is right"}]}],
    });
    let edges = "memory.memory>qa.memory, store.tools>qa.tools, rules.context>qa.context, shape.schema>qa.schema, \
                 check.judge>qa.judge, start.tone>qa.instructions";
    (nodes, format!("{ASK}, {edges}{}", if cfg!(feature = "images") { ", start.images>qa.images" } else { "" }))
}

#[test]
fn explain_maps_ports_to_slots_and_gives_each_setting_its_origin_and_reader() {
    let site = Site::echo();
    let (nodes, edges) = everything(&site);
    let explained = site.open(nodes, &edges).explain();
    let slots =
        Vec::from_iter(explained.node("qa").unwrap().ports.iter().map(|it| format!("{} → {}", it.port, it.reader)));
    let expected = [
        "context → context",
        "images → input",
        "input → input",
        "judge → decide",
        "memory → history",
        "schema → decide, finalize",
        "tools → tool",
    ];
    assert_eq!(
        slots,
        Vec::from_iter(expected.into_iter().filter(|it| cfg!(feature = "images") || !it.starts_with("images")))
    );
    for (node, name, value, origin, reader) in [
        ("qa", "max_tokens", json!(500), Origin::Canvas, "model"),
        ("qa", "model", json!("agent"), Origin::Registry, "model"),
        ("qa", "max_rounds", json!(100), Origin::Default, "decide"),
        ("qa", "instructions", json!(null), Origin::Edge("start.tone".into()), "prompt"),
        ("rules", "top_k", json!(10), Origin::Canvas, "retriever"),
        ("rules", "mode", json!("passages"), Origin::Default, "retriever"),
        ("check", "threshold", json!(0.7), Origin::Default, "judge"),
        ("store", "session_id", json!(null), Origin::Session, "session_store"),
    ] {
        let setting = explained.node(node).unwrap().setting(name).unwrap();
        assert_eq!((&setting.value, &setting.origin, setting.reader.as_str()), (&value, &origin, reader), "{name}");
    }
    let text = Vec::from_iter(explained.to_string().split_whitespace()).join(" ");
    assert!(
        ["top_k retriever canvas 10", "tools tool store.tools tools"].iter().all(|line| text.contains(line)),
        "{text}"
    );
}

#[cfg(feature = "redis")]
#[test]
fn a_secret_is_in_no_explanation_problem_hash_or_edge() {
    let site = Site::echo();
    let open = |url: Value| {
        site.try_open(json!({"qa": "harness", "m": ["memory", {"url": url}]}), &format!("{ASK}, m.memory>qa.memory"))
    };
    let url = json!("redis://:hunter2@127.0.0.1");
    let texts = [open(url.clone()).unwrap().explain().to_string(), open(json!([url])).unwrap_err().to_string()];
    assert!(texts.iter().all(|text| text.contains("secret") && !text.contains("hunter2")), "{texts:?}");
    assert_eq!(open(url).unwrap().hash(), open("redis://:rotated@127.0.0.1".into()).unwrap().hash());
    let edges = format!("{ASK}, m.memory>qa.memory, start.url>m.url");
    assert_refused(
        site.try_open(json!({"qa": "harness", "m": "memory"}), &edges),
        ProblemKind::Invalid,
        "m.url",
        "journalled",
    );
}

#[test]
fn the_hash_changes_with_a_setting_an_edge_a_sub_workflow_or_the_default_model() {
    let mut site = Site::echo();
    let hash = |site: &Site, instructions: &str, port: &str| {
        site.save("inner", json!({"qa": ["harness", {"instructions": instructions}]}), ASK);
        site.open(json!({"sub": ["sub_workflow", {"workflow": "inner"}]}), &format!("start.{port}>sub.text"))
            .hash()
            .to_owned()
    };
    let first = hash(&site, "A", "text");
    assert_eq!(first, hash(&Site::echo(), "A", "text"));
    assert!(first != hash(&site, "B", "text") && first != hash(&site, "A", "topic"));
    site.registry = site.registry.default_model("grader");
    assert_ne!(first, hash(&site, "A", "text"));
}

#[test]
fn the_catalogue_is_a_json_schema_of_canvases_with_each_types_form_and_ports() {
    let site = Site::echo().register(Notes::default().probe());
    let (catalogue, (nodes, edges)) = (site.registry.catalogue(), everything(&site));
    let types = "files foreach harness input judge mcp_tools memory ocr output probe retriever router sandbox_tools schema \
                 session_store sub_workflow template";
    assert!(catalogue["$defs"].as_object().unwrap().keys().eq(types.split(' ')));
    let retriever = &catalogue["$defs"]["retriever"];
    assert_eq!(retriever["properties"]["data"]["properties"]["top_k"]["default"], 5);
    assert_eq!(retriever["x-outputs"][0]["type"], "context");
    assert_eq!(catalogue["$defs"]["harness"]["x-inputs"][2]["slots"], json!(["history"]));

    let (schema, canvas) = (reode_judge::Schema::new(&catalogue).unwrap(), drawing("main", nodes, &edges));
    assert_eq!(schema.check(&canvas).unwrap(), []);
    for (right, wrong) in [("top_k", "topk"), ("500", "\"500\""), ("retriever", "retreiver")] {
        assert!(
            !schema.check(&canvas.to_string().replace(right, wrong).parse().unwrap()).unwrap().is_empty(),
            "{wrong}"
        );
    }
}

#[test]
fn a_workflow_draws_itself_and_its_names_stay_text() {
    let nodes = json!({"qa": "harness", "a\"]<b": "memory"});
    let drawn = Site::echo().open(nodes, &format!("{ASK}, a\"]<b.memory>qa.memory, start>qa")).mermaid();
    let expected = r#"flowchart LR
    n0["a#34;#93;#60;b: memory"]
    n1["end: output"]
    n2["qa: harness"]
    n3["start: input"]
    n2 -->|"output → result"| n1
    n3 -->|"text → input"| n2
    n0 ==>|"memory"| n2
    n3 -.-> n2
"#;
    assert_eq!(drawn, expected);
}
