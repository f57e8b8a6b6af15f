//! Typed tools, and the toolbox that advertises and calls them.

use reode_llm::{Content, Image, Message, ToolCall, ToolSpec};
use reode_tools::{FnTool, ToolError, Toolbox, ToolboxError};
use serde_json::{Value, json};

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Grade {
    #[schemars(range(min = 1, max = 5))]
    grade: u8,
}

fn grader(name: &str) -> FnTool {
    FnTool::new(name, "Grades", |Grade { grade }| async move {
        match grade {
            1 => Err(ToolError::failed("too low")),
            2 => Err(ToolError::broken("the disk is gone")),
            _ => Ok(format!("grade {grade}")),
        }
    })
}

fn call(name: &str, arguments: &str) -> ToolCall {
    ToolCall::new("id", name, arguments.parse().unwrap())
}

#[tokio::test]
async fn a_failure_is_a_result_and_broken_infrastructure_is_an_error() {
    let tools = Toolbox::new().with(grader("grade")).unwrap();
    let [fine, failing, broken] = [3, 1, 2].map(|grade| call("grade", &json!({"grade": grade}).to_string()));
    assert_eq!(tools.call(&fine).await.unwrap(), fine.result("grade 3"));
    assert_eq!(tools.call(&failing).await.unwrap(), failing.error("too low"));
    assert_eq!(tools.call(&broken).await.unwrap_err().to_string(), "the tool `grade` is broken: the disk is gone");
}

#[tokio::test]
async fn a_wrong_call_is_told_what_to_change() {
    let tools = Toolbox::new().with(grader("grade")).unwrap();
    for (name, arguments, told) in [
        ("grade", r#"{"grade": 9}"#, "arguments/grade: value is greater than the maximum of 5"),
        ("grade", "{}", "\"grade\" is a required property"),
        ("grade", r#"{"grade": 3, "colour": 1}"#, "colour"),
        ("grad", "{}", "The tools are: [\"grade\"]"),
    ] {
        let result = tools.call(&call(name, arguments)).await.unwrap();
        assert!(result.is_error);
        let text = Message::from(result).text();
        assert!(text.contains(told), "{text}");
    }
}

#[tokio::test]
async fn a_result_can_hold_an_image() {
    let image = || Image::new(b"\x89PNG").unwrap();
    let spec = ToolSpec::new("look", "", json!({"type": "object"}));
    let look = FnTool::with_spec(spec, move |_: Value| async move { Ok(vec![Content::from("here"), image().into()]) });
    let result = Toolbox::new().with(look).unwrap().call(&call("look", "{}")).await.unwrap();
    assert_eq!(result.content[1].as_image(), Some(&image()));
}

#[test]
fn two_tools_of_one_name_are_an_error() {
    let tools = Toolbox::new().with(grader("a")).unwrap();
    assert_eq!(tools.clone().with(grader("a")).unwrap_err(), ToolboxError::Duplicate("a".into()));
    assert_eq!(tools.clone().merge(&tools).unwrap_err(), ToolboxError::Duplicate("a".into()));
}

#[test]
fn one_tool_can_be_the_submission() {
    let tools = Toolbox::new().with(grader("a").read_only()).unwrap();
    assert!(tools.submission().is_none());
    let tools = tools.with(grader("b").submission()).unwrap();
    assert_eq!(tools.submission().unwrap().spec().name(), "b");
    assert_eq!(format!("{:?}", tools.filter(|tool| tool.is_read_only())), r#"["a"]"#);
    assert!(matches!(tools.with(grader("c").submission()), Err(ToolboxError::TwoSubmissions(..))));
}

#[test]
fn a_tool_that_no_provider_would_take_is_refused() {
    assert!(matches!(Toolbox::new().with(grader("a b")), Err(ToolboxError::Name(_))));
    for schema in [json!({"type": "string"}), json!({"type": "object", "required": 3})] {
        let tool = FnTool::with_spec(ToolSpec::new("a", "", schema), |_: Value| async { Ok("") });
        assert!(matches!(Toolbox::new().with(tool), Err(ToolboxError::Schema { .. })));
    }
}
