//! What is refused before any model is called.

use ProblemKind::*;

use crate::support::*;

fn refusal(nodes: Value, edges: &str) -> Result<Workflow, Error> {
    let site = Site::echo();
    site.write("standards/rules.md", "Rules");
    site.try_open(nodes, &format!("{ASK}, {edges}"))
}

#[test]
fn an_unknown_type_port_or_setting_gets_the_nearest_name() {
    assert_refused(refusal(json!({"qa": "harnes"}), ""), UnknownType, "qa.", "did you mean `harness`?");
    assert_refused(
        refusal(json!({"qa": ["harness", {"maxTokens": 5}]}), ""),
        UnknownSetting,
        "qa.maxTokens",
        "`max_tokens`?",
    );
    let nodes = || json!({"qa": "harness", "store": "session_store"});
    assert_refused(refusal(nodes(), "store.tools>qa.tool"), UnknownPort, "qa.tool", "did you mean `tools`?");
    assert_refused(refusal(nodes(), "store.tols>qa.tools"), UnknownPort, "store.tols", "did you mean `tools`?");
    assert_refused(refusal(json!({"qa": "harness"}), "start.txt>qa.instructions"), UnknownPort, "start.txt", "`text`?");
}

#[test]
fn a_misplaced_setting_names_the_node_where_it_belongs() {
    for setting in ["top_k", "rag_top_k", "reranker"] {
        let nodes = json!({"qa": ["harness", {setting: 10}], "rules": ["retriever", {"path": "standards"}]});
        assert_refused(
            refusal(nodes, "rules.context>qa.context"),
            UnknownSetting,
            &format!("qa.{setting}"),
            "retriever node `rules`",
        );
    }
    assert_refused(
        refusal(json!({"qa": ["harness", {"top_k": 1}]}), ""),
        UnknownSetting,
        "qa.top_k",
        "type `retriever`",
    );
    let mut beside = drawing("main", json!({"qa": "harness"}), ASK);
    beside["nodes"][2]["max_tokens"] = 5.into();
    let compiled = Workflow::compile(&Canvas::parse(beside.to_string(), ".").unwrap(), &Site::echo().registry);
    assert_refused(compiled, UnknownSetting, "qa.max_tokens", "move it into `data`");
}

#[test]
fn a_type_mismatch_names_both_types_and_the_port_that_fits() {
    let nodes = json!({"qa": "harness", "rules": ["retriever", {"path": "standards"}]});
    assert_refused(
        refusal(nodes, "rules.context>qa.tools"),
        TypeMismatch,
        "qa.tools",
        "gives context; connect it to `context`",
    );
    assert_refused(
        refusal(json!({"qa": "harness"}), "start.text>qa.max_tokens"),
        TypeMismatch,
        "qa.max_tokens",
        "type number",
    );
    assert_refused(
        refusal(json!({"qa": ["harness", {"tools": ["get"]}]}), ""),
        TypeMismatch,
        "qa.tools",
        "live object",
    );
    let nodes = json!({"qa": "harness", "store": "session_store"});
    assert_refused(refusal(nodes, "store.tools>end.tools"), TypeMismatch, "end.tools", "gives tools");
}

#[test]
fn a_value_that_cannot_be_used_is_named() {
    let harness = |data: Value| refusal(json!({"qa": ["harness", data]}), "");
    assert_refused(harness(json!({"max_tokens": "many"})), Invalid, "qa.max_tokens", "integer");
    assert_refused(harness(json!({"max_tokens": 0})), Invalid, "qa.max_tokens", "at least 1");
    assert_refused(harness(json!({"max_tokens": 1u64 << 40})), Invalid, "qa.", "u32");
    assert_refused(
        harness(json!({"model": "cluade-sonnet-4-6"})),
        Invalid,
        "qa.model",
        "Did you mean `claude-sonnet-4-6`?",
    );
    assert_refused(harness(json!({"schema": {"type": "thing"}})), Invalid, "qa.schema", "JSON Schema");
    let nodes = json!({"qa": "harness", "rules": ["retriever", {"path": "standards", "mode": "eager"}]});
    assert_refused(
        refusal(nodes, "rules.context>qa.context"),
        Invalid,
        "rules.mode",
        r#"one of "passages", "snippets""#,
    );
    let nodes =
        json!({"qa": "harness", "j": ["judge", {"criteria": [{"name": "a", "description": "b", "wieght": 2}]}]});
    assert_refused(refusal(nodes, "j.judge>qa.judge"), Invalid, "j.criteria", "wieght");
    let nodes = json!({"qa": "harness", "t": ["template", {"template": "{{ a"}]});
    assert_refused(refusal(nodes, "start.a>t.a, t.text>qa.instructions"), Invalid, "t.template", "syntax error");
}

