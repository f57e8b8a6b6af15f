//! Saves the turn, and shows the outcome to the finalizer.

use super::Changes;
use crate::engine::{Finalizer, Outcome, Stage, live::Cx};

pub(crate) struct FinalizeStage {
    pub finalizer: Option<Box<dyn Finalizer>>,
}

impl FinalizeStage {
    pub async fn run(&self, cx: &Cx) -> Changes {
        if let (Some(finalizer), Some(end)) = (&self.finalizer, cx.end.clone()) {
            let outcome = Outcome { end, transcript: cx.transcript(), spent: cx.spent, counts: cx.counts };
            finalizer.finalize(&outcome).await.map_err(Stage::Finalize.failed())?;
        }
        // Last, so that a run that is resumed after a failing finalizer saves its turn once.
        if cx.counts.replies > 0
            && let Some((store, id)) = cx.engine().history.conversation(cx)?
        {
            store.append(id, &cx.transcript()).await?;
        }
        Ok(Vec::new())
    }
}
