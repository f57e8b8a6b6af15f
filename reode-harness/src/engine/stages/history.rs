//! Loads the session's earlier turns.

use std::sync::Arc;

use reode_llm::Message;
use reode_tools::ConversationStore;

use super::Changes;
use crate::engine::{
    Error,
    live::Cx,
    settings::HistorySettings,
    state::{Change, NOTE},
};

pub(crate) struct HistoryStage {
    memory: Option<Arc<dyn ConversationStore>>,
    turns: Option<u32>,
}

impl HistoryStage {
    pub fn new(HistorySettings { history_turns }: HistorySettings, memory: Option<Arc<dyn ConversationStore>>) -> Self {
        Self { memory, turns: history_turns }
    }

    /// The store and the id of the run's conversation, if the agent has a memory.
    pub fn conversation<'a>(&self, cx: &'a Cx) -> Result<Option<(&dyn ConversationStore, &'a str)>, Error> {
        self.memory.as_deref().map(|store| Ok((store, cx.session.as_deref().ok_or(Error::NoSession)?))).transpose()
    }

    pub async fn run(&self, cx: &Cx) -> Changes {
        let Some((store, id)) = self.conversation(cx)? else { return Ok(Vec::new()) };
        let mut messages = store.load(id).await?;
        if let Some(turns) = self.turns {
            let is_task = |message: &Message| matches!(message, Message::User(_)) && !message.text().starts_with(NOTE);
            let starts = (0..messages.len()).rev().filter(|&at| is_task(&messages[at]));
            let first = starts.take(turns as usize).last().unwrap_or(messages.len());
            messages.drain(..first);
        }
        Ok(vec![Change::History(messages)])
    }
}
