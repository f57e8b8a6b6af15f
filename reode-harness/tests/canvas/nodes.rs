//! The built-in node types.

use crate::support::*;

#[tokio::test]
async fn memory_gives_a_harness_the_earlier_turns_of_its_own_session() {
    let site = Site::echo();
    let workflow = site.open(json!({"qa": "harness", "memory": "memory"}), &format!("{ASK}, memory.memory>qa.memory"));
    for (session, text) in [("a", "One"), ("b", "Two"), ("a", "Three")] {
        workflow.run().input("text", text).input("session_id", session).await.unwrap();
    }
    assert_eq!(Vec::from_iter(site.agent.requests().iter().map(shown)), ["One", "Two", "One\nOne\nThree"]);
    assert_refused(
        workflow.run().input("text", "Four").await,
        ProblemKind::MissingInput,
        "memory.session_id",
        "session id",
    );
}

#[tokio::test]
async fn a_schema_shapes_the_submission_and_the_output() {
    let schema = json!({"type": "object", "properties": {"code": {"enum": ["PASS"]}}, "required": ["code"]});
    let site = Site::new(Script::new([
        Turn::call("submit", r#"{"code": "OK"}"#),
        Turn::call("submit", r#"{"code": "PASS"}"#),
    ]));
    let workflow = site.open(
        json!({"qa": "harness", "shape": ["schema", {"schema": schema}]}),
        &format!("{ASK}, shape.schema>qa.schema"),
    );
    assert_eq!(workflow.run().input("text", "Go").await.unwrap()["result"], json!({"code": "PASS"}));
    assert_eq!(site.first_request().tools[0].schema()["properties"], schema["properties"]);
}

#[tokio::test]
async fn a_judges_settings_reach_its_panel() {
    let criteria = json!([{"name": "kind", "description": "It is kind"}]);
    let judge = json!({"model": ["grader"], "criteria": criteria, "samples": 3, "instructions": "Be strict", "max_tokens": 77, "temperature": 0.5});
    let site = Site::echo();
    site.open(json!({"qa": "harness", "j": ["judge", judge]}), &format!("{ASK}, j.judge>qa.judge"))
        .run()
        .input("text", "Hi")
        .await
        .unwrap();
    let [request, _] = &site.grader.requests()[..] else { panic!("two of three seats settle it") };
    assert!(request.system.contains("Be strict") && request.system.contains("It is kind"));
    assert_eq!((request.max_tokens, request.temperature), (Some(77), Some(0.5)));
}

#[tokio::test]
async fn a_session_store_gives_what_the_model_has_set() {
    let site = Site::new(Script::new([
        Turn::call("set", r#"{"key": "style", "value": "TS"}"#),
        Turn::call("submit", r#"{"a": 1}"#),
    ]));
    let nodes = json!({"qa": "harness", "store": "session_store", "after": "session_store"});
    let run = site.open(nodes, "start.text>qa.input, store.tools>qa.tools, qa>after, after.fields>end.result").run();
    assert_eq!(run.input("text", "Go").input("session_id", "s").await.unwrap()["result"], json!({"style": "TS"}));
}

#[tokio::test]
async fn sandbox_tools_work_in_their_folder_and_see_only_what_is_listed() {
    let site = Site::new(Script::new([
        Turn::call("run_bash", r#"{"command": "cat ../shown ../hidden > made"}"#),
        "Done".into(),
    ]));
    for (name, text) in [("project/keep", ""), ("shown", "shown"), ("hidden", "hidden")] {
        site.write(name, text);
    }
    let nodes = json!({"qa": "harness", "box": ["sandbox_tools", {"path": "project", "read_only": ["shown"]}]});
    site.open(nodes, &format!("{ASK}, box.tools>qa.tools")).run().input("text", "Go").await.unwrap();
    assert_eq!(std::fs::read_to_string(site.folder.path().join("project/made")).unwrap(), "shown");
}

#[cfg(feature = "mcp")]
#[tokio::test]
async fn mcp_tools_bind_each_tool_of_a_server_that_gets_only_the_named_variables() {
    const SERVER: &str = r#"
        while read -r line; do
          id=$(printf %s "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([^,]*\),.*/\1/p')
          case $line in
            *'"initialize"'*) answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
            *'"tools/list"'*) answer='"result":{"tools":[{"name":"a","inputSchema":{"type":"object"}},{"name":"b","inputSchema":{"type":"object"}}]}' ;;
            *'"tools/call"'*) answer='"result":{"content":[{"type":"text","text":"'"$WORD $CARGO_PKG_NAME ${CARGO_MANIFEST_DIR:-unset}"'"}]}' ;;
            *) answer='"error":{"code":-32601,"message":"unknown"}' ;;
          esac
          [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$answer"
        done"#;
    let site = Site::new(Script::new([Turn::call("far_b", "{}"), "Done".into()]));
    site.write("server.sh", SERVER);
    let server = json!({"command": "sh", "args": ["server.sh"], "env": {"WORD": "given"}, "pass_env": ["PATH", "CARGO_PKG_NAME"], "prefix": "far_"});
    let edges = format!("{ASK}, mcp.tools>qa.tools");
    site.open(json!({"qa": "harness", "mcp": ["mcp_tools", server]}), &edges).run().input("text", "Go").await.unwrap();
    assert_eq!(tool_names(&site.first_request()), ["far_a", "far_b"]);
    assert!(shown(&site.agent.requests()[1]).ends_with("given reode-harness unset"));
    assert_refused(
        site.try_open(json!({"qa": "harness", "mcp": "mcp_tools"}), &edges),
        ProblemKind::MissingInput,
        "mcp.command",
        "`url`",
    );
}

#[tokio::test]
async fn files_lists_the_names_that_match_whatever_their_case_spacing_or_unicode_form() {
    let site = Site::echo();
    let names = ["Q1_b.PDF", "Q1_ a.pdf", "\u{1112}\u{1161}\u{11ab}.png", "Q2_a.pdf", ".Q1_c.pdf", "Q1_folder.pdf/x"];
    let paths = names.map(|name| site.write(&format!("in/{name}"), ""));
    let workflow = site
        .open(json!({"list": ["files", {"path": "in", "pattern": ["*q1_*.pdf", "한.*"]}]}), "list.files>end.result");
    assert_eq!(workflow.run().await.unwrap()["result"], json!([paths[1], paths[0], paths[2]]));
}

#[tokio::test]
async fn a_template_fills_texts_and_structures_and_its_inputs_stay_text() {
    let template = json!({
        "text": "{{ 이름 }}: {{ list }}\n",
        "value": "{{ list | length }}",
        "loop": ["{% for n in range(2) %}{{ n }}{% endfor %}", 7],
        "path": "{{ '/a/b c.pdf' | file_name }} {{ '/a/b c.pdf' | file_stem | key }}",
    });
    let workflow = Site::echo().open(
        json!({"t": ["template", {"template": template}]}),
        "start.name>t.이름, start.list>t.list, t.value>end.result",
    );
    let output =
        workflow.run().input("name", r#"<"{{ list }}">"#).input("list", json!(["a", true, null])).await.unwrap();
    let text = "<\"{{ list }}\">: [\"a\",true,null]\n";
    assert_eq!(output["result"], json!({"text": text, "value": 3, "loop": ["01", 7], "path": "b c.pdf bc"}));
}

#[tokio::test]
async fn a_variable_that_is_only_sliced_or_set_anew_is_an_input() {
    let template = json!(["{{ a[:2] }}", "{% set b = b | upper %}{{ b }}"]);
    let nodes = json!({
        "r": ["router", {"routes": [{"name": "yes", "when": "code[-1:] == 'l'"}]}],
        "t": ["template", {"template": template}],
    });
    let edges = "start.text>r.input, start.text>r.code, r.yes>t.a, r.yes>t.b, t.value>end.result";
    let site = Site::echo();
    assert_eq!(site.open(nodes, edges).run().input("text", "wool").await.unwrap()["result"], json!(["wo", "WOOL"]));

    let unread = json!({"t": ["template", {"template": "b {{ a.b | b ~ 'b' }}", "a": 1}]});
    assert_refused(
        site.try_open(unread, "start.text>t.b, t.text>end.result"),
        ProblemKind::Unread,
        "t.b",
        "nothing in",
    );
}

#[tokio::test]
async fn a_template_runs_up_to_its_limits_and_is_refused_past_them() {
    let open = |template: String| {
        Site::echo().try_open(json!({"t": ["template", {"template": template}]}), "t.text>end.result")
    };
    type Shape = fn(usize) -> String;
    let shapes: [(Shape, _); 3] = [
        (|n| format!("{{{{ {}1 }}}}", "- ".repeat(n)), 498),
        (|n| format!("{{{{ '}}}}' and 1{} }}}}", " | abs".repeat(n)), 248),
        (|n| format!("{{% if 0 %}}{}{{% else %}}1{{% endif %}}", "{% elif 0 %}".repeat(n)), 100),
    ];
    for (shape, most) in shapes {
        assert_eq!(open(shape(most)).unwrap().run().await.unwrap()["result"], "1");
        assert_refused(open(shape(20_000)), ProblemKind::Invalid, "t.template", "split it");
    }
}

#[test]
fn a_retrievers_encoding_is_checked_before_anything_runs() {
    let nodes = json!({"qa": "harness", "rules": ["retriever", {"path": ".", "encoding": "klingon"}]});
    let opened = Site::echo().try_open(nodes, &format!("{ASK}, rules.context>qa.context"));
    assert_refused(opened, ProblemKind::Invalid, "rules.encoding", "unknown encoding");
}