#[test]
fn a_missing_input_is_named() {
    assert_refused(
        Site::echo().try_open(json!({"qa": "harness"}), "qa.output>end.result"),
        MissingInput,
        "qa.input",
        "connect an edge",
    );
    assert_refused(
        refusal(json!({"qa": "harness", "r": "retriever"}), "r.context>qa.context"),
        MissingInput,
        "r.path",
        "`data`",
    );
    let nodes = json!({"qa": "harness", "t": ["template", {"template": "Be {{ tone }}"}]});
    assert_refused(refusal(nodes, "t.text>qa.instructions"), MissingInput, "t.tone", "no value");
    assert_refused(
        refusal(json!({"qa": "harness"}), "start>qa.instructions"),
        MissingInput,
        "qa.instructions",
        "sourceHandle",
    );
}

#[test]
fn a_dangling_edge_is_shown_at_its_other_end() {
    assert_refused(refusal(json!({"qa": "harness"}), "gone.tools>qa.tools"), DanglingEdge, "qa.tools", "from `gone`");
    assert_refused(
        refusal(json!({"qa": "harness"}), "qa.output>ends.x"),
        DanglingEdge,
        "qa.output",
        "did you mean `end`?",
    );
}

#[test]
fn an_edge_a_node_or_a_setting_that_nothing_reads_is_refused() {
    let store = || json!({"qa": "harness", "store": "session_store"});
    assert_refused(refusal(store(), "store.tools>qa"), Unread, "qa.", "`targetHandle`");
    assert_refused(
        refusal(store(), "start.session_id>store.session_id"),
        Unread,
        "store.tools",
        "nothing reads this node",
    );
    assert_refused(refusal(store(), "store>qa"), Unread, "store.tools", "nothing reads this node");
    let nodes = json!({"qa": "harness", "t": ["template", {"template": "Be kind"}]});
    assert_refused(refusal(nodes, "start.tone>t.tone, t.text>qa.instructions"), Unread, "t.tone", "`start.tone`");
    assert_refused(
        refusal(json!({"qa": ["harness", {"history_turns": 2}]}), ""),
        Unread,
        "qa.history_turns",
        "a memory",
    );
    let nodes = json!({"start": ["input", {"fields": {"topic": {}}}], "qa": "harness"});
    assert_refused(refusal(nodes, ""), Unread, "start.topic", "nothing reads this input");
}

#[test]
fn a_cycle_is_spelled_out() {
    let nodes = || json!({"qa": "harness", "second": "harness"});
    let edges = "qa.output>second.input, second.output>qa.instructions";
    assert_refused(refusal(nodes(), edges), Cycle, "second.input", "qa → second → qa");
    assert_refused(refusal(json!({"qa": "harness"}), "qa>qa"), Cycle, "qa.", "qa → qa");
}

