//! What an answer is held to.

use std::num::NonZeroUsize;

use reode_graph::BoxError;
use reode_judge::{Criterion, Grader, Panel, Rubric, Schema};
use reode_llm::Model;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::OneOrMore;
use crate::canvas::{Call, Check, Effective, NodeType, Origin, Outputs, Port, PortType, ProblemKind};

#[derive(Deserialize, JsonSchema)]
struct JudgeSettings {
    /// The model that grades, or a list of them for a panel. By default, the program's default model.
    model: Option<OneOrMore>,
    /// What a submission is graded on.
    criteria: Vec<Criterion>,
    /// What the weighted mean, and each hard criterion by itself, must reach. It is the only threshold.
    #[serde(default = "usual_threshold")]
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    threshold: f64,
    /// Guidance for the grading model, beside the criteria.
    #[serde(default)]
    instructions: String,
    /// How many seats each model has. A pass needs more than half of all seats.
    #[serde(default = "one")]
    samples: NonZeroUsize,
    /// The most tokens in one grading.
    max_tokens: Option<u32>,
    /// The sampling temperature. By default none is sent.
    temperature: Option<f64>,
}

fn usual_threshold() -> f64 {
    Rubric::new([]).threshold
}

fn one() -> NonZeroUsize {
    NonZeroUsize::MIN
}

/// The names of a panel's models. `None` is the default model.
fn seats(model: Option<OneOrMore>) -> Vec<Option<String>> {
    model.map_or(vec![None], |names| names.all().into_iter().map(Some).collect())
}

fn grader(
    settings: JudgeSettings,
    find: impl Fn(Option<&str>) -> reode_llm::Result<Model>,
) -> Result<Grader, reode_judge::Error> {
    let JudgeSettings { model, criteria, threshold, instructions, samples, max_tokens, temperature } = settings;
    let models = seats(model).iter().map(|name| find(name.as_deref())).collect::<Result<Vec<_>, _>>()?;
    let panel = Panel::new(models).samples(samples.get()).max_tokens(max_tokens).temperature(temperature);
    Grader::new().rubric(Rubric::new(criteria).threshold(threshold).instructions(instructions), panel)
}

pub(super) fn judge() -> NodeType {
    let build =
        async |settings, call: Call| Ok(Outputs::new().live("judge", grader(settings, |name| call.model(name))?));
    NodeType::new("judge", "Grades what a harness submits, before anything is stored.", build)
        .output(Port::live::<Grader>("judge"))
        .check(check_judge)
}

fn check_judge(check: &mut Check<'_>) {
    let (model, is_lent) = (check.setting("model"), !check.is_given("model"));
    if is_lent {
        let (name, reader) = ("model".into(), "judge".into());
        check.node.effective.push(Effective {
            name,
            value: json!(check.host.default_model),
            origin: Origin::Registry,
            reader,
        });
    }
    let is_known = is_lent || model.is_some();
    let is_found =
        is_known && seats(model).iter().filter(|name| check.model("model", name.as_deref()).is_none()).count() == 0;
    if let Some(Err(error)) = check.setting::<Vec<_>>("criteria").map(|criteria| Rubric::new(criteria).validate()) {
        check.problem(ProblemKind::Invalid, "criteria", error);
    } else if let Some(Err(error)) =
        check.settings().filter(|_| is_found).map(|it| grader(it, |name| check.host.model(name)))
    {
        check.problem(ProblemKind::Invalid, "model", error);
    }
}

#[derive(Deserialize, JsonSchema)]
struct SchemaSettings {
    /// The JSON Schema that the answer must follow.
    schema: Map<String, Value>,
}

pub(super) fn schema() -> NodeType {
    async fn build(SchemaSettings { schema }: SchemaSettings, _: Call) -> Result<Outputs, BoxError> {
        let schema = Value::from(schema);
        Schema::new(&schema)?;
        Ok(Outputs::new().data("schema", schema))
    }
    NodeType::new("schema", "The shape of a harness's answer.", build)
        .output(Port::new("schema", PortType::Schema))
        .check(|check| {
            if let Some(Err(error)) = check.setting("schema").map(|schema| Schema::new(&schema)) {
                check.problem(ProblemKind::Invalid, "schema", error);
            }
        })
}
