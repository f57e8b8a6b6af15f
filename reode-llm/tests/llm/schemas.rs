//! Schemas of tools, and structured answers.

use std::collections::HashMap;

use reode_llm::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{server::Server, synthetic::*};

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Tree {
    children: Vec<Tree>,
}

async fn extract<T: for<'a> Deserialize<'a> + JsonSchema>(turn: impl Into<Turn>) -> Result<T> {
    Script::new([turn]).model().extract("Hi").await.map(|extracted| extracted.value)
}

#[test]
fn references_are_inlined_and_keywords_are_told_from_property_names() {
    let schema = json!({
        "$schema": "x",
        "type": "object",
        "properties": {"const": {"$ref": "#/$defs/Kind", "description": "Mine"}, "title": {"type": "integer", "format": "uint8"}},
        "$defs": {"Kind": {"const": "a", "description": "Theirs"}},
    });
    let expected = json!({"type": "object", "properties": {"const": {"description": "Mine", "enum": ["a"]}, "title": {"type": "integer"}}});
    assert_eq!(ToolSpec::new("t", "", schema).schema(), &expected);
}

#[test]
fn recursive_and_exploding_schemas_keep_references_that_resolve() {
    fn resolves(root: &Value, at: &Value) -> bool {
        let own = at["$ref"].as_str().is_none_or(|reference| root.pointer(&reference[1..]).is_some());
        let inner =
            at.as_object().into_iter().flat_map(|object| object.values()).chain(at.as_array().into_iter().flatten());
        own && inner.into_iter().all(|inner| resolves(root, inner))
    }
    let doubling = |level: u32| json!({"anyOf": vec![json!({"$ref": format!("#/$defs/{}", (level + 1) % 60)}); 2]});
    let definitions: Value = (0..60).map(|level| (level.to_string(), doubling(level))).collect();
    let exploding = OutputSpec::new(json!({"$ref": "#/$defs/0", "$defs": definitions}));
    for output in [OutputSpec::of::<Tree>(), OutputSpec::of::<Vec<Tree>>(), exploding] {
        assert!(output.instruction().contains("$ref") && output.instruction().len() < 2 << 20);
        assert!(resolves(output.schema(), output.schema()) && output.strict_schema().is_none());
    }
}

#[test]
fn deep_definitions_do_not_add_up_to_overflow_the_stack() {
    let deep = |level: u32| {
        (0..120).fold(json!({"$ref": format!("#/$defs/{}", (level + 1) % 40)}), |inner, _| json!({"items": inner}))
    };
    let definitions: Value = (0..40).map(|level| (level.to_string(), deep(level))).collect();
    let tool = ToolSpec::new("t", "", json!({"$ref": "#/$defs/0", "$defs": definitions}));
    let nested = Vec::from_iter(std::iter::successors(Some(tool.schema()), |schema| schema.get("items")));
    assert_eq!((nested.len(), nested[120]), (121, &json!({"$ref": "#/$defs/1"})));
}

#[test]
fn a_strict_schema_keeps_the_order_of_fields_and_the_prompt_keeps_their_bounds() {
    #[derive(JsonSchema)]
    #[expect(dead_code)]
    struct Grade {
        why: Option<String>,
        score: u8,
        mood: Mood,
    }
    #[derive(JsonSchema)]
    #[expect(dead_code)]
    enum Mood {
        /// Fine.
        Calm,
        Angry {
            at: String,
        },
    }
    let output = OutputSpec::of::<Grade>();
    assert!(output.instruction().contains(r#""maximum":255"#));
    insta::assert_snapshot!(format!("{:#}", output.strict_schema().unwrap()));
}

#[tokio::test]
async fn a_schema_that_cannot_be_enforced_rests_on_the_prompt_and_never_on_a_tool() {
    let server = Server::start([claude_text(r#"{"a": 1}"#), gpt_text(r#"{"a": 1}"#)]).await;
    for model in ["claude-opus-5-5", GPT] {
        let counts = server.model(model).extract::<HashMap<String, u32>>("Count").await.unwrap();
        assert_eq!(counts.value, HashMap::from([("a".into(), 1)]));
    }
    let seen = server.seen();
    assert!(seen.iter().all(|seen| seen.text.contains("must follow this JSON Schema") && !seen.text.contains("tool")));
    assert_eq!((seen[0].json.get("output_config"), &seen[1].json["text"]["format"]["strict"]), (None, &json!(false)));
}

#[tokio::test]
async fn an_answer_is_read_bare_fenced_wrapped_or_after_commentary() {
    let oslo = || Ok(Weather { city: "Oslo".into(), days: None });
    assert_eq!(extract(r#" {"city": "Oslo"}"#).await, oslo());
    assert_eq!(extract("```json\r\n{\"city\": \"Oslo\"}\r\n```\n").await, oslo());
    assert_eq!(extract(r#"{"value": [1, 2]}"#).await, Ok(vec![1, 2]));
    let phases = [
        Chunk::Text("Let me see.".into()),
        Chunk::Phase("final_answer".into()),
        Chunk::Text(r#"{"city": "Oslo"}"#.into()),
    ];
    assert_eq!(extract(Turn::chunks(phases).stop(Stop::EndTurn)).await, oslo());
}

#[tokio::test]
async fn a_wrong_cut_or_quoted_answer_is_an_error_that_keeps_the_reply() {
    let oslo = || Turn::text(json!({"city": "Oslo"}));
    for (turn, truncated) in [
        (Turn::text(json!({"town": "Oslo"})), false),
        (Turn::text(r#"The user wrote {"city": "Oslo"}, which is wrong."#), false),
        (Turn::text("```"), false),
        (oslo().stop(Stop::Refusal), false),
        (oslo().stop(Stop::MaxTokens), true),
    ] {
        let error = extract::<Weather>(turn.usage(Usage::new(1, 2))).await.unwrap_err();
        assert!(matches!(error, Error::Output(_)) && error.is_truncated() == truncated, "{error}");
        assert_eq!(error.reply().unwrap().usage, Usage::new(1, 2));
    }
}
