//! What went wrong when a purpose-built agent was moved to a general node. None of it can happen here.

use reode_llm::{CallDelta, Chunk, Stop};
use reode_tools::{Access, BoxError, Effect, Permissions, PolicyChain};

use crate::support::*;

const STORED: &str = "start.text>qa.input, store.tools>qa.tools, qa.output>end.result";

fn stored() -> Value {
    json!({"qa": "harness", "store": ["session_store", {"merge_by": "no"}]})
}

fn verdicts(numbers: impl IntoIterator<Item = u64>) -> Value {
    json!({"files": Vec::from_iter(numbers.into_iter().map(|no| json!({"no": no, "code": "PASS"})))})
}

/// Submits a pass for the file whose number is its task.
fn inspector() -> Script {
    Script::from_fn(|_, request| Turn::call("submit", verdicts(task(request).parse())))
}

#[cfg(feature = "images")]
mod images {
    use base64::Engine;
    use reode_llm::Content;

    use crate::support::*;

    /// The size of each image in the first request, for a scan of this size.
    async fn sent(width: u32, height: u32) -> Vec<(u32, u32)> {
        let (site, mut png) = (Site::echo(), std::io::Cursor::new(Vec::new()));
        image::GrayImage::new(width, height).write_to(&mut png, image::ImageFormat::Png).unwrap();
        let run = site.open(json!({"qa": "harness"}), &format!("{ASK}, start.images>qa.images")).run();
        run.input("text", "Read it").input("images", site.write("a label.png", png.into_inner())).await.unwrap();
        let Message::User(content) = &site.first_request().messages[0] else { panic!() };
        let bytes =
            content.iter().filter_map(Content::as_image).map(|it| base64::prelude::BASE64_STANDARD.decode(it.base64()));
        bytes
            .map(|bytes| image::load_from_memory(&bytes.unwrap()).unwrap())
            .map(|it| (it.width(), it.height()))
            .collect()
    }

    #[tokio::test]
    async fn the_image_port_puts_the_image_in_the_first_request() {
        assert_eq!(sent(1100, 1000).await, [(1100, 1000)]);
    }

    #[tokio::test]
    async fn a_long_image_is_split_into_pieces_that_overlap() {
        let pieces = sent(100, 5000).await;
        assert!(pieces.len() > 1 && pieces.iter().all(|(_, height)| *height <= 2000), "{pieces:?}");
        assert!(pieces.iter().map(|(width, height)| height * 100 / width).sum::<u32>() > 5000, "{pieces:?}");
    }

    #[tokio::test]
    async fn images_are_kept_in_the_one_cache_of_at_most_512_mb() {
        let cache = reode_tools::Images::new();
        let before = cache.cached_bytes();
        assert_eq!(sent(1101, 1000).await.len(), 1);
        assert!(
            (before + 1..=cache.cache_limit()).contains(&cache.cached_bytes()) && cache.cache_limit() == 512_000_000
        );
    }
}

#[tokio::test]
async fn a_node_with_three_sub_tools_binds_three_from_the_first_request() {
    let site = Site::new(inspector());
    site.open(stored(), STORED).run().input("text", "1").input("session_id", "s").await.unwrap();
    assert_eq!(tool_names(&site.first_request()), ["get", "set", "submit"]);
}

#[tokio::test]
async fn streamed_arguments_arrive_whole() {
    let arguments = json!({"files": [{"no": 1, "tag": "완제품"}]});
    let opening = CallDelta { name: Some("submit".into()), ..CallDelta::default() };
    let text = arguments.to_string();
    let pieces = text.chars().map(|piece| CallDelta { arguments: piece.into(), ..CallDelta::default() });
    let site =
        Site::new(Script::new(
            [Turn::chunks([opening].into_iter().chain(pieces).map(Chunk::Call)).stop(Stop::ToolUse)],
        ));
    let (notes, run) =
        (Notes::default(), site.open(stored(), STORED).run().input("text", "1").input("session_id", "s"));
    let heard = notes.clone();
    let run = run.on_event(move |event| {
        if let Some(reode_harness::Event::Chunk(Chunk::Call(piece))) = event.custom() {
            heard.push(&piece.arguments);
        }
    });
    run.await.unwrap();
    assert_eq!((site.submitted("s").await, notes.all().concat()), (arguments, text));
}

