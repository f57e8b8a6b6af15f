//! Grades each line of a JSON Lines file, and measures the judge against the lines that have a label.
//!
//! `cargo run -p reode-examples --bin grade -- examples/grade/cases.jsonl --rubric examples/grade/rubric.json --model glm-5`

use std::{error::Error, fs, io::Write, process::ExitCode};

use clap::Parser;
use futures::{StreamExt, stream};
use reode_judge::{Calibration, Grader, Panel, Submission};
use reode_llm::Model;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

/// Grades each line of a JSON Lines file. Exits with 0 if all pass, 1 if any fails, and 2 if any cannot be judged.
#[derive(Parser)]
struct Options {
    /// One object on each line: task, submission, and optionally evidence (texts) and label (true if it should pass)
    cases: String,
    /// A JSON file with the criteria and the threshold
    #[arg(long)]
    rubric: String,
    /// The grading model; repeat it for a panel
    #[arg(long, required = true, env = "REODE_MODEL")]
    model: Vec<String>,
    /// The votes of each model
    #[arg(long, default_value_t = 1)]
    samples: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    task: String,
    submission: Value,
    #[serde(default)]
    evidence: Vec<String>,
    label: Option<bool>,
}

/// Every JSON value in a file.
fn read<T: DeserializeOwned>(path: &str) -> Result<Vec<T>, String> {
    let bytes = fs::read(path).map_err(|error| format!("{path}: {error}"))?;
    let (text, _, false) = encoding_rs::UTF_8.decode(&bytes) else { return Err(format!("{path} is not UTF-8")) };
    if text.trim_start().starts_with('[') {
        return Err(format!("{path} is a list; write each object on a line of its own"));
    }
    let values = serde_json::Deserializer::from_str(&text).into_iter();
    let values: Vec<T> = values.collect::<Result<_, _>>().map_err(|error| format!("{path}: {error}"))?;
    if values.is_empty() { Err(format!("{path} is empty")) } else { Ok(values) }
}

#[tokio::main]
async fn main() -> ExitCode {
    let status = grade(Options::parse()).await.inspect_err(|error| eprintln!("error: {error}"));
    status.unwrap_or(2).into()
}

async fn grade(options: Options) -> Result<u8, Box<dyn Error>> {
    let cases: Vec<Case> = read(&options.cases)?;
    let [rubric] = read(&options.rubric)?.try_into().map_err(|_| "the rubric's file holds more than one rubric")?;
    let models = options.model.iter().map(|name| Model::from_env(name)).collect::<Result<Vec<_>, _>>()?;
    let grader = Grader::new().rubric(rubric, Panel::new(models).samples(options.samples))?;

    let gradings = stream::iter(cases).map(async |Case { task, submission, evidence, label }| {
        (label, grader.grade(&Submission::new(task, submission).evidence(evidence)).await)
    });
    let (mut gradings, mut labelled, mut status) = (gradings.buffered(4).enumerate(), Vec::new(), 0);
    while let Some((index, (label, grading))) = gradings.next().await {
        let line = json!({"case": index + 1, "verdict": grading.verdict, "agreement": grading.agreement()});
        writeln!(std::io::stdout(), "{line}")?;
        labelled.extend(label.map(|label| (label, [grading.passed()])));
        status = status.max(grading.passed().map_or(2, |passed| u8::from(!passed)));
    }
    if let Some(Calibration { cases, accuracy, kappa, .. }) = Calibration::of(labelled) {
        let kappa = kappa.map_or("undefined".into(), |kappa| format!("{kappa:.2}"));
        eprintln!("{cases} labelled cases: accuracy {accuracy:.2}, kappa {kappa}");
    }
    Ok(status)
}
