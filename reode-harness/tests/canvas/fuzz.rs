//! Seeded mutations of sound canvases. `REODE_FUZZ_SECONDS` gives the test that long instead of 300 cases.

use std::{env, time::Instant};

use fastrand::Rng;
use reode_graph::RunError;

use crate::support::*;

/// The first ones can run without touching a file, a program or a server.
fn sound() -> [Value; 5] {
    let criteria = json!([{"name": "kind", "description": "It is kind", "weight": 2, "hard": true}]);
    let rules = json!([{"name": "r", "effect": "deny", "tools": ["s*"]}]);
    let routes = json!(["a", {"name": "b", "when": "input | length > 2 and n"}]);
    let template = json!({"a": ["{{ x[:2] | key }}", "{% for i in range(2) %}{{ i + 1 }}{% endfor %} {{ x }}"]});
    let fields = json!({"n": {"type": "number", "default": 3}});
    [
        drawing(
            "main",
            json!({
                "qa": ["harness", {"max_tokens": 9, "compact_at": 0.5, "rules": rules, "max_rounds": 2, "budget_tokens": 99999}],
                "j": ["judge", {"criteria": criteria, "samples": 2, "threshold": 0.5, "model": ["grader"]}],
                "shape": ["schema", {"schema": {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}}],
                "store": ["session_store", {"merge_by": "id"}],
                "m": "memory",
            }),
            &format!("{ASK}, j.judge>qa.judge, shape.schema>qa.schema, store.tools>qa.tools, m.memory>qa.memory"),
        ),
        drawing(
            "main",
            json!({"start": ["input", {"fields": fields}], "r": ["router", {"routes": routes}], "t": ["template", {"template": template}]}),
            "start.text>r.input, start.n>r.n, r.b>t.x, t.value>end.result, r.otherwise>end.result",
        ),
        drawing(
            "main",
            json!({
                "each": ["foreach", {"workflow": "inner", "items": [1, 2, 3], "batch_size": 2, "concurrency": 2, "as": "text"}],
                "sub": ["sub_workflow", {"workflow": "inner"}],
            }),
            "start.text>sub.text, sub>each, each.results>end.all, sub.result>end.result",
        ),
        drawing(
            "inner",
            json!({"t": ["template", {"template": "{{ text }}!"}]}),
            "start.text>t.text, t.text>end.result",
        ),
        drawing(
            "main",
            json!({
                "qa": "harness",
                "rules": ["retriever", {"path": ".", "top_k": 5, "mode": "snippets", "encoding": "gbk", "glob": "*.md"}],
                "box": ["sandbox_tools", {"path": ".", "read_only": ["a"]}],
                "mcp": ["mcp_tools", {"command": "none", "env": {"A": "b"}, "timeout_seconds": 1}],
                "list": ["files", {"path": ".", "pattern": ["*.pdf"]}],
                "ocr": ["ocr", {"languages": ["kor"]}],
            }),
            "list.files>ocr.images, ocr.text>qa.input, rules.context>qa.context, box.tools>qa.tools, mcp.tools>qa.tools",
        ),
    ]
}

const ODD: &str = r##"[null, true, 0, -1, 1, 0.5, 1e308, 4294967295, 18446744073709551615, "", " ", "완", "(inputs)",
    "sub (inputs)", "#", "{{", "{{ 1 // 0 }}", "{{ x[::-1] }}", "{% if %}", [], [[]], {}, {"$ref": "#"}, {"": null}]"##;
const SIGNS: [&str; 16] =
    ["{{", "}}", "{%", "[", "]", ":", "-", "9", "|", ".", "'", "_", "é", " * ", " // ", "[-9:9:-1]"];

/// Every value and key in `value`, and the place of each value.
fn gather(value: &Value, place: String, values: &mut Vec<Value>, places: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| gather(item, format!("{place}/{at}"), values, places));
        }
        Value::Object(fields) => fields.iter().for_each(|(key, field)| {
            values.push(key.as_str().into());
            gather(field, format!("{place}/{key}"), values, places);
        }),
        _ => {}
    }
    values.push(value.clone());
    places.push(place);
}

