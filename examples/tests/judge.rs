//! Runs `grade` against a loopback server, and the judge against a real model.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

mod support;

use std::{fs, process::Command};

use reode_judge::{Criterion, Grader, Panel, Rubric, Submission};
use reode_llm::Providers;
use serde_json::{Value, json};

const CASES: &str = include_str!("../grade/cases.jsonl");

/// A model that marks down any submission with 210 in it, and cannot make sense of one with 999.
fn serve() -> String {
    let (url, _) = support::serve(|request| {
        let asked = request["messages"][1].to_string();
        let seal = asked.split(['-', '>']).nth(1).filter(|_| !asked.contains(":999}"));
        let grade = json!({"reason": "See the invoice.", "score": if asked.contains(":210}") { 0 } else { 10 }});
        let answer = json!({"seal": seal, "answer": {"accurate": grade, "complete": {"reason": "Yes.", "score": 9}}});
        json!({"choices": [{"delta": {"content": answer.to_string()}, "finish_reason": "stop"}]})
    });
    url
}

/// The exit status, standard output and standard error.
fn grade(cases: impl AsRef<[u8]>) -> (i32, String, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, cases).unwrap();
    let rubric = concat!(env!("CARGO_MANIFEST_DIR"), "/grade/rubric.json");
    let mut command = Command::new(env!("CARGO_BIN_EXE_grade"));
    command.arg(file.path()).args(["--rubric", rubric, "--model", "glm-5", "--samples", "3"]);
    let output = command.env_clear().env("ZAI_BASE_URL", serve()).env("ZAI_API_KEY", "key").output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

#[test]
fn grade_prints_a_verdict_for_each_line_however_the_file_was_saved() {
    let (status, stdout, stderr) = grade(CASES);
    let lines: Vec<Value> = stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((status, lines.len(), stderr.as_str()), (1, 3, "3 labelled cases: accuracy 1.00, kappa 1.00\n"));
    assert_eq!(lines[0], json!({"case": 1, "verdict": "pass", "agreement": 1.0}));
    assert_eq!(lines[1]["verdict"]["fail"][0]["rule"], "accurate");
    let windows = format!("\u{feff}{}", CASES.replace('\n', "\r\n\r\n"));
    assert_eq!(grade(Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes))), grade(&windows));
    assert_eq!(grade(windows), (status, stdout, stderr));
}

#[test]
fn grade_exits_with_2_for_a_bad_line_and_for_no_verdict() {
    let (status, stdout, stderr) = grade(format!("{CASES}{{\"task\": \"\", \"answer\": 1}}"));
    assert!(status == 2 && stdout.is_empty() && stderr.contains("`answer`") && stderr.contains("line 4"), "{stderr}");
    assert!(grade("[{}]").2.contains("is a list"));
    let (status, stdout, _) = grade(CASES.replace("210", "999"));
    assert!(status == 2 && stdout.contains("unjudged"), "{stdout}");
}

#[tokio::test]
#[ignore = "needs a llama.cpp server at REODE_TEST_MODEL_URL"]
async fn local_model_gives_a_whole_sealed_grade() {
    let url = std::env::var("REODE_TEST_MODEL_URL").expect("REODE_TEST_MODEL_URL is not set");
    let model = Providers::new().var("LLAMACPP_BASE_URL", url).model("llamacpp/smollm2").unwrap();
    let rubric = Rubric::new([Criterion::new("correct", "The city is the right one")]);
    let grader = Grader::new().rubric(rubric, Panel::from(model).temperature(0.0).max_tokens(200)).unwrap();
    let grading = grader.grade(&Submission::new("Name the capital of France.", "Paris")).await;
    let card = grading.votes[0].answer.as_ref().unwrap();
    assert_eq!((card.grades[0].criterion.as_str(), Some(card.passed)), ("correct", grading.passed()));
    assert!(grading.spent.usage.output_tokens > 0, "{grading:?}");
    println!("{grading:?}");
}
