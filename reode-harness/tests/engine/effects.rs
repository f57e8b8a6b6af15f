//! No dead settings: each leaf of the settings' schema changes the requests, the tool calls or the outcome.

use std::sync::Arc;

use reode_llm::{Fault, FaultKind, Stop};
use reode_tools::{ConversationStore, MemoryConversations};

use crate::support::*;

/// Another value than the base's for each leaf. A new setting fails the test until it has one here that has an effect.
pub fn changes() -> Value {
    json!({
        "model": "other", "summary_model": "other", "max_tokens": 999, "temperature": 0.3, "effort": "low",
        "cache": false, "transport_retries": 0, "budget_usd": 0.0001, "budget_tokens": 10, "history_turns": 0,
        "instructions": "Be brief.", "only_tools": ["read"], "mode": "edit", "role": "lead", "context_window": 90_000,
        "compact_at": 0.2, "max_parallel_calls": 1, "tool_timeout_seconds": 0.5, "max_result_bytes": 100,
        "max_rounds": 1, "quality_retries": 0, "max_cutoffs": 0, "max_repeats": 0, "max_tool_failures": 0,
        "max_denials": 0,
        "rules": [{"name": "renamed", "effect": "allow", "tools": ["other"], "modes": ["edit"], "roles": ["lead"], "writing": true}],
    })
}

fn base() -> Value {
    json!({
        "model": "main", "summary_model": "scout", "mode": "plan", "role": "clerk", "context_window": 4_000,
        "rules": [{"name": "secrets", "effect": "deny", "tools": ["peek"], "modes": ["plan"], "roles": ["clerk"], "writing": false}],
    })
}

/// The JSON pointers of the values that can be set.
fn leaves(schema: &Value, root: &Value, path: &str) -> Vec<String> {
    if let Some(reference) = schema["$ref"].as_str() {
        return leaves(root.pointer(&reference[1..]).unwrap(), root, path);
    }
    let fields = schema["properties"].as_object().into_iter().flatten();
    let mut inner = Vec::from_iter(fields.flat_map(|(key, field)| leaves(field, root, &format!("{path}/{key}"))));
    let branches = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    let items = schema.get("items").map(|items| (items, format!("{path}/0")));
    for (branch, path) in branches.map(|branch| (branch, path.to_owned())).chain(items) {
        inner.extend(leaves(branch, root, &path).into_iter().filter(|leaf| *leaf != path));
    }
    if inner.is_empty() { vec![path.to_owned()] } else { inner }
}

/// A run that passes through every stage and near every limit, and all that could be seen of it.
async fn observe(data: Value) -> (String, Result<End<Total>, String>) {
    let (log, memory) = (Log::default(), MemoryConversations::new());
    memory.append("s", &[Message::user("Earlier"), Message::assistant("Yes")]).await.unwrap();
    let long = |page| Turn::call("read", json!({"page": page, "text": "x".repeat(1_200)}));
    let script = Script::new([
        Turn::error(Fault::new(FaultKind::Server, "overloaded")),
        Turn::call("read", json!({"seconds": 2})).and_call("read", json!({"seconds": 1})).and_call("peek", "{}"),
        Turn::call("read", json!({"fail": "no such page"})),
        Turn::call("read", "{}"),
        Turn::call("read", "{}"),
        long(1),
        long(2),
        long(3),
        long(4),
        Turn::call("submit", r#"{"tot"#).stop(Stop::MaxTokens),
        Turn::call("submit", json!({"total": 1})),
        Turn::call("submit", json!({"total": 120})),
    ]);
    let find = |name: &str| {
        let (log, name, scout) = (log.clone(), name.to_owned(), always("A summary".into()));
        let is_main = data["model"] == name;
        let backend = Named(name.clone(), log, if is_main { script.clone() } else { scout });
        Ok(Model::new("test", &name, backend).with_price(Price::dollars(1, 1)?))
    };
    let agent = Harness::configure(settings(data.clone()), find).unwrap().memory(Arc::new(memory));
    let agent = agent.tool(log.tool("read").read_only()).tool(log.tool("peek").read_only());
    let outcome = agent.output::<Total>().judge(wants_120()).build().unwrap().run(Input::new("Add").session("s")).await;
    (log.all().join("\n"), outcome.map(|outcome| outcome.end).map_err(|failure| failure.to_string()))
}

/// Logs each request under the name of the model that got it.
#[derive(Debug)]
struct Named(String, Log, Script);

#[async_trait]
impl reode_llm::Backend for Named {
    async fn send(&self, attempt: reode_llm::Attempt<'_>) -> reode_llm::Result<reode_llm::Chunks> {
        self.1.push(format!("{}: {:?}", self.0, attempt.request));
        self.2.send(attempt).await
    }
}

#[tokio::test(start_paused = true)]
async fn every_leaf_of_the_settings_has_an_effect() {
    let unchanged = observe(base()).await;
    assert_eq!(unchanged.1, Ok(End::Accepted(Total { total: 120 })));
    assert!(unchanged == observe(base()).await, "without a change, two runs must look the same");

    let schema = schemars::schema_for!(Settings).to_value();
    let leaves = leaves(&schema, &schema, "");
    assert!(leaves.contains(&"/rules/0/writing".to_owned()) && leaves.contains(&"/effort".to_owned()), "{leaves:?}");
    for leaf in leaves {
        let value = changes().pointer(&leaf).unwrap_or_else(|| panic!("{leaf} has no case in `changes`")).clone();
        let ((parent, key), mut data) = (leaf.rsplit_once('/').unwrap(), base());
        data.pointer_mut(parent).unwrap()[key] = value;
        assert!(observe(data).await != unchanged, "{leaf} has no effect");
    }
}