#[tokio::test]
async fn a_sub_workflow_is_found_by_its_id_alone() {
    let site = Site::new(inspector());
    let mut theirs = drawing("judge-file", stored(), STORED);
    theirs["user_id"] = "someone else".into();
    site.write("0f3a.json", theirs.to_string());
    site.write("package.json", "{}");
    let nodes = |id| json!({"each": ["foreach", {"workflow": id, "items": [1]}]});
    site.open(nodes("judge-file"), "").run().input("session_id", "s").await.unwrap();
    assert_eq!(site.submitted("s").await, verdicts([1]));
    assert_refused(
        site.try_open(nodes("judge-files"), ""),
        ProblemKind::UnknownWorkflow,
        "each.workflow",
        "mean `judge-file`?",
    );
}

#[tokio::test]
async fn output_too_long_for_one_submission_is_stored_whole_from_batches() {
    let cut_off = Turn::call("submit", &verdicts(1..=200).to_string()[..900]).stop(Stop::MaxTokens);
    let batches = [Turn::call("submit_part", verdicts(1..=100)), Turn::call("submit", verdicts(101..=200))];
    let site = Site::new(Script::new([cut_off].into_iter().chain(batches)));
    site.open(stored(), STORED).run().input("text", "All").input("session_id", "s").await.unwrap();
    assert_eq!(site.submitted("s").await, verdicts(1..=200));
}

fn judged(threshold: f64) -> (Value, String) {
    let mut nodes = stored();
    let criteria = json!([{"name": "right", "description": "The code is right"}]);
    nodes["check"] = json!(["judge", {"model": "grader", "threshold": threshold, "criteria": criteria}]);
    (nodes, format!("{STORED}, check.judge>qa.judge"))
}

#[tokio::test]
async fn the_judge_grades_the_submission_and_not_the_remarks() {
    let site =
        Site::new(Script::new([Turn::text("I am sure that this is perfect.").and_call("submit", verdicts([7]))]));
    let (nodes, edges) = judged(0.7);
    site.open(nodes, &edges).run().input("text", "7").input("session_id", "s").await.unwrap();
    let graded = shown(&site.grader.requests()[0]);
    assert!(graded.contains(&verdicts([7]).to_string()) && !graded.contains("perfect"), "{graded}");
}

#[tokio::test]
async fn the_judges_threshold_alone_decides_both_the_retry_and_what_is_stored() {
    for (threshold, requests, stored) in [(0.7, 1, verdicts([7])), (0.75, 3, json!({}))] {
        let agent = Script::from_fn(|_, _| Turn::call("submit", verdicts([7])));
        let site = Site::graded(agent, reode_judge::scripted(|_, _| (7, "Cite the clause.".into())));
        let (nodes, edges) = judged(threshold);
        let ended = site.open(nodes, &edges).run().input("text", "7").input("session_id", "s").await;
        assert_eq!((site.agent.requests().len(), site.submitted("s").await), (requests, stored));
        assert_eq!(matches!(ended, Err(Error::Ended { .. })), requests > 1);
        assert_eq!(shown(&site.agent.requests()[requests - 1]).contains("Cite the clause."), requests > 1);
    }
    let (mut nodes, edges) = judged(0.7);
    nodes["qa"] = json!(["harness", {"validation_threshold": 0.8}]);
    assert_refused(
        Site::echo().try_open(nodes, &edges),
        ProblemKind::UnknownSetting,
        "qa.validation_threshold",
        "judge node `check`",
    );
}

#[tokio::test]
async fn the_session_id_flows_to_a_store_two_workflows_down_and_its_absence_is_an_error() {
    let site = Site::new(inspector());
    site.save("file", stored(), STORED);
    site.save("product", json!({"each": ["foreach", {"workflow": "file", "items": [4]}]}), "");
    let sub = json!(["sub_workflow", {"workflow": "product"}]);
    let inheriting = site.open(json!({"first": ["harness", {"input": "1"}], "sub": sub}), "first>sub");
    assert_refused(inheriting.run().await, ProblemKind::MissingInput, "sub.session_id", "needs a session id");
    assert_refused(
        inheriting.run().input("session_id", " ").await,
        ProblemKind::MissingInput,
        "sub.session_id",
        "needs",
    );
    assert!(site.agent.requests().is_empty());

    site.open(json!({"sub": sub}), "").run().input("session_id", "given").await.unwrap();
    let deriving = site.open(
        json!({"id": ["template", {"template": "derived-{{ n }}"}], "sub": sub}),
        "start.n>id.n, id.text>sub.session_id",
    );
    deriving.run().input("n", 9).await.unwrap();
    assert_eq!([site.submitted("given").await, site.submitted("derived-9").await], [verdicts([4]), verdicts([4])]);
}