#[test]
fn two_explicit_values_for_one_setting_are_refused() {
    let nodes = json!({"qa": ["harness", {"instructions": "Be kind"}]});
    assert_refused(
        refusal(nodes, "start.text>qa.instructions"),
        Conflict,
        "qa.instructions",
        "`data` and another from `start.text`",
    );
    let edges = "start.one>qa.instructions, start.other>qa.instructions";
    assert_refused(
        refusal(json!({"qa": "harness"}), edges),
        Conflict,
        "qa.instructions",
        "`start.one` and `start.other`",
    );
    let twice = |second: &str| {
        let text = drawing("main", json!({"qa": ["harness", {"max_tokens": 100}]}), ASK).to_string();
        let text = text.replace("100", &format!(r#"100, "max_tokens": {second}"#));
        Workflow::compile(&Canvas::parse(text, ".").unwrap(), &Site::echo().registry)
    };
    assert_refused(twice("200"), Conflict, "qa.max_tokens", "both 100 and 200");
    assert!(twice("100").is_ok());
}

#[test]
fn two_nodes_of_one_id_are_refused() {
    let text = drawing("main", json!({"qa": "harness", "QA": "harness"}), ASK).to_string().replace("QA", "qa");
    assert_refused(
        Workflow::compile(&Canvas::parse(text, ".").unwrap(), &Site::echo().registry),
        Conflict,
        "qa.",
        "this id",
    );
}

#[test]
fn all_problems_come_at_once_with_those_of_sub_workflows() {
    let site = Site::echo();
    site.save("inner", json!({"qa": ["harness", {"temprature": 0}]}), ASK);
    let nodes = json!({"qa": ["harness", {"top_k": 3}], "x": "ocrr", "store": "session_store", "sub": ["sub_workflow", {"workflow": "inner"}]});
    let error = site.try_open(nodes, &format!("{ASK}, store.tools>qa.context, gone>qa, qa>sub, sub>qa")).unwrap_err();
    let found = Vec::from_iter(
        error.problems().iter().map(|it| format!("{:?} {}/{}.{}", it.kind, it.workflow, it.node, it.port)),
    );
    let expected = [
        "UnknownSetting inner/qa.temprature",
        "UnknownType main/x.",
        "UnknownSetting main/qa.top_k",
        "TypeMismatch main/qa.context",
        "DanglingEdge main/qa.",
        "Cycle main/sub.",
        "MissingInput main/sub.text",
    ];
    assert_eq!(found, expected);
    assert!(error.to_string().starts_with("7 problems:\n- workflow `inner`, node `qa`, port `temprature`: "));
}

#[tokio::test]
async fn a_runs_inputs_are_checked_before_any_model_is_called() {
    let site = Site::echo();
    let edges = "start.text>qa.input, qa.output>later.input, start.limit>later.max_tokens, later.output>end.result";
    let workflow = site.open(json!({"qa": "harness", "later": "harness"}), edges);
    let run = || workflow.run().input("text", "Hi");
    assert_refused(run().await, MissingInput, "later.max_tokens", "no input `limit`");
    assert_refused(run().input("limit", "many").await, TypeMismatch, "later.max_tokens", "type number");
    assert_refused(run().input("limit", -1).await, TypeMismatch, "later.max_tokens", "minimum");
    assert_refused(run().input("limit", 5).input("limt", 5).await, Unread, "start.limt", "did you mean `limit`?");
    assert_refused(run().input("limit", 5).input("limit", 6).await, Conflict, ".limit", "two values");
    assert!(site.agent.requests().is_empty());
}

#[tokio::test]
async fn a_missing_key_or_folder_lets_a_canvas_be_explained_but_not_run() {
    let site = Site::echo();
    site.save("inner", json!({"qa": ["harness", {"model": "glm-5"}]}), ASK);
    let nodes = json!({"qa": "harness", "rules": ["retriever", {"path": "gone"}], "sub": ["sub_workflow", {"workflow": "inner"}]});
    let workflow =
        site.open(nodes, "start.text>qa.input, rules.context>qa.context, qa.output>sub.text, sub.result>end.result");
    let error = workflow.run().input("text", "Hi").await.unwrap_err();
    assert_eq!(error.problems(), workflow.explain().unavailable);
    assert!(
        error.problems().len() == 2
            && ["ZAI_API_KEY", "gone is no folder"].iter().all(|it| error.to_string().contains(it)),
        "{error}"
    );
    assert!(site.agent.requests().is_empty());
}

#[test]
fn what_needs_a_cargo_feature_is_disabled_without_it() {
    let cases = [
        ("mcp", cfg!(feature = "mcp"), json!(["mcp_tools", {"command": "server"}]), "x.tools>qa.tools", "x."),
        (
            "redis",
            cfg!(feature = "redis"),
            json!(["memory", {"url": "redis://127.0.0.1"}]),
            "x.memory>qa.memory",
            "x.url",
        ),
        ("images", cfg!(feature = "images"), json!("ocr"), "start.images>x.images, x.text>qa.input", "x."),
    ];
    for (feature, is_on, node, edges, place) in cases {
        match refusal(json!({"qa": "harness", "x": node}), edges) {
            compiled if is_on => drop(compiled.unwrap()),
            refused => assert_refused(refused, Disabled, place, &format!("the cargo feature `{feature}`")),
        }
    }
}
