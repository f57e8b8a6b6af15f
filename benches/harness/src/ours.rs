use futures::{FutureExt, StreamExt, stream};
use reode_harness::Harness;
use reode_llm::{Attempt, Backend, CallDelta, Chunk, Chunks, Model, Stop, Usage};
use reode_tools::FnTool;

use crate::work::*;

#[async_trait::async_trait]
impl Backend for Plan {
    async fn send(&self, attempt: Attempt<'_>) -> reode_llm::Result<Chunks> {
        // The task, then a reply and a result for each turn.
        let chunks = match self.next(attempt.request.messages.len() / 2).await {
            Some(page) => {
                let (id, arguments) = (Some(format!("call_{page}")), serde_json::json!({"page": page}).to_string());
                let call = CallDelta { id, name: Some("read".into()), arguments, ..CallDelta::default() };
                vec![Chunk::Text(REMARK.into()), Chunk::Call(call)]
            }
            None => vec![Chunk::Text(ANSWER.into())],
        };
        let end = [Chunk::Usage(Usage::default()), Chunk::Stop(Stop::EndTurn)];
        Ok(stream::iter(chunks.into_iter().chain(end).map(Ok)).boxed())
    }
}

pub fn agent(plan: Plan) -> crate::Result<Agent> {
    let rounds = u32::try_from(plan.turns)?;
    let read = FnTool::new("read", DESCRIPTION, async |read| Ok(page(read)));
    let agent = Harness::builder(Model::new("bench", "bench", plan)).instructions(SYSTEM).tool(read.read_only());
    let agent = agent.max_rounds(rounds).build()?;
    Ok(Box::new(move || {
        let run = agent.run(TASK);
        async { run.await.map_err(|error| error.to_string())?.end.accepted().ok_or("not accepted".into()) }.boxed()
    }))
}