fn mutate(canvas: &mut Value, known: &[Value], odd: &[Value], rng: &mut Rng) {
    let (mut own, mut places) = (Vec::new(), Vec::new());
    gather(canvas, String::new(), &mut own, &mut places);
    // Most changes elsewhere end at the first check.
    let in_data = rng.bool();
    places.retain(|place| !in_data || place.contains("/data"));
    let Some(value) = rng.choice(&places).and_then(|place| canvas.pointer_mut(place)) else { return };
    let pick = |rng: &mut Rng| {
        let pool = rng.choice([known, odd, &own]).unwrap();
        rng.choice(pool).unwrap().clone()
    };
    match (value, rng.u8(..4)) {
        (Value::Array(items), 0) if !items.is_empty() => drop(items.remove(rng.usize(..items.len()))),
        (Value::Array(items), 1 | 2) => items.extend(rng.choice(items.clone())),
        (Value::Object(fields), 0) => fields.retain(|_, _| rng.u8(..4) > 0),
        (Value::Object(fields), _) => {
            let key = rng.choice(Vec::from_iter(known.iter().filter_map(Value::as_str))).unwrap();
            fields.insert(key.to_owned(), pick(rng));
        }
        (Value::String(text), 0) => {
            text.insert_str(text.floor_char_boundary(rng.usize(..=text.len())), rng.choice(SIGNS).unwrap());
        }
        (value, _) => {
            let is_alike = |other: &Value| std::mem::discriminant(other) == std::mem::discriminant(value);
            *value = (0..4).map(|_| pick(rng)).find(is_alike).unwrap_or_else(|| pick(rng));
        }
    }
}

#[tokio::test]
async fn a_canvas_is_refused_with_its_problems_or_runs_without_a_panic() {
    let (sound, odd, folder) =
        (sound(), serde_json::from_str::<Vec<Value>>(ODD).unwrap(), tempfile::tempdir().unwrap());
    let mut known = Vec::new();
    sound.iter().for_each(|canvas| gather(canvas, String::new(), &mut known, &mut Vec::new()));
    let settings = schemars::schema_for!(reode_harness::Settings).to_value();
    known.extend(settings["properties"].as_object().unwrap().keys().map(|key| key.as_str().into()));
    let registry = Registry::new(|name| match name {
        "grader" => Ok(reode_judge::scripted(|_, _| (10, "Fine.".into())).model()),
        _ => Ok(Script::from_fn(|_, _| Turn::call("submit", r#"{"a": 1}"#)).model()),
    });
    let registry = registry.default_model("agent");
    let library = Library::new().with(Canvas::parse(sound[3].to_string(), &folder).unwrap());

    let (start, seconds) = (Instant::now(), env::var("REODE_FUZZ_SECONDS").ok().map(|it| it.parse::<u64>().unwrap()));
    let (mut refused, mut finished) = (0, 0);
    for seed in (0..).take_while(|seed| seconds.map_or(*seed < 300, |seconds| start.elapsed().as_secs() < seconds)) {
        let mut rng = Rng::with_seed(seed);
        let mut drawn = rng.choice(&sound).unwrap().clone();
        (0..rng.usize(1..4)).for_each(|_| mutate(&mut drawn, &known, &odd, &mut rng));
        let mut saved = drawn.to_string().into_bytes();
        if rng.u8(..10) == 0 {
            let at = rng.usize(..saved.len());
            saved[at] = rng.u8(..);
        }
        let text = String::from_utf8_lossy(&saved);
        println!("seed {seed}: {text}");
        let Ok(canvas) = Canvas::parse(&saved, &folder) else { continue };
        let compile = |canvas: Canvas| library.clone().with(canvas.clone()).compile(canvas.id(), &registry);
        let workflow = match compile(canvas.clone()) {
            Ok(workflow) => workflow,
            Err(error) => {
                assert!(!error.problems().is_empty(), "{error}");
                refused += 1;
                continue;
            }
        };
        let again = compile(Canvas::parse(serde_json::to_vec(&canvas).unwrap(), &folder).unwrap()).unwrap();
        assert_eq!((again.hash(), again.mermaid()), (workflow.hash(), workflow.mermaid()));
        assert!(workflow.explain().to_string().contains(workflow.hash()));
        if !["\"path\"", "\"command\"", "\"url\"", "\"images\""].iter().any(|outside| text.contains(outside)) {
            let run = workflow.run().input("text", "Go on").input("session_id", "s").await;
            assert!(!matches!(run, Err(Error::Graph(RunError::Panic { .. } | RunError::StepLimit { .. }))), "{run:?}");
            finished += usize::from(run.is_ok());
        }
    }
    println!("{refused} refused, {finished} finished");
    assert!(refused > 0 && finished > 0);
}

#[test]
fn a_stray_end_of_a_tag_in_a_condition_is_refused() {
    let nodes = json!({"r": ["router", {"routes": [{"name": "a", "when": "input }} > 2"}]}]});
    assert_refused(
        Site::echo().try_open(nodes, "start.text>r.input, r.a>end.result"),
        ProblemKind::Invalid,
        "r.routes",
        "bracket",
    );
}

#[tokio::test]
async fn a_value_that_jinja_cannot_handle_is_no_panic() {
    let nodes = json!({"t": ["template", {"template": "{{ x[::-1] }}", "x": ""}]});
    let run = Site::echo().open(nodes, "t.text>end.result").run().await;
    std::assert_matches!(run, Ok(_) | Err(Error::Node { .. }));
}
