use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

pub use reode_harness::*;
pub use reode_judge::{Criterion, Finding, Grader, Rubric, Submission};
pub use reode_llm::{Budget, Message, Model, Price, Profile, Request, Script, ToolSpec, Turn, Usage};
pub use reode_tools::{FnTool, PolicyChain, Rule, ToolError, Toolbox};
use reode_tools::{Passage, RetrievalError, RetrievalMode, Retriever, RetrieverSettings};
pub use serde_json::{Value, json};

/// What happened, in order. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn push(&self, entry: impl ToString) {
        self.0.lock().unwrap().push(entry.to_string());
    }

    pub fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// A tool that logs its calls and echoes them. It waits for the argument `seconds`, fails with `fail`, and is
    /// broken with `broken`.
    pub fn tool(&self, name: &'static str) -> FnTool {
        let log = self.clone();
        FnTool::with_spec(ToolSpec::new(name, "Echoes", json!({"type": "object"})), move |arguments: Value| {
            let log = log.clone();
            async move {
                log.push(format!("{name} {arguments}"));
                if let Some(seconds) = arguments["seconds"].as_u64() {
                    tokio::time::sleep(Duration::from_secs(seconds)).await;
                    log.push(format!("{name} done after {seconds}"));
                }
                match (arguments["fail"].as_str(), arguments["broken"].as_str()) {
                    (Some(why), _) => Err(ToolError::failed(why)),
                    (_, Some(why)) => Err(ToolError::broken(why)),
                    _ => Ok(format!("{name} saw {arguments}")),
                }
            }
        })
    }
}

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
pub struct Total {
    pub total: u32,
}

/// Passes only a total of 120.
pub fn wants_120() -> Grader {
    Grader::new().check_payload(|Total { total }: &Total| {
        Ok(Vec::from_iter((*total != 120).then(|| Finding::new("sum", format!("{total} is not the invoice's total")))))
    })
}

/// A judge whose model gives every criterion this score out of 10, and that model's script.
pub fn scoring(score: u8, threshold: f64) -> (Grader, Script) {
    let script = reode_judge::scripted(move |name, _| (score, format!("the reason for {name}")));
    (judged_by(script.model(), threshold), script)
}

pub fn judged_by(model: Model, threshold: f64) -> Grader {
    let rubric = Rubric::new([Criterion::new("cites", "Names the clause that it rests on")]).threshold(threshold);
    Grader::new().rubric(rubric, model).unwrap()
}

pub fn always(turn: Turn) -> Script {
    Script::from_fn(move |_, _| turn.clone())
}

pub fn settings(json: Value) -> Settings {
    serde_json::from_value(json).unwrap()
}

/// All the text of a request's messages.
pub fn shown(request: &Request<'_>) -> String {
    Vec::from_iter(request.messages.iter().map(Message::text)).join("\n")
}

pub fn last_shown(script: &Script) -> String {
    shown(script.requests().last().unwrap())
}

pub fn tool_names(request: &Request<'_>) -> Vec<String> {
    request.tools.iter().map(|tool| tool.name().to_owned()).collect()
}

/// Each call is followed by its result, and each result follows its call.
pub fn assert_paired(messages: &[Message]) {
    let mut open: Vec<&str> = Vec::new();
    for message in messages {
        if let Message::Tool(result) = message {
            assert_eq!(open.first(), Some(&result.call_id.as_str()), "{messages:#?}");
            open.remove(0);
        } else {
            assert!(open.is_empty(), "{open:?} have no results in {messages:#?}");
            open.extend(message.tool_calls().map(|call| call.id.as_str()));
        }
    }
    assert!(open.is_empty(), "{open:?} have no results in {messages:#?}");
}

/// Gives the same passages for every query.
#[derive(Debug)]
pub struct Shelf(pub Vec<String>);

#[async_trait]
impl Retriever for Shelf {
    async fn retrieve(&self, _: &str) -> Result<Vec<Passage>, RetrievalError> {
        let passage = |(at, text): (usize, &String)| Passage {
            id: format!("standard#{at}"),
            source: "standard".into(),
            text: text.clone(),
            score: 1.0,
        };
        Ok(self.0.iter().enumerate().map(passage).collect())
    }

    fn settings(&self) -> RetrieverSettings {
        RetrieverSettings { top_k: self.0.len(), reranker: None, mode: RetrievalMode::Passages }
    }
}
