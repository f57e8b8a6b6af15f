//! Runs `workflow`, and the inspection example. A stand-in answers for the model, by rule from what it is sent.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod support;

use std::{
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use reode_harness::canvas::{NodeType, Outputs, Port, PortType, Registry, Workflow};
use reode_llm::{Script, Turn};
use reode_tools::{MemorySessions, Program, RedisStore, Session};
use serde_json::{Value, json};

fn example(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// What `workflow` prints, or its error.
fn workflow(file: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_workflow"));
    ["REODE_MODEL", "REODE_REDIS_URL", "ANTHROPIC_API_KEY"].iter().for_each(|name| _ = command.env_remove(name));
    let output = command.arg(file).args(arguments).envs(variables.iter().copied()).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    match output.status.code() {
        Some(0) => Ok(stdout),
        Some(1) if stdout.is_empty() => Err(stderr),
        other => panic!("{other:?}: {stdout}{stderr}"),
    }
}

/// A Chat Completions server whose reply is `answer` of the request. It gives its address and the requests.
fn serve(answer: fn(&Value) -> Value) -> (String, mpsc::Receiver<Value>) {
    support::serve(move |request| json!({"choices": [{"delta": answer(request), "finish_reason": "stop"}]}))
}

#[test]
fn workflow_prints_the_output_as_json_and_resumes_from_its_journal() {
    let ((url, requests), folder) = (serve(|_| json!({"content": "Oslo"})), tempfile::tempdir().unwrap());
    let journal = folder.path().join("runs.db");
    let arguments = ["--input", "text=Is warehouse a=b?", "--journal", journal.to_str().unwrap(), "--run", "1"];
    for _ in 0..2 {
        let printed =
            workflow(&example("canvas/ask.json"), &arguments, &[("REODE_MODEL", "vllm/any"), ("VLLM_BASE_URL", &url)]);
        assert_eq!(printed.unwrap().parse::<Value>().unwrap(), json!({"result": "Oslo"}));
    }
    let [request] = &Vec::from_iter(requests.try_iter())[..] else { panic!("the second run calls no model") };
    assert!(text(request).contains("Is warehouse a=b?") && text(request).contains("Oslo"));
}

#[test]
fn workflow_explains_without_a_key_and_refuses_to_run_without_one() {
    let (file, model) = (example("inspection/merge.json"), [("REODE_MODEL", "claude-sonnet-4-6")]);
    let explained = Vec::from_iter(workflow(&file, &["--explain"], &model).unwrap().split_whitespace()).join(" ");
    for line in ["judge-file/qa (harness)", "context context standards.context", "threshold judge canvas 0.8"] {
        assert!(explained.contains(line), "{line}: {explained}");
    }
    let error = workflow(&file, &[], &model).unwrap_err();
    assert!(error.contains("ANTHROPIC_API_KEY") && error.contains("no input `session_id`"), "{error}");
    assert!(workflow(&file, &["--mermaid"], &[]).unwrap().contains("each: foreach product"));
}

#[tokio::test]
async fn the_review_misses_no_file_for_an_empty_colour_a_spaced_tag_or_a_rejected_verdict() {
    let sessions = MemorySessions::new();
    let files = json!({"files": [
        {"file": "1", "tag": "완 제품 시험성적서", "colour": "남색", "code": "PASS"},
        {"file": "2", "tag": "케어라벨", "colour": "", "code": "NO_COLOUR"},
        {"file": "withdrawn", "tag": "원단 시험성적서", "colour": "남색", "code": "PASS"},
    ]});
    Session::new(sessions.clone(), "s").unwrap().merge_by("file").submit(files.as_object().unwrap()).await.unwrap();
    let registry = Registry::new(reode_llm::Model::from_env).sessions(sessions);
    let run = Workflow::open(example("inspection/review.json"), &registry).unwrap().run().input("session_id", "s");
    let product = json!({"style": "TS", "required": ["완제품 시험성적서", "케어 라벨", "행택", "원단 시험성적서"]});
    let rejected = |file, payload| json!({"file": file, "rejected": {"payload": payload}});
    let judged = json!([{"file": "1"}, {"file": "2"}, rejected("3", json!({"files": [{"tag": "행 택"}]})), rejected("4", json!(null))]);
    let review = &run.input("product", product).input("request", "Q").input("judged", judged).await.unwrap()["result"];
    assert_eq!([&review["missing"], &review["undecided"]], [&json!(["원단 시험성적서"]), &json!(["3", "4"])]);
}

#[tokio::test]
async fn a_verdict_cannot_pass_without_a_colour_or_be_for_another_file() {
    let verdict =
        |file, code| json!({"files": [{"file": file, "tag": "케어 라벨", "colour": " ", "reason": "", "code": code}]});
    let name = "Q2026-0101_2.png";
    let turns = [verdict(name, "PASS"), verdict("another.png", "NO_COLOUR"), verdict(name, "NO_COLOUR")];
    let (agent, judge) = (
        Script::new(turns.iter().map(|it| Turn::call("submit", it))),
        reode_judge::scripted(|_, _| (10, "Right.".into())),
    );
    let (sessions, graded) = (MemorySessions::new(), judge.clone());
    let models = move |name: &str| Ok(if name == "judge" { judge.model() } else { agent.model() });
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Reading {
        languages: Vec<String>,
    }
    let ocr =
        NodeType::new("ocr", "", async |Reading { languages }, _| Ok(Outputs::new().data("text", languages.concat())));
    let ocr = ocr.input(Port::new("images", PortType::Files)).output(Port::new("text", PortType::Text));
    let registry = Registry::new(models).default_model("agent").sessions(sessions.clone()).register(ocr);
    let saved = std::fs::read_to_string(example("inspection/judge-file.json")).unwrap();
    let canvas = reode_harness::canvas::Canvas::parse(
        saved.replace(r#""threshold""#, r#""model": "judge", "threshold""#),
        example("inspection"),
    );
    let run = Workflow::compile(&canvas.unwrap(), &registry).unwrap().run().input("session_id", "s");
    run.input("file", example("inspection/documents").join(name).to_str()).await.unwrap();
    assert_eq!(Value::from(Session::new(sessions, "s").unwrap().submitted().await.unwrap()), turns[2]);
    assert_eq!(graded.requests().len(), 1);
}

/// All the text of a request's messages.
fn text(request: &Value) -> String {
    let parts = request["messages"].as_array().unwrap().iter().flat_map(|message| match &message["content"] {
        Value::Array(parts) => parts.iter().map(|part| &part["text"]).collect(),
        whole => vec![whole],
    });
    Vec::from_iter(parts.filter_map(Value::as_str)).join("\n")
}

/// Knows nothing of the documents but what OCR read, nor of the standard but what was retrieved.
fn inspector(request: &Value) -> Value {
    let all = text(request);
    let call = |name, arguments: Value| json!({"tool_calls": [{"id": name, "function": {"name": name, "arguments": arguments.to_string()}}]});
    if let Some((_, seal)) = all.rsplit_once("with \"seal\": ") {
        let criteria = ["faithful", "standard", "reason", "grounded"]
            .into_iter()
            .filter(|it| (*it == "grounded") == all.contains("are genuine"));
        let grades = Value::from_iter(criteria.map(|name| (name, json!({"reason": "Right.", "score": 10}))));
        return json!({"content": json!({"seal": seal.trim_matches(['"', '.']), "answer": grades}).to_string()});
    }
    if let Some((_, names)) = all.split_once("The images are, in order: ") {
        let names: Vec<String> = serde_json::from_str(names.lines().next().unwrap()).unwrap();
        let last = request["messages"].as_array().unwrap().last().unwrap();
        let Some(verdicts) = last["content"].as_str().filter(|_| last["role"] == "tool") else {
            return call("get", json!({"key": "files"}));
        };
        let checked = names
            .iter()
            .map(|file| json!({"file": file, "reason": "It has a verdict.", "genuine": verdicts.contains(file)}));
        return call("submit", json!({"authenticity": Value::from_iter(checked)}));
    }
    let (standard, document) = all.split_once("File: ").unwrap();
    let lines = Vec::from_iter(document.lines().map(str::trim).filter(|line| !line.is_empty()));
    let field = |labels: [&str; 2]| {
        lines.iter().find_map(|line| labels.iter().find_map(|label| line.strip_prefix(label))).map(str::trim)
    };
    let colour = field(["색상:", "Colour:"]).unwrap_or_default();
    let code = match field(["필링:", "Pilling: grade"]).map(|grade| grade.trim_end_matches('급').parse::<u8>().unwrap())
    {
        _ if colour.is_empty() => "NO_COLOUR",
        Some(grade)
            if !standard.contains(&format!("{grade}급 이상이면 합격"))
                && !standard.contains(&format!("pilling at grade {grade} or")) =>
        {
            "FAIL"
        }
        _ => "PASS",
    };
    call(
        "submit",
        json!({"files": [{"file": lines[0], "tag": lines[2], "colour": colour, "reason": "By rule.", "code": code}]}),
    )
}

struct Redis(Child);

impl Redis {
    async fn start(folder: &Path) -> (Self, String) {
        let (installed, socket) =
            (Program::new("redis-server").package("redis-server").locate().await.unwrap(), folder.join("socket"));
        let mut command = Command::new(installed.executable);
        // Debian's is a link to redis-check-rdb, which goes by the name that it is called.
        std::os::unix::process::CommandExt::arg0(&mut command, "redis-server");
        let options = ["--port", "0", "--save", "", "--unixsocket", "socket"];
        let mut server = Self(command.args(options).current_dir(folder).stdout(Stdio::null()).spawn().unwrap());
        while UnixStream::connect(&socket).is_err() {
            assert_eq!(server.0.try_wait().unwrap(), None);
            thread::sleep(Duration::from_millis(20));
        }
        (server, format!("unix://{}", socket.display()))
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

#[tokio::test]
#[ignore = "may install Redis, poppler and tesseract"]
async fn the_inspection_runs_end_to_end_on_real_redis_and_real_ocr() {
    let (folder, (url, requests)) = (tempfile::tempdir().unwrap(), serve(inspector));
    let (_server, redis) = Redis::start(folder.path()).await;
    let variables = [("REODE_MODEL", "vllm/inspector"), ("VLLM_BASE_URL", &url), ("REODE_REDIS_URL", &redis)];
    let output: Value = workflow(&example("inspection/merge.json"), &["--input", "session_id=monday"], &variables)
        .unwrap()
        .parse()
        .unwrap();

    let column = |list: &Value, key: &str| Value::from_iter(list.as_array().unwrap().iter().map(|it| it[key].clone()));
    let expected = [
        ("Q2026-0101", ["완 제품 시험성적서", "케어 라벨"], ["PASS", "NO_COLOUR"], json!([])),
        ("Q2026-0102", ["Test Report", "CARE LABEL"], ["FAIL", "PASS"], json!(["Fabric test report"])),
    ];
    for (at, (request, tags, codes, missing)) in expected.into_iter().enumerate() {
        let product = &output["products"][at];
        assert_eq!(
            [column(&product["files"], "tag"), column(&product["files"], "code")],
            [json!(tags), json!(codes)],
            "{output:#}"
        );
        assert_eq!((&product["missing"], column(&product["authenticity"], "genuine")), (&missing, json!([true, true])));
        let session = Session::new(RedisStore::connect(&redis).await.unwrap(), &format!("monday:{request}")).unwrap();
        assert_eq!(session.submitted().await.unwrap()["files"], product["files"]);
    }
    let requests = Vec::from_iter(requests.try_iter());
    assert_eq!(
        requests.iter().filter(|request| text(request).contains("with \"seal\"")).count(),
        6,
        "each submission is judged"
    );
    assert!(requests.iter().all(|request| request.to_string().contains("data:image/")));
}

#[tokio::test]
#[ignore = "may install Redis"]
async fn a_memory_with_a_url_outlasts_the_program() {
    let (folder, (url, requests)) = (tempfile::tempdir().unwrap(), serve(|_| json!({"content": "Noted"})));
    let ((_server, redis), file) = (Redis::start(folder.path()).await, folder.path().join("chat.json"));
    let edge = |source, from, to| json!({"source": source, "sourceHandle": from, "target": "qa", "targetHandle": to});
    let nodes = json!([{"id": "start", "type": "input"}, {"id": "qa", "type": "harness"}, {"id": "m", "type": "memory", "data": {"url": redis}}]);
    std::fs::write(
        &file,
        json!({"nodes": nodes, "edges": [edge("start", "text", "input"), edge("m", "memory", "memory")]}).to_string(),
    )
    .unwrap();
    for turn in ["text=One", "text=Two"] {
        workflow(
            &file,
            &["--input", turn, "--input", "session_id=s", "--model", "vllm/any"],
            &[("VLLM_BASE_URL", &url)],
        )
        .unwrap();
    }
    assert_eq!(text(&requests.try_iter().last().unwrap()), "One\nNoted\nTwo");
}

#[test]
#[ignore = "needs a llama.cpp server at REODE_TEST_MODEL_URL"]
fn local_model_answers_from_the_passages_of_a_small_canvas() {
    let url = std::env::var("REODE_TEST_MODEL_URL").expect("REODE_TEST_MODEL_URL is not set");
    let arguments = ["--model", "llamacpp/smollm2", "--input", "text=In which city is the warehouse?"];
    let printed = workflow(&example("canvas/ask.json"), &arguments, &[("LLAMACPP_BASE_URL", &url)]).unwrap();
    // The city is only in the retriever's folder.
    assert!(printed.parse::<Value>().unwrap()["result"].as_str().unwrap().contains("Oslo"), "{printed}");
}
