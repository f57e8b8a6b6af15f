//! The policy chain.

use reode_llm::{Arguments, ToolCall};
use reode_tools::{Access, BoxError, Decision, Effect, Permissions, PolicyChain, Rule};

fn call(tool: &str) -> ToolCall {
    ToolCall::new("id", tool, Arguments::default())
}

#[tokio::test]
async fn the_first_rule_that_fits_tool_mode_and_role_decides_and_is_named() {
    let policy = PolicyChain::new()
        .rule(Rule::deny("plan").modes(["plan"]).writing())
        .rule(Rule::allow("admin").roles(["admin"]))
        .rule(Rule::ask("shell").tools(["run_*"]));
    let (bash, edit) = (call("run_bash"), call("edit"));
    for (access, expected) in [
        (Access::new(&bash).mode("plan").role("admin"), Decision::Deny { rule: "plan".into() }),
        (Access::new(&edit).mode("plan").read_only(true), Decision::Allow),
        (Access::new(&bash).mode("act").role("admin"), Decision::Allow),
        (Access::new(&bash).role("guest"), Decision::Ask { rule: "shell".into() }),
        (Access::new(&edit), Decision::Allow),
    ] {
        assert_eq!(policy.decide(&access).await.unwrap(), expected, "{access:?}");
    }
}

#[tokio::test]
async fn an_empty_allow_list_allows_nothing() {
    let policy = PolicyChain::new().rule(Rule::allow("listed").tools([""; 0])).rule(Rule::deny("default"));
    assert_eq!(policy.decide(&Access::new(&call("edit"))).await.unwrap(), Decision::Deny { rule: "default".into() });
}

#[tokio::test]
async fn a_failed_lookup_is_an_error_even_before_a_rule_that_allows() {
    struct Down;
    #[async_trait::async_trait]
    impl Permissions for Down {
        async fn effect(&self, _: &Access<'_>) -> Result<Option<Effect>, BoxError> {
            Err("timed out".into())
        }
    }
    let policy = PolicyChain::new().lookup("directory", Down).rule(Rule::allow("all"));
    let error = policy.decide(&Access::new(&call("edit"))).await.unwrap_err();
    assert_eq!(error.to_string(), "the permission lookup `directory` failed: timed out");
}