#[tokio::test]
async fn max_tokens_past_the_models_limit_is_lowered_to_it() {
    let (site, limit) = (Site::echo(), real("claude-sonnet-4-6").profile().max_output.unwrap());
    let workflow = site.open(json!({"qa": ["harness", {"model": "claude-sonnet-4-6", "max_tokens": 1_000_000}]}), ASK);
    workflow.run().input("text", "Hi").await.unwrap();
    assert_eq!(Vec::from_iter(site.agent.requests().iter().map(|request| request.max_tokens)), [Some(limit)]);
    let explained = workflow.explain().node("qa").unwrap().setting("max_tokens").unwrap().clone();
    assert_eq!((explained.value, explained.origin), (limit.into(), Origin::Model));
}

/// The first request of a harness with a retriever of these settings.
async fn retrieved(documents: &[String], mut settings: Value, query: &str) -> Request<'static> {
    let site = Site::echo();
    documents.iter().enumerate().for_each(|(at, text)| drop(site.write(&format!("standards/{at:02}.md"), text)));
    settings["path"] = "standards".into();
    let workflow = site
        .open(json!({"qa": "harness", "rules": ["retriever", settings]}), &format!("{ASK}, rules.context>qa.context"));
    workflow.run().input("text", query).await.unwrap();
    site.first_request()
}

#[tokio::test]
async fn whole_passages_reach_the_model_unless_the_retriever_asks_for_snippets() {
    let standard = [format!(
        "# Pilling\n{}It passes at grade 3 or higher. {}End.",
        "Cut a specimen. ".repeat(150),
        "Dry it. ".repeat(50)
    )];
    assert!(shown(&retrieved(&standard, json!({}), "pilling").await).contains(&standard[0]));
    let snippets = retrieved(&standard, json!({"mode": "snippets"}), "pilling").await;
    assert!(!shown(&snippets).contains("grade 3") && tool_names(&snippets) == ["fetch_passage"]);
}

#[tokio::test]
async fn the_retrievers_top_k_is_the_number_of_passages() {
    let documents = Vec::from_iter((0..30).map(|at| format!("Clause {at} is on pilling.")));
    for (settings, count) in [(json!({"top_k": 10}), 10), (json!({"top_k": 1.0}), 1), (json!({}), 5)] {
        assert_eq!(shown(&retrieved(&documents, settings, "pilling").await).matches("Clause").count(), count);
    }
}

#[tokio::test]
async fn the_retrievers_reranker_chooses_the_passages() {
    let apart = format!("APART {}{}{}", "pilling ".repeat(9), "word ".repeat(40), "grade ".repeat(9));
    let documents = [apart, format!("TOGETHER pilling grade {}", "word ".repeat(60))];
    for (settings, first) in
        [(json!({"top_k": 1}), "APART"), (json!({"top_k": 1, "reranker": "proximity"}), "TOGETHER")]
    {
        assert!(shown(&retrieved(&documents, settings, "pilling grade").await).contains(first));
    }
}

#[tokio::test]
async fn a_differently_spaced_tag_or_an_empty_field_never_makes_a_file_missing() {
    let files = json!([{"no": 1, "tag": "완 제품", "colour": ""}, {"no": 2, "tag": "ＣＡＲＥ\u{a0}Label"}]);
    let site = Site::new(Script::new([Turn::call("submit", json!({"files": files}))]));
    let mut nodes = stored();
    nodes["after"] = "session_store".into();
    let rule = "{{ required | without(submitted.files | map(attribute='tag')) }}";
    nodes["missing"] = json!(["template", {"template": rule, "required": ["완제품", "care label", "원단"]}]);
    let workflow =
        site.open(nodes, &format!("{STORED}, qa>after, after.submitted>missing.submitted, missing.value>end.missing"));
    assert_eq!(workflow.run().input("text", "Go").input("session_id", "s").await.unwrap()["missing"], json!(["원단"]));
}

#[tokio::test]
async fn saving_one_files_result_keeps_the_others() {
    let site = Site::new(inspector());
    let workflow = site.open(stored(), STORED);
    for file in ["2", "1", "3", "1"] {
        workflow.run().input("text", file).input("session_id", "s").await.unwrap();
    }
    assert_eq!(site.submitted("s").await, verdicts(1..=3));
}

