use futures::{FutureExt, stream};
use rig_agent::{
    AgentBuilder,
    tool::{Tool, ToolContext},
};
use rig_core::{
    completion::{AssistantContent, CompletionRequest, CompletionResponse, Usage},
    driver::{Exchange, Model, Opened, Opening, Transport},
    message::{Origin, ToolName},
    test_utils::{MOCK_API, MOCK_PROVIDER, MockFrame, MockScript},
};
use serde_json::{Value, json};

use crate::work::*;

/// In the place of rig's own mock transport, which would also record every request.
impl Transport<MockScript> for Plan {
    fn send(&self, request: CompletionRequest, _: Exchange) -> Opening<MockFrame> {
        // The system prompt and the task, then a reply and a result for each turn.
        let (plan, replies) = (self.clone(), (request.chat_history.len() - 1) / 2);
        drop(request);
        Opening::new(async move {
            let choice = match (plan.next(replies).await, ToolName::new("read")) {
                (Some(page), Ok(name)) => {
                    let call = AssistantContent::tool_call(format!("call_{page}"), name, json!({"page": page}));
                    vec![AssistantContent::text(REMARK), call]
                }
                _ => vec![AssistantContent::text(ANSWER)],
            };
            let reply = CompletionResponse::new(
                choice,
                Usage::default(),
                Origin::new(MOCK_API, MOCK_PROVIDER, ""),
                Value::Null,
            );
            Ok(Opened::new(stream::iter([Ok(MockFrame::Response(Box::new(reply)))])).with_document(Value::Null))
        })
    }
}

struct Reader;

impl Tool for Reader {
    const NAME: &'static str = "read";
    type Error = !;
    type Args = Read;
    type Output = String;

    fn description(&self) -> String {
        DESCRIPTION.into()
    }

    fn parameters(&self) -> Value {
        let page = json!({"type": "integer", "minimum": 0, "description": "The page's number."});
        json!({"type": "object", "properties": {"page": page}, "required": ["page"]})
    }

    async fn call(&self, _: &mut ToolContext, read: Read) -> Result<String, Self::Error> {
        Ok(page(read))
    }
}

pub fn agent(plan: Plan) -> crate::Result<Agent> {
    let turns = plan.turns;
    let agent = AgentBuilder::new(Model::new(MockScript::default(), plan))
        .preamble(SYSTEM)
        .default_max_turns(turns + 1)
        .tool(Reader)
        .build();
    Ok(Box::new(move || {
        let run = agent.prompt(TASK);
        async { run.run().await.map(|reply| reply.output()).map_err(|error| error.to_string()) }.boxed()
    }))
}