#[tokio::test]
async fn a_request_of_200_files_loses_none() {
    let site = Site::new(inspector());
    site.save("file", stored(), STORED);
    let workflow = site.open(
        json!({"each": ["foreach", {"workflow": "file", "concurrency": 16}]}),
        "start.files>each.items, each.results>end.result",
    );
    let output = workflow.run().input("files", Vec::from_iter(1..=200)).input("session_id", "s").await.unwrap();
    assert_eq!(site.submitted("s").await, verdicts(1..=200));
    assert_eq!(output["result"], Value::from_iter((1..=200).map(|no| verdicts([no]))));
}

#[tokio::test]
async fn a_failed_permission_lookup_stops_the_run_and_stores_nothing() {
    struct Down;
    #[async_trait::async_trait]
    impl Permissions for Down {
        async fn effect(&self, _: &Access<'_>) -> Result<Option<Effect>, BoxError> {
            Err("the directory is down".into())
        }
    }
    let build = async |(): (), _| Ok(Outputs::new().live("policy", PolicyChain::new().lookup("directory", Down)));
    let site =
        Site::new(inspector()).register(NodeType::new("users", "", build).output(Port::live::<PolicyChain>("policy")));
    let mut nodes = stored();
    nodes["users"] = "users".into();
    let run = site
        .open(nodes, &format!("{STORED}, users.policy>qa.policy"))
        .run()
        .input("text", "1")
        .input("session_id", "s");
    assert_eq!(
        run.await.unwrap_err().to_string(),
        "node `qa` failed: the permission lookup `directory` failed: the directory is down"
    );
    assert_eq!((site.submitted("s").await, site.agent.requests().len()), (json!({}), 1));
}

#[tokio::test]
async fn a_tool_that_cannot_be_built_stops_the_run_before_any_model_is_called() {
    let broken =
        NodeType::new("erp", "", async |(): (), _| Err("no licence".into())).output(Port::live::<Toolbox>("tools"));
    let site = Site::echo().register(broken);
    let nodes = json!({"qa": "harness", "erp": "erp", "other": ["harness", {"input": "Hi"}]});
    let error = site.open(nodes, &format!("{ASK}, erp.tools>qa.tools")).run().input("text", "Hi").await.unwrap_err();
    assert_eq!((error.to_string().as_str(), site.agent.requests().len()), ("node `erp` failed: no licence", 0));
}

#[test]
fn a_disabled_node_type_is_refused_as_such_and_stays_in_the_catalogue() {
    let mut site = Site::echo();
    site.registry = site.registry.disable("harness", "ask the operator");
    assert_refused(
        site.try_open(json!({"qa": "harness"}), ASK),
        ProblemKind::Disabled,
        "qa.",
        "registered but disabled; ask the operator",
    );
    assert_eq!(site.registry.catalogue()["$defs"]["harness"]["x-disabled"], "ask the operator");
}

#[tokio::test]
async fn a_clone_runs_the_clones_of_its_sub_workflows() {
    let site = Site::echo();
    let leaf =
        |id, instructions| drawing(id, json!({"qa": ["harness", {"instructions": instructions}]}), ASK).to_string();
    site.write("leaf.json", leaf("leaf", "Old"));
    let each = json!(["foreach", {"workflow": "leaf", "items": ["a"]}]);
    site.save("middle", json!({"each": each}), "");
    site.save("top", json!({"sub": ["sub_workflow", {"workflow": "middle"}], "each": each}), "");
    let mut library = Library::open(site.folder.path()).unwrap();
    let clones = library.clone_workflow("top", |id| format!("{id} 2")).unwrap();
    assert_eq!(Vec::from_iter(clones.iter().map(Canvas::id)), ["top 2", "leaf 2", "middle 2"]);
    assert!(library.clone_workflow("top", |id| format!("{id} 2")).unwrap_err().to_string().contains("pick a free id"));

    let library = library.with(Canvas::parse(leaf("leaf 2", "New"), ".").unwrap());
    for id in ["top 2", "top"] {
        library.compile(id, &site.registry).unwrap().run().await.unwrap();
    }
    assert_eq!(
        Vec::from_iter(site.agent.requests().iter().map(|it| it.system.to_string())),
        ["New", "New", "Old", "Old"]
    );
}
